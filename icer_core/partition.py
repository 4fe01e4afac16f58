"""Joint clusterings of the samples, from which training starts."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize


def spectral_partition(
    graph: sparse.csr_array, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """k-means on the unit rows of a symmetric graph's leading eigenvectors."""
    return k_means(normalize(leading_vectors(graph, n_clusters, rng)), n_clusters, 10, rng)


def leading_vectors(graph: sparse.csr_array, count: int, rng: np.random.Generator) -> np.ndarray:
    n = graph.shape[0]
    scale = sparse.diags_array(np.maximum(graph.sum(axis=1), 1e-12) ** -0.5)
    walk = ((scale @ graph @ scale + sparse.eye_array(n)) / 2).astype(np.float32).tocsr()
    basis = rng.standard_normal((n, min(n, count + 10)), np.float32)
    for _ in range(10):
        for _ in range(8):
            basis = walk @ basis
        basis = np.linalg.qr(basis)[0]
    vectors = np.linalg.eigh(basis.T @ (walk @ basis))[1]
    return basis @ vectors[:, ::-1][:, :count]


def k_means(
    points: np.ndarray, n_clusters: int, restarts: int, rng: np.random.Generator
) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the fit reports empty clusters
        search = KMeans(n_clusters, n_init=restarts, random_state=int(rng.integers(2**32)))
        return search.fit_predict(points).astype(np.int64)
