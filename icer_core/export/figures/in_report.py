"""The figures as a report holds them: the text of an SVG, and a PDF in base64."""

import base64
import io
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from icer_core.export.figures import FIGURES, FigureName, draw_figure, why_lacking

_READS = {
    "heat-map": ["heat_map"],
    "dot-plot": ["heat_map"],
    "survival": ["survival"],
    "map": ["scatter", "dataset"],
    "shares": ["contributions"],
    "resolutions": ["resolution_tree", "clusters"],
    "consensus": ["consensus"],
}


def embedded_figures(shown: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """Each figure that these findings allow, by name. It shows nothing that they do not hold."""
    figures = {}
    for name in FIGURES:
        if why_lacking(name, shown) is None:
            read = {key: shown[key] for key in (*_READS[name], "cluster_names", "needs_new_fit")}
            figures[name] = _files(name, json.dumps(read))
    return figures


# The figures of a few reports, since both kinds of a result's report share most of theirs.
@lru_cache(maxsize=4 * len(FIGURES))
def _files(name: FigureName, findings: str) -> dict[str, str]:
    """With no date, so that equal findings give equal reports."""
    figure, svg, pdf = draw_figure(name, json.loads(findings)), io.StringIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"svg": svg.getvalue(), "pdf": base64.b64encode(pdf.getvalue()).decode()}
