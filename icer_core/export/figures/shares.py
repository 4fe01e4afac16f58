"""Each view's share, with its interval. Lengths are in points."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from icer_core.export.figures.colours import view_colour
from icer_core.export.figures.style import INK, new_figure, plain, width_of
from icer_core.reports.views import ViewContribution

_WIDTH, _ROW, _BELOW = 240, 18, 34


def draw(contributions: Sequence[ViewContribution]) -> Figure:
    names, rows = [plain(view["name"]) for view in contributions], range(len(contributions))
    shares = [view["share"] for view in contributions]
    low, high = np.array([view["interval"] for view in contributions]).T
    left, body = width_of(names) + 14, _ROW * len(rows)
    figure = new_figure(width := left + _WIDTH + 44, height := body + _BELOW + 8)
    axes = figure.add_axes((left / width, _BELOW / height, _WIDTH / width, body / height))
    axes.barh(rows, shares, 0.66, color=[*map(view_colour, rows)])
    middle, reach = (low + high) / 2, (high - low) / 2
    axes.errorbar(middle, rows, xerr=reach, fmt="none", ecolor=INK, lw=0.8, capsize=2.5)
    for row, share, end in zip(rows, shares, np.maximum(high, shares), strict=True):
        axes.annotate(f"{share:.1%}", (end, row), (4, 0), textcoords="offset points", va="center")
    axes.set_yticks(rows, names)
    axes.tick_params("y", length=0)
    axes.set(xlim=(0, 1.02 * max(*high, *shares, 0.01)), ylim=(len(rows) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlabel("Share in the clustering, with its 95% interval")
    return figure
