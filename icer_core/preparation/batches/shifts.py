"""How far each batch lies from the others in each view, apart from its mix of clusters.

A row is its group's mean, plus its batches' shifts, plus noise. The groups are common to the views.
Each batch, and each range of a covariate, holds them in proportions of its own. EM alternates
between groups and shifts.

``points[v]`` holds the prepared rows of the samples that ``mask[:, v]`` marks, and ``members`` is
the (n, G) soft assignment of all samples to the groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from icer_core.preparation.design import SWEEPS, Design, members_of

_SPREADS = np.r_[0, np.logspace(-3, 3, 19)]  # of shifts, in mean variances of the rows
_MIXES = (0, 0.01, 0.03, 0.1, 0.3, 1)  # how much of the widest axis unequal mixes explain
_FACTORS, _FILLS = 10, 3
_RUN_BUDGET = 2500  # samples, over all runs
_PRIOR_SAMPLES = 0.5  # at the origin, in each group's mean


@dataclass(frozen=True)
class BatchTuning:
    """``benchmarks.constants`` halves and doubles them."""

    samples: int = 5000  # the most from which effects are estimated, unless the batches are many
    group_counts: tuple[int, ...] = (3, 6, 12)  # by which batches are aligned, in turn
    group_size: int = 30  # the fewest samples in a group, on average
    steps: int = 12
    runs: int = 4
    shrinkage: float = 0.2  # of the groups' covariance toward a sphere
    missed_mix: float = 0.1  # the most of the widest axis that is a mix which the groups miss
    ranges: int = 6  # of a covariate, each with its own mix
    level: float = 0.01  # the chance that a column with no effect changes a fit
    slope_updates: int = 2  # more would let a line drift onto classes that go along with it
    slope_level: float = 1e-4  # stricter, as classes that the groups miss look like a faint slope


BATCH_TUNING = BatchTuning()


def fit_shifts(
    points: Sequence[np.ndarray],
    mask: np.ndarray,
    design: Design,
    rng: np.random.Generator,
    tuning: BatchTuning,
) -> tuple[list[np.ndarray], np.ndarray]:
    """(B, width) for each view, and the members of the groups. K plays no part.

    The covariates only bear on the groups' proportions here. In a small set the groups turn on
    their start, so the shifts are the mean of several runs.
    """
    count = max(min(tuning.runs, _RUN_BUDGET // len(mask)), 1) if design.levels else 1
    points = [x.astype(float) for x in points]
    designs = [design.batches.take(seen) for seen in mask.T]
    strata = [*design.codes.T, *(_ranges(x, tuning.ranges) for x in design.covariates.T)]
    runs = [_run(points, mask, designs, strata, rng, tuning) for _ in range(count)]
    shifts, members = zip(*runs, strict=True)
    return [np.mean(own, axis=0) for own in zip(*shifts, strict=True)], members[0]


def _run(
    points: Sequence[np.ndarray],
    mask: np.ndarray,
    designs: Sequence[Design],
    strata: Sequence[np.ndarray],
    rng: np.random.Generator,
    tuning: BatchTuning,
) -> tuple[list[np.ndarray], np.ndarray]:
    """Many groups would soon each take a batch for itself, so a few groups go first."""
    n, views = len(mask), range(len(points))
    shifts = [_first_shifts(points[v], designs[v]) for v in views]
    corrected = [points[v] - designs[v].expand(shifts[v]) for v in views]
    mix = missed_mix(n, tuning)
    for count in tuning.group_counts:
        members = _first_groups(corrected, mask, min(count, max(n // tuning.group_size, 3)), rng)
        for _ in range(tuning.steps):
            evidence = log_proportions(strata, members, members.mean(axis=0))
            for v, seen in enumerate(mask.T):
                means, covariance = _maximise(points[v], designs[v], members[seen], shifts[v], mix)
                corrected[v] = points[v] - designs[v].expand(shifts[v])
                whitening = _whitening(covariance, tuning.shrinkage)
                evidence[seen] += log_densities(corrected[v] @ whitening, means @ whitening)
            members = special.softmax(evidence, axis=1)
    return shifts, members


def missed_mix(n: int, tuning: BatchTuning) -> float:
    """This also spares a modest real shift, so it ends where there are samples for all groups."""
    return tuning.missed_mix * max(1 - n / (tuning.group_counts[-1] * tuning.group_size), 0)


def shrunk(
    means: np.ndarray, sizes: np.ndarray, covariance: np.ndarray, mix: float | None = None
) -> np.ndarray:
    """The part of each batch's mean that is a shift, by empirical Bayes.

    A shift may point anywhere, but chance and an unequal mix move a mean along the directions in
    which samples differ. With no sign of shifts, they are 0. If the ``mix`` is given, any further
    movement along those directions is a shift too, as that of a real assay often is.
    """
    variances, axes = np.linalg.eigh(covariance)
    variances = variances.clip(1e-3 * variances.mean() + 1e-9)
    turned, held, wide = means @ axes, sizes > 0, variances**2 / variances.max()
    spreads = _SPREADS[:, None, None] * variances.mean()
    rest = variances / sizes.clip(1)[:, None] + (mix or 0) * wide
    totals = np.concatenate([spreads + x * wide + rest for x in _MIXES])
    best = (turned**2 / totals + np.log(totals))[:, held].sum(axis=(1, 2)).argmin()
    shift = spreads[best % len(spreads)] if mix is None else totals[best] - rest
    return turned * (shift / totals[best]) @ axes.T * held[:, None]


def log_proportions(
    strata: Sequence[np.ndarray], members: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """(n, G) priors, by a round of proportional fitting. A small batch has nearly the usual mix.

    Each of the ``strata`` numbers the samples' batches, or the ranges of a covariate.
    """
    added, prior = len(usual) * usual + 1e-9, np.tile(usual + 1e-9, (len(members), 1))
    for codes in strata:
        own = members_of(codes, codes.max() + 1)
        prior *= ((own @ members + added) / (own @ prior + added))[codes]
        prior /= prior.sum(axis=1, keepdims=True)
    return np.log(prior)


def log_densities(whitened: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(n, G), up to a constant."""
    lengths = np.add.outer(np.square(whitened).sum(axis=1), np.square(centres).sum(axis=1))
    return whitened @ centres.T - lengths / 2


