"""Questions about the rows of a dense or sparse matrix, asked without a copy of the whole."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse

Matrix: TypeAlias = np.ndarray | sparse.csr_array

_CHUNK_ENTRIES = 2**17


def stored_values(rows: Matrix) -> np.ndarray:
    """Every value of a dense matrix, or the explicit ones of a sparse matrix."""
    return rows if isinstance(rows, np.ndarray) else rows.data


def blank_rows(matrix: Matrix) -> np.ndarray:
    """Which rows are all NaN, or among the cells of a mixed view all None."""
    if matrix.dtype == object:
        return np.equal(matrix, np.array(None)).all(axis=1)
    if matrix.dtype.kind != "f":
        return np.zeros(matrix.shape[0], bool)
    if isinstance(matrix, np.ndarray):
        return _rows_where_all(np.isnan, matrix)
    return _count_stored(np.isnan, matrix) == matrix.shape[1]


def zero_rows(matrix: Matrix) -> np.ndarray:
    """Which rows are all 0."""
    if isinstance(matrix, np.ndarray):
        return _rows_where_all(lambda values: values == 0, matrix)
    return _count_stored(lambda values: values != 0, matrix) == 0


def take_rows(matrix: Matrix, rows: np.ndarray) -> Matrix:
    """These rows as float32, row by row in memory. A value beyond float32 becomes infinite."""
    everything = len(rows) == matrix.shape[0] and bool((rows[1:] > rows[:-1]).all())
    with np.errstate(over="ignore"):
        if not isinstance(matrix, np.ndarray):
            return (matrix if everything else matrix[rows]).astype(np.float32, copy=False)
        if everything and matrix.flags.c_contiguous:
            return matrix.astype(np.float32, copy=False)
        taken = np.empty((len(rows), matrix.shape[1]), np.float32)
        for chunk in _chunks(*taken.shape):
            taken[chunk] = matrix[chunk if everything else rows[chunk]]
    return taken


def group_means(matrix: Matrix, groups: np.ndarray) -> Matrix:
    """Row g is the mean of the rows in group g. Empty cells of a dense matrix do not count."""
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    if not isinstance(matrix, np.ndarray):
        return sparse.csr_array(sparse.diags_array(1 / members.sum(axis=1)) @ members @ matrix)
    known = matrix == matrix
    with np.errstate(invalid="ignore"):
        return (members @ np.where(known, matrix, 0)) / (members @ known)


def _chunks(n_rows: int, n_columns: int) -> Iterator[slice]:
    step = max(16, _CHUNK_ENTRIES // n_columns)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def _rows_where_all(test: Callable[[np.ndarray], np.ndarray], matrix: np.ndarray) -> np.ndarray:
    """Most rows fail in the first few columns, so each round looks at more columns of fewer."""
    passed = test(matrix[:, 0])
    start = 1
    while start < matrix.shape[1] and passed.any():
        rows, block = np.flatnonzero(passed), matrix[:, start : 16 * start]
        for chunk in _chunks(len(rows), block.shape[1]):
            passed[rows[chunk]] = test(block[rows[chunk]]).all(axis=1)
        start *= 16
    return passed


def _count_stored(test: Callable[[np.ndarray], np.ndarray], matrix: sparse.sparray) -> np.ndarray:
    matrix = matrix.tocsr()
    failed = np.flatnonzero(~test(matrix.data))
    return np.diff(matrix.indptr) - np.diff(np.searchsorted(failed, matrix.indptr))
