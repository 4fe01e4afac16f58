"""Every figure that is meant for print. The page and the report show their SVG.

This module loads NumPy and matplotlib only once a figure is asked for.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from icer_core.errors import InputError
from icer_core.reports.figures import FeatureOnMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FigureName = Literal[
    "heat-map", "dot-plot", "survival", "map", "shares", "resolutions", "consensus"
]
FigureFormat = Literal["svg", "png", "pdf"]
FIGURES, FIGURE_FORMATS = get_args(FigureName), get_args(FigureFormat)


def why_lacking(name: FigureName, findings: Mapping[str, Any]) -> str | None:
    """None if the findings hold what this figure shows."""
    too_old = "A {} needs a new fit, since an earlier release made this one."
    if name == "survival" and not (findings["survival"] and findings["survival"]["curves"]):
        return (
            "The fit has no survival curves. Fit with survival_time_from and survival_event_from, "
            "or name the time and the event now."
        )
    if name in ("heat-map", "dot-plot"):
        title = name.replace("-", " ")
        if "heat_map" in findings["needs_new_fit"]:
            return too_old.format(title)
        if not findings["heat_map"]:
            return f"There is no {title}, since no feature sets a cluster apart."
        if name == "dot-plot" and not findings["heat_map"]["views"][0]["dots"]:
            return too_old.format(title)
    if name == "resolutions" and not findings["resolution_tree"]:
        return "A tree of resolutions needs a new fit with n_clusters=auto."
    if name == "consensus" and not findings["consensus"]:
        return "There is no consensus matrix, since this result keeps no refits. A new fit does."
    return None


def check_figure(name: FigureName, findings: Mapping[str, Any]) -> None:
    if reason := why_lacking(name, findings):
        raise InputError(reason)


def names_feature(findings: Mapping[str, Any], colour_by: str | None) -> bool:
    """Whether the map needs the data set for this colouring, as the findings do not hold it."""
    return colour_by not in (None, "cluster", *_colourings(findings))


def draw_figure(
    name: FigureName, findings: Mapping[str, Any], colour_by: str | FeatureOnMap | None = None
) -> "Figure":
    """From whole findings, or from those of their keys that the figure reads."""
    check_figure(name, findings)
    from icer_core.export.figures import (
        consensus,
        dot_plot,
        heat_map,
        resolutions,
        shares,
        style,
        survival,
    )

    names = findings["cluster_names"]
    with style.printed():
        match name:
            case "heat-map":
                return heat_map.draw(findings["heat_map"], names)
            case "dot-plot":
                return dot_plot.draw(findings["heat_map"], names)
            case "survival":
                return survival.draw(findings["survival"], names)
            case "map":
                return _draw_map(findings, colour_by)
            case "shares":
                return shares.draw(findings["contributions"])
            case "resolutions":
                sizes = [cluster["size"] for cluster in findings["clusters"]]
                return resolutions.draw(findings["resolution_tree"], sizes)
            case "consensus":
                return consensus.draw(findings["consensus"], names)
    raise InputError(f"There is no figure {name!r:.80}. Choose from {', '.join(FIGURES)}.")


def _draw_map(findings: Mapping[str, Any], colour_by: str | FeatureOnMap | None) -> "Figure":
    from icer_core.data.parts import quoted
    from icer_core.export.figures import sample_map

    scatter, colourings = findings["scatter"], _colourings(findings)
    if isinstance(colour_by, dict):
        return sample_map.by_feature(scatter, colour_by)
    if colour_by in colourings:
        return sample_map.by_annotation(scatter, colour_by, colourings[colour_by])
    if colour_by in (None, "cluster"):
        return sample_map.by_cluster(scatter, findings["cluster_names"])
    raise InputError(
        f"The map cannot be coloured by {colour_by!r:.80}. Choose from "
        f"{quoted(['cluster', *colourings], 20)}."
    )


def _colourings(findings: Mapping[str, Any]) -> dict[str, Sequence[Any]]:
    scatter, views = findings["scatter"], [view["name"] for view in findings["dataset"]["views"]]
    colourings: dict[str, Sequence[Any]] = {"confidence": scatter["confidence"]}
    if scatter["missing"] is not None:
        colourings["missing views"] = [
            f"lacks {', '.join(views[v] for v in lacking)}" if lacking else "has all views"
            for lacking in scatter["missing"]
        ]
    return colourings | scatter["annotations"]


def figure_format(path: str | PathLike[str]) -> str:
    if (extension := Path(path).suffix[1:].lower()) not in FIGURE_FORMATS:
        raise InputError(f"The figure's file is {str(path)!r}. End its name in .svg, .png or .pdf.")
    return extension
