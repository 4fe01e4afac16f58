"""How far each batch lies from the others in each view, apart from its mix of clusters.

A row is its group's mean, plus its batch's shift, plus noise. The groups are common to the views,
and each batch holds them in proportions of its own. EM alternates between groups and shifts.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse, special

from icer_core.network.samples import Samples
from icer_core.network.tuning import Tuning
from icer_core.search.factors import factor_scores
from icer_core.search.mixture import ViewDensity
from icer_core.search.partition import k_means

_SPREADS = np.r_[0, np.logspace(-3, 3, 19)]  # of shifts, in mean variances of the rows
_MIXES = (0, 0.01, 0.03, 0.1, 0.3, 1)  # how much of the widest axis unequal mixes explain
_FACTORS = 10
_RUN_BUDGET = 2500  # samples, over all runs


class Rows:
    """One view's prepared ``points``, which belong to the samples that are ``seen``."""

    def __init__(self, points: np.ndarray, seen: np.ndarray, batch: np.ndarray) -> None:
        self.points, self.seen, self.batch = points.astype(float), seen, batch[seen]
        n, n_batches = len(points), batch.max() + 1
        self._members = sparse.csr_array((np.ones(n), (self.batch, np.arange(n))), (n_batches, n))
        self.sizes = np.bincount(self.batch, minlength=n_batches)

    def less(self, shifts: np.ndarray) -> np.ndarray:
        return self.points - shifts[self.batch]

    def means(self, values: np.ndarray) -> np.ndarray:
        return self._members @ values / self.sizes.clip(1)[:, None]

    def covariance(self, values: np.ndarray) -> np.ndarray:
        """Within batches."""
        rest = values - self.means(values)[self.batch]
        return rest.T @ rest / max(len(rest) - np.count_nonzero(self.sizes), 1)


