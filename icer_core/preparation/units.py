"""A recipe carried out: from a view's own units to values that compare between samples."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from icer_core.data.rows import Matrix, stored_values
from icer_core.preparation.blocks import in_blocks
from icer_core.preparation.depth import Depth, bounded_logs, fit_depth
from icer_core.preparation.gaps import Limit, fit_limit
from icer_core.preparation.kinds import are_mostly_whole, column_means, in_form
from icer_core.preparation.marks import is_among
from icer_core.preparation.recipe import Treatment, smallest_amount
from icer_core.reports.views import Recipe

_FIT_ENTRIES, _FEWEST_ROWS = 2**22, 200
_SHALLOWEST = 10  # times fewer counts. A sample with fewer still has failed, and may stand out
_LARGEST = float(np.finfo(np.float32).max)
_FINE = 2**20  # above this, float32 has next to no fractions
_LEAST_PART = 1e-6  # of the usual total, below which rounding is all that is left of it
_HUGE = 0.01  # of all counts: a feature with more is left out of a sparse row's total


class Block(NamedTuple):
    """The rows ``part`` with every gap filled, before the features are scaled.

    ``held`` marks the cells that say something about their sample, and is None where the
    ``values`` are sparse. ``gaps`` marks the others, but not in the features that are lacking.
    ``levels`` is the (n, 1) depth or loading that was taken out by ratios, or None.
    """

    part: slice
    values: Matrix
    held: np.ndarray | None
    gaps: sparse.csr_array
    levels: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Units:
    """The numbers that a recipe needs, fitted to a view's observed rows.

    Attributes
    ----------
    stays_sparse : Whether rows are handled as a sparse matrix.
    fill : (d,) what stands in for a gap: the mean in own units if the recipe says "mean", and else
        the mean once transformed.
    unit : Logs are log(1 + value / unit).
    total, counted : A usual row's total, or 0 if none is taken, and the features that count for it.
    parts : (d,) what each feature adds to that total.
    marks, all_low : As in a ``Treatment``.
    lacking : The numbers of the features that the rows at hand were not measured on. Not stored.
    """

    recipe: Recipe
    stays_sparse: bool
    fill: np.ndarray
    unit: float = 1.0
    total: float = 0.0
    counted: np.ndarray | None = None
    parts: np.ndarray | None = None
    depth: Depth | None = None
    limit: Limit | None = None
    marks: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    all_low: bool = False
    lacking: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @property
    def treatment(self) -> Treatment:
        """By which other rows of the view are prepared alike."""
        return Treatment(self.recipe, self.stays_sparse, self.marks.tolist(), self.all_low)

    @property
    def asked(self) -> np.ndarray:
        """(d,): the features that are not lacking."""
        asked = np.ones(len(self.fill), bool)
        asked[self.lacking] = False
        return asked

    def with_gaps(self, rows: Matrix) -> Matrix:
        """A float32 copy with NaN for each gap."""
        rows = in_form(rows, self.stays_sparse)
        values = stored_values(rows)
        values[is_among(values, self.marks)] = np.nan
        if isinstance(rows, np.ndarray):
            rows[:, self.lacking] = np.nan
        return rows

    def levelled(self, rows: Matrix) -> Matrix:
        """The same with each sample's depth or loading taken out."""
        rows = self.with_gaps(rows)
        if self.depth is None:
            return self._to_usual_total(rows)
        for part in in_blocks(rows):
            levels = self.depth.levels(self._amounts(rows[part]))
            if self.depth.unit:
                _multiply(rows[part], np.exp(-levels))
            else:
                rows[part] -= levels + self.depth.left_over(levels)
        return rows

    def at_level_of(self, rows: np.ndarray, levelled: np.ndarray) -> np.ndarray:
        """``levelled`` values with the ``depth`` of these dense rows put back, if it is taken."""
        if self.depth is None:
            return levelled
        levels = self.depth.levels(self._amounts(self.with_gaps(rows)))
        if self.depth.unit:
            return levelled * np.exp(levels)
        return levelled + levels + self.depth.left_over(levels)

    def noise_by_depth(self, levels: np.ndarray | None, scale: np.ndarray) -> np.ndarray | float:
        """(n,): by what factor counting fewer makes a row's variance exceed the usual one.

        ``scale`` brings each feature's usual variance to 1.
        """
        if levels is None or self.recipe["transform"] != "logs" or not scale.any():
            return 1.0
        assert self.depth is not None
        counts = self.unit * np.expm1(self.depth.typical.astype(np.float64))
        from_counting = (scale**2 * counts / (self.unit + counts) ** 2)[scale > 0].mean()
        shortfall = np.exp(-levels[:, 0])
        return 1 + min(from_counting, 1) * (shortfall.clip(1, _SHALLOWEST) - 1)

    def blocks(self, rows: Matrix) -> Iterator[Block]:
        """New arrays, which the caller may change."""
        asked, fill = self.asked, self._transformed_fill()
        for part in in_blocks(rows, as_dense=not self.stays_sparse):
            values = self.with_gaps(rows[part])
            gaps = np.isnan(stored_values(values))
            if self.recipe["gaps"] == "mean" and isinstance(values, np.ndarray):
                np.copyto(values, self.fill, "same_kind", gaps & asked)
            values, levels = self._transformed(values)
            np.copyto(stored_values(values), fill, "same_kind", np.isnan(stored_values(values)))
            if not isinstance(values, np.ndarray):
                cells = gaps & asked[values.indices], values.indices, values.indptr
                marked = sparse.csr_array(cells, values.shape, copy=True)
                marked.eliminate_zeros()
                yield Block(part, values, None, marked, None)
                continue
            if self.limit:
                gaps = self.limit.lower(values, gaps, asked)
            marked = sparse.csr_array(gaps & asked if gaps.any() else gaps.shape, dtype=bool)
            yield Block(part, values, ~gaps, marked, levels)

    def _transformed_fill(self) -> np.ndarray | float:
        if self.stays_sparse:
            return 0.0
        if self.recipe["gaps"] == "mean":
            return self._transformed(self.fill[None].astype(np.float32))[0]
        return self.fill

    def _transformed(self, rows: Matrix) -> tuple[Matrix, np.ndarray | None]:
        """In place, and with its gaps still NaN; and the levels that were taken out."""
        transform, levels = self.recipe["transform"], None
        rows = self._amounts(rows)
        if self.depth:
            levels = self.depth.levels(rows)
            if transform == "logs" or not self.depth.unit:
                return self.depth.logs(rows, levels) - self.depth.left_over(levels), levels
            _multiply(rows, np.exp(-levels))
        rows = self._to_usual_total(rows)
        values = stored_values(rows)
        if transform == "roots":
            np.sqrt(values, out=values)
        elif transform == "logs":
            with np.errstate(over="ignore"):
                values /= self.unit
            bounded_logs(values)
        return rows, levels

    def _amounts(self, rows: Matrix) -> Matrix:
        """In place. A new sample's negative value is no amount, and has its own warning."""
        if self.recipe["transform"] != "none" or (self.depth and self.depth.unit):
            np.maximum(stored_values(rows), 0, out=stored_values(rows))
        return rows

    def _to_usual_total(self, rows: Matrix) -> Matrix:
        if not self.total:
            return rows
        factors, values = self._size_factors(rows), stored_values(rows)
        with np.errstate(over="ignore"):
            if isinstance(rows, np.ndarray):
                values /= factors[:, None]
            else:
                values /= np.repeat(factors, np.diff(rows.indptr))
        np.clip(values, -_LARGEST, _LARGEST, out=values)
        return rows

    def _size_factors(self, rows: Matrix) -> np.ndarray:
        """A row's total is held against the usual total of the features that it has."""
        assert self.parts is not None
        totals = _row_totals(rows, self.counted)
        if isinstance(rows, np.ndarray):
            usual = np.maximum(self.total - np.isnan(rows) @ self.parts, _LEAST_PART * self.total)
        else:
            lost = float(self.parts[self.lacking].sum())
            usual = max(self.total - lost, _LEAST_PART * self.total)
        factors = (totals / usual).astype(np.float32)
        return np.where(factors > 0, factors, 1)


