"""The slope of each covariate within groups of like samples, and the batches' shifts beside it.

A line through all samples would take with it any classes that go along with the covariate. The
slope within groups does not, and is right too where the groups are mere slices of a trend.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from icer_core.preparation.batches.covariates import estimate_gaps, fit_pulls
from icer_core.preparation.batches.shifts import BatchTuning, fit_shifts, missed_mix, shrunk
from icer_core.preparation.design import Design

_FEWEST_GAPS = 0.1  # of the samples
_STEPS, _IN_STEPS = 6, 0.995  # of the variance. Six parts of an even spread explain 0.97
_RIDGE = 1e-3  # in samples. It only keeps an empty group from making the equations singular


class AxisEffects(NamedTuple):
    """(P, width) ``effects`` and the ``corrected`` points of each view, and the groups' members.

    ``before`` are the groups that were found before any slope was fitted to groups. A test of the
    slopes needs those, since groups that are fitted beside a slope bear it out.
    """

    effects: list[np.ndarray]
    corrected: list[np.ndarray]
    before: np.ndarray
    after: np.ndarray


def fit_effects(
    points: Sequence[np.ndarray],
    mask: np.ndarray,
    design: Design,
    centred: Collection[str],
    rng: np.random.Generator,
    tuning: BatchTuning,
) -> AxisEffects:
    """A slope starts at 0, or for a ``centred`` covariate at that through all samples."""
    points, groups = [x.astype(float) for x in points], []
    slopes = [np.zeros((len(design.covariate_names), x.shape[1])) for x in points]
    if design.covariate_names:
        mix, once = missed_mix(len(mask), tuning), replace(tuning, runs=1)
        overall = _slopes(points, mask, design, np.ones((len(mask), 1)), None)
        slopes = [own * np.isin(design.covariate_names, [*centred])[:, None] for own in overall]
        for _ in range(tuning.slope_updates):
            rest = _less(points, mask, design, slopes)
            groups.append(fit_shifts(rest, mask, design, rng, once)[1])
            slopes = _slopes(points, mask, design, groups[-1], mix)
    rest = _less(points, mask, design, slopes)
    # These groups are not told the covariates, so they follow one only where the data does.
    shifts, members = fit_shifts(rest, mask, design.batches, rng, tuning)
    for x, seen, own in zip(rest, mask.T, shifts, strict=True):
        x -= design.batches.take(seen).expand(own)
    effects = [np.vstack(own) for own in zip(shifts, slopes, strict=True)]
    return AxisEffects(effects, rest, groups[0] if groups else members, members)


def with_group_means(design: Design, members: np.ndarray) -> Design:
    """In each gap of a covariate. Such a sample then has no say in a slope within the groups."""
    gaps = np.isnan(design.covariates)
    means = members.T @ design.filled / (members.T @ ~gaps + _RIDGE)
    return replace(design, covariates=np.where(gaps, members @ means, design.covariates))


def is_in_steps(values: np.ndarray) -> bool:
    """Whether a covariate has only a few levels, as a dose has, or the days of a few runs.

    With a strong effect each level is a group, and has no slope within it. So it starts as a batch.
    """
    known = np.sort(values[~np.isnan(values)])
    cuts = np.sort(np.argsort(-np.diff(known), kind="stable")[: _STEPS - 1])
    steps = np.searchsorted(cuts, np.arange(len(known)))
    return explained(known, np.eye(_STEPS)[steps]) > _IN_STEPS


def explained(values: np.ndarray, members: np.ndarray) -> float:
    """The part of a covariate's variance that lies between the groups."""
    known = ~np.isnan(values)
    if not known.any() or not values[known].var():
        return 0.0
    fitted = members[known] @ np.linalg.lstsq(members[known], values[known], rcond=1e-3)[0]
    return float(fitted.var() / values[known].var())


def _slopes(
    points: Sequence[np.ndarray],
    mask: np.ndarray,
    design: Design,
    members: np.ndarray,
    mix: float | None,
) -> list[np.ndarray]:
    """(Q, width) for each view, from how the covariates vary within the batches and the groups."""
    covariates, found = with_group_means(design, members).covariates, []
    n_gaps = np.isnan(design.covariates).sum(axis=1)
    for x, seen in zip(points, mask.T, strict=True):
        batches = design.batches.take(seen)
        groups = batches.within(members[seen])
        projection = np.linalg.solve(groups.T @ groups + _RIDGE * np.eye(groups.shape[1]), groups.T)
        values, rest = (batches.within(own) for own in (covariates[seen], x))
        values, rest = (own - groups @ (projection @ own) for own in (values, rest))
        # Along these mixtures of the covariates, the slopes' errors are independent.
        sizes, mixtures = np.linalg.eigh(values.T @ values)
        slopes = (values @ mixtures).T @ rest / sizes.clip(1)[:, None]
        rest -= values @ mixtures @ slopes
        free = max(1 - (batches.rank + groups.shape[1]) / len(rest), 1 / len(rest))
        # A gap leaves its effect in the rest, so the noise is that of the samples with fewest.
        rest = rest[n_gaps[seen] <= np.quantile(n_gaps[seen], _FEWEST_GAPS)]
        covariance = rest.T @ rest / (free * len(rest))
        found.append(mixtures @ shrunk(slopes, sizes, covariance, mix))
    return found


def _less(
    points: Sequence[np.ndarray], mask: np.ndarray, design: Design, slopes: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """The points less the covariates' effects, those of the gaps as far as the views show them."""

    def less(values: np.ndarray) -> list[np.ndarray]:
        return [x - values[seen] @ own for x, seen, own in zip(points, mask.T, slopes, strict=True)]

    if not np.isnan(design.covariates).any():
        return less(design.covariates)
    parts = zip(less(design.filled), mask.T, strict=True)
    within = [design.batches.take(seen).within(x) for x, seen in parts]
    pulls = fit_pulls(design.covariates, within, mask, slopes)
    return less(estimate_gaps(design.covariates, within, mask, slopes, pulls))
