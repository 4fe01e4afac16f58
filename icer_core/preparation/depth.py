"""Each sample's level: the log of its depth, or the amount by which its loading moved its logs.

It is the shift at which the sample's values lie as much above a typical sample's as below. Far
values count less (Huber, 1964), so neither a few huge features nor gaps can move it.
"""

from dataclasses import dataclass, replace

import numpy as np

from icer_core.preparation.kinds import column_deviations, column_means

_STEPS = 6  # of Newton's method, each of at most a factor of 20
_LONGEST_STEP = 3.0
_HUBER = 1.345  # deviations, within which a value counts in full: 95% efficient on normal noise
_BEST_FEATURES = 2000  # which give a level to about a fiftieth of a feature's deviation
_FEATURES_IN_BIN, _MOST_BINS = 50, 20
_GREATEST = 1e25  # units, which leaves float32 room for any level


@dataclass(frozen=True, eq=False)
class Depth:
    """The way from a sample's values to its level, and to its logs at the typical level.

    Attributes
    ----------
    unit : The logs are log(1 + value / unit). It is 0 where the values are logs already.
    typical, weights : (d,) a typical sample's logs, and each feature's say in the level.
    reach : How far from the typical log a value may lie before it counts less.
    trend : (d,) how far a feature's logs still follow the level, as low counts do.
    bounds : The least and the greatest level among the fitted samples.
    """

    unit: float
    typical: np.ndarray
    weights: np.ndarray
    reach: float
    trend: np.ndarray
    bounds: np.ndarray

    def levels(self, values: np.ndarray) -> np.ndarray:
        """(n, 1), by the values that are not NaN.

        In a wide view the best measured features are enough, unless a sample lacks most of them.
        """
        if len(self.typical) <= _BEST_FEATURES:
            return self._solve(values)
        merits = self.weights * (1 + self.typical - self.typical.min())
        best = np.flatnonzero(merits >= np.partition(merits, -_BEST_FEATURES)[-_BEST_FEATURES])
        some = values[:, best]
        levels = replace(self, typical=self.typical[best], weights=self.weights[best])._solve(some)
        if (lacking := np.isnan(some).mean(axis=1) > 0.8).any():
            levels[lacking] = self._solve(values[lacking])
        return levels

    def _solve(self, values: np.ndarray) -> np.ndarray:
        weights = self.weights * ~np.isnan(values)
        levels = np.zeros((len(values), 1), np.float32)
        logs = self.logs(np.nan_to_num(values), levels)
        for _ in range(_STEPS):
            expected, slopes = self._typical_at(levels)
            gaps = logs - expected
            with np.errstate(over="ignore"):  # such a value has no say
                says = weights / np.maximum(abs(gaps) / self.reach, 1)
            step = (says * gaps).sum(axis=1) / ((says * slopes).sum(axis=1) + 1e-20)
            levels[:, 0] += step.clip(-_LONGEST_STEP, _LONGEST_STEP) if self.unit else step
        return levels

    def _typical_at(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """The typical sample's logs at these levels, and their slopes.

        It is moved to the sample, since no factor would lift a shallow sample's zeros to it.
        """
        if not self.unit:
            return self.typical + levels, 1.0
        amounts = np.expm1(self.typical) * np.exp(levels)
        return np.log1p(amounts), amounts / (1 + amounts)

    def logs(self, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        if self.unit:
            with np.errstate(over="ignore"):
                return bounded_logs(values * (np.exp(-levels) / self.unit))
        return values - levels

    def left_over(self, levels: np.ndarray) -> np.ndarray:
        """(n, d): what the levels still add to those logs."""
        return levels.clip(*self.bounds) * self.trend


def bounded_logs(ratios: np.ndarray) -> np.ndarray:
    """log(1 + ratio), in place, and finite also where the ratio has overflowed."""
    return np.log1p(np.minimum(ratios, _GREATEST, out=ratios), out=ratios)


def fit_depth(values: np.ndarray, unit: float) -> Depth:
    """``values`` have NaN for gaps."""
    # A feature that is often absent, or at the floor of its logs, says too little of a low level.
    floor = -np.inf if unit else np.nanmin(values, initial=np.inf)
    weights = ((values > floor).mean(axis=0) ** 8 + 1e-6).astype(np.float32)
    zeros, levels = np.zeros_like(weights), np.zeros((len(values), 1), np.float32)
    depth = Depth(unit, zeros, weights, 1.0, zeros, np.zeros(2, np.float32))
    for _ in range(2):  # the typical sample is known better once the levels are
        logs = depth.logs(values, levels)
        deviations = column_deviations(logs)
        reach = _HUBER * float(np.median(deviations[deviations > 0])) if deviations.any() else 1.0
        depth = replace(depth, typical=column_means(logs).astype(np.float32), reach=reach)
        levels = depth.levels(values)
    bounds = np.quantile(levels, [0.01, 0.99]).astype(np.float32)
    slopes = slopes_on(levels.clip(*bounds), depth.logs(values, levels))
    return replace(depth, trend=_by_abundance(slopes, depth.typical), bounds=bounds)


def slopes_on(levels: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """(d,): each feature's slope on the (n, 1) levels, among the samples that have it."""
    spread = np.where(np.isnan(logs), np.nan, levels.astype(np.float64))
    spread -= column_means(spread)
    return column_means(spread * logs) / (column_means(spread * spread) + 1e-12)


def _by_abundance(slopes: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """What features of like abundance share, as in sctransform (Hafemeister and Satija, 2019).

    A feature's own slope would also take out a class that happens to be sequenced deeper.
    """
    n_bins = min(len(slopes) // _FEATURES_IN_BIN, _MOST_BINS)
    if n_bins < 3:
        return np.zeros(len(slopes), np.float32)
    bins = np.array_split(np.lexsort((slopes, typical)), n_bins)
    centres, medians = ([np.median(x[own]) for own in bins] for x in (typical, slopes))
    return np.interp(typical, centres, medians).astype(np.float32)
