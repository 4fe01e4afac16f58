"""What a view's values are taken for. An upload's preview asks too, so this loads little."""

import numpy as np
from scipy import sparse

from icer_core.data.rows import Matrix, stored_values
from icer_core.options import Kind

_FIT_ROWS = 20_000
_FIT_ENTRIES = 2**26
_SPARSE_DENSITY = 0.2
_SPARSE_FEATURES = 100


def detect_kind(rows: Matrix) -> Kind:
    """What a fit will take a view's observed rows for."""
    stays_sparse = is_sparse(rows)
    some = some_rows(rows, stays_sparse, np.random.default_rng(0))
    return kind_of(in_form(rows[some], stays_sparse))


def is_sparse(rows: Matrix) -> bool:
    density = np.count_nonzero(stored_values(rows)) / (rows.shape[0] * rows.shape[1])
    return bool(rows.shape[1] > _SPARSE_FEATURES and density < _SPARSE_DENSITY)


def some_rows(rows: Matrix, stays_sparse: bool, rng: np.random.Generator) -> np.ndarray | slice:
    """As many as a preparation is fitted to."""
    n_rows, n_features = rows.shape
    limit = _FIT_ROWS if stays_sparse else np.clip(_FIT_ENTRIES // n_features, 1000, _FIT_ROWS)
    return np.sort(rng.permutation(n_rows)[:limit]) if n_rows > limit else slice(None)


def in_form(rows: Matrix, stays_sparse: bool, dtype: type = np.float64) -> Matrix:
    """A copy. Content decides the form, whatever container it came in."""
    if stays_sparse:
        return sparse.csr_array(rows).astype(dtype)
    return (rows if isinstance(rows, np.ndarray) else rows.toarray()).astype(dtype)


def column_means(rows: Matrix) -> np.ndarray:
    return np.nansum(rows, axis=0) / np.maximum((~np.isnan(rows)).sum(axis=0), 1)


def kind_of(rows: Matrix) -> Kind:
    values = stored_values(rows)
    if (values < 0).any():
        return "continuous"
    if ((values == 0) | (values == 1) | np.isnan(values)).all():
        return "binary"
    if not isinstance(rows, np.ndarray):
        return "counts"
    centred = np.nan_to_num(rows - column_means(rows))
    varying = centred[:, np.ptp(centred, axis=0) > 1e-9 * np.abs(centred).max(axis=0)]
    skewed = varying.size and np.median(_skew(varying)) > 0.7
    return "counts" if skewed else "continuous"


def _skew(columns: np.ndarray) -> np.ndarray:
    squares = columns * columns
    return (squares * columns).mean(axis=0) / squares.mean(axis=0) ** 1.5
