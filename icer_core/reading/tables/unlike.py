"""Samples and features that are unlike the rest of their table, in name and in type or scale.

Programs and people add such rows and columns at the edges, so only those are looked at.
"""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import islice, takewhile

import numpy as np

from icer_core.data import names
from icer_core.data.parts import Part, quoted
from icer_core.reading.aside import across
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
    return view.without_samples(aside)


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
        unlike = [i for i in run if _is_unlike(values[i], _some(rest))]
        sure = [i for i in words if i in unlike or _sums_up(values[i], rest)]
        sure += [i for i in run if ids[i] in known or names.STATISTIC.fullmatch(ids[i])]
        # What stands further out than a column of details is one too.
        outer = run[: max(map(run.index, sure), default=-1) + 1]
        odd += [ids[i] for i in outer if i in (*sure, *words) or (" " in ids[i] and i in unlike)]
        doubtful += [ids[i] for i in words]
    reason = "It is unlike the samples, in its name and its values."
    aside = reading.set_aside((name for name in odd if name not in known), view.axis, reason, True)
    if doubtful := [name for name in doubtful if name not in {*known, *odd, *reading.options.keep}]:
        reading.read_in_doubt(
            doubtful,
            f"In {view.file!r}, {quoted(doubtful)} is unlike the other IDs, but was read as a "
            f"sample. If it is not one, set ignore={view.file}={doubtful[0]:.60}.",
        )
    return aside


def without_odd_features(view: Part, found: Parts, reading: Reading) -> Part:
    """What is set aside here has a value per sample, and so becomes an annotation."""
    features, axis = view.features or [], across(view.axis)
    ends = [j for j in edges(len(features)) if reading.unexpected([features[j]])]
    counted = [j for j in ends if names.SUMMARY.fullmatch(features[j])]
    counted = counted if len(counted) < len(features) else []
    judge = _Features(view, [j for j in ends if j not in counted], counted)
    odd = judge.odd()
    reason = "It counts what no feature was given."
    aside = reading.set_aside((features[j] for j in counted), axis, reason)
    reason = "It describes the samples, unlike the features."
    aside |= reading.set_aside(reading.unexpected(features[j] for j in odd), axis, reason, True)
    for j in sorted({*judge.candidates, *judge.codes}):
        if j not in odd and judge.is_doubtful(j) and reading.unexpected([features[j]]):
            warn_of_feature(features[j], reading)
    return found.split_off(view, aside)


