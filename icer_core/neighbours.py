"""Nearest-neighbour graphs over the bounded set of samples that a fit trains on."""

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors


def nearest(points: np.ndarray, count: int) -> np.ndarray:
    """(n, count) indices of each point's nearest other points, or fewer where n is small."""
    count = min(count, len(points) - 1)
    if count < 1:
        return np.zeros((len(points), 0), np.int64)
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(points)
    return search.kneighbors(return_distance=False)


def view_graph(points: np.ndarray, seen: np.ndarray, count: int) -> sparse.csr_array:
    """A sparse (n, n) matrix in which each ``seen`` row marks its neighbours among the seen."""
    samples = np.flatnonzero(seen)
    found = samples[nearest(points[samples], count)]
    rows = np.repeat(samples, found.shape[1])
    return sparse.csr_array((np.ones(len(rows)), (rows, found.ravel())), shape=(len(seen),) * 2)


def joined_graph(graphs: list[sparse.csr_array], mask: np.ndarray) -> sparse.csr_array:
    """The views' symmetric graphs, averaged for each pair over the views that both samples have."""
    total = sum(graph + graph.T for graph in graphs).tocoo()
    total.data /= (mask[total.row] & mask[total.col]).sum(axis=1)
    return total.tocsr()
