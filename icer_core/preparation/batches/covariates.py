"""A covariate's standard units, and its value for a sample that lacks it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# In widths of the middle 90% of the values. An age of 999 lies beyond, and a long tail does not.
_REACH = 5
_ROUNDS = 4  # each about squares the part of a lacking value's effect that is left
_SHRINKAGE = 0.1
_BLOCK_ROWS = 1024


class CovariateScale(NamedTuple):
    """A value outside ``low`` to ``high`` counts as a gap.

    It is mostly a code for "unknown", or in other units, and alone would decide the slope.
    """

    mean: float
    spread: float
    low: float
    high: float

    @classmethod
    def fit(cls, values: np.ndarray) -> "CovariateScale":
        known = np.sort(values[np.isfinite(values)])  # so that sums round alike in any order
        if not len(known):  # as in the samples of one cluster
            return cls(0.0, 1.0, 0.0, 0.0)
        first, last = np.quantile(known, [0.05, 0.95], method="nearest").tolist()
        reach = _REACH * ((last - first) or float(known[-1] - known[0]))
        low, high = first - reach, last + reach
        known = known[(known >= low) & (known <= high)]
        unit = float(np.abs(known).max()) or 1.0  # the squares might overflow
        mean, spread = (known / unit).mean() * unit, (known / unit).std() * unit
        return cls(float(mean), float(spread) or 1.0, low, high)

    def is_far(self, values: np.ndarray) -> np.ndarray:
        return (values < self.low) | (values > self.high)

    def standardised(self, values: np.ndarray) -> np.ndarray:
        return (np.where(self.is_far(values), np.nan, values) - self.mean) / self.spread


def estimate_gaps(
    covariates: np.ndarray,
    points: Sequence[np.ndarray],
    mask: np.ndarray,
    slopes: Sequence[np.ndarray],
    pulls: Sequence[np.ndarray],
) -> np.ndarray:
    """The (n, Q) covariates with each gap's best linear estimate from the views.

    Left at the mean, a sample would keep its whole effect, and such samples could form clusters.
    ``points`` are corrected for all but the gaps. Each view's ``slopes`` and ``pulls`` are
    (Q, width).
    """
    gaps, evidence = np.isnan(covariates), np.zeros(covariates.shape)
    for x, seen, own in zip(points, mask.T, pulls, strict=True):
        evidence[seen] += x @ own.T.astype(x.dtype)
    precisions = np.array([own @ slope.T for own, slope in zip(pulls, slopes, strict=True)])
    filled, prior = covariates.copy(), np.eye(covariates.shape[1])
    for start in range(0, len(filled), _BLOCK_ROWS):
        part = slice(start, start + _BLOCK_ROWS)
        lacking = gaps[part]
        precision = np.tensordot(mask[part], precisions, 1) * lacking[:, None] * lacking[..., None]
        found = np.linalg.solve(prior + precision, (evidence[part] * lacking)[..., None])[..., 0]
        filled[part][lacking] = found[lacking]
    return filled


def fit_pulls(
    covariates: np.ndarray,
    points: Sequence[np.ndarray],
    mask: np.ndarray,
    slopes: Sequence[np.ndarray],
) -> list[np.ndarray]:
    """Each view's slopes over the covariance of its rows, once the gaps' effects are out too."""
    estimates = np.zeros(covariates.shape)
    for _ in range(_ROUNDS):
        pulls = []
        for x, seen, slope in zip(points, mask.T, slopes, strict=True):
            rest = x - estimates[seen] @ slope
            covariance = rest.T @ rest / max(len(rest), 1)
            ridge = _SHRINKAGE * covariance.diagonal().mean() + 1e-6
            pulls.append(np.linalg.solve(covariance + ridge * np.eye(x.shape[1]), slope.T).T)
        filled = estimate_gaps(covariates, points, mask, slopes, pulls)
        estimates = np.where(np.isnan(covariates), filled, 0)
    return pulls
