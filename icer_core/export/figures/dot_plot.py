"""Each marker's mean and reach in each cluster, as dots. Lengths are in points."""

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from icer_core.export.figures.colours import HEAT, cluster_colour
from icer_core.export.figures.sheet import MARGIN, Sheet
from icer_core.export.figures.style import MUTED, SIZE, SMALL, Names, cluster_label, plain, width_of
from icer_core.reports.features import HEAT_LIMIT, HeatMap

_ROW, _COLUMN, _DOT, _HEADING, _KEY_WIDTH = 10, 14, 9, 16, 270
_SIZES = 20  # the eye tells no more areas apart
_ABOVE = {"zero": "detected", "mean": "above the mean"}


def draw(heat_map: HeatMap, names: Names) -> Figure:
    views = [(view, dots) for view in heat_map["views"] if (dots := view["dots"])]
    clusters = views[0][1]["clusters"]
    titles = [cluster_label(k, names) for k in clusters]
    headings = [f"{plain(view['name'], 20)} (size: {_ABOVE[d['above']]})" for view, d in views]
    features = [[plain(name) for name in view["features"]] for view, _ in views]
    left = MARGIN + 5 + width_of([name for own in features for name in own], SMALL)
    step = max(_COLUMN, (_KEY_WIDTH - left) / len(clusters))  # few clusters get more room
    centres = left + step * (np.arange(len(clusters)) + 0.5)
    y = MARGIN + 8 + (width_of(titles, SMALL) if names else SMALL)
    body = sum(_HEADING + _ROW * len(own) for own in features)
    width = max(left + step * len(clusters), MARGIN + max(_KEY_WIDTH, width_of(headings)))
    sheet = Sheet(width + MARGIN, y + body + 36 + MARGIN)

    for x, cluster, title in zip(centres, clusters, titles, strict=True):
        sheet.box(x - step / 2 + 1, y - 5, step - 2, 5, facecolor=cluster_colour(cluster))
        sheet.text(x, y - 8, title, ha="center", va="bottom", rotation=90 if names else 0)
    means = [np.array(dots["means"], float) for _, dots in views]
    largest = max(np.nan_to_num(abs(own)).max() for own in means)
    limit = float(np.clip(np.ceil(2 * largest) / 2, 0.5, HEAT_LIMIT))
    scale = Normalize(-limit, limit)
    for (_, dots), own, heading, row_names in zip(views, means, headings, features, strict=True):
        sheet.text(MARGIN, y + _HEADING - 6, heading, SIZE)
        middles = y + _HEADING + _ROW * (np.arange(len(own)) + 0.5)
        for middle, name in zip(middles, row_names, strict=True):
            sheet.text(left - 5, middle, name, ha="right")
        rows, columns = np.nonzero(np.isfinite(own))
        fractions = np.array(dots["fractions"], float)[rows, columns]
        colours = HEAT(scale(own[rows, columns]))
        _draw_dots(sheet, centres[columns], middles[rows], fractions, colours)
        y += _HEADING + _ROW * len(own)

    sheet.colour_bar(MARGIN + 6, y + 14, HEAT, scale, [-limit, 0, limit], "mean z-score")
    fractions = np.array([0.1, 0.5, 1])
    places = MARGIN + 175 + 22 * np.arange(len(fractions), dtype=float)
    _draw_dots(sheet, places, np.full(len(places), y + 17.5), fractions, np.ones((3, 4)))
    for x, fraction in zip(places, fractions, strict=True):
        sheet.text(x, y + 27, f"{fraction:.0%}", ha="center")
    sheet.text(places[-1] + 9, y + 17.5, "of samples")
    return sheet.figure


def _draw_dots(
    sheet: Sheet, x: np.ndarray, y: np.ndarray, fractions: np.ndarray, colours: np.ndarray
) -> None:
    """The area of each is its fraction. A file holds one shape for all dots of the same size."""
    areas = _DOT**2 * np.round(fractions * _SIZES) / _SIZES
    for area in np.unique(areas[areas > 0]):
        own = areas == area
        sheet.axes.scatter(x[own], y[own], area, colours[own], edgecolors=MUTED, linewidths=0.3)
