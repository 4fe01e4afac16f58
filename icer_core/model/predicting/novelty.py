"""Whether new samples are like those that a model was fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.metrics.pairwise import euclidean_distances

from icer_core.data.dataset import Matrix, stored_values
from icer_core.model.predicting.failed_samples import LEAST_SPREAD, find_failed
from icer_core.network.samples import in_chunks
from icer_core.preparation.depth import Depth
from icer_core.preparation.prepared import Prepared
from icer_core.search.mixture import ViewDensity

_FALSE_ALARMS = 0.007  # the fraction of the sound training samples that may lie beyond the limit
_LEAST_LIMIT = 3.2
_GREATEST_LOG = 40  # to the base 2, of any count or intensity
_COHORT, _CHECKED_SAMPLES = 10, 200
_DRIFT = 0.7  # by which the median score of a cohort may exceed that of the training samples


@dataclass(frozen=True, eq=False)
class ViewRange:
    """Where the training samples lie in one view.

    A sample has two distances from a cluster: over all features, and along the principal axes,
    whitened. ``typical`` and ``spread`` are the median and the scale of their logarithms, and
    ``by_cluster`` is each cluster's median score. ``magnitudes`` bound the usual size of a row's
    values: in a cohort's median, and in one sample.
    """

    means: np.ndarray
    typical: np.ndarray
    spread: np.ndarray
    by_cluster: np.ndarray
    magnitudes: np.ndarray


class _Scored(NamedTuple):
    """The samples that have view ``v``, with their (n, K, 2) distances in units of ``spread``."""

    v: int
    known: ViewRange
    seen: np.ndarray
    scores: np.ndarray
    magnitudes: np.ndarray


@dataclass(frozen=True, eq=False)
class Novelty:
    """``ranges`` and ``densities`` are those of the ``used`` views.

    A sample lies outside a cluster if its score for it is over the ``limit``.
    """

    used: np.ndarray
    densities: list[ViewDensity]
    ranges: list[ViewRange]
    limit: float

    def distances(self, prepared: Prepared) -> np.ndarray:
        """To the nearest cluster, where 1 is the limit. NaN for a sample with no used view."""
        chunks = in_chunks(np.arange(len(prepared.mask)))
        found = [self._nearest([*self._score(prepared, rows)], len(rows)) for rows in chunks]
        return np.maximum(np.concatenate(found), 0) / self.limit

    def warnings(self, prepared: Prepared) -> list[str]:
        """About each view on another scale, or else about far more outliers than chance gives."""
        rows = np.flatnonzero(prepared.mask[:, self.used].any(axis=1))
        rows = np.random.default_rng(0).permutation(rows)[:_CHECKED_SAMPLES]
        views = [*self._score(prepared, rows)]

        whole = {view.v for view in views if _has_every_feature(prepared, view.v, rows)}
        faults = {x.v: fault for x in views if (fault := self._fault(prepared, x, x.v in whole))}
        if messages := [
            f"In view {prepared.dataset.view_names[v]!r} {fault}. Check that they have the same "
            "units and preprocessing, such as logs or z-scores. If not, their labels mean little."
            for v, fault in (faults or _drift([x for x in views if x.v in whole])).items()
        ]:
            return messages
        n_far = int((self._nearest(views, len(rows)) > self.limit).sum())
        if not _beyond_chance(n_far, len(rows)):
            return []
        return [
            f"{n_far / len(rows):.0%} of these samples lie outside every cluster, so their labels "
            "are only the nearest ones. Ask for the outliers to see which."
        ]

    def _nearest(self, views: list[_Scored], n: int) -> np.ndarray:
        return _combine([(view.seen, view.scores) for view in views], n, len(self.ranges[0].means))

    def _fault(self, prepared: Prepared, view: _Scored, is_whole: bool) -> str | None:
        preparation, values = prepared.preparations[view.v], prepared.dataset.observed[view.v]
        negative = stored_values(values)[stored_values(values) < 0]
        is_mark = np.isin(negative, preparation.units.marks)
        if preparation.kind in ("counts", "text") and not is_mark.all():
            return "these samples have negative values, and the model was fitted to none"
        if (depth := preparation.units.depth) and depth.unit and _look_like_logs(values, depth):
            return "these samples look like logs, and the model was fitted to the amounts"
        size, n = np.median(view.magnitudes), len(view.scores)
        low, high = view.known.magnitudes[int(n < _COHORT)]
        # A text's length is harmless.
        if is_whole and not preparation.unit_rows and not low <= size <= high:
            side = "smaller" if size < low else "larger"
            return f"these samples have {side} values than those that the model was fitted to"
        scores = view.scores.max(axis=2).min(axis=1)
        many = _beyond_chance(int((scores > self.limit).sum()), n)
        if np.median(scores) > self.limit * (1 if many else 2):
            return "most of these samples lie far from all that the model was fitted to"
        return None

    def _score(self, prepared: Prepared, rows: np.ndarray) -> Iterator[_Scored]:
        views = np.flatnonzero(self.used).tolist()
        for v, density, known in zip(views, self.densities, self.ranges, strict=True):
            if (seen := prepared.mask[rows, v]).any():
                sizes, along, across = prepared.measure(v, rows)
                logs = _log_distances(along, across, known.means, prepared.view(v, rows), density)
                yield _Scored(v, known, seen, (logs - known.typical) / known.spread, sizes)


def _has_every_feature(prepared: Prepared, v: int, rows: np.ndarray) -> bool:
    """Features that a cohort lacks change the size of its values, and have their own warning."""
    values = prepared.original(v, rows)
    if len(prepared.preparations[v].units.lacking):
        return False
    return not isinstance(values, np.ndarray) or not np.isnan(values).all(axis=0).any()


def _look_like_logs(values: Matrix, depth: Depth) -> bool:
    """Size factors would lift logs to the usual level, and so hide them from the other checks."""
    some = stored_values(values[:_CHECKED_SAMPLES])
    greatest, usual = np.nanmax(some, initial=0), depth.unit * np.expm1(depth.typical.max())
    return bool(greatest < min(_GREATEST_LOG, usual / 3) and (some % 1 > 0).any())


def _combine(views: list[tuple[np.ndarray, np.ndarray]], n: int, n_clusters: int) -> np.ndarray:
    """(n,): the score for the nearest cluster, in its worst view or in all together."""
    worst, total = np.full((n, n_clusters), np.nan), np.zeros((n, n_clusters, 2))
    counts = np.zeros((n, 1))
    for seen, scores in views:
        worst[seen] = np.fmax(worst[seen], scores.max(axis=2))
        total[seen] += scores
        counts[seen] += 1
    return np.maximum(worst, total.max(axis=2) / np.maximum(counts, 1) ** 0.5).min(axis=1)


def _drift(views: list[_Scored]) -> dict[int, str]:
    """A cohort can be off in a view although no one sample is. That view would also mislead the
    choice of clusters, and so make the others look off. Only the worst is named.
    """
    if not (views := [view for view in views if len(view.scores) >= _COHORT]):
        return {}
    total = np.zeros((len(views[0].seen), len(views[0].known.means)))
    for view in views:
        total[view.seen] += view.scores[:, :, 1]
    excess = {}
    for v, known, seen, scores, _ in views:
        best = total[seen].argmin(axis=1)
        gaps = np.median(scores[np.arange(len(best)), best] - known.by_cluster[best], axis=0)
        excess[v] = gaps.max() - _DRIFT - 3 / len(best) ** 0.5
    worst = max(excess, key=lambda v: excess[v])
    fault = "these samples lie further from their clusters than the training samples do"
    return {worst: fault} if excess[worst] > 0 else {}


def fit_novelty(
    prepared: Prepared,
    rows: np.ndarray,
    labels: np.ndarray,
    used: np.ndarray,
    densities: list[ViewDensity],
) -> Novelty:
    """From those of these training samples that did not fail, and their ``labels``."""
    sound = ~find_failed(prepared, rows, labels, used)
    rows, labels = rows[sound], labels[sound]
    n_clusters, ranges, scores = len(densities[0].sizes), [], []
    for v, density in zip(np.flatnonzero(used).tolist(), densities, strict=True):
        seen = prepared.mask[rows, v]
        own, n = labels[seen], int(seen.sum())
        sizes, along, across = prepared.measure(v, rows)
        members = own == np.arange(n_clusters)[:, None]
        counts = members.sum(axis=1, keepdims=True)
        means = (members @ along + along.mean(axis=0) / n) / (counts + 1 / n)
        logs = _log_distances(along, across, means, prepared.view(v, rows), density)
        # A training sample has drawn its cluster's mean and the whitening toward itself.
        logs += np.log((counts + 1) / np.maximum(counts - 1, 1))
        logs[:, :, 1] += along.shape[1] / n
        nearest = logs[np.arange(n), own]
        typical, upper = np.quantile(nearest, stats.norm.cdf([0, 1]), axis=0)
        spread = np.maximum(upper - typical, LEAST_SPREAD) * (1 + 10 / n)
        scores.append((seen, (logs - typical) / spread))
        medians = [np.median(nearest[x], axis=0) if x.sum() > 2 else upper for x in members]
        by_cluster, means = (np.array(medians) - typical) / spread, means.astype(np.float32)
        ranges.append(ViewRange(means, typical, spread, by_cluster, _bounds(sizes, own)))
    level = min((1 - _FALSE_ALARMS) * (1 + 1 / len(rows)), 1)
    limit = np.quantile(_combine(scores, len(rows), n_clusters), level, method="higher")
    # Of fewer than 100 samples, even the most unusual is passed by over 1% of new ones.
    margin = max(100 / len(rows), 1) ** 0.25
    return Novelty(used, densities, ranges, float(max(limit, _LEAST_LIMIT) * margin))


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