class _Features:
    """The ``candidates``, which their names single out at a view's ``ends``, and the rest."""

    def __init__(self, view: Part, ends: list[int], counted: list[int]) -> None:
        self._names, self._has_counted = view.features or [], bool(counted)
        patterns = names.SAMPLE_DETAIL, names.TOTAL, names.LEFT_OVER
        self._named = [j for j in ends if any(p.fullmatch(self._names[j]) for p in patterns)]
        self._runs = [[j for j in run if j in ends] for run in _runs_of_words(self._names)]
        self.candidates = sorted(set(self._named).union(*self._runs))
        self._others = np.setdiff1d(np.arange(len(self._names)), [*counted, *self.candidates])
        self._values = _some(view.values).T
        self._is_wide = len(self._others) >= max(WIDE, 3 * len(self._named))
        self._is_many = len(self._others) >= 2 * WIDE

    def odd(self) -> list[int]:
        """Those that are no features."""
        odd = set(filter(self._is_odd, self.candidates))
        if self.codes and (
            self._series or self._is_assay or len({*self._others} - {*self.codes}) >= _PANEL
        ):
            odd.update(self.codes)
        for run in self._runs:  # what stands further out is no feature either
            outer = run[: max((k for k, j in enumerate(run) if j in odd), default=0)]
            odd.update(j for j in outer if not _is_symbol(self._names[j]) or self._is_unlike(j))
        return sorted(odd)

    def is_doubtful(self, j: int) -> bool:
        name = self._names[j]
        if names.TOTAL.fullmatch(name):
            return j == len(self._names) - 1
        if names.DOUBTFUL_FEATURE.fullmatch(name):
            return is_whole(self._values[j])
        # A single word may be an antibody or a gene that happens to stand at the edge.
        in_run = any(j in run and len(run) > 1 for run in self._runs)
        is_word = in_run and any(pattern.search(name) for pattern in _WORDY)
        return self._is_many and bool(is_word or j in self.codes or names.TRAIT.fullmatch(name))

    @cached_property
    def _rest(self) -> np.ndarray:
        return self._values[_some(self._others)]

    @cached_property
    def _is_assay(self) -> bool:
        """The tests of a clinic have capitals too, but unlike genes they seldom have numbers."""
        some = [self._names[j] for j in _some(self._others)]
        numbered = [bool(_DIGITS.search(name)) for name in some]
        if not self._is_wide or np.logical_or(numbered, list(map(str.isupper, some))).mean() < 0.8:
            return False
        return bool(np.mean(numbered) >= 0.4) or len(self._others) >= _PANEL

    @cached_property
    def _is_continuous(self) -> bool:
        return self._is_wide and sum(map(_is_coded, self._rest)) < len(self._rest) / 10

    def _is_unlike(self, j: int) -> bool:
        return _is_unlike(self._values[j], self._rest)

    def _is_odd(self, j: int) -> bool:
        name, own = self._names[j], self._values[j]
        if names.TOTAL.fullmatch(name):
            exceeds = self._is_assay and bool((own > np.fmax.reduce(self._rest)).all())
            return exceeds or _sums_up(own, self._values[self._others])
        if names.LEFT_OVER.fullmatch(name):
            return self._is_many or self._has_counted
        if names.TRAIT.fullmatch(name):
            return self._is_assay or len(self._others) >= _PANEL
        is_coded = self._is_continuous and _is_coded(own)
        if j in self._named:  # arm, run and y are genes and axes too
            return is_coded or (self._is_assay and (len(name) > 4 or self._is_unlike(j)))
        if not self._is_many or len(own) < WIDE or _is_symbol(name):
            return False
        return is_coded or self._is_unlike(j) or _sums_up(own, self._values[self._others])

    @cached_property
    def codes(self) -> list[int]:
        """Columns of a few whole numbers, such as Her2 and ER, beside features that are none.

        They break the series of the names, as M1 to M60, or else they stand before or after them.
        """
        if self._values.shape[1] < WIDE or len(self._names) < WIDE:
            return []
        start = self._values[:, : 2 * WIDE]
        are_whole = ((start == np.rint(start)) | np.isnan(start)).all(axis=1)
        series = self._series
        free = (j for j in np.flatnonzero(are_whole).tolist() if series != _stem(self._names[j]))
        codes = list(islice(filter(self._varies_in_codes, free), _MOST_DETAILS + 1))
        rest = np.setdiff1d(self._others, codes)
        is_enough = len(rest) >= (WIDE if len(codes) > 1 else 2 * WIDE)
        if not is_enough or not 0 < len(codes) <= min(_MOST_DETAILS, len(rest) // 2):
            return []
        if series:
            return codes if np.mean(list(map(self._varies_in_codes, _some(rest)))) < 0.1 else []
        if any(rest[0] < j < rest[-1] for j in codes):
            return []
        if are_whole[rest].mean() <= 0.1:
            return codes
        # Among counts, a rare gene has few values too, but then others are nearly as rare.
        counts = self._values[_some(rest)]
        are_common = (np.nansum(counts, axis=1) > _MOST_CODES * counts.shape[1]).all()
        are_apart = all(_is_unlike(self._values[j], counts) for j in codes)
        return codes if are_common and are_apart and len(codes) > 1 else []

    @cached_property
    def _series(self) -> str | None:
        """What the names in the middle are but for their numbers, if nearly all are alike."""
        return numbered_alike(map(_stem, _middle(self._names)))

    def _varies_in_codes(self, j: int) -> bool:
        known = self._values[j][~np.isnan(self._values[j])]
        return len(known) >= WIDE and _is_coded(known) and not _is_constant(known)


def numbered_alike(forms: Iterable[str]) -> str | None:
    """The form of nearly all of some names, if it has a 0, which stands for their numbers."""
    counts = Counter(forms)
    form, count = next(iter(counts.most_common(1)), ("", 0))
    return form if "0" in form and count >= 0.8 * counts.total() else None


def _stem(name: str) -> str:
    return _DIGITS.sub("0", name)


def warn_of_feature(name: str, reading: Reading) -> None:
    reading.read_in_doubt(
        [name],
        f"{name!r} in {reading.file!r} was read as a feature. If it is not one, name it in "
        "labels_from, id_column or ignore.",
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
    types = (is_whole, _rises, _is_constant) if len(known) >= WIDE else ()
    return any(has_type(known) and not any(map(has_type, rest)) for has_type in types)


def is_whole(values: np.ndarray) -> bool:
    return np.array_equal(values, np.rint(values), equal_nan=True)


def _rises(values: np.ndarray) -> bool:
    return bool((values[1:] > values[:-1]).all())


def _is_constant(values: np.ndarray) -> bool:
    return bool((values == values[0]).all())


def _is_coded(values: np.ndarray) -> bool:
    return is_whole(values) and len(np.unique(values)) <= min(_MOST_CODES, len(values) / 2)


def _sums_up(own: np.ndarray, rest: np.ndarray) -> bool:
    """Whether these values are the sum or the mean of the rows of the ``rest``."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        summaries = (f(rest, axis=0, dtype=float) for f in (np.nansum, np.nanmean))
        matches = (np.allclose(own, x, rtol=1e-3, atol=0) for x in summaries)
        return len(rest) > 1 and bool(own.any()) and any(matches)
