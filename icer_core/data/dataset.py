"""A checked multi-view data set."""

from dataclasses import dataclass, field
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from icer_core.data.inspection import MAX_PATTERNS, Inspection, Missingness, Pattern
from icer_core.reports import DatasetSummary

Matrix: TypeAlias = np.ndarray | sparse.csr_array
Annotation: TypeAlias = np.ndarray | list[str | None]
Levels: TypeAlias = dict[str, dict[str, list[str]]]

_N_EXAMPLES = 5


@dataclass(frozen=True, eq=False)
class Dataset:
    """Views of the same samples, some of them missing.

    Attributes
    ----------
    view_names : V names.
    observed : V float32 matrices, dense or CSR. ``observed[v]`` has a row for each sample with
        ``mask[:, v]`` set, in sample order. Masked rows are not kept, so they can affect nothing.
    mask : bool, (N, V). True where the sample has the view.
    sample_ids : N distinct strings, or None where samples go by their row number.
    labels : int, (N,), or None. True classes numbered from 0, and -1 where unknown.
    warnings : What was noticed while reading, and needs a look.
    feature_names : V entries, each the names of a view's features or None; or None for no view.
    class_names : What the user calls class 0, 1, ..., or None without labels.
    annotations : By name, a value per sample: float64 with NaN where unknown, or text with None.
        It plays no part in the fit, unless an option names it.
    notes : How the files were read: what was transposed, taken as labels or mask, or ignored.
    levels : By mixed view and then by column of categories, the column's levels. Each level is a
        0/1 feature named ``column=level``, and a gap is NaN in all of them.
    batch_from : The annotation that holds the batches, as where files were stacked, or None.
    read_with : As JSON, what a model keeps so that it reads new samples as these were read.
    """

    view_names: list[str]
    observed: list[Matrix]
    mask: np.ndarray
    sample_ids: list[str] | None = None
    labels: np.ndarray | None = None
    warnings: tuple[str, ...] = ()
    feature_names: list[list[str] | None] | None = None
    class_names: list[str] | None = None
    annotations: dict[str, Annotation] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    levels: Levels = field(default_factory=dict)
    batch_from: str | None = None
    read_with: dict[str, Any] = field(default_factory=dict)

    @property
    def n_samples(self) -> int:
        return len(self.mask)

    def take(self, rows: np.ndarray) -> "Dataset":
        """The views, mask, IDs and batches of these samples."""
        batches = {self.batch_from: self.annotations[self.batch_from]} if self.batch_from else {}
        positions, mask = self.mask.cumsum(axis=0)[rows] - 1, self.mask[rows]
        return Dataset(
            view_names=self.view_names,
            observed=[view[positions[mask[:, v], v]] for v, view in enumerate(self.observed)],
            mask=mask,
            sample_ids=self.sample_ids and [self.sample_ids[row] for row in rows],
            feature_names=self.feature_names,
            annotations={
                name: x[rows] if isinstance(x, np.ndarray) else [x[row] for row in rows]
                for name, x in batches.items()
            },
            levels=self.levels,
            batch_from=self.batch_from,
        )

    def summary(self) -> DatasetSummary:
        """The sizes of the data set and of each view."""
        return {
            "n_samples": self.n_samples,
            "views": [
                {"name": name, "n_features": rows.shape[1], "n_observed": rows.shape[0]}
                for name, rows in zip(self.view_names, self.observed, strict=True)
            ],
        }

    def inspection(self) -> Inspection:
        """All that a user needs to see whether the files were read as meant."""
        feature_names = self.feature_names or [None] * len(self.view_names)
        return {
            **self.summary(),
            **self._missingness(),
            "first_sample_ids": (self.sample_ids or [])[:_N_EXAMPLES],
            "first_feature_names": [(names or [])[:_N_EXAMPLES] for names in feature_names],
            "n_classes": None if self.labels is None else int(self.labels.max()) + 1,
            "annotations": list(self.annotations),
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }

    def _missingness(self) -> Missingness:
        codes = np.zeros(self.n_samples, np.int64)
        for v, seen in enumerate(self.mask.T):
            codes[seen] |= 1 << v
        _, examples, counts = np.unique(codes, return_index=True, return_counts=True)
        masks = self.mask[examples]  # (P, V)
        patterns = [
            Pattern(views=list(compress(self.view_names, masks[p])), n_samples=int(counts[p]))
            for p in np.lexsort((examples, -counts))[:MAX_PATTERNS]
        ]
        overlap = ((masks.T * counts.astype(float)) @ masks).astype(int).tolist()
        return {"overlap": overlap, "patterns": patterns, "n_patterns": len(counts)}


def stored_values(rows: Matrix) -> np.ndarray:
    """Every value of a dense matrix, or the explicit ones of a sparse matrix."""
    return rows if isinstance(rows, np.ndarray) else rows.data
