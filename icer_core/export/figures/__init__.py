"""The figures in matplotlib. ``assets/figures`` draws the same for the page and the report.

This module loads matplotlib only once a figure is asked for.
"""

from collections.abc import Mapping
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from icer_core.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FigureName = Literal["heat-map", "survival", "map", "shares"]
FigureFormat = Literal["svg", "png", "pdf"]
FIGURES, FIGURE_FORMATS = get_args(FigureName), get_args(FigureFormat)


def check_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise InputError(
            "Figures need the matplotlib package. Install ICER with its extra: '.[figures]'. The "
            "report draws the same figures without it."
        )


def check_figure(name: FigureName, findings: Mapping[str, Any]) -> None:
    """Raise ``InputError`` unless the findings hold what this figure shows."""
    if name == "survival" and not findings["survival"]:
        raise InputError(
            "The fit has no survival curves. Fit with survival_time_from and survival_event_from, "
            "or name the time and the event now."
        )
    if name == "heat-map" and "heat_map" in findings["needs_new_fit"]:
        raise InputError("A heat map needs a new fit, since an earlier release made this one.")
    if name == "heat-map" and not findings["heat_map"]:
        raise InputError("There is no heat map, since no feature sets a cluster apart.")


def draw_figure(
    name: FigureName, findings: Mapping[str, Any], colour_by: str | None = None
) -> "Figure":
    """From whole findings, or from those of their keys that the figure reads."""
    check_matplotlib()
    check_figure(name, findings)
    from icer_core.export.figures import heat_map, sample_map, shares, style, survival

    names = findings["cluster_names"]
    with style.printed():
        if name == "heat-map":
            return heat_map.draw(findings["heat_map"], names)
        if name == "survival":
            return survival.draw(findings["survival"], names)
        if name == "shares":
            return shares.draw(findings["contributions"])
        views = [view["name"] for view in findings["dataset"]["views"]]
        return sample_map.draw(findings["scatter"], views, names, colour_by)


def figure_format(path: str | PathLike[str]) -> str:
    if (extension := Path(path).suffix[1:].lower()) not in FIGURE_FORMATS:
        raise InputError(f"The figure's file is {str(path)!r}. End its name in .svg, .png or .pdf.")
    return extension