def _ranges(values: np.ndarray, count: int) -> np.ndarray:
    """About equally many samples in each, and the gaps in one more."""
    known = ~np.isnan(values)
    if not known.any():
        return np.zeros(len(values), int)
    edges = np.quantile(values[known], np.arange(1, count) / count)
    return np.where(known, np.searchsorted(edges, values), count)


def _first_shifts(points: np.ndarray, design: Design) -> np.ndarray:
    shifts, covariance = np.zeros((design.n_effects, points.shape[1])), design.covariance(points)
    for _ in range(SWEEPS):
        _update_batches(points - points.mean(axis=0), design, covariance, shifts, None)
    return shifts


def _first_groups(
    points: Sequence[np.ndarray], mask: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """k-means on the principal components of all views, which also fill in the missing ones."""
    held = np.repeat(mask, [x.shape[1] for x in points], axis=1)
    joined = np.zeros(held.shape)
    ends = np.cumsum([x.shape[1] for x in points])
    for x, seen, end in zip(points, mask.T, ends, strict=True):
        centred = x - x.mean(axis=0)
        joined[seen, end - x.shape[1] : end] = centred / (centred.std() + 1e-9) / x.shape[1] ** 0.5
    count = min(count, len(np.unique(joined.round(6), axis=0)))
    if count == 1:
        return np.ones((len(mask), 1))
    axes = PCA(min(count, _FACTORS, ends[-1]), whiten=True, svd_solver="covariance_eigh")
    for _ in range(0 if held.all() else _FILLS):
        joined = np.where(held, joined, axes.fit(joined).inverse_transform(axes.transform(joined)))
    groups = KMeans(count, n_init=4, random_state=int(rng.integers(2**32)))
    return np.eye(count)[groups.fit_predict(axes.fit_transform(joined))]


def _maximise(
    points: np.ndarray, design: Design, members: np.ndarray, shifts: np.ndarray, mix: float
) -> tuple[np.ndarray, np.ndarray]:
    """Update the ``shifts`` in place, and give the groups' means and their covariance."""
    sizes = members.sum(axis=0)[:, None] + _PRIOR_SAMPLES
    for _ in range(SWEEPS if design.levels else 1):
        means = members.T @ (points - design.expand(shifts)) / sizes
        rest = points - members @ means
        covariance = design.covariance(rest)
        _update_batches(rest, design, covariance, shifts, mix)
    return means, covariance


def _update_batches(
    rest: np.ndarray, design: Design, covariance: np.ndarray, shifts: np.ndarray, mix: float | None
) -> None:
    """In place, each column's shifts from what the other columns leave of the ``rest``."""
    for name in design.levels:
        span = design.spans[name]
        shifts[span] = 0
        means = design.means(name, rest - design.expand(shifts))
        shifts[span] = shrunk(means, design.sizes[name], covariance, mix)


def _whitening(covariance: np.ndarray, shrinkage: float) -> np.ndarray:
    sphere = (shrinkage * covariance.diagonal().mean() + 1e-6) * np.eye(len(covariance))
    return np.linalg.cholesky(np.linalg.inv((1 - shrinkage) * covariance + sphere))
