"""How often samples share a cluster in refits, as a matrix. Lengths are in points."""

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from icer_core.export.figures.colours import TOGETHER, UNKNOWN, cluster_colour
from icer_core.export.figures.sheet import LINE, MARGIN, Columns, Legend, Sheet, cluster_keys
from icer_core.export.figures.style import MUTED, Names
from icer_core.reports.counts import Consensus

_SIDE, _BAR, _NUMBERS = 280, 6, 18


def draw(consensus: Consensus, names: Names) -> Figure:
    # Each row is repeated by its size, so that a larger cluster has a larger block.
    sizes = np.array(consensus["sizes"])
    rows = np.repeat(np.arange(len(sizes)), np.maximum(sizes * _SIDE // sizes.sum(), 1))
    columns = Columns.spread([consensus["clusters"][row] for row in rows], _SIDE)
    matrix = np.array(consensus["matrix"], float)[np.ix_(rows, rows)]
    side = len(columns.samples)
    left, top = MARGIN + _NUMBERS + _BAR, MARGIN + LINE + _BAR
    legend = Legend(cluster_keys(consensus["clusters"], names), side)
    sheet = Sheet(left + side + MARGIN, top + side + 34 + legend.height + MARGIN)

    sheet.image(left, top, side, side, columns.stretch(columns.stretch(TOGETHER(matrix), 0), 1))
    columns.draw_numbers(sheet, left, top - _BAR - 7)
    for cluster, (start, span) in columns.spans.items():
        colour = cluster_colour(cluster)
        sheet.box(left + start, top - _BAR - 1, span, _BAR - 1, facecolor=colour)
        sheet.box(left - _BAR - 1, top + start, _BAR - 1, span, facecolor=colour)
        sheet.box(left + start, top + start, span, span, fill=False, lw=0.3, ec=MUTED)
        sheet.text(left - _BAR - 4, top + start + span / 2, str(cluster), ha="right")
    y = top + side + 10
    title = f"together, of {consensus['n_refits']} refits"
    sheet.colour_bar(left, y, TOGETHER, Normalize(0, 1), [0, 0.5, 1], title)
    if np.isnan(matrix).any():
        sheet.entry(left + 190, y + 3.5, UNKNOWN, "never both drawn")
    legend.draw(sheet, left, y + 28)
    return sheet.figure
