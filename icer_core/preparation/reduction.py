"""Each view, by its recipe, to a few dozen principal components of equal total variance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from icer_core.data.rows import Matrix, stored_values
from icer_core.options import Kind
from icer_core.preparation.axes import along_axes, completed, principal_axes
from icer_core.preparation.blocks import in_blocks
from icer_core.preparation.design import Design
from icer_core.preparation.effects import Correction
from icer_core.preparation.fingerprints import column_order
from icer_core.preparation.kinds import count_nonzero
from icer_core.preparation.recipe import Treatment
from icer_core.preparation.units import Block, Units, fit_units
from icer_core.reports.views import Recipe

_FIT_ROWS, _FEWEST_FIT_ROWS = 20_000, 1000
_FIT_ENTRIES, _SPARSE_FIT_ENTRIES = 2**26, 2**24
_BLANK = 100  # a row that has only gaps lies this many variances off in each feature
_LARGEST_ENTRY = 10**18  # of a row before it gets a length of 1, since its square must fit float32
_NOISE = 0.5  # of a feature's variance, which the other features of its row do not predict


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
    units : The recipe's own steps, which come first.
    unit_rows : Whether only a row's direction counts, and not how many entries it has.
    shift, scale : (d,) applied to each feature. Sparse rows are centred only once reduced.
    components : (d, width) principal axes.
    ridge : (width,) the noise over each axis's variance. An older model may have None.
    centre, gain : (width,) applied to the reduced rows.
    """

    units: Units
    unit_rows: bool
    shift: np.ndarray
    scale: np.ndarray
    components: np.ndarray
    ridge: np.ndarray | None
    centre: np.ndarray
    gain: np.ndarray

    @property
    def recipe(self) -> Recipe:
        return self.units.recipe

    @property
    def kind(self) -> Kind:
        return self.recipe["kind"]

    @property
    def stays_sparse(self) -> bool:
        return self.units.stays_sparse

    @property
    def n_features(self) -> int:
        return len(self.scale)

    def without(self, features: np.ndarray) -> Self:
        """For rows that were not measured on the features with these numbers."""
        return replace(self, units=replace(self.units, lacking=features))

    def levelled(self, rows: Matrix) -> Matrix:
        """A float32 copy in the view's own units, at the usual depth and with NaN for each gap."""
        return self.units.levelled(rows)

    def blocks(self, rows: Matrix) -> Iterator[Block]:
        return self.units.blocks(rows)

    def apply(self, rows: Matrix, correction: Correction | None = None) -> np.ndarray:
        """(n, d) rows give (n, width) float32."""
        prepared = np.empty((rows.shape[0], len(self.gain)), np.float32)
        for block, shift in self._corrected(rows, correction):
            along = along_axes(self._standardise(block.values), self.components)
            reduced = self._completed(along, block.gaps)
            reduced = normalize(reduced) if self.unit_rows else reduced
            prepared[block.part] = (reduced - shift - self.centre) * self.gain
        return prepared

    def measure(self, rows: Matrix, correction: Correction | None = None) -> Measures:
        """What the prepared rows no longer show."""
        n, in_use = rows.shape[0], (self.scale > 0).astype(np.float32)
        found = Measures(np.empty(n), np.empty((n, len(self.gain))), np.empty(n))
        for (part, values, held, gaps, levels), shift in self._corrected(rows, correction):
            found.magnitude[part] = np.sqrt((values.astype(np.float64) ** 2).mean(axis=1))
            if held is not None:
                found.magnitude[part] *= held.any(axis=1)
            values = self._standardise(values)
            plain = along_axes(values, self.components)
            along = self._completed(plain, gaps)
            across = ((values * values).sum(axis=1) - (plain * along).sum(axis=1)).clip(0)
            if self.ridge is not None:
                n_lost = self._open(gaps) @ in_use + in_use[self.units.lacking].sum()
                kept = 1 - n_lost / in_use.sum().clip(1)
                across = np.where(kept > 0, across / kept.clip(1e-3), _BLANK * in_use.sum())
            across /= self.units.noise_by_depth(levels, self.scale)
            length = np.ones((len(along), 1))
            if self.unit_rows:
                whole = np.sqrt(across + np.square(along).sum(axis=1)).clip(1e-6)
                along, across = along / whole[:, None], across / whole**2
                length = np.linalg.norm(along, axis=1, keepdims=True)
            found.along[part], found.across[part] = along - shift * length, across
        return found

    def normalised(self, reduced: np.ndarray) -> Self:
        """With the centre and the gain that give these reduced rows a mean variance of 1."""
        variance, width = reduced.var(axis=0, dtype=np.float64).sum(), reduced.shape[1]
        gain = np.full(width, np.sqrt(width / variance) if variance > 1e-12 else 0.0)
        return replace(self, centre=reduced.mean(axis=0, dtype=np.float64), gain=gain)

    def finds_no_word(self, prepared: np.ndarray) -> np.ndarray:
        """(n,): which prepared unit rows have none of the features that the view goes by."""
        if not self.unit_rows:
            return np.zeros(len(prepared), bool)
        return np.all(prepared == (-self.centre * self.gain).astype(np.float32), axis=1)

    def _corrected(
        self, rows: Matrix, correction: Correction | None
    ) -> Iterator[tuple[Block, np.ndarray | float]]:
        """Each block less its offsets, with its shifts. An empty row has none."""
        for block in self.blocks(rows):
            if correction is None:
                yield block, 0.0
                continue
            if block.held is not None:
                correction.remove_offsets(block.part, block.values, block.held)
            has_words = (abs(block.values) @ self.scale > 0)[:, None] if self.unit_rows else 1
            yield block, correction.shifts(block.part) * has_words

    def _standardise(self, rows: Matrix) -> Matrix:
        """In place."""
        with np.errstate(over="ignore"):  # which the clip takes back
            if isinstance(rows, np.ndarray):
                rows -= self.shift
                rows *= self.scale
            else:
                rows.data *= self.scale[rows.indices]
        if isinstance(rows, np.ndarray) and self.ridge is not None:
            rows[:, self.units.lacking] = 0  # as ``completed`` takes them
        # One outlier gets no axis of its own. A clinical table has few columns, and long tails.
        limit = 3 if self.kind == "mixed" else 8
        limit = _LARGEST_ENTRY if self.unit_rows else limit
        np.clip(stored_values(rows), -limit, limit, out=stored_values(rows))
        return normalize(rows, copy=False) if self.unit_rows else rows

    def _completed(self, along: np.ndarray, gaps: sparse.csr_array) -> np.ndarray:
        if self.ridge is None:
            return along
        return completed(along, self._open(gaps), self._lost, self.components, self.ridge)

    def _open(self, gaps: sparse.csr_array) -> sparse.csr_array:
        """Those that the row's other features are to fill."""
        return sparse.csr_array(gaps.shape, dtype=bool) if self.recipe["gaps"] == "mean" else gaps

    @cached_property
    def _lost(self) -> np.ndarray:
        axes = self.components[self.units.lacking].astype(np.float64)
        return axes.T @ axes


