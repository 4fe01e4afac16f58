"""A mixture model over the views, which are taken as independent within a cluster.

``views`` are (n, d_v) prepared matrices, and ``members`` is an (n, K) soft assignment.
"""

import numpy as np
from scipy import sparse, special

from icer_core.search.neighbours import row_means
from icer_core.search.partition import k_means, modularity, normalised_cut

_FULL_EFFORT, _ROUGH_EFFORT = (5, 12), (2, 5)  # restarts of k-means, and steps of EM
_SHRINKAGE, _METRIC_SHRINKAGE = 0.2, 0.5
_DEGREES_OF_FREEDOM = 50
_PRIOR_SAMPLES, _MOST_PRIOR_SAMPLES = 0.5, 50
# A large cluster has a large share of any neighbours. Unless its size counts against it, it goes
# on to swallow faint clusters.
_NEIGHBOUR_WEIGHT, _SIZE_WEIGHT = 3, -0.5
_LEAST_MODULARITY_KEPT = 0.9


def start_and_refine(
    views: list[np.ndarray],
    mask: np.ndarray,
    points: np.ndarray,
    graph: sparse.csr_array,
    n_clusters: int,
    rng: np.random.Generator,
    rough: bool = False,
) -> np.ndarray:
    """k-means on ``points``, then EM unless that makes them worse. ``rough`` cuts both short."""
    restarts, iterations = _ROUGH_EFFORT if rough else _FULL_EFFORT
    members = np.eye(n_clusters, dtype=np.float32)[k_means(points, n_clusters, rng, restarts)]
    refined = _refine(views, mask, members, row_means(graph), iterations)
    return keep_better(members, refined, graph)


def keep_better(before: np.ndarray, after: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
    """``after``, unless it has an empty cluster or fits the graph worse by both measures.

    On data with long tails, EM puts the dense core in one cluster and outliers in all the others.
    Modularity alone would also refuse clusters whose sizes really are far apart.
    """
    k, old, new = after.shape[1], before.argmax(axis=1), after.argmax(axis=1)
    worse = len(np.unique(new)) < k or (
        modularity(graph, new, k) < _LEAST_MODULARITY_KEPT * modularity(graph, old, k)
        and normalised_cut(graph, new, k) > normalised_cut(graph, old, k)
    )
    return before if worse else after


def _refine(
    views: list[np.ndarray],
    mask: np.ndarray,
    members: np.ndarray,
    neighbours: sparse.csr_array,
    iterations: int,
) -> np.ndarray:
    """EM from ``members``. The prior favours the clusters of a sample's ``neighbours``."""
    observed = [view[seen] for view, seen in zip(views, mask.T, strict=True)]
    floor = 0.02 / members.shape[1]
    for _ in range(iterations):
        evidence = _NEIGHBOUR_WEIGHT * np.log(neighbours @ members + floor)
        evidence += _SIZE_WEIGHT * np.log(members.mean(axis=0) + floor)
        for rows, seen in zip(observed, mask.T, strict=True):
            own = members[seen]
            points = rows @ whitening(rows, own)
            evidence[seen] += log_density(points, own, _prior_samples(points, own))
        members = posterior(evidence)
    return members


def _prior_samples(points: np.ndarray, members: np.ndarray) -> float:
    """How many samples at the origin each mean is joined by, from the means' own spread.

    In a view that hardly tells clusters apart, a small cluster's mean is mostly noise. Left as it
    is, that noise would drive the members away.
    """
    means, sizes = cluster_means(points, members)
    explained = float(sizes @ np.square(means).sum(axis=1))
    within = float(np.square(points).sum()) - explained
    by_chance = within * float((1 - _PRIOR_SAMPLES / sizes).sum()) / max(len(points), 1)
    ratio = within / max(explained - by_chance, 1e-6)
    return min(max(ratio, _PRIOR_SAMPLES), _MOST_PRIOR_SAMPLES)


def posterior(evidence: np.ndarray) -> np.ndarray:
    """The softmax of each row. The floor keeps out denormal numbers, which are slow."""
    return special.softmax(np.maximum(evidence - evidence.max(axis=1, keepdims=True), -30), axis=1)


def whiten_views(
    views: list[np.ndarray], mask: np.ndarray, members: np.ndarray
) -> list[np.ndarray]:
    """The views with the directions of noise scaled down, for a better search for neighbours."""
    return [
        view @ whitening(view[seen], members[seen], _METRIC_SHRINKAGE)
        for view, seen in zip(views, mask.T, strict=True)
    ]


def whitening(rows: np.ndarray, members: np.ndarray, shrinkage: float = _SHRINKAGE) -> np.ndarray:
    """(d, d): the map after which the spread within clusters is about alike in all directions."""
    rows = rows.astype(np.float64)
    sums = members.T @ rows
    explained = sums.T @ (sums / (members.sum(axis=0) + _PRIOR_SAMPLES)[:, None])
    within = (rows.T @ rows - explained) / max(len(rows), 1)
    ridge = shrinkage * within.trace() / len(within) + 1e-6
    factor = np.linalg.cholesky((1 - shrinkage) * within + ridge * np.eye(len(within)))
    return np.linalg.inv(factor).T.astype(np.float32)


def log_density(
    points: np.ndarray, members: np.ndarray, prior: float = _PRIOR_SAMPLES
) -> np.ndarray:
    """(n, K): Student's t around each cluster's mean, for whitened ``points``, less a constant.

    Each sample is left out of the means. In a small cluster it would otherwise pull the mean
    toward itself, and never leave.
    """
    means, sizes = cluster_means(points, members, prior)
    others = sizes - members
    return student(squared_gaps(points, means) * (sizes / others) ** 2, others, points.shape[1])


def cluster_means(
    points: np.ndarray, members: np.ndarray, prior: float = _PRIOR_SAMPLES
) -> tuple[np.ndarray, np.ndarray]:
    """The (K, d) means, and the (K,) numbers of samples behind them, ``prior`` ones included."""
    sizes = members.sum(axis=0) + prior
    return members.T @ points / sizes[:, None], sizes


def squared_gaps(points: np.ndarray, means: np.ndarray) -> np.ndarray:
    squares = (points**2).sum(axis=1)[:, None] - 2 * points @ means.T + (means**2).sum(axis=1)
    return np.maximum(squares, 0)


def student(squares: np.ndarray, sizes: np.ndarray, width: int) -> np.ndarray:
    """The log density at these squared distances from means of ``sizes`` samples."""
    doubt = 1 + 1 / sizes  # the variance that the estimate of the mean adds
    tail = (_DEGREES_OF_FREEDOM + width) * np.log1p(squares / doubt / _DEGREES_OF_FREEDOM)
    return -(tail + width * np.log(doubt)) / 2
