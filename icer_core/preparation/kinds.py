"""What a view's values are taken for, and the part of it by which that is decided."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from icer_core.data.rows import Matrix, stored_values
from icer_core.options import Kind
from icer_core.preparation.blocks import in_blocks

_SPARSE_DENSITY = 0.2
_SPARSE_FEATURES = 100
_EXCERPT_ROWS, _EXCERPT_FEATURES = 1000, 2000
_SKEWED = 0.7  # as a log-normal feature is, whose deviation is a quarter of its mean


def is_sparse(rows: Matrix) -> bool:
    density = count_nonzero(rows) / max(rows.shape[0] * rows.shape[1], 1)
    return bool(rows.shape[1] > _SPARSE_FEATURES and density < _SPARSE_DENSITY)


def count_nonzero(rows: Matrix) -> int:
    return sum(int(np.count_nonzero(stored_values(rows[part]))) for part in in_blocks(rows))


def are_mostly_whole(values: np.ndarray) -> bool:
    """Or nearly whole, as estimated counts are. A fifth of any values are by chance."""
    return bool(np.count_nonzero(abs(values - values.round()) < 0.1) > values.size / 2)


def in_form(rows: Matrix, stays_sparse: bool) -> Matrix:
    """A float32 copy. Content decides the form, whatever container it came in."""
    if stays_sparse:
        return sparse.csr_array(rows, dtype=np.float32, copy=True)
    if isinstance(rows, np.ndarray):
        return rows.astype(np.float32)
    return rows.toarray().astype(np.float32, copy=False)


def excerpt(rows: Matrix) -> np.ndarray:
    """A dense copy of some rows and columns, the same in whatever order they all came."""
    some = some_rows(rows)
    columns = some.T if isinstance(some, np.ndarray) else some.T.tocsr()
    return in_form(some[:, _drawn(columns, _EXCERPT_FEATURES)], False)


def some_rows(rows: Matrix) -> Matrix:
    return rows[_drawn(rows, _EXCERPT_ROWS)]


def _drawn(rows: Matrix, count: int) -> np.ndarray:
    """By the sum of each row's bits, which no rounding can change, times a large odd number."""
    keys = np.zeros(rows.shape[0], np.uint32)
    for part in in_blocks(rows):
        block = rows[part]
        # The shift drops the sign, which 0 and NaN may have or not.
        bits = stored_values(block).astype(np.float32).view(np.uint32) << 1
        bits ^= bits >> 15  # the low bits of small whole numbers are all 0
        if isinstance(block, np.ndarray):
            keys[part] = bits.sum(axis=1, dtype=np.uint32)
        else:
            ends = np.insert(bits.cumsum(dtype=np.uint32), 0, 0)[block.indptr]
            keys[part] = np.diff(ends)
    return np.argsort(keys * np.uint32(0x9E3779B1), kind="stable")[:count]


def kind_of(rows: Matrix, values: np.ndarray | None, marks: Sequence[float]) -> Kind:
    """``values`` is the excerpt with NaN for each gap, or None where the view stays sparse."""
    is_binary = True
    for part in in_blocks(rows):
        block = stored_values(rows[part])
        block = block[~np.isin(block, np.array(marks, np.float32))] if marks else block
        if (block < 0).any():
            return "continuous"
        is_binary = is_binary and bool(((block == 0) | (block == 1) | np.isnan(block)).all())
    if is_binary:
        return "binary"
    return "counts" if values is None or _median_skew(values) > _SKEWED else "continuous"


def column_means(values: np.ndarray) -> np.ndarray:
    """Of the cells that are not NaN, and 0 for a column with none."""
    held = ~np.isnan(values)
    return values.sum(axis=0, dtype=np.float64, where=held) / held.sum(axis=0).clip(1)


def column_deviations(values: np.ndarray) -> np.ndarray:
    return np.sqrt(column_means(np.square(values - column_means(values))))


def _median_skew(values: np.ndarray) -> float:
    centred = np.nan_to_num(values - column_means(values))
    varying = centred[:, np.ptp(centred, axis=0) > 1e-9 * np.abs(centred).max(axis=0)]
    if not varying.size:
        return 0.0
    squares = varying * varying
    return float(np.median((squares * varying).mean(axis=0) / squares.mean(axis=0) ** 1.5))
