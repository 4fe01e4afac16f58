"""Each view's markers, with the samples in order of their cluster. Lengths are in points."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from icer_core.export.figures.colours import HEAT, UNKNOWN, cluster_colour, scale_for
from icer_core.export.figures.style import (
    INK,
    MUTED,
    SMALL,
    Names,
    cluster_label,
    new_figure,
    plain,
    width_of,
)
from icer_core.reports.features import HEAT_LIMIT, HeatMap

_WIDTH, _ROW, _BAR, _GAP, _MARGIN, _LINE = 360, 7.5, 9, 5, 8, 11
Key = tuple[str, list[tuple[str, str]]]


def draw(heat_map: HeatMap, names: Names) -> Figure:
    labels, views = heat_map["labels"], heat_map["views"]
    runs = [(cluster, len([*own])) for cluster, own in groupby(labels)]
    bars, keys = _bars(heat_map, names)
    titles = [plain(view["name"], 20) for view in views]
    features = [[plain(name) for name in view["features"]] for view in views]
    width = max(_WIDTH, 11 * len(runs))
    left = _MARGIN + _GAP + width_of(titles) * 1.15
    right = _MARGIN + _GAP + width_of([*bars, *(x for own in features for x in own)], SMALL)
    places, n_lines = _flow(keys, width + right - _MARGIN)
    top = _MARGIN + _LINE
    body = _BAR * len(bars) + sum(_GAP + _ROW * len(own) for own in features)
    size = left + width + right, top + body + 48 + _LINE * n_lines + _MARGIN
    figure = new_figure(*size)

    def add_axes(y: float, w: float, h: float) -> Axes:
        return figure.add_axes((left / size[0], 1 - (y + h) / size[1], w / size[0], h / size[1]))

    gap = (3 if len(runs) <= 15 else 1.5) / width * len(labels)  # in columns
    starts = np.cumsum([0, *(n for _, n in runs)])
    y: float = top
    rows = [np.array([to_rgba_array(colours) for colours in bars.values()])]
    rows += [np.array(view["values"], float) for view in views]
    for cells, row_names, title in zip(rows, [[*bars], *features], ["", *titles], strict=True):
        height = len(row_names) * (_ROW if title else _BAR)
        axes = add_axes(y, width, height)
        _draw_block(axes, cells, row_names, starts, gap)
        axes.set_ylabel(title, rotation=0, ha="right", va="center", weight="bold", labelpad=_GAP)
        y += height + _GAP
    annotated = figure.axes[0]
    annotated.hlines(np.arange(1, len(bars)) - 0.5, *annotated.get_xlim(), "white", linewidth=1)
    centres = (starts[:-1] + starts[1:]) / 2 + gap * np.arange(len(runs))
    annotated.set_xticks(centres, [str(k) for k, _ in runs], size=SMALL if len(runs) < 15 else 5.5)
    annotated.tick_params(labeltop=True, labelbottom=False)

    scale = ScalarMappable(Normalize(-HEAT_LIMIT, HEAT_LIMIT), HEAT)
    bar = figure.colorbar(scale, add_axes(y + 6, 90, 7), orientation="horizontal", ticks=[-2, 0, 2])
    bar.ax.tick_params(labelsize=SMALL, length=2, pad=2)
    key = add_axes(y, size[0] - left, size[1] - y)
    key.set(xlim=(0, size[0] - left), ylim=(size[1] - y, 0))
    key.set_axis_off()
    key.text(95, 10, "z-score", size=SMALL, va="center")
    if any(np.isnan(cells).any() for cells in rows[1:]):
        _draw_entry(key, 140, 10, UNKNOWN, "not measured")
    for x, line, colour, text in places:
        _draw_entry(key, x, 35 + _LINE * line, colour, text)
    key.text(0, 37 + _LINE * n_lines, _caption(heat_map), size=SMALL, color=MUTED, va="center")
    return figure


def _bars(heat_map: HeatMap, names: Names) -> tuple[dict[str, list[str]], list[Key]]:
    bars, keys = {"Cluster": [*map(cluster_colour, heat_map["labels"])]}, list[Key]()
    if names:
        shown = dict.fromkeys(heat_map["labels"])
        keys.append(("Cluster", [(cluster_colour(k), cluster_label(k, names)) for k in shown]))
    n_levels = 0
    for name, values in heat_map["annotations"].items():
        title, scale = plain(name), scale_for(values, n_levels)
        while title in bars:
            title += " "
        bars[title] = scale.colours
        keys.append((title, scale.keys))
        n_levels += len(scale.keys)
    return bars, keys


def _draw_block(
    axes: Axes, cells: np.ndarray, row_names: Sequence[str], starts: np.ndarray, gap: float
) -> None:
    for i, (start, end) in enumerate(pairwise(starts)):
        extent = (start + gap * i, end + gap * i, len(cells) - 0.5, -0.5)
        axes.imshow(
            cells[:, start:end],
            extent=extent,
            aspect="auto",
            interpolation="none",
            cmap=HEAT,
            norm=Normalize(-HEAT_LIMIT, HEAT_LIMIT),
        )
        if cells.ndim == 2:  # scores, where the bars have colours
            corner, size = (extent[0], -0.5), (end - start, len(cells))
            axes.add_patch(Rectangle(corner, *size, fill=False, lw=0.3, ec=MUTED, clip_on=False))
    axes.set(xlim=(0, extent[1]), xticks=[], frame_on=False)
    axes.set_yticks(range(len(cells)), row_names, size=SMALL if cells.ndim == 3 else 6.5)
    axes.tick_params(length=0, pad=3, labelleft=False, labelright=True)


def _flow(keys: list[Key], width: float) -> tuple[list[tuple[float, int, str | None, str]], int]:
    """Each title and entry with its x and line, and the number of lines."""
    indent = width_of([title for title, _ in keys], SMALL) * 1.15 + 8
    places: list[tuple[float, int, str | None, str]] = []
    line = 0
    for title, entries in keys:
        places.append((0, line, None, title))
        x = indent
        for colour, text in entries:
            needed = 10 + width_of([text], SMALL)
            if x > indent and x + needed > width:
                x, line = indent, line + 1
            places.append((x, line, colour, text))
            x += needed + 8
        line += 1
    return places, line


def _draw_entry(axes: Axes, x: float, y: float, colour: str | None, text: str) -> None:
    if colour:
        axes.add_patch(Rectangle((x, y - 4), 7, 7, facecolor=colour))
    weight = "normal" if colour else "bold"
    axes.text(x + 10 * bool(colour), y, text, size=SMALL, va="center", weight=weight, color=INK)


def _caption(heat_map: HeatMap) -> str:
    shown, n_clusters = len(heat_map["labels"]), len({*heat_map["labels"]})
    if shown == heat_map["n_samples"]:
        return f"{shown:,} samples"
    largest = f", from the {n_clusters} largest clusters" * (n_clusters < heat_map["n_clusters"])
    return f"A random {shown:,} of {heat_map['n_samples']:,} samples{largest}"
