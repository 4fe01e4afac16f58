"""A fit's findings as one HTML file that needs no server and no network."""

import base64
import hashlib
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from icer_core.export.characteristics import characteristics
from icer_core.export.figures.in_report import embedded_figures
from icer_core.export.without_samples import without_samples
from icer_core.reports.findings import Findings
from icer_core.reports.survival import Survival

ASSETS = Path(__file__).with_name("assets")  # the web page draws its findings with these too
_FOLDERS = ("findings", "map", "shared")


def render_report(findings: Findings, with_samples: bool = False) -> str:
    """It holds sample IDs and single samples' annotations only if ``with_samples`` is set.

    The report is all ASCII, so it can be written in any encoding.
    """
    shown = shown_findings(findings, with_samples)
    data = _as_script(shown)
    table = characteristics(shown["associations"], shown["cluster_names"])
    printed = _as_script({"drawn": embedded_figures(shown), "characteristics": table})
    # The policy admits scripts by a nonce, which a module passes on to those that it imports.
    # No name in the findings can hold their own digest, and equal findings give equal reports.
    nonce = hashlib.sha256(data.encode()).hexdigest()
    template = Template(Path(__file__).with_name("report.html").read_text("ascii"))
    return template.substitute(_inlined_assets(), findings=data, printed=printed, nonce=nonce)


def shown_findings(findings: Findings, with_samples: bool = False) -> dict[str, Any]:
    """All that the report holds, and that its figures are drawn from."""
    shown: dict[str, Any] = dict(findings) if with_samples else without_samples(findings)
    shown["survival"] = _with_rounded_times(shown["survival"])
    return dict(sorted(shown.items()))


def _as_script(data: dict[str, Any]) -> str:
    """With no "<", so that no name can end the element that holds it."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")


def _with_rounded_times(survival: Survival | None) -> dict[str, Any] | None:
    """Of a single sample's number, a report holds four digits."""

    def rounded(times: Sequence[float | None]) -> list[float | None]:
        return [time and float(f"{time:.4g}") for time in times]

    if survival is None:
        return None
    curves = [
        {**curve, "median": rounded([curve["median"]])[0]}
        | {"time": rounded(curve["time"]), "median_interval": rounded(curve["median_interval"])}
        for curve in survival["curves"]
    ]
    return {**survival, "curves": curves}


@cache
def _inlined_assets() -> dict[str, str]:
    modules = [
        ASSETS / "report.js",
        *(path for name in _FOLDERS for path in ASSETS.glob(f"{name}/*.js")),
    ]
    imports = {
        path.relative_to(ASSETS).as_posix(): _data_url(path, "text/javascript")
        for path in sorted(modules)
    }
    styles = ("shared/base.css", "findings/findings.css")
    return {
        "import_map": json.dumps({"imports": imports}),
        "library": (ASSETS / "vendor/chart.js").read_text("ascii"),
        "style": "".join((ASSETS / name).read_text("ascii") for name in styles),
        "icon": _data_url(ASSETS / "icon.svg", "image/svg+xml"),
    }


def _data_url(path: Path, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(path.read_bytes()).decode()}"
