"""An order of samples, features and views that follows from their values alone.

A fit draws its random numbers in this order, so the order of the input cannot change its result.
The sums wrap around in 64 bits, which makes them exact in any order.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from icer_core.data.rows import Matrix, stored_values
from icer_core.preparation.blocks import in_blocks

_CHUNK_ENTRIES = 2**16  # so that a chunk stays in the CPU's cache


def row_fingerprints(rows: Matrix) -> np.ndarray:
    """(n,): the same under any order of the columns, and for a sparse or a dense matrix.

    A column is first known by its values alone. In a table of zeros and ones many columns have the
    same values, so then the rows that hold them tell them apart, for as long as that helps.
    """
    found = _by_columns(rows, np.ones(rows.shape[0], np.uint64))
    while (n_distinct := len(np.unique(found))) < len(found):
        finer = _by_columns(rows, found)
        if len(np.unique(finer)) <= n_distinct:
            break
        found = finer
    return found


def column_order(rows: Matrix, some: np.ndarray | None = None) -> np.ndarray:
    """By ``some`` rows, or all, that are in order themselves. Only equal columns can tie."""
    some = np.arange(rows.shape[0]) if some is None else some
    weights = _scrambled(np.arange(1, len(some) + 1, dtype=np.uint64))
    sums = np.zeros(rows.shape[1], np.uint64)
    for part in in_blocks(rows):
        if part.start < len(some):
            sums += _column_sums(rows[some[part]], weights[part])
    return np.argsort(sums, kind="stable")


def _by_columns(rows: Matrix, weights: np.ndarray) -> np.ndarray:
    columns, sums = _scrambled(_column_sums(rows, weights)), np.zeros_like(weights)
    for part, codes in _codes(rows):
        sums[part] = codes @ columns
    return _scrambled(sums)


def _column_sums(rows: Matrix, weights: np.ndarray) -> np.ndarray:
    sums = np.zeros(rows.shape[1], np.uint64)
    for part, codes in _codes(rows):
        sums += weights[part] @ codes
    return sums


def _codes(rows: Matrix) -> Iterator[tuple[slice, Matrix]]:
    """Chunks of rows, with each float32 as a scrambled integer and 0 as 0."""
    is_dense = isinstance(rows, np.ndarray)
    size = _CHUNK_ENTRIES if is_dense else max(_CHUNK_ENTRIES, 8 * rows.shape[1])
    for part in in_blocks(rows, size=size):
        chunk = rows[part]
        values = stored_values(chunk).astype(np.float32) + 0  # -0 becomes 0
        values[np.isnan(values)] = np.nan  # NaN has many forms
        codes = _scrambled(values.view(np.uint32).astype(np.uint64))
        if not isinstance(chunk, np.ndarray):
            codes = sparse.csr_array((codes, chunk.indices, chunk.indptr), chunk.shape)
        yield part, codes


def _scrambled(numbers: np.ndarray) -> np.ndarray:
    """In place. A large odd factor spreads the low bits upward, and the shift brings them back."""
    numbers *= np.uint64(0x9E3779B97F4A7C15)
    numbers ^= numbers >> np.uint64(29)
    return numbers
