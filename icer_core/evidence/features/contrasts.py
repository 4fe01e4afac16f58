"""Every feature of a view, compared between groups. Markers and tests all go by this."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from icer_core.data.rows import Matrix
from icer_core.evidence.features.adjusting import FEWEST_VALUES, Sides, fit_offsets
from icer_core.evidence.features.composition import find_common_shift
from icer_core.evidence.features.values import ViewValues

_ROUNDING = 1e-6  # a spread under this share of the mean is float32's own
_NO_WEIGHT = 1e-4
_FEW_VALUES = 10
_MOST_CELLS = 2**20  # contrasts times features at once, each of which takes some 300 bytes


@dataclass(frozen=True, eq=False)
class Contrasts:
    """C contrasts of d features. All but ``confounded`` are (2, C, d), with the two sides first.

    Attributes
    ----------
    counts : The numbers of values.
    sizes, free : What they are worth under their weights, and the degrees of freedom of that.
    means, variances : On the scale on which the view is compared.
    own_means : In the view's own units, and NaN where there is no value.
    detected : The shares of the samples whose value is neither 0 nor a gap.
    confounded : (C,), whether batches could not be allowed for.
    """

    counts: np.ndarray
    sizes: np.ndarray
    free: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    own_means: np.ndarray
    detected: np.ndarray
    confounded: np.ndarray

    @cached_property
    def enough(self) -> np.ndarray:
        """(C, d): where both sides have enough values to be compared."""
        first, second = (self.counts >= FEWEST_VALUES) & (self.free > 0)
        return first & second

    @cached_property
    def difference(self) -> np.ndarray:
        """Exactly 0 for a constant feature, and where there are not enough values."""
        difference = self.means[0] - self.means[1]
        real = abs(difference) > _ROUNDING * abs(self.means).max(axis=0)
        return np.where(self.enough & real, difference, 0)

    @property
    def varies(self) -> np.ndarray:
        return self._overall > _ROUNDING**2 * (self.means**2).max(axis=0)

    def effect_sizes(self) -> np.ndarray:
        """(C, d): Cohen's d, less one standard error.

        The variances are unpooled, so that a small cluster's own spread counts. A few values can
        agree by chance, so their variance is drawn toward the feature's overall one.
        """
        doubt = 1 / (1 + (self.sizes / _FEW_VALUES) ** 3)
        variances = (1 - doubt) * self.variances + doubt * self._overall
        d = self.difference / np.sqrt(np.maximum(variances.mean(axis=0), self._least_variance))
        error = np.sqrt(((1 + d**2 / 4) / np.maximum(self.sizes, 1)).sum(axis=0))
        return np.sign(d) * np.maximum(abs(d) - error, 0)

    def t_test(self) -> tuple[np.ndarray, np.ndarray]:
        """(C, d) each: t and its p-value, by the more cautious of Welch's test and Student's.

        Student's is too bold for a small cluster with a wide spread. Welch's is too bold for a
        small cluster that happens to hold only zeros.
        """
        sizes, free = np.maximum(self.sizes, 1), np.maximum(self.free, 1e-9)
        parts = np.maximum(self.variances, 1e-300) / sizes
        shares = parts / parts.sum(axis=0)
        pooled = (free * self.variances).sum(axis=0) / free.sum(axis=0)
        # Where both sides are constant, t says nothing, and the chance of that split stands in.
        constant = pooled <= _ROUNDING**2 * (self.means**2).max(axis=0)
        pooled = np.where(constant, self._least_variance, pooled)
        welch = abs(self.difference) / np.sqrt(parts.sum(axis=0))
        student = abs(self.difference) / np.sqrt(pooled * (1 / sizes).sum(axis=0))
        p_values = 2 * np.maximum(
            special.stdtr(1 / (shares**2 / free).sum(axis=0), -np.minimum(welch, 1e100)),
            special.stdtr(free.sum(axis=0), -student),
        )
        split = constant & (self.difference != 0)
        p_values[split] = np.minimum(2 / special.binom(sizes.sum(axis=0), sizes[0])[split], 1)
        t = np.sign(self.difference) * np.minimum(welch, student)
        return np.where(self.enough, t, np.nan), np.where(self.enough, p_values, np.nan)

    @cached_property
    def _overall(self) -> np.ndarray:
        """The variance of both sides together."""
        shares = self.sizes / np.maximum(self.sizes.sum(axis=0), 1)
        return (shares * self.variances).sum(axis=0) + shares.prod(axis=0) * self.difference**2

    @property
    def _least_variance(self) -> np.ndarray:
        """It keeps an effect finite for a feature that is constant on both sides."""
        return self._overall / 100 + 1e-300


def in_turns(clusters: np.ndarray, view: ViewValues) -> list[np.ndarray]:
    """As many at a time as can be compared in bounded memory."""
    step = max(1, _MOST_CELLS // view.n_features)
    return [clusters[start : start + step] for start in range(0, len(clusters), step)]


def against_the_rest(clusters: np.ndarray, n_groups: int) -> np.ndarray:
    """The signs that set each of these clusters against all the others."""
    return np.where(clusters[:, None] == np.arange(n_groups), 1, -1)


def compare(
    view: ViewValues, labels: np.ndarray, signs: np.ndarray, *, with_offsets: bool = True
) -> Contrasts:
    """``signs`` is (C, G): 1 for a label on a contrast's first side, -1 on its second, and else 0.

    Samples with the label -1 have no part. A sparse view gets no offsets, which would fill it.
    """
    places = np.flatnonzero(labels[view.samples] >= 0)
    groups = labels[view.samples[places]].astype(np.int64)
    design = view.design[places] if view.design is not None and len(places) else None
    sides, offsets = Sides(groups, signs, design), None
    if design is not None and with_offsets and not view.preparation.stays_sparse:
        blocks = ((block.part, block.compared, block.gaps) for block in view.blocks(places))
        offsets = fit_offsets(blocks, view.n_features, groups, design)

    sums = _Sums(sides, view.n_features)
    for block in view.blocks(places, 2 * len(signs)):
        part, values = block.part, block.compared
        if design is not None and offsets is not None:
            values = values - design[part] @ offsets.effects
            if block.gaps is not None:
                values[block.gaps > 0] = 0
        sums.add(part, values, block.gaps, block.detected)
        if view.log_unit is not None:
            sums.own += sides.weighted(part, block.own)
            sums.slopes += sides.plain(part, block.slopes_of_logs())
    found = sums.finish(view, 1.0 if offsets is None else offsets.kept)
    if not view.is_levelled:
        return found
    slopes = sums.detected if view.log_unit is None else sums.slopes
    slopes = slopes.reshape(found.means.shape) / np.maximum(found.counts, 1)
    return _recentred(found, slopes, in_logs=view.log_unit is not None)


def _recentred(found: Contrasts, slopes: np.ndarray, in_logs: bool) -> Contrasts:
    """With each contrast's common shift taken out. The smaller side moves the most.

    ``slopes`` say how far each mean moves with its side's level.
    """
    means, own = found.means.copy(), found.own_means.copy()
    errors = np.sqrt((found.variances / np.maximum(found.sizes, 1)).sum(axis=0))
    # A feature that a side seldom has lies far from normal, and has no say. One that both seldom
    # have is not moved, since it may have no spread to weigh that against.
    is_common = (found.detected * found.counts >= _FEW_VALUES) | (found.detected > 0.9)
    slopes = slopes * is_common.any(axis=0)
    voting = found.enough & (errors > 0) & (is_common & (slopes > 0)).all(axis=0)
    for c, some in enumerate(voting):
        sizes = found.sizes[:, c].max(axis=1)
        moves = np.array([[-sizes[1]], [sizes[0]]]) / max(sizes.sum(), 1)
        slope = (abs(moves) * slopes[:, c, some]).sum(axis=0)
        common = find_common_shift(found.difference[c, some] / slope, errors[c, some] / slope)
        if common is None:
            continue
        shift, weights = common
        means[:, c] += shift * moves * slopes[:, c]
        if in_logs:  # the logs of low counts also fall with depth itself, and their means do not
            first, second = np.log(own[:, c, some] + 1e-300)
            own[:, c] *= np.exp(moves * np.average(first - second, weights=weights))
        else:
            own[:, c] += shift * moves * slopes[:, c]
    return replace(found, means=means, own_means=own)


class _Sums:
    """By side and feature, (2 C, d). ``w`` stands for the weights and ``y`` for the values."""

    def __init__(self, sides: Sides, n_features: int) -> None:
        self.sides, shape = sides, (len(sides.sides), n_features)
        self.wy, self.wwy, self.wwyy, self.own, self.detected, self.slopes = np.zeros((6, *shape))
        # These have one column for all features, until a gap turns up.
        self.samples, self.counts, self.w, self.ww = np.zeros((4, shape[0], 1))

    def add(self, part: slice, values: Matrix, gaps: Matrix | None, detected: Matrix) -> None:
        sides, ones = self.sides, np.ones((values.shape[0], 1))
        self.wy += (first := sides.weighted(part, values))
        self.wwy += first if sides.design is None else sides.weighted(part, values, 2)
        self.wwyy += sides.weighted(part, values * values, 2)
        self.detected += sides.plain(part, detected)
        self.samples += sides.plain(part, ones)
        self._count(part, ones)
        if gaps is not None:
            self._count(part, -gaps)

    def _count(self, part: slice, cells: Matrix) -> None:
        self.counts = self.counts + self.sides.plain(part, cells)
        self.w = self.w + self.sides.weighted(part, cells)
        self.ww = self.ww + self.sides.weighted(part, cells, 2)

    def finish(self, view: ViewValues, kept: np.ndarray | float) -> Contrasts:
        """``kept`` is the share of the degrees of freedom that the offsets have left."""
        measured = ~np.isin(np.arange(view.n_features), view.lacking)
        counts = self.counts * measured
        some = (counts > 0) & (self.w > _NO_WEIGHT)
        w, ww = np.where(some, self.w, np.inf), np.where(some, self.ww, np.inf)
        sizes = np.where(some, self.w**2 / ww, 0)
        free = np.maximum(sizes - 1, 0) * kept
        means = self.wy / w
        spread = np.maximum((self.wwyy - 2 * means * self.wwy) / ww + means**2, 0)
        variances = spread * sizes / np.where(free > 0, free, np.inf)
        own = means if view.log_unit is None else np.maximum(self.own / w, 0)
        detected = self.detected / np.where(measured & (self.samples > 0), self.samples, np.nan)
        arrays = {
            "counts": counts,
            "sizes": sizes,
            "free": free,
            "means": means,
            "variances": variances,
            "own_means": np.where(some, own, np.nan),
            "detected": detected,
        }
        by_side = {name: x.reshape(2, -1, view.n_features) for name, x in arrays.items()}
        return Contrasts(**by_side, confounded=self.sides.confounded)
