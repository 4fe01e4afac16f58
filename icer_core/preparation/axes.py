"""A view's principal axes, and the place along them of a row that lacks some of its values."""

from collections import defaultdict

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from icer_core.data.rows import Matrix

WIDTH = 64
_FEWEST_AXES, _ROWS_PER_AXIS = 8, 5
_EXACT_ROWS = 500
_COLUMNS_IN_BLOCK = 4096


def principal_axes(rows: Matrix, rng: np.random.Generator) -> np.ndarray:
    """(d, width), for float32 rows."""
    # With as many axes as samples, all samples would lie about equally far apart.
    width = min(WIDTH, *rows.shape, max(_FEWEST_AXES, rows.shape[0] // _ROWS_PER_AXIS))
    seed = int(rng.integers(2**32))
    if rows.shape[0] > _EXACT_ROWS:
        return randomized_svd(rows, width, n_iter=4, random_state=seed)[2].T
    # With few rows and many features the leading axes barely stand out, and a sketch misses them.
    variances, scores = np.linalg.eigh(_gram(rows))
    variances, scores = np.append(variances[::-1], 0), scores[:, ::-1][:, :width]
    scores *= np.sign(scores[abs(scores).argmax(axis=0), np.arange(width)])  # a sign is arbitrary
    # Among axes that tie with the first one left out, as rare mutations do, any choice is chance.
    least = 1.0001 * variances[width] if 1.0001 * variances[width] < variances[0] else 0
    is_kept = variances[:width] > max(least, 1e-9 * variances[0])
    lengths = np.sqrt(np.where(is_kept, variances[:width], np.inf))
    return rows.T @ (scores / lengths).astype(np.float32)


def _gram(rows: Matrix) -> np.ndarray:
    if not isinstance(rows, np.ndarray):
        exact = rows.astype(np.float64)
        return (exact @ exact.T).toarray()
    gram = np.zeros((len(rows), len(rows)))
    for start in range(0, rows.shape[1], _COLUMNS_IN_BLOCK):
        block = rows[:, start : start + _COLUMNS_IN_BLOCK].astype(np.float64)
        gram += block @ block.T
    return gram


def along_axes(rows: Matrix, axes: np.ndarray) -> np.ndarray:
    if isinstance(rows, np.ndarray):
        return rows @ axes
    # SciPy would copy all the axes' entries, however few features these rows have.
    features, columns = np.unique(rows.indices, return_inverse=True)
    narrow = sparse.csr_array((rows.data, columns, rows.indptr), (rows.shape[0], len(features)))
    return narrow @ axes[features]


def completed(
    along: np.ndarray, gaps: sparse.csr_array, lost: np.ndarray, axes: np.ndarray, ridge: np.ndarray
) -> np.ndarray:
    """Where the rows would lie if their gaps, which now hold 0, had their expected values.

    In probabilistic PCA (Tipping and Bishop, 1999) a row is A z plus noise. Its held values give
    z = (ridge + I - G)^-1 along, where G = A'A over the features that it lacks, and so the gaps
    would add G z. ``lost`` is that G of the features that all rows lack.
    """
    patterns = defaultdict(list)
    for row in np.flatnonzero((np.diff(gaps.indptr) > 0) | lost.any()).tolist():
        patterns[gaps.indices[gaps.indptr[row] : gaps.indptr[row + 1]].tobytes()].append(row)
    along, whole = along.copy(), np.diag(ridge + 1.0)
    for pattern, rows in patterns.items():
        own = axes[np.frombuffer(pattern, gaps.indices.dtype)]
        missed = lost + own.T @ own
        along[rows] += (missed @ np.linalg.solve(whole - missed, along[rows].T)).T
    return along
