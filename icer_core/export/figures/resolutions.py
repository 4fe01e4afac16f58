"""Every number of clusters as a row of a tree, with the flow of samples from each to the next.

Lengths are in points.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from icer_core.export.figures.colours import STABILITY, cluster_colour
from icer_core.export.figures.sheet import MARGIN, Sheet
from icer_core.export.figures.style import MUTED, SIZE
from icer_core.reports.counts import Resolution

_LEFT, _SHARED, _ROW, _BAR, _GAP = 44, 240, 24, 9, 3
_NUMBER_WIDTH, _MOST_NUMBERED = 15, 40  # "0.96" fits in every bar, up to this many in a row
_THINNEST = 0.03  # of both its ends; thinner flows are stray samples, which would hide the tree


class _Bar(NamedTuple):
    left: float
    width: float


def draw(tree: Sequence[Resolution], sizes: list[int]) -> Figure:
    """The row whose clusters have these ``sizes`` is the result's own, and gets their colours."""
    most = max(len(row["order"]) for row in tree)
    is_numbered = most <= _MOST_NUMBERED
    narrowest = _NUMBER_WIDTH if is_numbered else 2
    width = _SHARED + most * (narrowest + _GAP)
    tops = [MARGIN + 4 + _ROW * row for row in range(len(tree))]
    sheet = Sheet(_LEFT + width + MARGIN, tops[-1] + _BAR + 36 + MARGIN)
    rows = [_bars(row, width, narrowest) for row in tree]

    ribbons = [
        ribbon
        for (upper, lower), bars, top in zip(pairwise(tree), pairwise(rows), tops, strict=False)
        for ribbon in _ribbons(upper, lower, *bars, top + _BAR)
    ]
    sheet.axes.add_collection(PolyCollection(ribbons, fc=MUTED, alpha=0.4, lw=0), autolim=False)
    boxes, stabilities = [], []
    for row, bars, top in zip(tree, rows, tops, strict=True):
        is_own, middle = row["sizes"] == sizes, top + _BAR / 2
        sheet.text(MARGIN, middle, f"K = {row['n_clusters']}", SIZE)
        if is_own:
            frame = MARGIN - 4, top - 6, _LEFT + width - MARGIN + 8, _BAR + 9
            sheet.box(*frame, fill=False, lw=0.8)
        for cluster, (left, span) in bars.items():
            boxes.append(_corners(left, span, top, left, span, top + _BAR))
            stabilities.append(stability := row["stabilities"][cluster])
            if is_numbered:
                sheet.text(left + span / 2, middle, f"{stability:.2f}", 6, ha="center")
            if is_own:
                sheet.box(left, top - 3.5, span, 3.5, facecolor=cluster_colour(cluster), zorder=2)
    shaded = PolyCollection(boxes, fc=STABILITY(stabilities), ec=MUTED, lw=0.3)
    sheet.axes.add_collection(shaded, autolim=False)

    y = tops[-1] + _BAR + 14
    sheet.colour_bar(_LEFT, y, STABILITY, Normalize(0, 1), [0, 0.6, 1], "stability")
    sheet.text(_LEFT + width, y + 3.5, "A wider bar has more samples", ha="right", color=MUTED)
    return sheet.figure


def _bars(row: Resolution, width: float, narrowest: float) -> dict[int, _Bar]:
    """By cluster, from left to right."""
    shared = width + _GAP - len(row["order"]) * (narrowest + _GAP)
    bars, left = {}, float(_LEFT)
    for cluster in row["order"]:
        bars[cluster] = _Bar(left, narrowest + shared * row["sizes"][cluster] / sum(row["sizes"]))
        left += bars[cluster].width + _GAP
    return bars


def _ribbons(
    upper: Resolution, lower: Resolution, above: dict[int, _Bar], below: dict[int, _Bar], top: float
) -> Iterator[list[tuple[float, float]]]:
    """Each flow takes its part of the bars at both ends, in an order in which few cross."""
    starts, ends = ({k: bar.left for k, bar in bars.items()} for bars in (above, below))
    flows = sorted(upper["flows"], key=lambda f: (above[f["source"]], below[f["target"]]))
    for flow in flows:
        source, target = flow["source"], flow["target"]
        leaving = flow["size"] / upper["sizes"][source]
        arriving = flow["size"] / lower["sizes"][target]
        first, last = leaving * above[source].width, arriving * below[target].width
        if max(leaving, arriving) >= _THINNEST:
            # The middle third of its part, since whole ribbons would leave no white between them.
            start, end = starts[source] + first / 3, ends[target] + last / 3
            yield _corners(start, first / 3, top, end, last / 3, top + _ROW - _BAR)
        starts[source] += first
        ends[target] += last


def _corners(
    top_left: float, top_width: float, top: float, left: float, width: float, bottom: float
) -> list[tuple[float, float]]:
    return [(top_left, top), (top_left + top_width, top), (left + width, bottom), (left, bottom)]
