"""The samples on the two-dimensional map. Lengths are in points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from icer_core.export.figures.colours import Scale, cluster_colour, feature_scale, scale_for
from icer_core.export.figures.style import (
    INK,
    SMALL,
    Names,
    cluster_label,
    new_figure,
    plain,
    width_of,
)
from icer_core.reports.figures import FeatureOnMap
from icer_core.reports.findings import Scatter

_SIDE, _MARGIN, _KEYS_IN_COLUMN, _MOST_KEYS, _MOST_VECTORS = 280, 24, 24, 72, 5000
_DISC, _SMALL_DISC, _MOST_LARGE_DISCS = 13, 9, 30


def by_cluster(scatter: Scatter, names: Names) -> Figure:
    palette = {k: cluster_colour(k) for k in sorted({*scatter["labels"]})}
    keys = [(colour, cluster_label(k, names)) for k, colour in palette.items()]
    return _draw(scatter, "Cluster", Scale([palette[k] for k in scatter["labels"]], keys))


def by_annotation(scatter: Scatter, name: str, values: Sequence[Any]) -> Figure:
    return _draw(scatter, plain(name), scale_for(values))


def by_feature(scatter: Scatter, feature: FeatureOnMap) -> Figure:
    """The highest values lie on top, since few samples may have the feature at all."""
    values = np.array(feature["values"], float)
    title = f"{plain(feature['feature'])} ({plain(feature['view'], 20)})"
    if feature["is_logged"]:
        title += ", log"
    order = np.argsort(np.nan_to_num(values, nan=-np.inf), kind="stable")
    return _draw(scatter, title, feature_scale(values), order)


def _draw(
    scatter: Scatter, title: str, scale: Scale, order: np.ndarray | slice = slice(None)
) -> Figure:
    points = np.column_stack([scatter["x"], scatter["y"]])
    keys = scale.keys if len(scale.keys) <= _MOST_KEYS else []
    n_columns = -(-len(keys) // _KEYS_IN_COLUMN)
    key_width = n_columns * (width_of([text for _, text in keys], SMALL) + 22)
    width = _MARGIN + _SIDE + 16 + (max(key_width, width_of([title])) if keys else 0)
    figure = new_figure(width, height := _SIDE + _MARGIN + 8)
    axes = figure.add_axes((_MARGIN / width, _MARGIN / height, _SIDE / width, _SIDE / height))
    axes.scatter(
        points[order, 0],
        points[order, 1],
        s=np.clip(140 / len(points) ** 0.5, 0.8, 5.5) ** 2,
        c=np.array(scale.colours)[order],
        lw=0,
        alpha=0.85,
        rasterized=len(points) > _MOST_VECTORS,
    )
    _draw_numbers(axes, points, np.array(scatter["labels"]))
    axes.set(xticks=[], yticks=[], xlabel="Map 1", ylabel="Map 2")
    if keys:
        axes.legend(
            [Line2D([], [], ls="", marker="o", ms=5, mew=0, color=colour) for colour, _ in keys],
            [text for _, text in keys],
            title=title,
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


def _draw_numbers(axes: Axes, points: np.ndarray, labels: np.ndarray) -> None:
    """Each in a disc at its cluster's middle, or as near as there is room, with a line to it."""
    low, high = np.transpose([axes.get_xlim(), axes.get_ylim()])
    points = (points - low) / (high - low) * _SIDE
    clusters, sizes = np.unique(labels, return_counts=True)
    disc = _DISC if len(clusters) <= _MOST_LARGE_DISCS else _SMALL_DISC
    taken = np.empty((0, 2))
    style: dict[str, Any] = {"transform": axes.transAxes, "color": INK}
    for k in clusters[np.argsort(-sizes, kind="stable")]:
        own = points[labels == k]
        distances = np.linalg.norm(own - np.median(own, axis=0), axis=1)
        middle = own[distances.argmin()]
        would_hide = np.quantile(distances, 0.8) < disc / 2
        place = _free_place(middle, taken, disc, at_least=disc if would_hide else 0)
        taken = np.vstack([taken, place])
        if (place != middle).any():
            axes.plot(*np.transpose([middle, place]) / _SIDE, lw=0.5, **style)
        x, y = place / _SIDE
        rim = cluster_colour(k)
        axes.plot(x, y, "o", ms=disc, mfc="white", mec=rim, mew=0.8, zorder=2.5, **style)
        axes.text(x, y, str(k), size=0.55 * disc, ha="center", va="center_baseline", **style)


def _free_place(middle: np.ndarray, taken: np.ndarray, disc: float, at_least: float) -> np.ndarray:
    """The first place on a spiral around ``middle`` where a disc covers no other."""
    steps = np.arange(2000)  # a sunflower's seeds, which reach across half the map
    radii, angles = at_least + disc / 3 * np.sqrt(steps), np.pi / 2 + 2.4 * steps
    places = middle + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    is_inside = (abs(places - _SIDE / 2) <= (_SIDE - disc) / 2).all(axis=1)
    is_free = (np.linalg.norm(places[:, None] - taken, axis=2) > disc + 1).all(axis=1)
    return places[np.argmax(is_inside & is_free)]