def fit_preparation(
    rows: Matrix,
    treatment: Treatment,
    rng: np.random.Generator,
    order: np.ndarray,
    *,
    design: Design | None = None,
    categories: Sequence[list[int]] = (),
    top: int | None = None,
) -> Preparation:
    """Fit to a view's observed rows, in this ``order``.

    With the rows' ``design``, the scales and the axes are those within batches. ``categories``
    lists the 0/1 features of each column of a mixed view. Only ``top`` features are kept.
    """
    recipe, stays_sparse = treatment.recipe, treatment.stays_sparse
    units, kind = fit_units(rows, order, treatment), recipe["kind"]
    unit_rows = (stays_sparse or kind == "text") and recipe["depth"] == "totals"
    some = order[_some_rows(rows, stays_sparse, rng)]
    features_in_order = column_order(rows, some)
    values, gaps = _gathered(units, rows, some)
    if design is not None and not (stays_sparse or unit_rows):
        design.take(some).centre(values, ~gaps.toarray())
    means, variances = _moments(values)
    shift, scale = _row_scaling(values, kind) if unit_rows else _scaling(means, variances, kind)
    for features in categories:  # all levels together count as much as one number
        scale[features] = (scale[features] > 0) / (variances[features].sum() or 1) ** 0.5
    kept = features_in_order
    if top is not None and top < len(scale):
        # The transform has made the variance of counts alike at any level.
        variances = _moments(values, unit_rows=True)[1] if unit_rows else variances
        kept = kept[np.argsort(-variances[kept], kind="stable")[:top]]
        scale[np.setdiff1d(features_in_order, kept, assume_unique=True)] = 0
    shift = shift * (not stays_sparse)
    found = Preparation(units, unit_rows, shift, scale, shift[:0], None, shift[:0], shift[:0])
    values = _in_order(found._standardise(values), kept)

    axes = principal_axes(values, rng)
    components = np.zeros((len(scale), axes.shape[1]), np.float32)
    components[kept] = axes
    along, (means, variances) = values @ axes, _moments(values)
    of_feature = (variances + means**2).sum() / max(np.count_nonzero(scale), 1)
    ridge = ridge_for(of_feature, np.square(along).mean(axis=0, dtype=np.float64))
    found = replace(found, components=components, ridge=ridge)
    reduced = found._completed(along, gaps)
    return found.normalised(normalize(reduced) if unit_rows else reduced)


