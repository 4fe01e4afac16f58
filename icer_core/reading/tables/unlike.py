"""Samples and features that are unlike the rest of their table, in name and in type or scale.

Programs and people add such rows and columns at the edges, so only those are looked at.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from icer_core.data import names
from icer_core.data.inspection import Axis
from icer_core.data.parts import Part, quoted
from icer_core.reading.context import Parts, Reading
from icer_core.reading.tables.numbers import is_na

WIDE = 10  # with fewer features, no rest stands against which one could be unlike
_EDGE, _SAMPLED, _MOST_CODES, _FACTOR = 12, 500, 12, 5
_LETTERS, _DIGITS = re.compile(r"[^\W\d_]+"), re.compile(r"\d+")


def edges(n: int) -> list[int]:
    return [*range(min(_EDGE, n)), *range(max(_EDGE, n - _EDGE), n)]


def shape_of(name: str) -> str:
    """a-0a for TCGA-01A."""
    return _DIGITS.sub("0", _LETTERS.sub("a", name))


def without_totals(view: Part, reading: Reading) -> Part:
    ids = [] if view.default_ids else view.ids or []
    ends = [ids[i] for i in edges(len(ids))]
    among_initials = all(len(name) <= 3 and name.isalpha() for name in ends)  # SD is a person
    totals = [name for name in ends[:1] + ends[-6:] if names.TOTAL.fullmatch(name)]
    totals *= not among_initials and len(set(totals)) < len(ids)
    return _without(view, reading.set_aside(totals, view.axis, "It sums up the samples.", True))


def without_odd_samples(view: Part, reading: Reading) -> Part:
    ids, axis, aside = view.ids or [], view.axis, set[str]()
    if view.default_ids or len(ids) < 2:
        return view
    ends = [ids[i] for i in edges(len(ids))]
    if axis == "columns" and len(named := [*filter(names.FEATURE_DETAIL.fullmatch, ends)]) < len(
        ids
    ):
        aside |= reading.set_aside(named, axis, "It describes the features.")
    odd, doubtful = [], []
    runs = [run for run in _odd_runs(ids) if run]
    for run in runs:
        like = sorted(set(range(len(ids))).difference(*runs))[:_SAMPLED]
        rest = _some(view.values.T)[:, like].T
        unlike = [i for i in run if ids[i] in aside or _is_unlike(_some(view.values[i]), rest)]
        # Words that stand further out than a column of details are details too.
        outer = run[: run.index(unlike[-1])] if unlike else []
        words = [i for i in run if not _DIGITS.search(ids[i]) and not is_na(ids[i])]
        odd += [ids[i] for i in run if i in unlike or (i in words and i in outer)]
        doubtful += [ids[i] for i in words]
    reason = "It is unlike the samples, in its name and its values."
    aside |= reading.set_aside((name for name in odd if name not in aside), axis, reason, True)
    if doubtful := [n for n in doubtful if n not in aside and n not in reading.options.keep]:
        reading.warnings.append(
            f"In {view.file!r}, {quoted(doubtful)} is unlike the other IDs, but was read as a "
            f"sample. If it is not one, set ignore={view.file}={doubtful[0]:.60}."
        )
    return _without(view, aside)


def _without(view: Part, aside: set[str]) -> Part:
    return view.take(np.flatnonzero([x not in aside for x in view.ids or []])) if aside else view


def without_odd_features(
    view: Part, of_model: Collection[str], found: Parts, reading: Reading
) -> Part:
    """What is set aside here has a value per sample, and so becomes an annotation."""
    features = view.features or []
    axis: Axis = "columns" if view.axis == "rows" else "rows"
    ends = [j for j in edges(len(features)) if features[j] not in of_model]
    summaries = [j for j in ends if names.SUMMARY.fullmatch(features[j])]
    named = [
        j
        for j in ends
        if names.SAMPLE_DETAIL.fullmatch(features[j]) or names.TOTAL.fullmatch(features[j])
    ]
    runs = [[j for j in run if j in ends] for run in _odd_runs(features, 0.9)]
    candidates = sorted(set(named).union(*runs).difference(summaries))
    if not summaries and not candidates:
        return view
    values = _some(view.values)
    others = np.setdiff1d(np.arange(len(features)), [*summaries, *candidates])
    rest = _some(values.T[others])
    is_wide = len(others) >= max(WIDE, 3 * len(named))
    symbols = [features[j].isupper() or bool(_DIGITS.search(features[j])) for j in _some(others)]
    is_assay = is_wide and bool(np.mean(symbols) >= 0.8)
    continuous = is_wide and sum(map(_is_coded, rest)) < len(rest) / 10

    def is_odd(j: int) -> bool:
        if names.TOTAL.fullmatch(features[j]):
            return is_assay or _sums_up(values[:, j], values[:, others])
        if j in named:
            return is_assay or (continuous and _is_coded(values[:, j]))
        return (
            is_wide
            and len(values) >= WIDE
            and not features[j].isupper()
            and _is_unlike(values[:, j], rest)
        )

    counted = [features[j] for j in summaries] * bool(len(others))
    aside = reading.set_aside(counted, axis, "It counts what no feature was given.")
    unlike = set(filter(is_odd, candidates))
    for run in runs:  # what stands further out is no feature either
        unlike.update(run[: max((k for k, j in enumerate(run) if j in unlike), default=0)])
    odd = (features[j] for j in sorted(unlike.difference(summaries)))
    aside |= reading.set_aside(odd, axis, "It describes the samples, unlike the features.", True)
    for j in named:
        name = features[j]
        is_total = j == len(features) - 1 and names.TOTAL.fullmatch(name)
        is_class = names.DOUBTFUL_FEATURE.fullmatch(name) and _is_whole(values[:, j])
        if (is_total or is_class) and name not in aside and name not in reading.options.keep:
            warn_of_feature(name, reading)
    for j in (j for j in ends if features[j] in aside):
        column = replace(
            view, name=features[j], values=view.values[:, j].astype(float), features=None
        )
        found.annotations.append(replace(column, is_spare=True))
    kept = [j for j, name in enumerate(features) if name not in aside] if aside else None
    return (
        replace(view, values=view.values[:, kept], features=[features[j] for j in kept])
        if kept
        else view
    )


def warn_of_feature(name: str, reading: Reading) -> None:
    reading.warnings.append(
        f"{name!r} in {reading.file!r} was read as a feature. If it is not one, name it in "
        "labels_from, id_column or ignore."
    )


def _odd_runs(entries: Sequence[str], least: float = 0.0) -> list[list[int]]:
    """From each end inwards, the entries whose names have none of the shapes of the others.

    The others must have digits, as IDs do, and ``least`` of them must have the same shape.
    """
    n = len(entries)
    if n < WIDE:
        return []
    middle = entries[n // 3 : n - n // 5]
    shapes = Counter(map(shape_of, middle[:: 1 + len(middle) // 50]))
    usual = {shape for shape in shapes if "0" in shape}
    n_usual, n_commonest = sum(shapes[shape] for shape in usual), shapes.most_common(1)[0][1]
    if n_usual < 0.7 * shapes.total() or n_commonest < least * shapes.total():
        return []
    return [
        list(takewhile(lambda i: shape_of(entries[i]) not in usual, order))
        for order in (range(n), range(n - 1, -1, -1))
    ]


def _some(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // _SAMPLED]


def _is_unlike(own: np.ndarray, rest: np.ndarray) -> bool:
    """Whether these values differ in type or in scale from each row of the ``rest``."""
    known = own[np.isfinite(own)]
    if len(known) < 5:
        return not len(known) and len(own) >= 5
    cells = np.where(np.isfinite(rest), np.abs(rest), 0)
    scales = cells.sum(axis=1, dtype=float) / np.maximum(np.isfinite(rest).sum(axis=1), 1)
    if not scales.min() / _FACTOR <= np.abs(known).mean(dtype=float) <= scales.max() * _FACTOR:
        return True
    if len(known) < WIDE:
        return False
    steps = np.diff(known)
    is_counted = (steps > 0).all() or (not steps.any() and known[0] != 0)
    return bool(is_counted or (_is_whole(known) and known.any() and not any(map(_is_whole, rest))))


def _is_whole(values: np.ndarray) -> bool:
    return np.array_equal(values, np.rint(values), equal_nan=True)


def _is_coded(values: np.ndarray) -> bool:
    return _is_whole(values) and len(np.unique(values)) <= min(_MOST_CODES, len(values) / 2)


def _sums_up(own: np.ndarray, others: np.ndarray) -> bool:
    with np.errstate(all="ignore"):
        sums = np.nansum(others, axis=1, dtype=float)
    return others.shape[1] > 1 and any(
        np.allclose(own, sums / n, rtol=1e-3, atol=0) for n in (1, others.shape[1])
    )
