"""A figure that is laid out by hand, in points from its top left corner.

Axes and their ticks take most of matplotlib's time, and a table of colours needs neither.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import Colormap, Normalize
from matplotlib.patches import Rectangle

from icer_core.export.figures.colours import cluster_colour
from icer_core.export.figures.style import MUTED, SMALL, Names, cluster_label, new_figure, width_of

MARGIN, LINE = 8, 11
_NARROWEST, _GAP = 12, 2  # a cluster's number fits over it
_BAR_WIDTH, _BAR_HEIGHT = 90, 7

Key = tuple[str, list[tuple[str, str]]]  # a title, and pairs of colour and text


class Sheet:
    def __init__(self, width: float, height: float) -> None:
        self.figure = new_figure(width, height)
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        self.axes.set_axis_off()

    def text(self, x: float, y: float, text: str, size: float = SMALL, **style: Any) -> None:
        style.setdefault("va", "center_baseline")
        self.axes.text(x, y, text, size=size, **style)

    def box(self, x: float, y: float, width: float, height: float, **style: Any) -> None:
        self.axes.add_artist(Rectangle((x, y), width, height, **style))

    def image(self, x: float, y: float, width: float, height: float, cells: np.ndarray) -> None:
        """``cells`` are colours, (rows, columns, 4)."""
        extent = (x, x + width, y + height, y)
        self.axes.imshow(cells, extent=extent, aspect="auto", interpolation="none")

    def colour_bar(
        self, x: float, y: float, shades: Colormap, scale: Normalize, ticks: list[float], title: str
    ) -> None:
        self.image(x, y, _BAR_WIDTH, _BAR_HEIGHT, shades(np.linspace(0, 1, 64)[None]))
        self.box(x, y, _BAR_WIDTH, _BAR_HEIGHT, fill=False, lw=0.3, ec=MUTED)
        for tick in ticks:
            number = f"{tick:g}".replace("-", "\N{MINUS SIGN}")
            self.text(x + _BAR_WIDTH * scale(tick), y + _BAR_HEIGHT + 6, number, ha="center")
        self.text(x + _BAR_WIDTH + 5, y + _BAR_HEIGHT / 2, title)

    def entry(self, x: float, y: float, colour: str, text: str) -> None:
        self.box(x, y - 3.5, 7, 7, facecolor=colour)
        self.text(x + 10, y, text)


class Legend:
    """Each key takes a line or more of this width. Its ``height`` is known before it is drawn."""

    def __init__(self, keys: Sequence[Key], width: float) -> None:
        indent = width_of([title for title, _ in keys], SMALL) + 8
        self._titles: list[tuple[float, str]] = []
        self._entries: list[tuple[float, float, str, str]] = []
        y = 0
        for title, entries in keys:
            self._titles.append((y, title))
            x = indent
            for colour, text in entries:
                needed = 10 + width_of([text], SMALL)
                if x > indent and x + needed > width:
                    x, y = indent, y + LINE
                self._entries.append((x, y, colour, text))
                x += needed + 8
            y += LINE
        self.height = y

    def draw(self, sheet: Sheet, left: float, top: float) -> None:
        for y, title in self._titles:
            sheet.text(left, top + y, title, color=MUTED)
        for x, y, colour, text in self._entries:
            sheet.entry(left + x, top + y, colour, text)


def cluster_keys(labels: Sequence[int], names: Names) -> list[Key]:
    """None where the clusters have no names, since their numbers are in the figure."""
    entries = [(cluster_colour(k), cluster_label(k, names)) for k in dict.fromkeys(labels)]
    return [("Cluster", entries)] if names else []


class Columns(NamedTuple):
    """Sorted samples spread over columns of one point each, with gaps between the clusters.

    ``samples`` has the sample in each column, or -1 in a gap. ``spans`` has each cluster's start
    and width.
    """

    samples: np.ndarray
    spans: dict[int, tuple[int, int]]

    @classmethod
    def spread(cls, labels: Sequence[int], width: int) -> "Columns":
        """No sample is lost and no cluster is too narrow, so they may take more than ``width``."""
        samples: list[int] = []
        spans, first = {}, 0
        for cluster, own in groupby(labels):
            size = len([*own])
            n_columns = max(size, size * width // len(labels), _NARROWEST)
            spans[cluster] = len(samples), n_columns
            samples.extend(first + column * size // n_columns for column in range(n_columns))
            samples.extend([-1] * _GAP)
            first += size
        return cls(np.array(samples[:-_GAP]), spans)

    def stretch(self, colours: np.ndarray, axis: int = 1) -> np.ndarray:
        """The samples' colours along ``axis``, with white in the gaps."""
        stretched = colours.take(self.samples, axis)
        np.moveaxis(stretched, axis, 0)[self.samples < 0] = 1
        return stretched

    def draw_numbers(self, sheet: Sheet, left: float, y: float) -> None:
        for cluster, (start, width) in self.spans.items():
            sheet.text(left + start + width / 2, y, str(cluster), ha="center")
