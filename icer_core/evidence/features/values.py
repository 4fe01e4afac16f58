"""A view's values as the clusters are compared on them, a block of rows at a time."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from icer_core.data.dataset import Dataset
from icer_core.data.rows import Matrix, stored_values
from icer_core.preparation.batches import design_of
from icer_core.preparation.kinds import excerpt
from icer_core.preparation.prepared import Prepared
from icer_core.preparation.recipe import smallest_amount
from icer_core.preparation.reduction import Preparation

_BLOCK_ENTRIES = 2**21


class Measured(NamedTuple):
    """A data set with its model's preparations, where there is no need to prepare its rows."""

    dataset: Dataset
    preparations: Sequence[Preparation]

    def design_matrix(self) -> sparse.csr_array | None:
        design = design_of(self.dataset)
        return None if design is None else design.matrix


class Block(NamedTuple):
    """Some rows, in float64. ``part`` says which of those that were asked for.

    ``own`` is in the view's own units, and ``compared`` is its logs if it has a ``log_unit``.
    Both are 0 at the ``gaps``, which are None if there is none. A value under the limit of
    detection is no gap, but it is not ``detected``.
    """

    part: slice
    own: Matrix
    compared: Matrix
    gaps: Matrix | None
    detected: Matrix

    def slopes_of_logs(self) -> Matrix:
        """How far each of the logs moves with the log of its sample's depth: 0 at a zero."""
        slopes = -np.expm1(-stored_values(self.compared)) * stored_values(self.detected)
        return _like(self.compared, slopes)


class ViewValues:
    """View ``v`` with each sample's depth or loading taken out. Its rows go by their ``places``.

    Attributes
    ----------
    samples : The number of the sample at each place.
    design : An intercept, the batches and the covariates, with a row for each place; or None.
    lacking : The numbers of the features that were not measured at all.
    log_unit : The pseudo-count of a view whose values are compared by their ratios, or None.
    is_levelled : Whether any depth or loading is taken out.
    """

    def __init__(self, source: Prepared | Measured, v: int) -> None:
        dataset, design = source.dataset, source.design_matrix()
        self.name, self.rows = dataset.view_names[v], dataset.observed[v]
        self.preparation = source.preparations[v]
        self.samples, self.n_features = np.flatnonzero(dataset.mask[:, v]), self.rows.shape[1]
        names = dataset.feature_names and dataset.feature_names[v]
        self.features = names or [str(j) for j in range(self.n_features)]
        self.lacking = dataset.lacking.get(self.name, np.empty(0, int))
        self.design: sparse.csr_array | None = None
        if design is not None:
            ones = sparse.csr_array(np.ones((len(self.samples), 1)))
            self.design = sparse.hstack([ones, design[self.samples]], format="csr")
        self.log_unit, units = self._log_unit(), self.preparation.units
        self.is_levelled = bool(units.depth or units.total)

    @cached_property
    def floor(self) -> np.ndarray | None:
        """Where a gap means a value under the limit of detection: each feature's faintest value.

        A protein that one cluster lacks is then a marker, and its effect is not overstated.
        """
        if (limit := self.preparation.units.limit) is None:
            return None
        found = [limit.faintest(rows) for _, rows in self._levelled(np.arange(len(self.samples)))]
        return limit.faintest(np.array([np.full(self.n_features, np.nan), *found]))

    def blocks(self, places: np.ndarray, width: int = 1) -> Iterator[Block]:
        """``width`` is the number of values that the caller holds for each row."""
        for part, rows in self._levelled(places, width):
            own = rows.astype(np.float64)
            values = stored_values(own)
            empty = np.isnan(values)
            detected = _like(own, ~empty & (values != 0))
            if self.floor is not None:
                np.copyto(values, self.floor, where=empty)
                empty = np.isnan(values)
            values[empty] = 0
            gaps = _like(own, empty) if empty.any() else None
            yield Block(part, own, _like(own, logs(values, self.log_unit)), gaps, detected)

    def columns(self, places: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A few features as they are compared, as a dense matrix with NaN for a gap."""
        found = np.empty((len(places), len(columns)), np.float32)
        for part, rows in self._levelled(places):
            found[part] = dense(rows[:, columns])
        if self.floor is not None:
            np.copyto(found, self.floor[columns], where=np.isnan(found))
        found[:, np.isin(columns, self.lacking)] = np.nan
        return logs(found, self.log_unit)

    def _log_unit(self) -> float | None:
        recipe = self.preparation.recipe
        if recipe["kind"] not in ("counts", "text") and recipe["transform"] == "none":
            return None
        if recipe["gaps"] != "mean":
            return self.preparation.units.unit
        # Every model of an earlier release has that rule for gaps, and has no unit.
        return smallest_amount(excerpt(self.rows)) if len(self.samples) else 1.0

    def _levelled(self, places: np.ndarray, width: int = 1) -> Iterator[tuple[slice, Matrix]]:
        held = self.n_features
        if self.preparation.stays_sparse:
            held = stored_values(self.rows).size // max(len(self.samples), 1)
        step = max(1, _BLOCK_ENTRIES // max(held, width))
        for start in range(0, len(places), step):
            part = slice(start, start + step)
            yield part, self.preparation.levelled(self.rows[places[part]])


def logs(values: np.ndarray, unit: float | None) -> np.ndarray:
    """A zero stays a zero, and with no ``unit`` all values stay as they are."""
    return values if unit is None else np.log1p(np.maximum(values, 0) / unit)


def dense(rows: Matrix) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def _like(rows: Matrix, values: np.ndarray) -> Matrix:
    """These values in place of the stored ones."""
    values = values.astype(np.float64, copy=False)
    if isinstance(rows, np.ndarray):
        return values
    return sparse.csr_array((values, rows.indices, rows.indptr), rows.shape)
