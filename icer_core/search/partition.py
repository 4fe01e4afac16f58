"""Joint clusterings of the samples, from which training starts."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits


def spectral_embedding(
    graph: sparse.csr_array, count: int, rng: np.random.Generator, mask: np.ndarray | None = None
) -> np.ndarray:
    """Unit rows of the leading eigenvectors of a symmetric graph's lazy random walk.

    An edge needs a shared view, so the samples that have a view look like a community whatever
    their values. With ``mask``, the edges that sharing a view explains by itself are subtracted.

    Subspace iteration has a fixed cost, and copes with the repeated eigenvalues of a graph in
    several pieces, where Lanczos methods stall.
    """
    n = graph.shape[0]
    degree = np.maximum(graph.sum(axis=1), 1e-12).astype(np.float32)[:, None]
    scale = degree**-0.5
    overall = by_view = np.sqrt(degree / degree.sum())
    if mask is not None:
        per_view = (mask * degree / mask.sum(axis=1, keepdims=True)).astype(np.float32)
        by_view = scale * per_view / np.sqrt(np.maximum(per_view.sum(axis=0), 1e-12))

    def walk(basis: np.ndarray) -> np.ndarray:
        expected = by_view @ (by_view.T @ basis) - overall @ (overall.T @ basis)
        return (scale * (graph @ (scale * basis)) - expected + basis) / 2

    basis = rng.standard_normal((n, min(n, count + 10)), np.float32)
    for _ in range(8):
        for _ in range(8):
            basis = walk(basis)
        basis = np.linalg.qr(basis)[0]
    vectors = np.linalg.eigh(basis.T @ walk(basis))[1]
    return normalize(basis @ vectors[:, ::-1][:, :count])


def k_means(
    points: np.ndarray, n_clusters: int, rng: np.random.Generator, restarts: int = 5
) -> np.ndarray:
    search = KMeans(n_clusters, n_init=restarts, random_state=int(rng.integers(2**32)))
    # Threads would add up the centres in the order in which they finish. The fit itself reports
    # empty clusters.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        return search.fit_predict(points).astype(np.int64)


def normalised_cut(graph: sparse.csr_array, labels: np.ndarray, n_clusters: int) -> float:
    """The mean over clusters of the share of their edges that leave them: 1 for an empty one."""
    flow = _flow(graph, labels, n_clusters)
    return float(1 - np.mean(flow.diagonal() / np.maximum(flow.sum(axis=1), 1e-12)))


def modularity(graph: sparse.csr_array, labels: np.ndarray, n_clusters: int) -> float:
    """The share of the edges that lie within clusters, less the share that chance would give."""
    flow = _flow(graph, labels, n_clusters)
    flow /= max(flow.sum(), 1e-12)
    return float(flow.trace() - np.square(flow.sum(axis=1)).sum())


def _flow(graph: sparse.csr_array, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """(K, K): the weight of the edges between two clusters."""
    members = np.eye(n_clusters, dtype=np.float32)[labels]
    return members.T @ (graph @ members)
