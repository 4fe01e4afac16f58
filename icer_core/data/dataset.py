"""A checked multi-view data set."""

from dataclasses import dataclass, field
from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from icer_core.data.inspection import (
    MAX_PATTERNS,
    MAX_SET_ASIDE,
    Inspection,
    Missingness,
    Origin,
    Pattern,
    Preview,
    SetAside,
)
from icer_core.data.parts import Part
from icer_core.data.rows import Matrix as Matrix
from icer_core.data.rows import stored_values as stored_values
from icer_core.preparation.kinds import detect_kind
from icer_core.reports.views import DatasetSummary

Annotation: TypeAlias = np.ndarray | list[str | None]
Levels: TypeAlias = dict[str, dict[str, list[str]]]

_N_EXAMPLES = 5
_KIND_ENTRIES = 2**20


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
    batch_from : The annotation that holds the batches, if the user has named one, or None.
    read_with : As JSON, what a model keeps so that it reads new samples as these were read.
    origins : By view that came from a file, where it lay there.
    set_aside : The rows and columns that were not read as data. One with a value per sample is an
        annotation, under its name or else as ``name (file)``.
    controls : The control features that were set aside, for a model that has them. Not stored.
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
    origins: dict[str, Origin] = field(default_factory=dict)
    set_aside: tuple[SetAside, ...] = ()
    controls: tuple[Part, ...] = field(default=(), repr=False)

    @property
    def n_samples(self) -> int:
        return len(self.mask)

    def take(self, rows: np.ndarray) -> "Dataset":
        """The views, mask, IDs and annotations of these samples."""
        positions, mask = self.mask.cumsum(axis=0)[rows] - 1, self.mask[rows]
        return Dataset(
            view_names=self.view_names,
            observed=[view[positions[mask[:, v], v]] for v, view in enumerate(self.observed)],
            mask=mask,
            sample_ids=self.sample_ids and [self.sample_ids[row] for row in rows],
            feature_names=self.feature_names,
            annotations={
                name: x[rows] if isinstance(x, np.ndarray) else [x[row] for row in rows]
                for name, x in self.annotations.items()
            },
            levels=self.levels,
            batch_from=self.batch_from,
            read_with=self.read_with,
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
            "previews": [self._preview(v, names) for v, names in enumerate(feature_names)],
            "set_aside": list(self.set_aside[:MAX_SET_ASIDE]),
        }

    def _preview(self, v: int, features: list[str] | None) -> Preview:
        name, rows = self.view_names[v], self.observed[v]
        samples = np.flatnonzero(self.mask[:, v])[:_N_EXAMPLES]
        corner = rows[:_N_EXAMPLES, :_N_EXAMPLES]
        values = stored_values(rows)
        start = 0 if values.size < rows.shape[0] * rows.shape[1] else np.nan  # unstored zeros
        low, high = (f.reduce(values, None, initial=start) for f in (np.fmin, np.fmax))
        step = 1 + min(values.size // _KIND_ENTRIES, len(self.mask) // 1000)
        origin = self.origins.get(name)
        return {
            "name": name,
            "file": origin["file"] if origin else None,
            "axis": origin["axis"] if origin else None,
            "sample_ids": [self.sample_ids[i] if self.sample_ids else str(i) for i in samples],
            "feature_names": (features or [])[:_N_EXAMPLES],
            "values": [
                list(map(_as_written, row))
                for row in (corner if isinstance(corner, np.ndarray) else corner.toarray())
            ],
            "low": _as_written(low),
            "high": _as_written(high),
            "kind": "mixed"
            if name in self.levels
            else detect_kind(rows[::step])
            if len(samples)
            else "continuous",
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


def _as_written(value: np.floating) -> float | None:
    """0.1, and not the float32 nearest to it."""
    return None if np.isnan(value) else float(str(value))
