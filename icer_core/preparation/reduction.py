"""Each view, by its kind, to a few dozen principal components of equal total variance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from icer_core.data.dataset import Matrix, stored_values
from icer_core.options import Kind
from icer_core.preparation.effects import BatchEffects as BatchEffects
from icer_core.preparation.effects import Correction, Design
from icer_core.preparation.fingerprints import column_order
from icer_core.preparation.kinds import column_means, in_form, is_sparse, kind_of, some_rows

WIDTH = 64
_FEWEST_AXES, _ROWS_PER_AXIS = 8, 5
_EXACT_ROWS = 500
_CHUNK_ENTRIES = 2**22
_FEW_FEATURES = 100


class Measures(NamedTuple):
    """By row: its root mean square before the features are scaled, and after that its place
    ``along`` the principal axes and its squared distance from them.
    """

    magnitude: np.ndarray
    along: np.ndarray
    across: np.ndarray


class Block(NamedTuple):
    """The rows ``part``, after the kind's transform and before the features are scaled.

    ``held`` marks the cells that have a value, and is None where the ``values`` are sparse.
    """

    part: slice
    values: Matrix
    held: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Preparation:
    """The map from a view's own units to the encoder's input, fitted on observed rows.

    Attributes
    ----------
    kind : What the values are taken for.
    stays_sparse : Whether rows are handled as a sparse matrix, and so centred only once reduced.
    unit_rows : Whether only a row's direction counts, and not how many entries it has.
    fill : (d,) what stands in for an empty cell.
    depth : The total to which each row of counts is scaled, or 0 for none.
    shift, scale : (d,) applied to each feature after the kind's own transform.
    components : (d, width) principal axes.
    centre, gain : (width,) applied to the reduced rows.
    """

    kind: Kind
    stays_sparse: bool
    unit_rows: bool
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

    def apply(self, rows: Matrix, correction: Correction | None = None) -> np.ndarray:
        """(n, d) rows give (n, width) float32."""
        prepared = np.empty((rows.shape[0], len(self.gain)), np.float32)
        for part, chunk, shift in self._corrected(rows, correction):
            reduced = self._reduce(self._standardise(chunk))
            prepared[part] = (reduced - shift - self.centre) * self.gain
        return prepared

    def measure(self, rows: Matrix, correction: Correction | None = None) -> Measures:
        """What the prepared rows no longer show."""
        n = rows.shape[0]
        found = Measures(np.empty(n), np.empty((n, len(self.gain))), np.empty(n))
        for part, chunk, shift in self._corrected(rows, correction):
            found.magnitude[part] = np.sqrt((chunk * chunk).mean(axis=1))
            chunk = self._standardise(chunk)
            along = self._along_axes(chunk)
            found.across[part] = np.maximum((chunk * chunk).sum(axis=1) - (along**2).sum(axis=1), 0)
            length = np.linalg.norm(along, axis=1, keepdims=True) if self.unit_rows else 1
            found.along[part] = along - shift * length
        return found

    def blocks(self, rows: Matrix) -> Iterator[Block]:
        """New arrays, which the caller may change."""
        n = rows.shape[0]
        entries = stored_values(rows).size // max(n, 1) if self.stays_sparse else rows.shape[1]
        step = max(1, _CHUNK_ENTRIES // max(entries, WIDTH))
        for part in (slice(start, start + step) for start in range(0, n, step)):
            values = _filled(rows[part], self.stays_sparse, self.fill)
            held = None if self.stays_sparse else _holds_value(rows[part])
            yield Block(part, _transform(values, self.kind, self.depth), held)

    def normalised(self, reduced: np.ndarray) -> Self:
        """With the centre and the gain that give these reduced rows a mean variance of 1."""
        variance, width = reduced.var(axis=0).sum(), reduced.shape[1]
        gain = np.full(width, np.sqrt(width / variance) if variance > 1e-12 else 0.0)
        return replace(self, centre=reduced.mean(axis=0), gain=gain)

    def finds_no_word(self, prepared: np.ndarray) -> np.ndarray:
        """(n,): which prepared unit rows have none of the features that the view goes by."""
        if not self.unit_rows:
            return np.zeros(len(prepared), bool)
        return np.all(prepared == (-self.centre * self.gain).astype(np.float32), axis=1)

    def _corrected(
        self, rows: Matrix, correction: Correction | None
    ) -> Iterator[tuple[slice, Matrix, np.ndarray | float]]:
        """Each block less its offsets, with its shifts. An empty row has none."""
        for part, values, held in self.blocks(rows):
            if correction is None:
                yield part, values, 0.0
                continue
            if held is not None:
                correction.remove_offsets(part, values, held)
            has_words = (abs(values) @ self.scale > 0)[:, None] if self.unit_rows else 1
            yield part, values, correction.shifts(part) * has_words

    def _standardise(self, rows: Matrix) -> Matrix:
        if isinstance(rows, np.ndarray):
            rows -= self.shift
            rows *= self.scale
        else:
            rows.data *= self.scale[rows.indices]
        if self.unit_rows:
            return normalize(rows)
        # One outlier gets no axis of its own. A clinical table has few columns, and long tails.
        limit = 3 if self.kind == "mixed" else 8
        np.clip(stored_values(rows), -limit, limit, out=stored_values(rows))
        return rows

    def _along_axes(self, rows: Matrix) -> np.ndarray:
        if isinstance(rows, np.ndarray):
            return rows @ self.components
        # SciPy would copy all the axes' entries, however few features these rows have.
        features, columns = np.unique(rows.indices, return_inverse=True)
        narrow = sparse.csr_array((rows.data, columns, rows.indptr), (rows.shape[0], len(features)))
        return narrow @ self.components[features]

    def _reduce(self, rows: Matrix) -> np.ndarray:
        reduced = self._along_axes(rows)
        return normalize(reduced) if self.unit_rows else reduced


def fit_preparation(
    rows: Matrix,
    kind: Kind | None,
    rng: np.random.Generator,
    order: np.ndarray,
    *,
    design: Design | None = None,
    categories: Sequence[list[int]] = (),
    top: int | None = None,
) -> Preparation:
    """Fit to a view's observed rows, in this ``order``. The kind is detected unless it is given.

    With the rows' ``design``, the scales and the axes are those within batches. ``categories``
    lists the 0/1 features of each column of a mixed view. Only ``top`` features are kept.
    """
    stays_sparse = kind != "mixed" and is_sparse(rows)
    some = order[some_rows(rows, stays_sparse, rng)]
    rows = in_form(rows[some], stays_sparse)
    features_in_order = column_order(rows)
    kind = kind or kind_of(rows)
    unit_rows = kind == "text" or (stays_sparse and kind != "continuous")
    fill = np.zeros(rows.shape[1]) if stays_sparse else column_means(rows)
    depth = _depth(rows) if kind == "counts" and not unit_rows else 0.0
    given, rows = rows, _transform(_filled(rows, stays_sparse, fill), kind, depth)
    if design is not None and not (stays_sparse or unit_rows):
        design.take(some).centre(rows, _holds_value(given))
    shift, scale = _row_scaling(rows, kind) if unit_rows else _feature_scaling(rows, kind)
    for features in categories:  # all levels together count as much as one number
        scale[features] = (scale[features] > 0) / (rows[:, features].var(axis=0).sum() or 1) ** 0.5
    kept = _most_variable(rows, unit_rows, top, features_in_order)
    scale[np.setdiff1d(features_in_order, kept, assume_unique=True)] = 0
    unset = np.empty(0)
    found = Preparation(kind, stays_sparse, unit_rows, fill, depth, shift, scale, *[unset] * 3)
    rows = found._standardise(rows)
    axes = _principal_axes(rows.astype(np.float32)[:, kept], rng)
    components = np.zeros((len(scale), axes.shape[1]), axes.dtype)
    components[kept] = axes
    found = replace(found, components=components)
    return found.normalised(found._reduce(rows))


def _filled(rows: Matrix, stays_sparse: bool, fill: np.ndarray, dtype: type = np.float64) -> Matrix:
    rows = in_form(rows, stays_sparse, dtype)
    values = stored_values(rows)
    np.copyto(values, 0.0 if stays_sparse else fill, where=np.isnan(values))
    return rows


def _depth(rows: Matrix) -> float:
    """The usual row total of many whole-number counts, whose totals are mostly sampling depth."""
    values = np.nan_to_num(stored_values(rows))
    if rows.shape[1] <= _FEW_FEATURES or (values % 1).any():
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


def _holds_value(rows: Matrix) -> np.ndarray:
    return ~np.isnan(in_form(rows, False, np.float32))


def _row_scaling(rows: Matrix, kind: Kind) -> tuple[np.ndarray, np.ndarray]:
    """Rare words and genes tell more, but in a table of mutations the common ones do."""
    holders = (rows != 0).sum(axis=0)
    idf = 1.0 if kind == "binary" else np.log((1 + rows.shape[0]) / (1 + holders)) + 1
    return np.zeros(rows.shape[1]), idf * (holders > 1)


def _feature_scaling(rows: Matrix, kind: Kind) -> tuple[np.ndarray, np.ndarray]:
    mean, spread = rows.mean(axis=0), np.sqrt(_variances(rows))
    shift = mean if isinstance(rows, np.ndarray) else np.zeros(rows.shape[1])
    varying = spread > 1e-7 * np.abs(mean)  # below that, float32 rounding is all there is
    if kind == "binary":  # z-scores would blow up the rare features
        return shift, varying.astype(float)
    return shift, varying / np.where(varying, spread, 1)


def _variances(rows: Matrix) -> np.ndarray:
    if isinstance(rows, np.ndarray):
        return rows.var(axis=0)
    return np.maximum((rows * rows).mean(axis=0) - rows.mean(axis=0) ** 2, 0)


def _most_variable(rows: Matrix, unit_rows: bool, top: int | None, order: np.ndarray) -> np.ndarray:
    """The ``top`` features. The square root has made the variance of counts alike at any level."""
    if top is None or top >= rows.shape[1]:
        return order
    variances = _variances(normalize(rows) if unit_rows else rows)[order]
    return order[np.argsort(-variances, kind="stable")[:top]]


def _principal_axes(rows: Matrix, rng: np.random.Generator) -> np.ndarray:
    if not isinstance(rows, np.ndarray):
        rows.sort_indices()  # so that its sums round alike in whatever order the features came
    # With as many axes as samples, all samples would lie about equally far apart.
    width = min(WIDTH, *rows.shape, max(_FEWEST_AXES, rows.shape[0] // _ROWS_PER_AXIS))
    # With few rows and many features the leading axes barely stand out, and a sketch misses them.
    exact = rows.shape[0] <= _EXACT_ROWS
    effort = {"n_oversamples": min(rows.shape) - width + 1, "n_iter": 0} if exact else {"n_iter": 4}
    seed = int(rng.integers(2**32))
    return randomized_svd(rows, width, random_state=seed, **effort)[2].T
