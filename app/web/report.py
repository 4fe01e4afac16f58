"""A fit's findings as one HTML file that needs no server and no network."""

import base64
import hashlib
import json
import re
from functools import cache
from pathlib import Path
from string import Template

from app.web import STATIC
from icer_core.reports import Findings

_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def render_report(findings: Findings) -> str:
    """The report is all ASCII, so it can be written in any encoding."""
    # With no "<" in it, no name can end the element that holds the JSON.
    data = json.dumps(findings, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")
    template = Template(_read(Path(__file__).with_name("report.html")))
    return template.substitute(_assets(), findings=data)


@cache
def _assets() -> dict[str, str]:
    library = _read(STATIC / "vendor" / "chart.js")
    script = _link(STATIC / "report.js", set())
    style = _read(STATIC / "shared" / "base.css") + _read(STATIC / "findings" / "findings.css")
    library, script = _as_ascii(library), _as_ascii(script)
    policy = (
        f"default-src 'none'; script-src {_hashed(library)} {_hashed(script)}; "
        f"style-src {_hashed(style)}; img-src data:; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'"
    )
    icon = base64.b64encode((STATIC / "icon.svg").read_bytes()).decode()
    return {"library": library, "script": script, "style": style, "policy": policy, "icon": icon}


def _link(module: Path, linked: set[Path]) -> str:
    """A module and those that it imports as one script, in which they share their top level."""
    if module in linked:
        return ""
    linked.add(module)
    source = _read(module)
    imported = (_link((module.parent / name).resolve(), linked) for name in _IMPORT.findall(source))
    return "".join(imported) + _EXPORT.sub("", _IMPORT.sub("", source))


def _as_ascii(script: str) -> str:
    return re.sub(r"[^\x00-\x7f]", lambda found: json.dumps(found[0])[1:-1], script)


def _hashed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")
