"""Numbers that stand for a gap: a code such as -999, or the end of a scale, such as 0 or 40."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from icer_core.data.gap_codes import GAP_CODES
from icer_core.data.rows import Matrix, stored_values
from icer_core.preparation.blocks import in_blocks
from icer_core.preparation.gaps import follow_the_level
from icer_core.preparation.kinds import column_deviations, excerpt, some_rows

_FEWEST_MARKED = 10  # features. In fewer, a 0 may as well be a dose that was not given
_APART = 4  # deviations between a mark and the nearest value of its feature
_OUT_OF_REACH = 10  # times the greatest value of the same sign
_NEAR = 0.1  # of a code: the whole numbers within this show how common it would be as a value
_LEAST_INTENSITY = 20  # counts that have zeros have ones too


class Codes(NamedTuple):
    """What a view shows of the usual codes for a missing value.

    Attributes
    ----------
    counts : How often it holds each one.
    marks : Those that stand for a gap, or would in a new sample, since no value comes near them.
    doubtful : Those that are unlikely as values, and yet may be a price or a sensor's ceiling.
    """

    counts: Counter[float]
    marks: list[float]
    doubtful: list[float]


def find_codes(rows: Matrix) -> Codes:
    """In all rows, since a single -999 would make counts pass for continuous values."""
    counts, low, high = Counter[float](), 0.0, 0.0
    for values in _in_parts(rows):
        if (is_code := is_among(values, GAP_CODES)).any():
            codes, repeats = np.unique(values[is_code], return_counts=True)
            counts.update(dict(zip(codes.tolist(), repeats.tolist(), strict=True)))
            values = values[~is_code]
        low = float(np.fmin.reduce(values, None, initial=low))
        high = float(np.fmax.reduce(values, None, initial=high))
    found = Codes(counts, [], [])
    for code in GAP_CODES:
        if not low <= code / _OUT_OF_REACH <= high:
            found.marks.append(code)
        elif code in counts:
            is_mark, is_unlikely = _weigh_code(rows, code, is_ceiling=code > high)
            if is_unlikely:
                (found.marks if is_mark else found.doubtful).append(code)
    return found


def is_among(values: np.ndarray, marks: Iterable[float]) -> np.ndarray:
    """Quicker than ``np.isin``, since most marks lie beyond all the values."""
    low, high = (f.reduce(values, None, initial=0) for f in (np.fmin, np.fmax))
    found = np.zeros(values.shape, bool)
    for mark in map(np.float32, marks):
        if low <= mark <= high:
            found |= values == mark
    return found


def find_end_mark(values: np.ndarray) -> float | None:
    """The least or the greatest number of this excerpt, if it stands for a gap.

    The greatest does so on a scale that runs the other way, as the cycles of a PCR do.
    """
    if np.isnan(values).all():
        return None
    lowest, highest = float(np.nanmin(values)), float(np.nanmax(values))
    if (_ends_apart(values, lowest) or _are_intensities(values)) and _are_gaps(values, lowest):
        return lowest
    if lowest > 0 and _ends_apart(-values, -highest) and _are_gaps(-values, -highest):
        return highest
    return None


def _in_parts(rows: Matrix) -> Iterator[np.ndarray]:
    return (stored_values(rows[part]) for part in in_blocks(rows))


def _weigh_code(rows: Matrix, code: float, is_ceiling: bool) -> tuple[bool, bool]:
    """Whether the code is a mark, and whether it is at all unlikely as a value."""
    by_feature, n_near = np.zeros(rows.shape[1], int), 0
    for part in in_blocks(rows):
        by_feature += (rows[part] == code).sum(axis=0)
    for values in _in_parts(rows):
        near = values[abs(values - code) < _NEAR * abs(code)]
        n_near += int(((near == near.round()) & (near != code)).sum())
    count, holders = by_feature.sum(), np.flatnonzero(by_feature)
    expected = n_near / (2 * _NEAR * abs(code))
    is_spike = count > 1 + 3 * expected + 5 * expected**0.5  # by chance once in 5,000 views
    others = excerpt(some_rows(rows)[:, holders])
    others[is_among(others, GAP_CODES)] = np.nan
    if np.mean(_distances(others, code) > _APART * column_deviations(others)) > 0.5:
        # Other columns of a mixed table may hold such numbers as values.
        return count > 1, is_spike or not n_near or count >= 2 * len(holders)
    return code < 0 or (len(holders) >= _FEWEST_MARKED and not is_ceiling), is_spike


def _distances(values: np.ndarray, mark: float) -> np.ndarray:
    """(d,): from the mark to the nearest value."""
    return np.fmin.reduce(abs(values - mark), axis=0, initial=np.inf)


def _ends_apart(values: np.ndarray, lowest: float) -> bool:
    """The rare end of a scale of a few steps, such as a deep deletion, is one more step."""
    marked = values == lowest
    others = np.where(marked, np.nan, values)[:, marked.any(axis=0)]
    deviations = column_deviations(others)
    if np.count_nonzero(deviations) < _FEWEST_MARKED:
        return False
    distances = _distances(others, lowest)
    if np.median(distances[deviations > 0] / deviations[deviations > 0]) <= _APART:
        return False
    step = np.median(np.diff(np.unique(others[~np.isnan(others)])))
    return bool(np.median(distances) > 2 * step)


def _are_gaps(values: np.ndarray, lowest: float) -> bool:
    """Features that are off in some samples and on in others have zeros too, but in blocks."""
    marked = np.where(values == lowest, np.nan, values)
    return follow_the_level(marked) or _are_scattered(np.isnan(marked))


def _are_intensities(values: np.ndarray) -> bool:
    """Zeros, and then nothing small. Counts per million have as little, but it repeats in a row."""
    positive = values > 0
    if np.nanmin(values) != 0 or not positive.any():
        return False
    if np.quantile(values[positive], 0.01) < _LEAST_INTENSITY:
        return False
    least = values.min(axis=1, keepdims=True, where=positive, initial=np.inf)
    enough = (values == 0).any(axis=0).sum() >= _FEWEST_MARKED
    return bool(enough and np.median((values == least).sum(axis=1)) < 2)


def _are_scattered(gaps: np.ndarray) -> bool:
    """Whether no set of samples lacks the same features more often than chance would have it."""
    gaps = gaps[:300, gaps.any(axis=0)]
    expected = (np.outer(gaps.mean(axis=1), gaps.mean(axis=0)) / max(gaps.mean(), 1e-9)).clip(0, 1)
    rest = (gaps - expected) / np.sqrt(gaps.mean(axis=0) * (1 - gaps.mean(axis=0)) + 0.01)
    edge = np.sqrt(rest.shape).sum()  # of the singular values of noise (Marchenko and Pastur)
    return bool(np.linalg.eigvalsh(rest @ rest.T)[-1] < (1.3 * edge) ** 2)