def fit_units(rows: Matrix, order: np.ndarray, treatment: Treatment) -> Units:
    """To the first of a view's observed rows in this ``order``, which is as good as random."""
    recipe, stays_sparse, marks, all_low = treatment
    entries = stored_values(rows).size // len(order) if stays_sparse else rows.shape[1]
    some = rows[order[: max(_FIT_ENTRIES // max(entries, 1), _FEWEST_ROWS)]]
    no_fill = np.zeros(rows.shape[1], np.float32)
    units = Units(recipe, stays_sparse, no_fill, marks=np.array(marks, np.float32), all_low=all_low)
    values = units.with_gaps(some)
    is_multiplied = recipe["kind"] == "counts" or recipe["transform"] != "none"
    if is_multiplied:
        units = replace(units, unit=smallest_amount(stored_values(values)))
    if recipe["depth"] == "ratios":
        units = replace(units, depth=fit_depth(values, units.unit if is_multiplied else 0))
    elif recipe["depth"] != "none" and not stays_sparse and recipe["kind"] != "text":
        filled = np.where(np.isnan(values), column_means(values), values)
        parts = abs(filled).mean(axis=0)
        units = replace(units, total=float(parts.sum()), parts=parts)
    elif recipe["kind"] == "counts" and recipe["depth"] != "none" and _are_raw(values):
        assert not isinstance(values, np.ndarray)
        sums = np.bincount(values.indices, np.nan_to_num(values.data), values.shape[1])
        counted = sums <= max(_HUGE * sums.sum(), np.quantile(sums, 0.95))
        total, parts = float(_row_totals(values, counted).mean()), sums * counted / values.shape[0]
        units = replace(units, total=total, counted=counted, parts=parts)
    if stays_sparse:
        return units
    if recipe["gaps"] == "mean":
        return replace(units, fill=column_means(values))
    values = units._transformed(values)[0]
    limit = fit_limit(values, all_low) if recipe["gaps"] == "low" else None
    return replace(units, fill=column_means(values).astype(np.float32), limit=limit)


def _multiply(amounts: np.ndarray, factors: np.ndarray) -> None:
    """In place, and no further than float32 reaches."""
    with np.errstate(over="ignore"):
        np.minimum(amounts * factors, _LARGEST, out=amounts)


def _row_totals(rows: Matrix, counted: np.ndarray | None) -> np.ndarray:
    if isinstance(rows, np.ndarray):
        return np.asarray(np.nansum(abs(rows), axis=1, dtype=np.float64))
    sizes = np.nan_to_num(abs(rows.data)) * (1 if counted is None else counted[rows.indices])
    return sparse.csr_array((sizes, rows.indices, rows.indptr), rows.shape).sum(axis=1)


def _are_raw(rows: sparse.csr_array) -> bool:
    """Most entries of sparse counts are near 1, unless they were scaled or logs were taken."""
    return are_mostly_whole(np.where(rows.data < _FINE, rows.data, np.nan))
