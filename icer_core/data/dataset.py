"""A checked multi-view data set."""

from dataclasses import dataclass, field
from itertools import compress
from typing import TypeAlias

import numpy as np
from scipy import sparse

from icer_core.data.inspection import MAX_PATTERNS, Inspection, Missingness, Pattern
from icer_core.errors import InputError
from icer_core.options import Options
from icer_core.reports import DatasetSummary

Matrix: TypeAlias = np.ndarray | sparse.csr_array
Annotation: TypeAlias = np.ndarray | list[str | None]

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
    annotations : By name, a value per sample that plays no part in the fit: float64 with NaN
        where unknown, or text with None.
    notes : How the files were read: what was transposed, taken as labels or mask, or ignored.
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

    @property
    def n_samples(self) -> int:
        return len(self.mask)

    def take(self, rows: np.ndarray) -> "Dataset":
        """The views, mask and IDs of these samples."""
        positions, mask = self.mask.cumsum(axis=0)[rows] - 1, self.mask[rows]
        return Dataset(
            view_names=self.view_names,
            observed=[view[positions[mask[:, v], v]] for v, view in enumerate(self.observed)],
            mask=mask,
            sample_ids=self.sample_ids and [self.sample_ids[row] for row in rows],
            feature_names=self.feature_names,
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


def check_trainable(dataset: Dataset, options: Options) -> None:
    """Raise ``InputError`` unless a model with these options can be fitted to ``dataset``."""
    for name, rows in zip(dataset.view_names, dataset.observed, strict=True):
        if rows.shape[0] == 0:
            raise InputError(
                f"No sample has view {name!r}. Remove the view, or correct the mask, in which 1 "
                "means observed."
            )
    for option, value in (("view_kinds", "kind"), ("view_weights", "weight")):
        for name in getattr(options, option):
            if name not in dataset.view_names:
                raise InputError(
                    f"{option} names {name!r}, which is not a view. Write name={value}, with one "
                    f"of {', '.join(dataset.view_names)}."
                )
    allowed = [options.view_weights.get(name) != 0 for name in dataset.view_names]
    if not any(allowed):
        raise InputError("view_weights leaves out every view. Give one a weight above 0.")
    usable = int(dataset.mask[:, allowed].any(axis=1).sum())
    if usable < 2:
        raise InputError(f"Only {usable} sample has a view. Clustering needs at least two.")
    if options.n_clusters != "auto" and options.n_clusters > usable:
        raise InputError(
            f"n_clusters is {options.n_clusters}, but only {usable} samples have a view. "
            "Ask for fewer clusters."
        )
    for name, rows in zip(dataset.view_names, dataset.observed, strict=True):
        kind = options.view_kinds.get(name)
        if kind in ("counts", "text") and (stored_values(rows) < 0).any():
            raise InputError(
                f"view_kinds makes view {name!r} {kind}, but it has negative values. "
                "Use continuous."
            )


def stored_values(rows: Matrix) -> np.ndarray:
    """Every value of a dense matrix, or the explicit ones of a sparse matrix."""
    return rows if isinstance(rows, np.ndarray) else rows.data
