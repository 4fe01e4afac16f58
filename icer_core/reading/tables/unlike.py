"""Samples and features that are unlike the rest of their table, in name and in type or scale.

Programs and people add such rows and columns at the edges, so only those are looked at.
"""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from icer_core.data import names
from icer_core.data.inspection import Axis
from icer_core.data.parts import Part, quoted
from icer_core.reading.context import Parts, Reading
from icer_core.reading.tables.numbers import is_na

WIDE = 10  # with fewer features, no rest stands against which one could be unlike
_PANEL = 50  # with so many features, a table is an assay whatever they are called
_EDGE, _MOST_DETAILS, _SAMPLED, _MOST_CODES, _FACTOR = 12, 60, 500, 12, 5
_LETTERS, _DIGITS = re.compile(r"[^\W\d_]+"), re.compile(r"\d+")
# What the name of a variable has, and the symbol of a gene does not
_WORDY = re.compile(r"[a-z]{4}"), re.compile(r"[A-Za-z][ _][A-Za-z]{4}")


def edges(n: int) -> list[int]:
    return [*range(min(_EDGE, n)), *range(max(_EDGE, n - _EDGE), n)]


def without_odd_samples(view: Part, reading: Reading) -> Part:
    """Of a mixed view, whose values are cells, only totals are set aside."""
    ids, axis = view.ids or [], view.axis
    if view.default_ids or len(ids) < 2:
        return view
    ends = [ids[i] for i in edges(len(ids))]
    if all(len(name) <= 3 and name.isalpha() for name in ends):  # SD and MW are people
        return view

    def named(pattern: re.Pattern[str], among: list[str]) -> list[str]:
        found = list(filter(pattern.fullmatch, among))
        return found if len(set(found)) < len(ids) else []

    totals = named(names.TOTAL, ends[:1] + ends[-6:])
    aside = reading.set_aside(totals, axis, "It sums up the samples.", doubtful=True)
    if view.values.dtype != object:
        details = named(names.FEATURE_DETAIL, ends) if axis == "columns" else []
        among_words = not any(_DIGITS.search(name) for name in ends if name not in details)
        aside |= reading.set_aside(details, axis, "It describes the features.", among_words)
        aside |= _unlike_samples(view, {*totals, *details}, reading)
    return view.take(np.flatnonzero([name not in aside for name in ids])) if aside else view


def _unlike_samples(view: Part, known: set[str], reading: Reading) -> set[str]:
    """Words among numbered IDs. A name with a number is a sample's, however its values look."""
    ids, odd, doubtful = view.ids or [], [], []
    has_usual_shape = _shape_test(ids, 0.0)
    runs = _runs(ids, lambda name: not has_usual_shape(name), _MOST_DETAILS)
    if not any(runs):
        return set()
    values = _some(view.values.T).T
    rest = values[len(runs[0]) : len(ids) - len(runs[1])]
    for run in runs:
        words = [i for i in run if not _DIGITS.search(ids[i]) and not is_na(ids[i])]
        sure = [
            k
            for k, i in enumerate(run)
            if ids[i] in known
            or names.STATISTIC.fullmatch(ids[i])
            or (i in words and (_is_unlike(values[i], _some(rest)) or _sums_up(values[i], rest)))
        ]
        # What stands further out than a column of details is one too.
        for k, i in enumerate(run[: max(sure, default=-1) + 1]):
            if k in sure or i in words or (" " in ids[i] and _is_unlike(values[i], _some(rest))):
                odd.append(ids[i])
        doubtful += [ids[i] for i in words]
    reason = "It is unlike the samples, in its name and its values."
    aside = reading.set_aside((name for name in odd if name not in known), view.axis, reason, True)
    if doubtful := [n for n in doubtful if n not in {*known, *odd, *reading.options.keep}]:
        reading.warnings.append(
            f"In {view.file!r}, {quoted(doubtful)} is unlike the other IDs, but was read as a "
            f"sample. If it is not one, set ignore={view.file}={doubtful[0]:.60}."
        )
    return aside


