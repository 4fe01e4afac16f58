"""What a gap says.

A gap says nothing unless gaps are commoner in features of a low level. Then most are values below
a detection limit, and are filled with a low value, less what follows the sample's quality.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import chebyshev

from icer_core.preparation.kinds import column_deviations, column_means

_FEWEST_FEATURES = 10  # with gaps, to tell a twin by
_PRIOR_GAPS = 5
_CLEAR, _LIKELY = 3, 2  # standard errors: that there is a limit, and then on which side it lies


def are_below_detection(values: np.ndarray) -> bool:
    """For an excerpt with NaN for each gap."""
    has_limit = follow_the_level(values) or _have_a_ceiling(values)
    return has_limit and not _come_by_batch(np.isnan(values))


def _have_a_ceiling(values: np.ndarray, errors: float = _CLEAR) -> bool:
    """Whether less of a thing gives a higher value, as it takes more cycles of a PCR."""
    return bool(not (values <= 0).any() and follow_the_level(-values, errors))


def follow_the_level(values: np.ndarray, errors: float = _CLEAR) -> bool:
    """Whether the lowest third of the features lack clearly more values than the highest third."""
    shares = np.isnan(values).mean(axis=0)
    shares = shares[shares < 1][np.argsort(column_means(values[:, shares < 1]), kind="stable")]
    if (third := len(shares) // 3) < 3:
        return False
    low, high = shares[:third], shares[-third:]
    error = np.sqrt((low.var(ddof=1) + high.var(ddof=1)) / third)
    return bool(low.mean() > max(1.25 * high.mean(), high.mean() + errors * error))


def _come_by_batch(gaps: np.ndarray) -> bool:
    """Whether each sample has a twin with the same gaps, as in a plex, where all lack a protein.

    Near a detection limit, chance decides which of two like samples has the value.
    """
    shares = gaps[:300].mean(axis=0)
    gaps = gaps[:300, (shares > 0.1) & (shares < 0.9)]
    if gaps.shape[1] < _FEWEST_FEATURES:
        return False
    signs = 2 * gaps.astype(np.float32) - 1
    likeness = signs @ signs.T
    np.fill_diagonal(likeness, -np.inf)
    differing = (gaps != gaps[likeness.argmax(axis=1)]).mean(axis=0)
    by_chance = 2 * gaps.mean(axis=0) * (1 - gaps.mean(axis=0))
    return bool(np.quantile(differing / by_chance, 0.75) < 0.15)


@dataclass(frozen=True, eq=False)
class Limit:
    """How the gaps of a view with a detection limit are filled. The arrays are by feature.

    Attributes
    ----------
    below : The share of a feature's values that lie below the limit.
    drop : How far such a value lies under the mean of the measured ones: below 0 for a ceiling.
    at_random : The share of values that a usual sample loses whatever their level.
    gauges : The weights of the features near the limit, whose gaps show a sample's quality.
    bounds : The least and the greatest share of them that a fitted sample lacks.
    by_quality : (p, d) the polynomial in that share by which each filled feature follows it.
    """

    below: np.ndarray
    drop: np.ndarray
    at_random: float
    gauges: np.ndarray
    bounds: np.ndarray
    by_quality: np.ndarray

    @property
    def is_ceiling(self) -> bool:
        """Whether the values that were not detected lie above the measured ones."""
        return bool((self.drop < 0).any())

    def faintest(self, values: np.ndarray) -> np.ndarray:
        """(d,): each feature's value that is nearest to the limit."""
        return np.asarray((np.fmax if self.is_ceiling else np.fmin).reduce(values, axis=0))

    def lower(self, values: np.ndarray, gaps: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """Lower the means that stand in the ``gaps``, and give those that are more likely random.

        ``asked`` marks the features that were measured at all in these samples.
        """
        lost = self._lost(gaps, asked)
        is_low = gaps * asked * self.below / (self.below + lost * (1 - self.below) + 1e-9)
        values -= is_low * self.drop
        values -= self._terms(self._lacked(gaps, asked, lost)) @ self.by_quality
        return gaps & (is_low < 0.5)

    def _lost(self, gaps: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """(n, 1): each sample's share of random gaps, by the features that are never too low."""
        safe = asked & (self.below == 0)
        lost = gaps[:, safe].sum(axis=1, keepdims=True) + _PRIOR_GAPS * self.at_random
        return (lost / (safe.sum() + _PRIOR_GAPS)).astype(np.float32)

    def _lacked(self, gaps: np.ndarray, asked: np.ndarray, lost: np.ndarray) -> np.ndarray:
        gauges = self.gauges * asked
        if not gauges.any():
            return np.full(len(gaps), self.bounds.mean())
        return (gaps @ gauges / gauges.sum() - lost[:, 0]) / (1 - lost[:, 0]).clip(0.05)

    def _terms(self, lacked: np.ndarray) -> np.ndarray:
        low, high = self.bounds
        scaled = 2 * (lacked.clip(low, high) - low) / max(high - low, 1e-6) - 1
        return chebyshev.chebvander(scaled, len(self.by_quality) - 1).astype(np.float32)


def fit_limit(logs: np.ndarray, all_low: bool) -> Limit:
    """``logs`` are at the typical level, with NaN for each gap.

    With ``all_low`` no gap is taken to be random, and each feature has a limit of its own.
    """
    if not _have_a_ceiling(logs, _LIKELY):
        return _fit_floor(logs, all_low)
    mirrored = _fit_floor(-logs, all_low)
    return replace(mirrored, drop=-mirrored.drop, by_quality=-mirrored.by_quality)


def _fit_floor(logs: np.ndarray, all_low: bool) -> Limit:
    gaps, means = np.isnan(logs), column_means(logs).astype(np.float32)
    shares, (n, width) = gaps.mean(axis=0), logs.shape
    order = np.lexsort((shares, np.where(shares < 1, means, -np.inf)))
    at_random = 0.0 if all_low else float(np.median(shares[order[-max(width // 4, 1) :]]))
    beyond_chance = shares > at_random + 3 * np.sqrt(at_random * (1 - at_random) / n)
    excess = (shares - at_random) / max(1 - at_random, 1e-9)
    below = np.where(beyond_chance & (shares < 1), excess, 0)
    limit = np.quantile(logs[~gaps], 0.01) if not gaps.all() else 0
    limits = np.fmin(np.fmin.reduce(logs), means) if all_low else limit
    drop = np.maximum(means - limits, 1.5 * column_deviations(logs))

    # A feature that lacks more values than others of its level may be off in one class.
    usual = np.empty(width)
    for own in np.array_split(order, max(width // 20, 1)):
        usual[own] = np.median(below[own])
    gauges = usual * (1 - usual) * (abs(below - usual) < 0.15)

    n_terms = 1 + min(n // 20, 3)
    found = Limit(
        below=below.astype(np.float32),
        drop=drop.astype(np.float32),
        at_random=at_random,
        gauges=gauges.astype(np.float32),
        bounds=np.array([0, 1], np.float32),
        by_quality=np.zeros((n_terms, width), np.float32),
    )
    filled, asked = np.where(gaps, means, logs), np.ones(width, bool)
    found.lower(filled, gaps, asked)
    lacked = found._lacked(gaps, asked, found._lost(gaps, asked))
    found = replace(found, bounds=np.quantile(lacked, [0.01, 0.99]).astype(np.float32))
    filled -= filled.mean(axis=0)
    by_quality = np.linalg.pinv(found._terms(lacked), rcond=1e-3) @ filled * (below > 0)
    return replace(found, by_quality=by_quality.astype(np.float32))
