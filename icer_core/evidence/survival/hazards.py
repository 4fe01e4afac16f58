"""Hazard ratios between the clusters, from Cox's model with Efron's rule for ties."""

import math
import warnings
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg

from icer_core.data.dataset import Annotation
from icer_core.data.parts import quoted
from icer_core.data.survival_columns import FollowUp
from icer_core.errors import InputError
from icer_core.evidence.survival.proportionality import Trends, about_proportionality, find_trends
from icer_core.reports.survival import HazardRatio, Hazards, Proportionality

Z_95 = float(stats.norm.isf(0.025))
_MOST_SAMPLES, _MOST_TIMES, _MOST_TERMS = 50_000, 2000, 100
_EVENTS_PER_TERM = 5
_UNBOUNDED = 5.0  # with this standard error on the log scale, an interval spans 8 powers of ten
_NO_RATIO = HazardRatio(
    hazard_ratio=None, low=None, high=None, p_value=None, too_few=False, proportional_p_value=None
)
_TOO_FEW: HazardRatio = {**_NO_RATIO, "too_few": True}
# In a smaller group, the p-values of the log-rank test and of Wald's are far too small.
_FEWEST_SAMPLES, _FEWEST_EXPECTED = 10, 3


class _Term(NamedTuple):
    """A column of the model: one ``level`` against the ``reference``, or a number with neither."""

    covariate: str | None
    level: int | str | None = None
    reference: int | str | None = None


def fewest_to_judge(event: np.ndarray) -> int:
    """The samples that a group needs, so that a few events are expected at the cohort's rate.

    The group's own events do not count. That would keep the groups that were unlucky, and drop a
    large one in which nobody died.
    """
    if not event.any():
        return _FEWEST_SAMPLES
    return max(_FEWEST_SAMPLES, math.ceil(_FEWEST_EXPECTED * len(event) / event.sum()))


def smaller_than(fewest: int, values: np.ndarray) -> list:
    """The levels that fewer samples have."""
    levels, counts = np.unique(values, return_counts=True)
    return levels[counts < fewest].tolist()


def estimate_hazards(
    follow_up: FollowUp, labels: np.ndarray, rows: np.ndarray, reference: int | None
) -> Hazards:
    """On those of the ``rows`` that have every covariate. Unless it is given, the ``reference`` is
    the largest cluster that has an event. Clusters that are too small to judge have no part.
    """
    clusters, notes = np.unique(labels[rows]).tolist(), list[str]()
    columns: dict[str | None, np.ndarray] = {None: labels.astype(object)}
    columns |= {name: _as_array(values) for name, values in follow_up.covariates.items()}
    fewest = fewest_to_judge(follow_up.event[rows])
    small_at_first = smaller_than(fewest, labels[rows])
    rows = _complete(columns, rows, notes)
    sizes = Counter(labels[rows].tolist())
    small = [k for k in clusters if sizes[k] < fewest]
    if thinned := [k for k in small if k not in small_at_first]:
        notes.append(f"That leaves too few to judge in cluster(s) {quoted(thinned, 8)}.")
    if reference in small:
        raise InputError(
            f"The reference is cluster {reference}, whose {sizes[reference]} sample(s) are too few "
            f"to judge. Choose one with at least {fewest:,}, or leave the reference out."
        )
    rows = _informative(columns, follow_up.event, rows[~np.isin(labels[rows], small)], notes)
    with_events = _by_size(labels[rows])
    if reference is not None and reference not in with_events:
        raise InputError(
            f"The reference is {reference!r:.80}, which is not a cluster with an event. Those are "
            f"{quoted(sorted(with_events), 20) or 'none'}."
        )
    reference = next(iter(with_events), None) if reference is None else int(reference)
    terms = [_Term(None, k, reference) for k in sorted(with_events) if k != reference]
    for name in follow_up.covariates if len(rows) else ():
        if columns[name].dtype == object:
            first, *others = _by_size(columns[name][rows])
            terms += [_Term(name, level, first) for level in sorted(others)]
        else:
            terms.append(_Term(name))

    ratios: dict[_Term, HazardRatio] = {}
    proportionality: list[Proportionality] = []
    if len(terms) > _MOST_TERMS:
        notes.append(f"There are no hazard ratios for over {_MOST_TERMS} clusters and covariates.")
    elif len(with_events) > 1:
        rare = [
            t for t in terms if t.covariate and _n_apart(t, columns[t.covariate][rows]) < fewest
        ]
        if len(rows) > _MOST_SAMPLES:
            rows = _fewer(rows, labels)
            notes.append(f"The hazard ratios come from a random {len(rows):,} of the samples.")
        ratios, proportionality = _fit(terms, columns, follow_up, rows, rare, notes)
    ratios |= {_Term(None, k, reference): _TOO_FEW for k in small}
    return {
        "reference": reference,
        "hazard_ratios": [
            {"cluster": k, **ratios.get(_Term(None, k, reference), _NO_RATIO)}
            for k in clusters
            if k != reference
        ],
        "covariate_ratios": [
            {
                "covariate": term.covariate,
                "level": None if term.level is None else str(term.level),
                "reference": None if term.reference is None else str(term.reference),
                **ratios[term],
            }
            for term in ratios
            if term.covariate is not None
        ],
        "proportionality": proportionality,
        "notes": [*notes, *about_proportionality(proportionality)],
    }


