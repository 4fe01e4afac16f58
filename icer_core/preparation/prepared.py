"""A data set with its views prepared. Every step of a fit and every answer starts from this."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from icer_core.data.dataset import Dataset, Matrix
from icer_core.preparation.design import Design
from icer_core.preparation.effects import BatchEffects, Correction
from icer_core.preparation.fingerprints import row_fingerprints
from icer_core.preparation.reduction import Measures, Preparation


class Corrections(NamedTuple):
    """The design of all samples, and each view's effects."""

    design: Design
    effects: list[BatchEffects]


class Prepared:
    """``observed[v]`` holds the prepared form of ``dataset.observed[v]``, row for row.

    ``known`` has the class of each sample, or -1, if those are to guide a fit. The observed
    rows' ``fingerprints`` are computed when they are needed, unless they are given.
    """

    def __init__(
        self,
        dataset: Dataset,
        preparations: Sequence[Preparation],
        corrections: Corrections | None = None,
        known: np.ndarray | None = None,
        fingerprints: list[np.ndarray] | None = None,
    ) -> None:
        self.dataset, self.mask = dataset, dataset.mask
        self.preparations = [
            own.without(dataset.lacking[name]) if name in dataset.lacking else own
            for name, own in zip(dataset.view_names, preparations, strict=True)
        ]
        self.corrections, self.known = corrections, known
        self.observed = [
            preparation.apply(dataset.observed[v], self.correction(v, slice(None)))
            for v, preparation in enumerate(self.preparations)
        ]
        self._positions = dataset.mask.cumsum(axis=0, dtype=np.int32) - 1
        if fingerprints is not None:
            self._fingerprints = fingerprints

    @cached_property
    def _fingerprints(self) -> list[np.ndarray]:
        return [row_fingerprints(rows) for rows in self.dataset.observed]

    def view_order(self, views: np.ndarray) -> np.ndarray:
        """The numbers of the views in this mask, in an order that follows from their values."""
        numbers = np.flatnonzero(views)
        return numbers[np.argsort([self._fingerprints[v].sum() for v in numbers], kind="stable")]

    def sample_order(self, views: np.ndarray) -> np.ndarray:
        """The samples that have any of these views, in an order that follows from those views."""
        totals = np.zeros(len(self.mask), np.uint64)
        for v in np.arange(self.mask.shape[1])[views]:
            totals[self.mask[:, v]] += self._fingerprints[v]
        rows = np.flatnonzero(self.mask[:, views].any(axis=1))
        return rows[np.argsort(totals[rows], kind="stable")]

    def take(self, rows: np.ndarray) -> "Prepared":
        whole = self.corrections
        corrections = whole and whole._replace(design=whole.design.take(rows))
        known = self.known_among(rows)
        return Prepared(self.dataset.take(rows), self.preparations, corrections, known)

    def corrected(self, preparations: Sequence[Preparation], found: Corrections) -> "Prepared":
        return Prepared(self.dataset, preparations, found, self.known, self._fingerprints)

    def known_among(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.known is None else self.known[rows]

    def view(self, v: int, rows: np.ndarray) -> np.ndarray:
        """View ``v`` of those of these samples that have it."""
        return self.observed[v][self._places(v, rows)]

    def original(self, v: int, rows: np.ndarray) -> Matrix:
        """The same as it was given."""
        return self.dataset.observed[v][self._places(v, rows)]

    def measure(self, v: int, rows: np.ndarray) -> Measures:
        return self.preparations[v].measure(self.original(v, rows), self.correction(v, rows))

    def correction(self, v: int, rows: np.ndarray | slice) -> Correction | None:
        if self.corrections is None:
            return None
        design, effects = self.corrections
        return Correction(design.take(rows).take(self.mask[rows, v]), effects[v])

    def design_matrix(self) -> sparse.csr_array | None:
        """(N, P): a 0/1 column for every batch, and then the covariates in standard units."""
        return None if self.corrections is None else self.corrections.design.matrix

    def _places(self, v: int, rows: np.ndarray) -> np.ndarray:
        return self._positions[rows[self.mask[rows, v]], v]
