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


def view_graph(
    points: np.ndarray, seen: np.ndarray, count: int, by_rank: bool = False
) -> sparse.csr_array:
    """A sparse (n, n) matrix in which each ``seen`` row marks its neighbours among the seen.

    The marks are 1, or with ``by_rank`` fall from the nearest neighbour on.
    """
    samples = np.flatnonzero(seen)
    found = samples[nearest(points[samples], count)]
    ranks = np.arange(found.shape[1], dtype=np.float32)
    marks = np.tile(1 / (ranks + 3) if by_rank else np.ones_like(ranks), len(samples))
    starts = np.concatenate([[0], np.cumsum(seen) * found.shape[1]])
    return sparse.csr_array((marks, found.ravel(), starts), shape=(len(seen),) * 2)


def joined_graph(graphs: list[sparse.csr_array], mask: np.ndarray) -> sparse.csr_array:
    """The views' symmetric graphs, averaged for each pair over the views that both samples have."""
    directed = sum(graphs[1:], graphs[0])
    total = (directed + directed.T).tocsr()
    held = mask @ (1 << np.arange(mask.shape[1]))
    total.data /= np.bitwise_count(np.repeat(held, np.diff(total.indptr)) & held[total.indices])
    return total


def shared_graph(
    views: list[np.ndarray], mask: np.ndarray, counts: list[int], by_rank: bool = False
) -> sparse.csr_array:
    """The views' joined graph, scaled to a mean degree of 1."""
    graphs = [
        view_graph(view, seen, count, by_rank)
        for view, seen, count in zip(views, mask.T, counts, strict=True)
    ]
    graph = joined_graph(graphs, mask)
    graph.data *= len(mask) / max(graph.data.sum(), 1e-12)
    return graph


def row_means(graph: sparse.csr_array) -> sparse.csr_array:
    """The matrix that replaces each row by the weighted mean of its neighbours."""
    return (sparse.diags_array(1 / np.maximum(graph.sum(axis=1), 1e-12)) @ graph).tocsr()
