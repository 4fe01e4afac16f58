"""Whether each cluster comes back when a part of the samples is clustered from scratch."""

import numpy as np
from sklearn.metrics.cluster import contingency_matrix

from icer_core.search.mixture import start_and_refine, whiten_views
from icer_core.search.neighbours import shared_graph
from icer_core.search.partition import spectral_embedding
from icer_core.search.targets import neighbour_counts

_RESAMPLES = 5
_FRACTION = 0.7
_ROWS, _ROWS_PER_CLUSTER = 600, 8
_NEIGHBOURS = 15
_PASSES = 2  # the second seeks neighbours in views whitened by the first


def cluster_stability(
    views: list[np.ndarray],
    mask: np.ndarray,
    labels: np.ndarray,
    n_clusters: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """(K,): each cluster's mean Jaccard index with its best match, after Hennig (2007).

    Only the graph steps are repeated. The network knows the clusters, so it is kept out.
    """
    size = min(_FRACTION * len(mask), max(_ROWS, _ROWS_PER_CLUSTER * n_clusters))
    totals, counts = np.zeros(n_clusters), np.zeros(n_clusters)
    for _ in range(_RESAMPLES):
        rows = rng.permutation(len(mask))[: max(round(size), n_clusters)]
        again = _cluster([view[rows] for view in views], mask[rows], n_clusters, rng)
        table = contingency_matrix(labels[rows], again)
        unions = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
        drawn = np.unique(labels[rows])
        totals[drawn] += (table / unions).max(axis=1)
        counts[drawn] += 1
    return totals / np.maximum(counts, 1)


def _cluster(
    views: list[np.ndarray], mask: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    counts = np.minimum(neighbour_counts(mask, n_clusters), _NEIGHBOURS).tolist()
    points = views
    for _ in range(_PASSES):
        graph = shared_graph(points, mask, counts)
        spectrum = spectral_embedding(graph, n_clusters, rng, mask)
        members = start_and_refine(views, mask, spectrum, graph, n_clusters, rng, rough=True)
        points = whiten_views(views, mask, members)
    return members.argmax(axis=1)
