"""A checked multi-view data set."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from icer_core.data.inspection import Origin, SetAside
from icer_core.data.rows import Matrix as Matrix
from icer_core.data.rows import stored_values as stored_values
from icer_core.reports.plans import Plan
from icer_core.reports.views import DatasetSummary

Annotation: TypeAlias = np.ndarray | list[str | None]
Levels: TypeAlias = dict[str, dict[str, list[str]]]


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
    batch_from : The annotations that hold the batches, if the user named any.
    covariates_from : Likewise those with numbers whose effect is removed.
    read_with : As JSON, what a model keeps so that it reads new samples as these were read.
    origins : By view that came from a file, where it lay there.
    set_aside : The rows and columns that were not read as data. One with a value per sample is an
        annotation, under its name or else as ``name (file)``.
    read_for : Where the reader has set aside or split up what a model may have: given that model's
        layout and this data set, it reads the files again by the model's plan. Not stored.
    lacking : By view, the sorted numbers of a model's features that these new samples do not have.
        There a dense view has NaN, and a sparse one stores nothing. Not stored.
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
    batch_from: list[str] = field(default_factory=list)
    read_with: dict[str, Any] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    set_aside: tuple[SetAside, ...] = ()
    read_for: Callable[[Any, "Dataset"], "Dataset"] | None = field(default=None, repr=False)
    covariates_from: list[str] = field(default_factory=list)
    lacking: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def n_samples(self) -> int:
        return len(self.mask)

    @property
    def plan(self) -> Plan | None:
        """How its files were read. As the option ``plan``, it reads others in the same way."""
        return copy.deepcopy(self.read_with.get("plan"))

    def features(self, v: int) -> list[str]:
        """The names of view v's features, which are none if they go by their place."""
        return (self.feature_names[v] or []) if self.feature_names else []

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
            covariates_from=self.covariates_from,
            read_with=self.read_with,
            lacking=self.lacking,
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