def ridge_for(of_feature: float, of_axes: np.ndarray) -> np.ndarray:
    """From the mean squares of a usual scaled feature, and of the rows along each axis."""
    return (_NOISE * of_feature + 1e-12) / (of_axes + 1e-12)


def _some_rows(rows: Matrix, stays_sparse: bool, rng: np.random.Generator) -> np.ndarray | slice:
    n_rows, n_features = rows.shape
    limit = _FIT_ENTRIES // n_features
    if stays_sparse:
        limit = _SPARSE_FIT_ENTRIES * n_rows // max(count_nonzero(rows), 1)
    limit = min(max(limit, _FEWEST_FIT_ROWS), _FIT_ROWS)
    return np.sort(rng.permutation(n_rows)[:limit]) if n_rows > limit else slice(None)


def _gathered(units: Units, rows: Matrix, some: np.ndarray) -> tuple[Matrix, sparse.csr_array]:
    """The transformed values of some rows, which are the one large copy, and their gaps."""
    dense = np.empty((0 if units.stays_sparse else len(some), rows.shape[1]), np.float32)
    blocks, gaps, n_done = [], [], 0
    for part in in_blocks(rows, as_dense=not units.stays_sparse):
        if part.start >= len(some):
            break
        for block in units.blocks(rows[some[part]]):
            gaps.append(block.gaps)
            if units.stays_sparse:
                blocks.append(block.values)
            else:
                dense[n_done : n_done + len(block.values)] = block.values
                n_done += len(block.values)
    values = sparse.vstack(blocks, format="csr") if units.stays_sparse else dense
    return values, sparse.vstack(gaps, format="csr")


def _in_order(values: Matrix, kept: np.ndarray) -> Matrix:
    """These columns, so that sums round alike in whatever order they came. Dense ones in place."""
    if not isinstance(values, np.ndarray):
        values = values[:, kept]
        values.sort_indices()
        return values
    for part in in_blocks(values):
        values[part, : len(kept)] = values[part][:, kept]
    return values[:, : len(kept)]


def _moments(values: Matrix, unit_rows: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean and variance."""
    start = values[0].astype(np.float64) if isinstance(values, np.ndarray) and not unit_rows else 0
    sums, squares = np.zeros((2, values.shape[1]))
    for part in in_blocks(values):
        block = values[part].astype(np.float64)
        if unit_rows:
            block = normalize(block)
        elif isinstance(block, np.ndarray):
            block -= start  # or a large mean would drown a small variance
        sums += block.sum(axis=0)
        squares += (block * block).sum(axis=0)
    means = sums / values.shape[0]
    return start + means, (squares / values.shape[0] - means**2).clip(0)


def _row_scaling(values: Matrix, kind: Kind) -> tuple[np.ndarray, np.ndarray]:
    """Rare words and genes tell more, but in a table of mutations the common ones do."""
    holders = (values != 0).sum(axis=0)
    idf = 1.0 if kind == "binary" else np.log((1 + values.shape[0]) / (1 + holders)) + 1
    return np.zeros(values.shape[1]), idf * (holders > 1)


def _scaling(means: np.ndarray, variances: np.ndarray, kind: Kind) -> tuple[np.ndarray, np.ndarray]:
    spread = np.sqrt(variances)
    varying = spread > 2e-7 * np.abs(means)  # below that, float32 rounding is all there is
    if kind == "binary":  # z-scores would blow up the rare features
        return means, varying.astype(float)
    return means, varying / np.where(varying, spread, 1)
