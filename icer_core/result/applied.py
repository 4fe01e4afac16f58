"""A model applied to another cohort, as a result of its own. Nothing here trains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from icer_core.data.dataset import Dataset
from icer_core.data.outcomes import about_clustered
from icer_core.data.survival_columns import chosen_columns
from icer_core.errors import InputError
from icer_core.evidence.associations import about_associations
from icer_core.evidence.reproduction import measure_reproduction
from icer_core.evidence.stability import Stability
from icer_core.inputs import as_dataset, goes_by_position
from icer_core.model.editing import rename
from icer_core.model.fitted import Model
from icer_core.model.fitting import Fit
from icer_core.model.model_file import load_model
from icer_core.model.record import record_run
from icer_core.options import Options
from icer_core.reading.file import as_paths
from icer_core.reading.reader import read_dataset, with_batches
from icer_core.reports.clusters import Ablation, Cluster
from icer_core.reports.cohorts import (
    APPLIED_HAS_NO_REFITS,
    CohortOptions,
    Reproduction,
)
from icer_core.reports.edits import Edit
from icer_core.reports.findings import Findings
from icer_core.reports.manifest import Cohort
from icer_core.result.cohort import cohort_options
from icer_core.result.findings import LazyFindings
from icer_core.result.in_memory import MemoryResult, result_for
from icer_core.result.recalling import as_stored

# What an earlier release's model lacks, of all that an applied result shows
_STILL_LACKING = ("outliers", "map", "intervals")


class AppliedFindings(LazyFindings):
    """In place of the evidence that takes refits, it has each cluster's ``reproduction``.

    The shares, the history and the errors of imputation stay those of the model's own fit.
    """

    def __init__(
        self, fit: Fit, options: Options, given: Mapping[str, Any], notices: Sequence[str]
    ) -> None:
        observed = fit.prepared.mask.mean(axis=0).tolist()
        own = {
            "options": options.model_dump(mode="json"),
            "_survival_columns": chosen_columns(dict(options)),
            "contributions": [
                {**view, "observed_fraction": fraction}
                for view, fraction in zip(fit.model.contributions, observed, strict=True)
            ],
            "needs_new_fit": [] if fit.model.novelty else [*_STILL_LACKING],
            "device": "cpu",
            "candidates": [],
            "count_choice": None,
            "consensus": None,
            "structure": None,
            "noise_check": None,
            "confounded_batches": [],
            "resolutions": {},
            "fit_warnings": [*notices],
        }
        super().__init__(fit, {**own, **given}, notices)

    @cached_property
    def reproduction(self) -> list[Reproduction]:
        return measure_reproduction(self._fit.model, self._fit.prepared, self._fit.labels)

    @cached_property
    def clusters(self) -> list[Cluster]:
        labels, confidence = self._fit.labels, self._fit.confidence
        sizes, sure = (
            np.bincount(labels + 1, x, self.n_clusters + 1)[1:] for x in (None, confidence)
        )
        means = (sure / np.maximum(sizes, 1)).tolist()
        return [
            {"cluster": j, "size": int(size), "stability": None, "confidence": means[j]}
            for j, size in enumerate(sizes)
        ]

    def stability_after(self, n_refits: int | None) -> Stability:
        raise InputError(APPLIED_HAS_NO_REFITS.format("Stability"))

    @cached_property
    def cohort(self) -> Cohort | None:
        dataset = self._dataset
        return {
            **record_run(dataset),
            "options": {name: self.options[name] for name in CohortOptions.model_fields},
            "n_lacking": {view: len(features) for view, features in dataset.lacking.items()},
            "as_new_batch": bool(self._fit.model.batch_from and not dataset.batch_from),
            "tested": any(row["reproduces"] is not None for row in self.reproduction),
        }

    @cached_property
    def warnings(self) -> list[str]:
        dataset = self._dataset
        return [
            *dict.fromkeys(self.fit_warnings),
            *about_associations(self.associations, dataset, self.known_labels_from),
            *about_clustered(dataset.view_names, dataset.feature_names, self._outcomes),
            *self._survival[1],
        ]


class AppliedResult(MemoryResult):
    """Its labels are those of ``predict``, and its model is the one that was applied."""

    def edit_by(self, edit: Edit) -> MemoryResult:
        edit.check_findings(self.parts)
        renamed = self.fit._replace(model=rename(self.model, edit))
        kept = {"reproduction": self.parts.reproduction}
        return as_applied(renamed, Options.parse(self.parts.options), self.notices, kept)

    def _ablation(self) -> list[Ablation]:
        raise InputError(APPLIED_HAS_NO_REFITS.format("The ablation"))

    def _refits_without(self, progress: Callable[[float], None]) -> dict[str, np.ndarray]:
        """The model never saw these samples, so its labels without a view owe nothing to it."""
        dataset, found = self.dataset, {}
        for v, name in enumerate(dataset.view_names):
            progress(v / len(dataset.view_names))
            observed, mask = [*dataset.observed], dataset.mask.copy()
            observed[v], mask[:, v] = observed[v][:0], False
            if dataset.mask[:, v].any() and mask[:, self.model.predictor.used].any():
                blind = self.model.prepare(replace(dataset, observed=observed, mask=mask))[0]
                found[name] = self.model.predictor.label(blind)[0]
        return found


def as_applied(
    fit: Fit, options: Options, notices: Sequence[str], given: Mapping[str, Any] = {}
) -> AppliedResult:
    """``options`` come from ``cohort_options``, and ``given`` has the parts that are known."""
    if not (fit.labels >= 0).any():
        raise InputError(
            "None of these samples gets a cluster: they have no view that the model uses, or fall "
            "in clusters that were dropped. Give one of the views that it uses."
        )
    result = AppliedResult(fit.model, fit.prepared, fit.device, None, notices)
    result.fit, result.parts = fit, AppliedFindings(fit, options, given, notices)
    return result


def apply_model(
    model: Model, dataset: Dataset, options: Options, by_position: bool = False
) -> AppliedResult:
    """To samples that were read for this model."""
    dataset = with_batches(dataset, options.batch_from, model.layout)
    placed = result_for(model, dataset, "cpu", by_position)
    return as_applied(placed.fit, options, placed.notices)


def apply_to_data(model: Model, data: Any, mask: Any, given: Mapping[str, Any]) -> AppliedResult:
    """``given`` has the fields of ``CohortOptions``, and for files the reader's keywords."""
    reading = {key: x for key, x in given.items() if key not in CohortOptions.model_fields}
    asked = CohortOptions.parse({key: x for key, x in given.items() if key not in reading})
    dataset = read_cohort(model, data, mask, reading)
    options = cohort_options(model.options, dataset, asked)
    return apply_model(model, dataset, options, goes_by_position(data))


def read_cohort(model: Model, data: Any, mask: Any, reading: Mapping[str, Any]) -> Dataset:
    if as_paths(data) and mask is None:
        return read_dataset(*as_paths(data), fitted=model.layout, **reading)
    return as_dataset(data, mask, model.layout, **reading)


def as_cohort(placed: MemoryResult, given: Mapping[str, Any] = {}) -> AppliedResult:
    """Of samples that a model has labelled already, with the fit's own survival columns."""
    options = cohort_options(placed.model.options, placed.dataset, CohortOptions.parse({}))
    return as_applied(placed.fit, options, placed.notices, given)


def reopen_applied(
    model_path: Path, dataset: Dataset, findings: Findings, labels: np.ndarray
) -> AppliedResult:
    """A stored one, with the data set that it was made from."""
    options = Options.parse(findings["options"])
    again = apply_model(load_model(model_path), dataset, options)
    return as_applied(as_stored(again.fit, labels, None), options, again.notices, findings)
