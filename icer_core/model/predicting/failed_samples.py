"""The samples of a fit that failed, and so must have no say in what counts as usual.

They may have taken principal axes or a cluster for themselves. So this goes by distances over all
features, which the axes do not change, and by quartiles, which bear a quarter of failed samples.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.metrics.pairwise import euclidean_distances

from icer_core.preparation.prepared import Prepared

# Over thousands of features all distances are alike, and the smallest bias would stand out.
LEAST_SPREAD = 0.1
_FENCE = 4  # in spreads. In real studies about one sound sample in 500 lies beyond it
_FEWEST_SAMPLES = 10  # for quartiles
_FEWEST_MEMBERS = 5  # of a group that counts as a kind of sample
_DISTINCT = 2  # a squared gap between two means, over what their noise alone would give
_RARE = 0.1  # a cluster with less of the samples may be nothing but failed ones
_WIDEST_RARE = 6  # so its variance is believed only up to this many times the usual one
_BLANK, _BLANK_FEATURES = 0.1, 20  # a row with a tenth of the usual values in so many is blank


class _View(NamedTuple):
    """The samples that are ``seen`` in one view, with their labels and their ``Measures``."""

    seen: np.ndarray
    labels: np.ndarray
    along: np.ndarray
    across: np.ndarray


def find_failed(
    prepared: Prepared, rows: np.ndarray, labels: np.ndarray, used: np.ndarray
) -> np.ndarray:
    """(n,): which ``rows`` are blank in a view, or lie far from their cluster and not together."""
    failed, views = np.zeros(len(rows), bool), []
    for v in np.flatnonzero(used).tolist():
        seen = prepared.mask[rows, v]
        if seen.sum() >= _FEWEST_SAMPLES:
            magnitudes, along, across = prepared.measure(v, rows)
            views.append(_View(seen, labels[seen], along, across))
            preparation = prepared.preparations[v]
            if preparation.kind in ("continuous", "counts") and not preparation.stays_sparse:
                is_wide = preparation.n_features >= _BLANK_FEATURES
                failed[seen] |= is_wide & (magnitudes < _BLANK * np.median(magnitudes))
    if views:
        failed |= _far_and_scattered(views)
    for seen in prepared.mask[rows][:, used].T:
        if failed[seen].mean() > 0.5:  # what most samples of a view are like is usual there
            failed[seen] = False
    return failed


def _far_and_scattered(views: list[_View]) -> np.ndarray:
    """Far in one view or in all together. Those that lie together are a rare kind of sample."""
    real = set().union(*map(_distinct_clusters, views))
    far, fences = np.zeros(len(views[0].seen), bool), []
    total, counts = np.zeros((2, len(far)))
    for view in views:
        logs = _log_distances(view, real)
        centre, spread = _centre_and_spread(logs)
        spread = max(spread, LEAST_SPREAD) * (1 + _FEWEST_SAMPLES / len(logs))
        fences.append(centre + _FENCE * spread)
        far[view.seen] |= logs > fences[-1]
        total[view.seen] += (logs - centre) / spread
        counts[view.seen] += 1
    total /= np.sqrt(counts.clip(1))
    centre, spread = _centre_and_spread(total)
    far |= total > centre + _FENCE * max(spread, 1)

    shared, apart = np.zeros((2, far.sum(), far.sum()), bool)
    for view, fence in zip(views, fences, strict=True):
        if (own := far[view.seen]).any():
            pairs = np.ix_(view.seen[far], view.seen[far])
            squares = euclidean_distances(view.along[own], squared=True)
            squares += np.add.outer(view.across[own], view.across[own])
            shared[pairs] = True
            apart[pairs] |= squares / 2 > np.exp(fence)  # a pair has the noise of two samples
    far[far] = (shared & ~apart).sum(axis=1) < _FEWEST_MEMBERS
    return far


def _log_distances(view: _View, real: set[int]) -> np.ndarray:
    """The log of each sample's squared distance from its cluster's other members.

    A ``real`` cluster may be wider than the rest, and its members are measured by its width.
    """
    clusters, own, sizes = np.unique(view.labels, return_inverse=True, return_counts=True)
    means = np.array([view.along[view.labels == k].mean(axis=0) for k in clusters])
    squares = euclidean_distances(view.along, means, squared=True)
    distances = squares[np.arange(len(own)), own] * (sizes / (sizes - 1).clip(1))[own]
    if (sizes > 1).any():
        alone = sizes[own] == 1
        distances[alone] = squares[alone][:, sizes > 1].min(axis=1)
    logs = np.log(distances + view.across + 0.01)  # the constant is for repeated rows
    centre = np.median(logs)
    for k in real.intersection(clusters[sizes >= _FEWEST_MEMBERS].tolist()):
        members = view.labels == k
        most = np.log(_WIDEST_RARE) if members.mean() < _RARE else np.inf
        logs[members] -= np.clip(np.median(logs[members]) - centre, 0, most)
    return logs


def _distinct_clusters(view: _View) -> set[int]:
    """Those whose mean lies apart from every other cluster's, and from that of all samples.

    Failed samples that share a cluster have nothing in common but their distance from the rest.
    """
    clusters, sizes = np.unique(view.labels, return_counts=True)
    clusters = clusters[sizes >= _FEWEST_MEMBERS]
    groups = [*(view.along[view.labels == k] for k in clusters), view.along]
    means = np.array([group.mean(axis=0) for group in groups])
    noise = np.array([group.var(axis=0).sum() / (len(group) - 1) for group in groups])
    apart = euclidean_distances(means, squared=True) > _DISTINCT * np.add.outer(noise, noise)
    np.fill_diagonal(apart, True)
    return set(clusters[apart[:-1].all(axis=1)].tolist())


def _centre_and_spread(values: np.ndarray) -> tuple[float, float]:
    """The spread is that of a normal distribution with the same upper quartile."""
    median, quartile = np.quantile(values, [0.5, 0.75])
    return float(median), float((quartile - median) / stats.norm.ppf(0.75))
