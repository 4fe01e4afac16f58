"""Whether new samples are like those that a model was fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import stats
from sklearn.metrics.pairwise import euclidean_distances

from icer_core.answers.confidence import ViewDensity
from icer_core.data.dataset import stored_values
from icer_core.data.prepared import Prepared
from icer_core.training.samples import in_chunks

_FALSE_ALARMS = 0.007  # the fraction of the training samples that may lie beyond the limit
_LEAST_LIMIT = 3.5
# Over thousands of features all distances are alike, and the smallest bias would stand out.
_LEAST_SPREAD = 0.1
_COHORT, _CHECKED_SAMPLES = 10, 200


@dataclass(frozen=True, eq=False)
class ViewRange:
    """Where the training samples lie in one view.

    A sample has two distances from a cluster: over all features, and along the principal axes,
    whitened. ``typical`` and ``spread`` are the median and the scale of their logarithms.
    ``magnitudes`` bound the usual size of a row's values: in a cohort's median, and in one sample.
    """

    means: np.ndarray
    typical: np.ndarray
    spread: np.ndarray
    magnitudes: np.ndarray


@dataclass(frozen=True, eq=False)
class Novelty:
    """``ranges`` and ``densities`` are those of the ``used`` views.

    A sample's score for a cluster is its most unusual distance in any view, in units of ``spread``.
    It lies outside the cluster if that is over the ``limit``.
    """

    used: np.ndarray
    densities: list[ViewDensity]
    ranges: list[ViewRange]
    limit: float

    def distances(self, prepared: Prepared) -> np.ndarray:
        """To the nearest cluster, where 1 is the limit. NaN for a sample with no used view."""
        found = []
        for some in in_chunks(np.arange(len(prepared.mask))):
            scores = np.full((len(some), len(self.ranges[0].means)), np.nan)
            for v, _, own, _ in self._scores(prepared, some):
                seen = prepared.mask[some, v]
                scores[seen] = np.fmax(scores[seen], own)
            found.append(np.maximum(scores.min(axis=1), 0) / self.limit)
        return np.concatenate(found)

    def warnings(self, prepared: Prepared) -> list[str]:
        """About each view on another scale, or else about far more outliers than chance gives."""
        rows = np.flatnonzero(prepared.mask[:, self.used].any(axis=1))
        rows = np.random.default_rng(0).permutation(rows)[:_CHECKED_SAMPLES]
        messages, scores = [], np.full((len(rows), len(self.ranges[0].means)), -np.inf)
        for v, known, own, magnitudes in self._scores(prepared, rows):
            seen = prepared.mask[rows, v]
            scores[seen] = np.maximum(scores[seen], own)
            if fault := self._fault(prepared, v, known, own.min(axis=1), magnitudes):
                messages.append(
                    f"In view {prepared.dataset.view_names[v]!r} {fault}. Check that they have the "
                    "same units and preprocessing, such as logs or z-scores. If not, their labels "
                    "mean little."
                )
        n_far = int((scores.min(axis=1) > self.limit).sum())
        if not messages and _beyond_chance(n_far, len(rows)):
            messages.append(
                f"{n_far / len(rows):.0%} of these samples lie outside every cluster, so their "
                "labels are only the nearest ones. Ask for the outliers to see which."
            )
        return messages

    def _fault(
        self, prepared: Prepared, v: int, known: ViewRange, scores: np.ndarray, sizes: np.ndarray
    ) -> str | None:
        kind = prepared.preparations[v].kind
        if kind in ("counts", "text") and (stored_values(prepared.dataset.observed[v]) < 0).any():
            return "these samples have negative values, and the model was fitted to none"
        low, high = known.magnitudes[int(len(sizes) < _COHORT)]
        if kind != "text" and not low <= np.median(sizes) <= high:  # a text's length is harmless
            side = "smaller" if np.median(sizes) < low else "larger"
            return f"these samples have {side} values than those that the model was fitted to"
        n_far = int((scores > self.limit).sum())
        if np.median(scores) > self.limit * (1 if _beyond_chance(n_far, len(scores)) else 2):
            return "most of these samples lie far from all that the model was fitted to"
        return None

    def _scores(
        self, prepared: Prepared, rows: np.ndarray
    ) -> Iterator[tuple[int, ViewRange, np.ndarray, np.ndarray]]:
        """For each view that some of the samples have, their (n, K) scores and magnitudes."""
        views = np.flatnonzero(self.used).tolist()
        for v, density, known in zip(views, self.densities, self.ranges, strict=True):
            if prepared.mask[rows, v].any():
                sizes, *place = prepared.preparations[v].measure(prepared.original(v, rows))
                logs = _log_distances(*place, known.means, prepared.view(v, rows), density)
                yield v, known, ((logs - known.typical) / known.spread).max(axis=2), sizes


def fit_novelty(
    prepared: Prepared,
    rows: np.ndarray,
    labels: np.ndarray,
    used: np.ndarray,
    densities: list[ViewDensity],
) -> Novelty:
    """From these training samples and their ``labels``."""
    n_clusters, ranges = len(densities[0].sizes), []
    scores = np.full((len(rows), n_clusters), -np.inf)
    for v, density in zip(np.flatnonzero(used).tolist(), densities, strict=True):
        seen = prepared.mask[rows, v]
        own, n = labels[seen], int(seen.sum())
        sizes, along, across = prepared.preparations[v].measure(prepared.original(v, rows))
        members = own == np.arange(n_clusters)[:, None]
        counts = members.sum(axis=1, keepdims=True)
        means = (members @ along + along.mean(axis=0) / n) / (counts + 1 / n)
        logs = _log_distances(along, across, means, prepared.view(v, rows), density)
        # A training sample has drawn its cluster's mean and the whitening toward itself.
        logs += np.log((counts + 1) / np.maximum(counts - 1, 1))
        logs[:, :, 1] += along.shape[1] / n
        nearest = logs[np.arange(n), own]
        typical, upper = np.quantile(nearest, stats.norm.cdf([0, 1]), axis=0)
        spread = np.maximum(upper - typical, _LEAST_SPREAD) * (1 + 10 / n)
        scores[seen] = np.maximum(scores[seen], ((logs - typical) / spread).max(axis=2))
        ranges.append(ViewRange(means.astype(np.float32), typical, spread, _bounds(sizes, own)))
    level = min((1 - _FALSE_ALARMS) * (1 + 1 / len(rows)), 1)
    limit = np.quantile(scores.min(axis=1), level, method="higher")
    return Novelty(used, densities, ranges, float(max(limit, _LEAST_LIMIT)))


def _log_distances(
    along: np.ndarray,
    across: np.ndarray,
    means: np.ndarray,
    prepared: np.ndarray,
    density: ViewDensity,
) -> np.ndarray:
    """(n, K, 2). The constants keep repeated rows from making every other row unusual."""
    plain = euclidean_distances(along, means, squared=True) + across[:, None]
    whitened = euclidean_distances(prepared @ density.whitening, density.means, squared=True)
    return np.log(np.stack([plain + 0.01, whitened + 1], axis=2))


def _bounds(magnitudes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A new cohort may come from any one cluster."""
    by_cluster = [np.quantile(magnitudes[labels == k], [0.05, 0.95]) for k in np.unique(labels)]
    cohort = np.min(by_cluster) / 1.1, np.max(by_cluster) * 1.1
    return np.array([cohort, (magnitudes.min() / 2, magnitudes.max() * 2)])


def _beyond_chance(n_far: int, n: int) -> bool:
    return stats.binom.sf(n_far - 1, n, 3 * _FALSE_ALARMS) < 1e-3