def without_odd_features(
    view: Part, of_model: Collection[str], found: Parts, reading: Reading
) -> Part:
    """What is set aside here has a value per sample, and so becomes an annotation."""
    features = view.features or []
    axis: Axis = "columns" if view.axis == "rows" else "rows"
    ends = [j for j in edges(len(features)) if features[j] not in of_model]
    counted = [j for j in ends if names.SUMMARY.fullmatch(features[j])]
    counted *= len(counted) < len(features)
    odd, doubtful = _odd_features(view, [j for j in ends if j not in counted], counted)
    aside = reading.set_aside(
        (features[j] for j in counted), axis, "It counts what no feature was given."
    )
    reason = "It describes the samples, unlike the features."
    aside |= reading.set_aside((features[j] for j in odd), axis, reason, doubtful=True)
    for j in (j for j in doubtful if features[j] not in reading.options.keep):
        warn_of_feature(features[j], reading)
    if not aside:
        return view
    for j in (j for j in ends if features[j] in aside):
        values = view.values[:, j].astype(float)
        found.annotations.append(
            replace(view, name=features[j], values=values, features=None, is_spare=True)
        )
    kept = [j for j, name in enumerate(features) if name not in aside]
    return replace(view, values=view.values[:, kept], features=[features[j] for j in kept])


def _odd_features(view: Part, ends: list[int], counted: list[int]) -> tuple[list[int], list[int]]:
    """Of the ``ends``, those that are no features, and those that may be none."""
    features = view.features or []
    patterns = names.SAMPLE_DETAIL, names.TOTAL, names.LEFT_OVER
    named = [j for j in ends if any(pattern.fullmatch(features[j]) for pattern in patterns)]
    runs = [[j for j in run if j in ends] for run in _runs_of_words(features)]
    if not (candidates := sorted(set(named).union(*runs))):
        return [], []
    others = np.setdiff1d(np.arange(len(features)), [*counted, *candidates])
    values = _some(view.values).T
    rest, is_wide = values[_some(others)], len(others) >= max(WIDE, 3 * len(named))
    # The tests of a clinic have capitals too, but unlike genes they seldom have numbers.
    numbered = [bool(_DIGITS.search(features[j])) for j in _some(others)]
    capitals = [features[j].isupper() for j in _some(others)]
    is_assay = is_wide and np.logical_or(numbered, capitals).mean() >= 0.8
    is_assay = is_assay and (np.mean(numbered) >= 0.4 or len(others) >= _PANEL)
    continuous = is_wide and sum(map(_is_coded, rest)) < len(rest) / 10

    def is_odd(j: int) -> bool:
        name, own = features[j], values[j]
        if names.TOTAL.fullmatch(name):
            exceeds = is_assay and bool((own > np.fmax.reduce(rest)).all())
            return exceeds or _sums_up(own, values[others])
        if names.LEFT_OVER.fullmatch(name):
            return len(others) >= 2 * WIDE or bool(counted)
        if names.TRAIT.fullmatch(name):
            return bool(is_assay) or len(others) >= _PANEL
        is_coded = continuous and _is_coded(own)
        if j in named:  # arm, run and y are genes and axes too
            return is_coded or bool(is_assay and (len(name) > 4 or _is_unlike(own, rest)))
        is_judged = len(others) >= 2 * WIDE and len(own) >= WIDE and not _is_symbol(name)
        return is_judged and (is_coded or _is_unlike(own, rest) or _sums_up(own, values[others]))

    def is_doubtful(j: int) -> bool:
        name = features[j]
        if names.TOTAL.fullmatch(name):
            return j == len(features) - 1
        if names.DOUBTFUL_FEATURE.fullmatch(name):
            return _is_whole(values[j])
        # A single word may be an antibody or a gene that happens to stand at the edge.
        in_run = any(j in run and len(run) > 1 for run in runs)
        is_word = in_run and any(pattern.search(name) for pattern in _WORDY)
        return len(others) >= 2 * WIDE and bool(is_word or names.TRAIT.fullmatch(name))

    odd = set(filter(is_odd, candidates))
    for run in runs:  # what stands further out is no feature either
        outer = run[: max((k for k, j in enumerate(run) if j in odd), default=0)]
        odd.update(j for j in outer if not _is_symbol(features[j]) or _is_unlike(values[j], rest))
    return sorted(odd), [j for j in candidates if j not in odd and is_doubtful(j)]


