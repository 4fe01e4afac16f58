"""The figures' colours. The page's tags and its map take the same from ``assets``."""

import colorsys
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex

from icer_core.evidence.colouring import MOST_LEVELS, RARER
from icer_core.export.figures.style import plain

UNKNOWN = "#c9cdd4"
HEAT = LinearSegmentedColormap.from_list(
    "heat", ["#2166ac", "#92c5de", "#ffffff", "#f4a582", "#b2182b"]
).with_extremes(bad=UNKNOWN)
TOGETHER = LinearSegmentedColormap.from_list("together", ["#ffffff", "#08306b"]).with_extremes(
    bad=UNKNOWN
)
# White at 0.6, below which a cluster is flagged. Both ends are light enough to write on.
STABILITY = LinearSegmentedColormap.from_list(
    "stability", [(0, "#f0883e"), (0.6, "#ffffff"), (1, "#7fb2e5")]
)

_CLUSTERS = (
    "#4269d0 #efb118 #ff725c #6cc5b0 #3ca951 #ff8ab7 #a463f2 #97bbf5 #9c6b4e #9498a0 "
    "#b5173a #0b6e6e #b4cf3c #5b2a86 #17b8dc #d63fb0 #6b7416 #f5c39a #1d2f5e #cdb4f0"
)
_VIEWS = "#0f7b8a #d9730d #7048a8 #b8336a #5c8a1f #24488f #8a6d1d #55606e"
_LEVELS = (
    "#332288 #e69f00 #44aa99 #cc6677 #88ccee #117733 #ddcc77 #882255 #0072b2 #999933 #d55e00 "
    "#aa4499"
)
_NUMBERS = LinearSegmentedColormap.from_list(
    "numbers", ["#fde725", "#5ec962", "#21918c", "#3b528b", "#440154"]
)
_AMOUNTS = LinearSegmentedColormap.from_list("amounts", ["#f3e9c6", "#f0883e", "#67001f"])
_MOST_CODES = 12  # the colours of the palette
_MOST_STEPS = 24  # one column of a legend


class Scale(NamedTuple):
    """A colour for each value, and the ``keys`` of a legend as pairs of colour and text."""

    colours: list[str]
    keys: list[tuple[str, str]]


def cluster_colour(index: int) -> str:
    return _from_palette(_CLUSTERS, 42, index)


def view_colour(index: int) -> str:
    return _from_palette(_VIEWS, 28, index)


def scale_for(values: Sequence[Any], first: int = 0) -> Scale:
    """None is unknown. Levels take the palette's colours from the ``first`` on."""
    known = [value for value in values if value is not None]
    are_numbers = bool(known) and not isinstance(known[0], str)
    if are_numbers and (len({*known}) > _MOST_CODES or any(x % 1 for x in known)):
        colours, keys = _by_number(known)
    else:
        colours, keys = _by_level(known, first)
    if len(known) < len(values):
        keys.append((UNKNOWN, "unknown"))
    return Scale([colours.get(value, UNKNOWN) for value in values], keys)


def feature_scale(values: np.ndarray) -> Scale:
    """Linear, so that the many zeros of a count stay pale. NaN is a gap.

    The outer hundredths share the colours of the ends, unless the rest are all alike.
    """
    known = np.sort(values[np.isfinite(values)])
    if not len(known):
        return Scale([UNKNOWN] * len(values), [(UNKNOWN, "not measured")])
    low, high = known[len(known) // 100], known[-1 - len(known) // 100]
    if low == high:
        low, high = known[0], known[-1]

    def colour(value: float) -> str:
        return UNKNOWN if np.isnan(value) else to_hex(_AMOUNTS((value - low) / (high - low or 1)))

    marks = np.unique(np.linspace(low, high, 5)).tolist()
    keys = [(colour(mark), text) for mark, text in zip(marks, _distinctly(marks), strict=True)]
    if len(known) < len(values):
        keys.append((UNKNOWN, "not measured"))
    return Scale([*map(colour, values)], keys)


def _by_level(known: list[Any], first: int) -> tuple[dict[Any, str], list[tuple[str, str]]]:
    counts = Counter(value for value in known if value != RARER)
    levels = sorted((level for level, _ in counts.most_common(MOST_LEVELS)), key=_naturally)
    wraps = len(levels) <= _MOST_CODES
    colours = {
        level: _from_palette(_LEVELS, 35, (first + i) % _MOST_CODES if wraps else i)
        for i, level in enumerate(levels)
    }
    keys = [(c, plain(x if isinstance(x, str) else int(x), 48)) for x, c in colours.items()]
    if rarer := {*known} - colours.keys():
        colours |= dict.fromkeys(rarer, "#7b8494")
        keys.append(("#7b8494", RARER))
    return colours, keys


def _naturally(level: str | float) -> list[Any]:
    """So that s2 comes before s10."""
    if not isinstance(level, str):
        return [level]
    parts = re.split(r"([0-9]{1,18})", level.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def _by_number(known: list[float]) -> tuple[dict[Any, str], list[tuple[str, str]]]:
    """By rank, so that a few extreme values do not leave all others one colour."""
    distinct = sorted(set(known))
    are_whole = not any(x % 1 for x in distinct)
    if len(distinct) <= _MOST_STEPS and (are_whole or 2 * len(distinct) <= len(known)):
        return _by_step(distinct)
    ordered, shades = sorted(known), [to_hex(_NUMBERS(i)) for i in range(_NUMBERS.N)]
    last = max(len(ordered) - 1, 1)
    colours = {value: shades[i * (len(shades) - 1) // last] for i, value in enumerate(ordered)}
    marks = dict.fromkeys(ordered[(len(ordered) - 1) * i // 4] for i in range(5))
    if are_whole:
        return colours, [(colours[x], _in_full(x)) for x in marks]
    return colours, [(colours[x], text) for x, text in zip(marks, _distinctly(marks), strict=True)]


def _distinctly(marks: Collection[float]) -> list[str]:
    """With three digits, or as many as tell them apart."""
    digits = next((d for d in range(3, 9) if len({f"{x:.{d}g}" for x in marks}) == len(marks)), 9)
    shown = [round(x) if abs(x) >= 10**digits else float(f"{x:.{digits}g}") for x in marks]
    return [f"{x:.10g}" for x in shown]


def _by_step(distinct: list[float]) -> tuple[dict[Any, str], list[tuple[str, str]]]:
    """A few numbers that are whole or that repeat may be codes, so each has its colour and key."""
    last = max(len(distinct) - 1, 1)
    colours = {value: to_hex(_NUMBERS(i / last)) for i, value in enumerate(distinct)}
    return colours, [(colour, _in_full(value)) for value, colour in colours.items()]


def _in_full(number: float) -> str:
    return str(number) if number % 1 else str(int(number))


def _from_palette(palette: str, lightness: int, index: int) -> str:
    if index < len(listed := palette.split()):
        return listed[index]
    hue = int(index * 137.5 + 0.5) % 360 / 360
    # At a saturation of 0.6, some channels end in a half, which a browser rounds the other way.
    return to_hex(colorsys.hls_to_rgb(hue, (lightness + 8 * (index % 3)) / 100, 0.61))