def grouped(time: np.ndarray, event: np.ndarray, most: int) -> np.ndarray:
    """Ranks that give the same risk sets, with neighbours tied if events have too many times."""
    times = np.unique(time[event > 0])
    starts = times[:: -(-len(times) // most)]
    return np.searchsorted(starts, time, "right").astype(float)


def _as_array(values: Annotation) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else np.array(values, object)


def _by_size(values: np.ndarray) -> list:
    levels, counts = np.unique(values, return_counts=True)
    return levels[np.argsort(-counts, kind="stable")].tolist()


def _complete(
    columns: Mapping[str | None, np.ndarray], rows: np.ndarray, notes: list[str]
) -> np.ndarray:
    gaps = {
        name: x[rows] == np.array(None) if x.dtype == object else np.isnan(x[rows])
        for name, x in columns.items()
    }
    if (lacking := np.any([*gaps.values()], axis=0)).any():
        notes.append(
            f"The hazard ratios leave out {lacking.sum():,} sample(s) with a gap in "
            f"{quoted(name for name, gap in gaps.items() if gap.any())}."
        )
    return rows[~lacking]


def _informative(
    columns: Mapping[str | None, np.ndarray], event: np.ndarray, rows: np.ndarray, notes: list[str]
) -> np.ndarray:
    """A group with no event has a hazard of 0, at which its samples bear on no other ratio."""
    happened = rows[event[rows] > 0]
    for name, values in columns.items() if len(happened) else ():
        if values.dtype == object and (quiet := {*values[rows]} - {*values[happened]}):
            group = "cluster(s)" if name is None else f"{name!r:.60} at"
            notes.append(
                f"There is no hazard ratio for {group} {quoted(sorted(quiet), 8)}, where no sample "
                "in the model had the event."
            )
            rows = rows[[value not in quiet for value in values[rows]]]
    return rows if len(happened) else happened


def _n_apart(term: _Term, values: np.ndarray) -> int:
    """The samples that a covariate's ratio rests on. A number may be a flag that few have."""
    if term.level is not None:
        return int((values == term.level).sum())
    return len(values) - int(np.unique(values, return_counts=True)[1].max())


def _fewer(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """As many from each cluster, so that the small ones stay whole."""
    rows, clusters = np.random.default_rng(0).permutation(rows), np.unique(labels[rows])
    own, each = labels[rows], _MOST_SAMPLES // len(clusters)
    return np.concatenate([rows[own == k][:each] for k in clusters])


def _fit(
    terms: list[_Term],
    columns: Mapping[str | None, np.ndarray],
    follow_up: FollowUp,
    rows: np.ndarray,
    rare: list[_Term],
    notes: list[str],
) -> tuple[dict[_Term, HazardRatio], list[Proportionality]]:
    """The ``rare`` terms are adjusted for, but get no ratio of their own."""
    event = follow_up.event[rows]
    if not event.any():
        return {}, []
    time = grouped(follow_up.time[rows], event, _MOST_TIMES)
    rows, event, time = rows[time > 0], event[time > 0], time[time > 0]  # those ever at risk
    design = np.column_stack(
        [
            columns[t.covariate][rows] if t.level is None else columns[t.covariate][rows] == t.level
            for t in terms
        ]
    ).astype(float)
    design -= design[0]  # so that a constant is exactly 0
    scales = np.where([t.level is None for t in terms], design.std(axis=0), 1.0)
    design = (design - design.mean(axis=0)) / np.where(scales > 0, scales, 1)
    kept = _independent(design)
    if left := [t.covariate for j, t in enumerate(terms) if j not in kept and t.covariate]:
        notes.append(
            f"The hazard ratios are not fully adjusted for {quoted(dict.fromkeys(left))}, which is "
            "constant, or follows from the clusters and the other covariates."
        )
    if event.sum() < _EVENTS_PER_TERM * len(kept):
        notes.append(
            f"{event.sum():.0f} events are few for {len(kept)} hazard ratio(s), which may be far "
            "off."
        )
    logs, errors = _maximise(time, event, design[:, kept])
    ratios = {
        terms[j]: _ratio(log / scales[j], error / scales[j]) if error < _UNBOUNDED else _NO_RATIO
        for j, log, error in zip(kept, logs, errors, strict=True)
    }
    if withheld := [term for term in rare if term in ratios]:
        ratios |= dict.fromkeys(withheld, _TOO_FEW)
        notes.append(
            f"Some values of {quoted(dict.fromkeys(term.covariate for term in withheld))} have too "
            "few samples to judge. They are adjusted for, but have no hazard ratio."
        )
    if _NO_RATIO in ratios.values():
        notes.append(
            "Some hazard ratios have no finite estimate, as happens when all of a group's events "
            "come before any other's, or when a covariate's unit is tiny."
        )
    fitted = [terms[j] for j in kept]
    trends = find_trends(time, event, design[:, kept], logs, errors < _UNBOUNDED)
    return _with_proportionality(ratios, fitted, trends)


def _with_proportionality(
    ratios: dict[_Term, HazardRatio], fitted: list[_Term], trends: Trends | None
) -> tuple[dict[_Term, HazardRatio], list[Proportionality]]:
    """Each ratio that is shown is tested alone, and with the others of its covariate."""
    if trends is None:
        return ratios, []
    by_covariate: dict[str | None, list[int]] = {}
    for j, term in enumerate(fitted):
        if ratios[term]["hazard_ratio"] and (test := trends.test(term.covariate, [j])):
            ratios[term] = {**ratios[term], "proportional_p_value": test["p_value"]}
            by_covariate.setdefault(term.covariate, []).append(j)
    tests = (trends.test(name, columns) for name, columns in by_covariate.items())
    return ratios, [test for test in tests if test]


def _independent(design: np.ndarray) -> list[int]:
    """The columns that do not follow from earlier ones."""
    rest, kept = design.T @ design / len(design), []
    for j, variance in enumerate(rest.diagonal().copy()):
        if rest[j, j] > 1e-8 * variance:
            kept.append(j)
            rest = rest - np.outer(rest[j], rest[j]) / rest[j, j]
    return kept


def _maximise(
    time: np.ndarray, event: np.ndarray, design: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The log ratios and their standard errors. Newton's steps can overshoot, so BFGS leads."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            model = PHReg(time, design, event, ties="efron")
            near = model.fit(method="bfgs", gtol=1e-4, maxiter=200).params
            found = model.fit(start_params=near, maxiter=15, tol=1e-7)
            return found.params, found.bse
        except (np.linalg.LinAlgError, ValueError):
            return np.zeros(design.shape[1]), np.full(design.shape[1], np.nan)


def _ratio(log: float, error: float) -> HazardRatio:
    if not abs(log) + Z_95 * error < 700:
        return _NO_RATIO
    low, ratio, high = np.exp(log + Z_95 * error * np.array([-1, 0, 1])).tolist()
    p_value = float(2 * stats.norm.sf(abs(log / error)))
    return {**_NO_RATIO, "hazard_ratio": ratio, "low": low, "high": high, "p_value": p_value}