def warn_of_feature(name: str, reading: Reading) -> None:
    reading.warnings.append(
        f"{name!r} in {reading.file!r} was read as a feature. If it is not one, name it in "
        "labels_from, id_column or ignore."
    )


def _runs_of_words(features: Sequence[str]) -> list[list[int]]:
    """At each end, the names without a number that are written unlike the others."""
    has_usual_shape, middle = _shape_test(features, 0.9), _middle(features)
    foreign = [p for p in _WORDY if 20 * sum(bool(p.search(x)) for x in middle) < len(middle)]
    numbered = sum(bool(_DIGITS.search(name)) for name in middle) >= 0.4 * len(middle)

    def is_word(name: str) -> bool:
        is_foreign = numbered and any(pattern.search(name) for pattern in foreign)
        return bool(names.SAMPLE_DETAIL.fullmatch(name)) or (
            not _DIGITS.search(name) and (is_foreign or not has_usual_shape(name))
        )

    return _runs(features, is_word, _EDGE)


def _runs(entries: Sequence[str], is_odd: Callable[[str], bool], most: int) -> list[list[int]]:
    """From each end inwards, the odd entries. Over ``most`` of them are a group of their own."""
    n = len(entries)
    orders = (range(n), range(n - 1, -1, -1)) if n >= WIDE else (range(0), range(0))
    runs = (list(takewhile(lambda i: is_odd(entries[i]), order[: most + 1])) for order in orders)
    return [run if len(run) <= min(most, n - 1) else [] for run in runs]


def _shape_test(entries: Sequence[str], least: float) -> Callable[[str], bool]:
    """Whether a name is built like those in the middle: a-0a for TCGA-01A.

    Any name is, unless most of those have digits and ``least`` of them have the same shape.
    """

    def shape_of(name: str) -> str:
        return _DIGITS.sub("0", _LETTERS.sub("a", name))

    shapes = Counter(map(shape_of, _middle(entries)))
    usual = {shape for shape in shapes if "0" in shape}
    n_usual, n_commonest = sum(shapes[shape] for shape in usual), max(shapes.values(), default=0)
    is_varied = n_usual < 0.7 * shapes.total() or n_commonest < least * shapes.total()
    return lambda name: is_varied or shape_of(name) in usual


def _middle(entries: Sequence[str]) -> Sequence[str]:
    middle = entries[len(entries) // 3 : len(entries) - len(entries) // 5]
    return middle[:: 1 + len(middle) // 50]


def _some(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // _SAMPLED]


def _is_symbol(name: str) -> bool:
    return name.isupper() and not _WORDY[1].search(name)


def _is_unlike(own: np.ndarray, rest: np.ndarray) -> bool:
    """Whether these values differ in type or in scale from each row of the ``rest``."""
    known = own[np.isfinite(own)]
    if len(known) < 5 or not known.any() or not len(rest):
        return not len(known) and len(own) >= 5
    cells = np.where(np.isfinite(rest), np.abs(rest), 0)
    scales = cells.sum(axis=1, dtype=float) / np.maximum(np.isfinite(rest).sum(axis=1), 1)
    if not scales.min() / _FACTOR <= np.abs(known).mean(dtype=float) <= scales.max() * _FACTOR:
        return True
    types = (_is_whole, _rises, _is_constant) if len(known) >= WIDE else ()
    return any(has_type(known) and not any(map(has_type, rest)) for has_type in types)


def _is_whole(values: np.ndarray) -> bool:
    return np.array_equal(values, np.rint(values), equal_nan=True)


def _rises(values: np.ndarray) -> bool:
    return bool((values[1:] > values[:-1]).all())


def _is_constant(values: np.ndarray) -> bool:
    return bool((values == values[0]).all())


def _is_coded(values: np.ndarray) -> bool:
    return _is_whole(values) and len(np.unique(values)) <= min(_MOST_CODES, len(values) / 2)


def _sums_up(own: np.ndarray, rest: np.ndarray) -> bool:
    """Whether these values are the sum or the mean of the rows of the ``rest``."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        summaries = (f(rest, axis=0, dtype=float) for f in (np.nansum, np.nanmean))
        matches = (np.allclose(own, x, rtol=1e-3, atol=0) for x in summaries)
        return len(rest) > 1 and bool(own.any()) and any(matches)
