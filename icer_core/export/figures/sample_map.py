"""The samples on the two-dimensional map. Lengths are in points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.export.figures.colours import Scale, cluster_colour, scale_for
from icer_core.export.figures.style import (
    SMALL,
    Names,
    cluster_label,
    new_figure,
    plain,
    width_of,
)
from icer_core.reports.findings import Scatter

_SIDE, _MARGIN, _KEYS_IN_COLUMN, _MOST_KEYS, _MOST_VECTORS = 280, 24, 24, 72, 5000


def draw(scatter: Scatter, views: Sequence[str], names: Names, colour_by: str | None) -> Figure:
    x, y, labels = np.array(scatter["x"]), np.array(scatter["y"]), np.array(scatter["labels"])
    clusters = np.unique(labels).tolist()
    if colour_by is None or (colour_by == "cluster" and colour_by not in _ways(scatter, views)):
        palette = {k: cluster_colour(k) for k in clusters}
        keys = [(colour, cluster_label(k, names)) for k, colour in palette.items()]
        title, scale = "Cluster", Scale([palette[k] for k in scatter["labels"]], keys)
    elif colour_by in (ways := _ways(scatter, views)):
        title, scale = plain(colour_by), scale_for(ways[colour_by])
    else:
        raise InputError(
            f"The map cannot be coloured by {colour_by!r:.80}. Choose from "
            f"{quoted(['cluster', *ways], 20)}."
        )
    keys = scale.keys if len(scale.keys) <= _MOST_KEYS else []
    n_columns = -(-len(keys) // _KEYS_IN_COLUMN)
    key_width = n_columns * (width_of([text for _, text in keys], SMALL) + 22)
    width = _MARGIN + _SIDE + 16 + max(key_width, 1.15 * width_of([title]) * bool(keys))
    figure = new_figure(width, height := _SIDE + _MARGIN + 8)
    axes = figure.add_axes((_MARGIN / width, _MARGIN / height, _SIDE / width, _SIDE / height))
    area = np.clip(140 / len(x) ** 0.5, 0.8, 5.5) ** 2
    axes.scatter(x, y, area, scale.colours, lw=0, alpha=0.85, rasterized=len(x) > _MOST_VECTORS)
    halo = [patheffects.withStroke(linewidth=2, foreground="white")]
    for k in clusters:
        low, middle, high = np.quantile(y[labels == k], [0.1, 0.5, 0.9])
        is_small = high - low < np.ptp(y) / 20  # its number would hide it
        place = np.median(x[labels == k]), high + np.ptp(y) / 35 if is_small else middle
        style: dict[str, Any] = {"ha": "center", "va": "center", "weight": "bold"}
        style["size"] = 9 if len(clusters) <= 30 else 5.5
        axes.text(*place, str(k), color="white", path_effects=halo, **style)  # drawn as paths
        axes.text(*place, str(k), **style)
    axes.set(xticks=[], yticks=[], xlabel="Map 1", ylabel="Map 2")
    if keys:
        axes.legend(
            [Line2D([], [], ls="", marker="o", ms=5, mew=0, color=colour) for colour, _ in keys],
            [text for _, text in keys],
            title=title,
            title_fontproperties={"weight": "bold"},
            fontsize=SMALL,
            loc="upper left",
            bbox_to_anchor=(1.01, 1),
            alignment="left",
            ncols=n_columns,
            handlelength=1,
            handletextpad=0.4,
            columnspacing=1,
            borderaxespad=0,
        )
    return figure


def _ways(scatter: Scatter, views: Sequence[str]) -> dict[str, Sequence[Any]]:
    ways: dict[str, Sequence[Any]] = {"confidence": scatter["confidence"]}
    if scatter["missing"] is not None:
        ways["missing views"] = [
            f"lacks {', '.join(views[v] for v in lacking)}" if lacking else "has all views"
            for lacking in scatter["missing"]
        ]
    return ways | scatter["annotations"]