def fit_shifts(
    views: Sequence[Rows], batch: np.ndarray, rng: np.random.Generator, tuning: Tuning
) -> tuple[list[np.ndarray], np.ndarray]:
    """(B, w) for each view, and the (n, G) members of the groups. K plays no part.

    In a small set the groups turn on their start, so the shifts are the mean of several runs.
    """
    count = max(min(tuning.batch_runs, _RUN_BUDGET // len(batch)), 1)
    shifts, members = zip(*(_run(views, batch, rng, tuning) for _ in range(count)), strict=True)
    return [np.mean(own, axis=0) for own in zip(*shifts, strict=True)], members[0]


def _run(
    views: Sequence[Rows], batch: np.ndarray, rng: np.random.Generator, tuning: Tuning
) -> tuple[list[np.ndarray], np.ndarray]:
    """Many groups would soon each take a batch for itself, so a few groups go first."""
    shifts = [
        _shrunk(x.means(x.points - x.points.mean(axis=0)), x.sizes, x.covariance(x.points))
        for x in views
    ]
    for count in tuning.group_counts:
        count = min(count, max(len(batch) // tuning.group_size, 3), len(batch))
        members = _first_groups(views, shifts, count, rng)
        for _ in range(tuning.batch_steps):
            found = [
                _maximise(x, members[x.seen], s, tuning) for x, s in zip(views, shifts, strict=True)
            ]
            groups, shifts = map(list, zip(*found, strict=True))
            members = _assign(views, groups, shifts, batch, members, members.mean(axis=0))[0]
    return shifts, members


def shows_batches(view: Rows, members: np.ndarray, level: float) -> bool:
    """Whether the batches differ within the groups by more than chance.

    Each axis gets an F-test, and Fisher's method joins them.
    """
    own, varying = members[view.seen], view.points[:, view.points.std(axis=0) > 1e-5]
    within = [x - view.means(x)[view.batch] for x in (own, varying)]
    fits = [(x, y, *np.linalg.lstsq(x, y, rcond=1e-3)) for x, y in ((own, varying), within)]
    without, rest = (np.square(y - x @ slopes).sum(axis=0) + 1e-9 for x, y, slopes, *_ in fits)
    gained = np.count_nonzero(view.sizes) - 1
    free = len(own) - gained - fits[0][4]
    if not gained or free < 1 or not varying.size:
        return False
    p = special.fdtrc(gained, free, (without / rest - 1).clip(0) * free / gained)
    return bool(special.chdtrc(2 * len(p), -2 * np.log(p + 1e-300).sum()) < level)


def place_batch(
    views: Sequence[Rows], clusters: Sequence[ViewDensity], tuning: Tuning
) -> list[np.ndarray]:
    """(1, w) for each view of one new batch, among clusters that stay where they are.

    Its mean may be off by a shift or by its mix, so EM starts from each, and from between them.
    """
    sizes = np.sum([density.sizes for density in clusters], axis=0, dtype=float)
    usual, batch = sizes / sizes.sum(), np.zeros(len(views[0].seen), int)
    plain = [(x, *density.unwhitened()) for x, density in zip(views, clusters, strict=True)]
    gaps = [x.means(x.points) - usual @ means for x, means, _ in plain]
    totals = [within + np.cov(means.T, aweights=usual, ddof=0) for _, means, within in plain]
    between = [_shrunk(g, x.sizes, t) for g, x, t in zip(gaps, views, totals, strict=True)]
    runs = []
    for shifts in ([0 * gap for gap in gaps], between, gaps):
        members = np.tile(usual, (len(batch), 1))
        for _ in range(tuning.batch_steps):
            members, fit = _assign(views, clusters, shifts, batch, members, usual)
            shifts = [
                _shrunk(x.means(x.points - members[x.seen] @ means), x.sizes, within, 0)
                for x, means, within in plain
            ]
        # Any cluster can be moved onto a batch that has only one. The shortest move is likeliest.
        cost = sum(x.size / 2 * np.log(np.square(x).mean() + 1 / len(batch)) for x in shifts)
        runs.append((fit - cost, shifts))
    return max(runs, key=lambda run: run[0])[1]


def _shrunk(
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


def _first_groups(
    views: Sequence[Rows], shifts: list[np.ndarray], count: int, rng: np.random.Generator
) -> np.ndarray:
    centred = [x - x.mean(axis=0) for x in map(Rows.less, views, shifts)]
    points = [torch.from_numpy(x / (x.std() + 1e-9)).float() for x in centred]
    joined = Samples.of(points, np.column_stack([view.seen for view in views]))
    factors = factor_scores(joined, torch.ones(len(views)), min(count, _FACTORS))
    return np.eye(count)[k_means(factors[None], count, rng)[0].numpy()]


def _maximise(
    view: Rows, members: np.ndarray, shifts: np.ndarray, tuning: Tuning
) -> tuple[ViewDensity, np.ndarray]:
    # This also spares a modest real shift, so it ends where there are samples for all the groups.
    enough = tuning.group_counts[-1] * tuning.group_size
    mix = tuning.missed_mix * max(1 - len(view.seen) / enough, 0)
    for _ in range(3):
        means = members.T @ view.less(shifts) / (members.sum(axis=0)[:, None] + 0.5)
        rest = view.points - members @ means
        covariance = view.covariance(rest)
        shifts = _shrunk(view.means(rest), view.sizes, covariance, mix)
    sphere = (tuning.shrinkage * covariance.diagonal().mean() + 1e-6) * np.eye(len(covariance))
    covariance = (1 - tuning.shrinkage) * covariance + sphere
    return ViewDensity.of(means, covariance, members.sum(axis=0)), shifts


def _assign(
    views: Sequence[Rows],
    groups: Sequence[ViewDensity],
    shifts: Sequence[np.ndarray],
    batch: np.ndarray,
    members: np.ndarray,
    usual: np.ndarray,
) -> tuple[np.ndarray, float]:
    """(n, G) new members, and the log-likelihood. A small batch has nearly the ``usual`` mix."""
    counts = np.tile(len(usual) * usual + 1e-9, (batch.max() + 1, 1))
    np.add.at(counts, batch, members)
    evidence = np.log(counts / counts.sum(axis=1, keepdims=True))[batch]
    for view, density, shift in zip(views, groups, shifts, strict=True):
        x, centres = view.less(shift) @ density.whitening, density.means
        lengths = np.add.outer(np.square(x).sum(axis=1), np.square(centres).sum(axis=1))
        evidence[view.seen] += x @ centres.T - lengths / 2
    return special.softmax(evidence, axis=1), float(special.logsumexp(evidence, axis=1).sum())
