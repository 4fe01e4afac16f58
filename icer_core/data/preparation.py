"""Each view, by its kind, to a few dozen principal components of equal total variance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from icer_core.data.dataset import Matrix, stored_values
from icer_core.options import Kind

WIDTH = 64
_FEWEST_AXES, _ROWS_PER_AXIS = 8, 5
_FIT_ROWS = 20_000
_EXACT_ROWS = 500
_FIT_ENTRIES = 2**26
_CHUNK_ENTRIES = 2**22
_SPARSE_DENSITY = 0.2
_SPARSE_FEATURES = 100


class Measures(NamedTuple):
    """By row: its root mean square before the features are scaled, and after that its place
    ``along`` the principal axes and its squared distance from them.
    """

    magnitude: np.ndarray
    along: np.ndarray
    across: np.ndarray


@dataclass(frozen=True, eq=False)
class Preparation:
    """The map from a view's own units to the encoder's input, fitted on observed rows.

    Attributes
    ----------
    kind : What the values are taken for.
    stays_sparse : Whether rows are handled as a sparse matrix, and so centred only once reduced.
    fill : (d,) what stands in for an empty cell.
    depth : The total to which each row of counts is scaled, or 0 for none.
    shift, scale : (d,) applied to each feature after the kind's own transform.
    components : (d, width) principal axes.
    centre, gain : (width,) applied to the reduced rows.
    """

    kind: Kind
    stays_sparse: bool
    fill: np.ndarray
    depth: float
    shift: np.ndarray
    scale: np.ndarray
    components: np.ndarray
    centre: np.ndarray
    gain: np.ndarray

    def filled(self, rows: Matrix) -> Matrix:
        """A float32 copy in the view's own units, with no empty cell."""
        return _filled(rows, self.stays_sparse, self.fill, np.float32)

    def apply(self, rows: Matrix) -> np.ndarray:
        """(n, d) rows give (n, width) float32."""
        prepared = np.empty((rows.shape[0], len(self.gain)), np.float32)
        for part, chunk in self._transformed(rows):
            chunk = _standardise(chunk, self.kind, self.shift, self.scale)
            prepared[part] = (_reduce(chunk, self.kind, self.components) - self.centre) * self.gain
        return prepared

    def measure(self, rows: Matrix) -> Measures:
        """What the prepared rows no longer show."""
        n = rows.shape[0]
        found = Measures(np.empty(n), np.empty((n, len(self.gain))), np.empty(n))
        for part, chunk in self._transformed(rows):
            found.magnitude[part] = np.sqrt((chunk * chunk).mean(axis=1))
            chunk = _standardise(chunk, self.kind, self.shift, self.scale)
            found.along[part] = along = chunk @ self.components
            found.across[part] = np.maximum((chunk * chunk).sum(axis=1) - (along**2).sum(axis=1), 0)
        return found

    def _transformed(self, rows: Matrix) -> Iterator[tuple[slice, Matrix]]:
        step = max(1, _CHUNK_ENTRIES // rows.shape[1])
        for part in (slice(start, start + step) for start in range(0, rows.shape[0], step)):
            chunk = _filled(rows[part], self.stays_sparse, self.fill)
            yield part, _transform(chunk, self.kind, self.depth)

    def finds_no_word(self, prepared: np.ndarray) -> np.ndarray:
        """(n,): which prepared rows are texts with none of the words that the view goes by."""
        if self.kind != "text":
            return np.zeros(len(prepared), bool)
        return np.all(prepared == (-self.centre * self.gain).astype(np.float32), axis=1)


def fit_preparation(rows: Matrix, kind: Kind | None, rng: np.random.Generator) -> Preparation:
    """Fit to a view's observed rows. The kind is detected unless it is given."""
    n_features = rows.shape[1]
    rows, stays_sparse = _some_rows(rows, rng)
    rows = _in_form(rows, stays_sparse)
    kind = kind or _kind_of(rows)
    fill = np.zeros(n_features) if stays_sparse else _column_means(rows)
    depth = _depth(rows) if kind == "counts" else 0.0
    rows = _transform(_filled(rows, stays_sparse, fill), kind, depth)
    shift, scale = _feature_scaling(rows, kind)
    rows = _standardise(rows, kind, shift, scale)
    components = _principal_axes(rows, rng)
    reduced = _reduce(rows, kind, components)
    variance = reduced.var(axis=0).sum()
    width = reduced.shape[1]
    gain = np.full(width, np.sqrt(width / variance) if variance > 1e-12 else 0.0)
    return Preparation(
        kind, stays_sparse, fill, depth, shift, scale, components, reduced.mean(axis=0), gain
    )


def detect_kind(rows: Matrix) -> Kind:
    """What a fit will take a view's observed rows for."""
    rows, stays_sparse = _some_rows(rows, np.random.default_rng(0))
    return _kind_of(_in_form(rows, stays_sparse))


def _some_rows(rows: Matrix, rng: np.random.Generator) -> tuple[Matrix, bool]:
    """As many as a preparation is fitted to, and whether they are best kept sparse."""
    n_rows, n_features = rows.shape
    stays_sparse = bool(n_features > _SPARSE_FEATURES and _density(rows) < _SPARSE_DENSITY)
    limit = _FIT_ROWS if stays_sparse else np.clip(_FIT_ENTRIES // n_features, 1000, _FIT_ROWS)
    return rows[np.sort(rng.permutation(n_rows)[:limit])] if n_rows > limit else rows, stays_sparse


def _density(rows: Matrix) -> float:
    return np.count_nonzero(stored_values(rows)) / (rows.shape[0] * rows.shape[1])


def _in_form(rows: Matrix, stays_sparse: bool, dtype: type = np.float64) -> Matrix:
    """A copy. Content decides the form, whatever container it came in."""
    if stays_sparse:
        return sparse.csr_array(rows).astype(dtype)
    return (rows if isinstance(rows, np.ndarray) else rows.toarray()).astype(dtype)


def _column_means(rows: Matrix) -> np.ndarray:
    return np.nansum(rows, axis=0) / np.maximum((~np.isnan(rows)).sum(axis=0), 1)


def _filled(rows: Matrix, stays_sparse: bool, fill: np.ndarray, dtype: type = np.float64) -> Matrix:
    rows = _in_form(rows, stays_sparse, dtype)
    values = stored_values(rows)
    np.copyto(values, 0.0 if stays_sparse else fill, where=np.isnan(values))
    return rows


def _kind_of(rows: Matrix) -> Kind:
    values = stored_values(rows)
    if (values < 0).any():
        return "continuous"
    if not isinstance(rows, np.ndarray):
        return "text"
    if ((values == 0) | (values == 1) | np.isnan(values)).all():
        return "binary"
    centred = np.nan_to_num(rows - _column_means(rows))
    varying = centred[:, np.ptp(centred, axis=0) > 1e-9 * np.abs(centred).max(axis=0)]
    skewed = varying.size and np.median(stats.skew(varying)) > 0.7
    return "counts" if skewed else "continuous"


def _depth(rows: Matrix) -> float:
    """The usual row total of many whole-number counts, whose totals are mostly sampling depth."""
    values = np.nan_to_num(stored_values(rows))
    if rows.shape[1] <= _SPARSE_FEATURES or (values % 1).any():
        return 0.0
    return float(values.sum() / rows.shape[0])


def _transform(rows: Matrix, kind: Kind, depth: float) -> Matrix:
    """The kind's own change of each value, in place."""
    if kind in ("counts", "text"):
        np.maximum(stored_values(rows), 0, out=stored_values(rows))
        if depth:
            rows = normalize(rows, norm="l1") * depth
        np.sqrt(stored_values(rows), out=stored_values(rows))
    return rows


def _feature_scaling(rows: Matrix, kind: Kind) -> tuple[np.ndarray, np.ndarray]:
    n_rows, n_features = rows.shape
    if kind == "text":
        holders = (rows > 0).sum(axis=0)
        idf = np.log((1 + n_rows) / (1 + holders)) + 1
        return np.zeros(n_features), idf * (holders > 1)
    mean = rows.mean(axis=0)
    if isinstance(rows, np.ndarray):
        shift, spread = mean, rows.std(axis=0)
    else:
        shift = np.zeros(n_features)
        spread = np.sqrt(np.maximum((rows * rows).mean(axis=0) - mean**2, 0))
    varying = spread > 1e-7 * np.abs(mean)  # below that, float32 rounding is all there is
    if kind == "binary":  # z-scores would blow up the rare features
        return shift, varying.astype(float)
    return shift, varying / np.where(varying, spread, 1)


def _standardise(rows: Matrix, kind: Kind, shift: np.ndarray, scale: np.ndarray) -> Matrix:
    if isinstance(rows, np.ndarray):
        rows -= shift
        rows *= scale
    else:
        rows.data *= scale[rows.indices]
    if kind == "text":
        return normalize(rows)
    np.clip(stored_values(rows), -8, 8, out=stored_values(rows))  # one outlier gets no own axis
    return rows


def _principal_axes(rows: Matrix, rng: np.random.Generator) -> np.ndarray:
    # With as many axes as samples, all samples would lie about equally far apart.
    width = min(WIDTH, *rows.shape, max(_FEWEST_AXES, rows.shape[0] // _ROWS_PER_AXIS))
    # With few rows and many features the leading axes barely stand out, and a sketch misses them.
    exact = rows.shape[0] <= _EXACT_ROWS
    effort = {"n_oversamples": min(rows.shape) - width + 1, "n_iter": 0} if exact else {"n_iter": 4}
    seed = int(rng.integers(2**32))
    return randomized_svd(rows.astype(np.float32), width, random_state=seed, **effort)[2].T


def _reduce(rows: Matrix, kind: Kind, components: np.ndarray) -> np.ndarray:
    reduced = rows @ components
    return normalize(reduced) if kind == "text" else reduced
