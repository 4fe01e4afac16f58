"""Each view's markers, with the samples in order of their cluster. Lengths are in points."""

import numpy as np
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure

from icer_core.export.figures.colours import HEAT, UNKNOWN, cluster_colour, scale_for
from icer_core.export.figures.sheet import LINE, MARGIN, Columns, Key, Legend, Sheet, cluster_keys
from icer_core.export.figures.style import MUTED, SIZE, SMALL, Names, plain, width_of
from icer_core.reports.features import HEAT_LIMIT, HeatMap

_WIDTH, _ROW, _BAR, _GAP = 360, 7.5, 9, 5


def draw(heat_map: HeatMap, names: Names) -> Figure:
    views, columns = heat_map["views"], Columns.spread(heat_map["labels"], _WIDTH)
    bars, keys = _bars(heat_map, names)
    titles = [plain(view["name"], 20) for view in views]
    features = [[plain(name) for name in view["features"]] for view in views]
    width = len(columns.samples)
    left = MARGIN + _GAP + width_of(titles)
    right = MARGIN + _GAP + width_of([*bars, *(x for own in features for x in own)], SMALL)
    legend = Legend(keys, width + right - MARGIN)
    y: float = MARGIN + LINE
    body = _BAR * len(bars) + sum(_GAP + _ROW * len(own) for own in features)
    sheet = Sheet(left + width + right, y + body + 48 + legend.height + MARGIN)

    columns.draw_numbers(sheet, left, y - 6)
    for title, colours in bars.items():
        sheet.image(left, y, width, _BAR - 1, columns.stretch(to_rgba_array(colours)[None]))
        sheet.text(left + width + 3, y + (_BAR - 1) / 2, title)
        y += _BAR
    scale = Normalize(-HEAT_LIMIT, HEAT_LIMIT)
    scores = [np.array(view["values"], float) for view in views]
    for cells, row_names, title in zip(scores, features, titles, strict=True):
        y, height = y + _GAP, _ROW * len(row_names)
        sheet.image(left, y, width, height, columns.stretch(HEAT(scale(cells))))
        for start, span in columns.spans.values():
            sheet.box(left + start, y, span, height, fill=False, lw=0.3, ec=MUTED)
        sheet.text(left - _GAP, y + height / 2, title, SIZE, ha="right")
        for row, name in enumerate(row_names):
            sheet.text(left + width + 3, y + _ROW * (row + 0.5), name, 6.5)
        y += height

    sheet.colour_bar(left, y + 11, HEAT, scale, [-2, 0, 2], "z-score")
    if any(np.isnan(cells).any() for cells in scores):
        sheet.entry(left + 140, y + 14.5, UNKNOWN, "not measured")
    legend.draw(sheet, left, y + 40)
    sheet.text(left, y + 42 + legend.height, _caption(heat_map), color=MUTED)
    return sheet.figure


def _bars(heat_map: HeatMap, names: Names) -> tuple[dict[str, list[str]], list[Key]]:
    bars = {"Cluster": [*map(cluster_colour, heat_map["labels"])]}
    keys, n_levels = cluster_keys(heat_map["labels"], names), 0
    for name, values in heat_map["annotations"].items():
        title, scale = plain(name), scale_for(values, n_levels)
        while title in bars:
            title += " "
        bars[title] = scale.colours
        keys.append((title, scale.keys))
        n_levels += len(scale.keys)
    return bars, keys


def _caption(heat_map: HeatMap) -> str:
    shown, n_clusters = len(heat_map["labels"]), len({*heat_map["labels"]})
    if shown == heat_map["n_samples"]:
        return f"{shown:,} samples"
    caption = f"A random {shown:,} of {heat_map['n_samples']:,} samples"
    if n_clusters < heat_map["n_clusters"]:
        caption += f", from the {n_clusters} largest clusters"
    return caption
