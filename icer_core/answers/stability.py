"""Whether each cluster comes back when a part of the samples is clustered from scratch."""

import numpy as np
import torch
from sklearn.metrics.cluster import contingency_matrix
from torch import Tensor

from icer_core.search.mixture import whiten_views
from icer_core.search.neighbours import Neighbours, far_counts
from icer_core.search.quick import quick_clustering
from icer_core.search.views import Views

_RESAMPLES = 5
_FRACTION = 0.7
_ROWS, _ROWS_PER_CLUSTER = 600, 8
_NEIGHBOURS = 15
_PASSES = 2  # the second seeks neighbours in views whitened by the first


def cluster_stability(
    views: Views, weights: Tensor, labels: np.ndarray, n_clusters: int, generator: torch.Generator
) -> np.ndarray:
    """(K,): each cluster's mean Jaccard index with its best match, after Hennig (2007).

    Each resample gets one quick clustering, and not a whole search.
    """
    size = min(_FRACTION * len(labels), max(_ROWS, _ROWS_PER_CLUSTER * n_clusters))
    totals, counts = np.zeros(n_clusters), np.zeros(n_clusters)
    for _ in range(_RESAMPLES):
        rows = torch.randperm(len(labels), generator=generator)[: max(round(size), n_clusters)]
        again = _cluster(views.take(rows), weights, n_clusters, generator)
        table = contingency_matrix(labels[rows], again)
        unions = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
        drawn = np.unique(labels[rows])
        totals[drawn] += (table / unions).max(axis=1)
        counts[drawn] += 1
    return totals / np.maximum(counts, 1)


def _cluster(
    views: Views, weights: Tensor, n_clusters: int, generator: torch.Generator
) -> np.ndarray:
    counts, points = far_counts(views, n_clusters, _NEIGHBOURS), views
    for _ in range(_PASSES):
        graph = Neighbours(points, counts).graph(weights)
        [members] = quick_clustering(views, weights, graph, [n_clusters], generator)
        points = whiten_views(views, members[0])
    return members[0].argmax(dim=0).numpy()
