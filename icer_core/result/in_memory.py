"""A result whose model and samples are at hand, and which computes each answer when asked."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from icer_core.data.dataset import Dataset
from icer_core.data.matching import match_views
from icer_core.data.survival_columns import chosen_columns
from icer_core.devices import resolve_device
from icer_core.errors import InputError, warn_each
from icer_core.evidence.ablation import ablate, shares_refits
from icer_core.evidence.feature_search import feature_on_map, rows_on_map
from icer_core.evidence.features.differential import Differential, differential
from icer_core.evidence.features.signature import find_signature
from icer_core.evidence.refits import refits_without
from icer_core.evidence.warnings import about_new_samples
from icer_core.export import declarations as declared
from icer_core.export.annotated import write_annotated, writing_annotated
from icer_core.export.frames import as_frames, by_sample
from icer_core.export.outputs import AnyPath
from icer_core.inputs import as_dataset, goes_by_position
from icer_core.model.editing import edit_fit
from icer_core.model.fitted import Model
from icer_core.model.fitting import Fit, fit_model
from icer_core.model.model_file import load_model, save_model
from icer_core.network.checkpoints import Checkpoints
from icer_core.options import Options
from icer_core.preparation.prepared import Prepared
from icer_core.progress import Callback
from icer_core.reading.file import as_paths
from icer_core.reading.reader import read_new_samples
from icer_core.reports.clusters import Ablation
from icer_core.reports.edits import Edit
from icer_core.reports.features import PANEL_SIZE, Signature, check_contrast
from icer_core.reports.figures import FeatureOnMap
from icer_core.reports.findings import Findings
from icer_core.reports.jobs import Progress
from icer_core.reports.survival import AskedColumns, Survival
from icer_core.result.base import Result
from icer_core.result.findings import LazyFindings
from icer_core.result.recalling import as_stored, guided
from icer_core.result.sample_answers import compute_answer, label_members

_FIRST_REFITS = 0.25  # of an ablation's work: one of up to three for each view, and for all views


class MemoryResult(Result):
    """A model and some samples, which it need not have been fitted to.

    ``device`` is for refits, whose progress goes to ``callback``. ``notices`` are the warnings from
    matching the samples to the model.
    """

    _depth = 1  # a method of ICER

    def __init__(
        self,
        model: Model,
        prepared: Prepared,
        device: str = "auto",
        callback: Callback | None = None,
        notices: Sequence[str] = (),
    ) -> None:
        self.model, self.prepared, self.dataset = model, prepared, prepared.dataset
        self.device, self.callback, self.notices = device, callback, notices

    @classmethod
    def of(
        cls,
        fit: Fit,
        given: Mapping[str, Any] = {},
        callback: Callback | None = None,
        notices: Sequence[str] = (),
    ) -> Self:
        """For samples that have their labels. ``given`` has the ``parts`` that are known."""
        result = cls(fit.model, fit.prepared, fit.device, callback, notices)
        result.fit, result.parts = fit, LazyFindings(fit, given, notices)
        return result

    @cached_property
    def fit(self) -> Fit:
        labelled = self.model.predictor.label(self.prepared)
        return Fit(self.model, self.prepared, self.device, *labelled)

    @cached_property
    def parts(self) -> LazyFindings:
        return LazyFindings(self.fit, notices=self.notices)

    @cached_property
    def sample_ids(self) -> list[str]:
        return self.dataset.sample_ids or [str(row) for row in range(self.dataset.n_samples)]

    @cached_property
    def labels_without(self) -> dict[str, np.ndarray]:
        """By view, the labels of a refit that never saw it."""
        return self._refits_without(self._progress(0, 1))

    def labels(self) -> pd.DataFrame:
        members = label_members(self.model, self.fit.labels, self.fit.confidence)
        return as_frames(declared.LABELS, self.dataset.sample_ids, **members)

    def findings(self) -> Findings:
        return cast(Findings, dict(self.parts))

    def alternatives(self) -> list[dict[str, Any]]:
        ids = pd.Index(self.sample_ids, name="sample_id")
        return [
            {**alternative, "labels": pd.Series(alternative["labels"], ids, name="label")}
            for alternative in self.fit.alternatives or []
        ]

    def resolutions(self) -> pd.DataFrame:
        ids = self.dataset.sample_ids or range(self.dataset.n_samples)
        return by_sample(ids, self.parts.resolutions)

    def edit_by(self, edit: Edit) -> "MemoryResult":
        kept = {"parent_tree": vars(self.parts).get("resolution_tree")}  # if it has been computed
        return MemoryResult.of(edit_fit(self.fit, edit, self.callback), kept, self.callback)

    def per_sample(self) -> dict[str, np.ndarray]:
        """What a job stores beside its labels, so that it can answer without its data set."""
        alternatives = [alternative["labels"] for alternative in self.fit.alternatives or []]
        by_k, tree = self.parts.resolutions, self.parts.resolution_tree
        resolutions = [by_k[resolution["n_clusters"]] for resolution in tree]
        labels = {"alternatives": alternatives, "resolutions": resolutions}
        n_samples = self.dataset.n_samples
        return {
            "embedding": self.model.predictor.embed(self.prepared),
            "projection": self.parts.projection,
            **{key: np.array(x, np.int16).reshape(-1, n_samples) for key, x in labels.items()},
        }

    def analyse(self, analysis: str, **question: Any) -> Any:
        return getattr(self, f"_{analysis}")(**question)

    def ask(
        self,
        answer: declared.SampleAnswer,
        data: Any = None,
        mask: Any = None,
        reading: Mapping[str, Any] = {},
        view: str | None = None,
    ) -> Any:
        prepared = self.prepared
        if data is not None:
            prepared = result_for_data(self.model, data, mask, reading).prepared
        return compute_answer(answer, self.model, prepared, view)

    def feature_on_map(self, name: str, rows: np.ndarray | None = None) -> FeatureOnMap:
        """``rows`` are other samples than those of the findings' map."""
        if rows is None:
            rows = rows_on_map(self.dataset, self.parts.scatter)
        return feature_on_map(self.prepared, self.fit.labels, name, rows)

    def save_model(self, path: AnyPath) -> None:
        save_model(self.model, path)

    def save_annotated(
        self, path: AnyPath, data: Any = None, *, key: str = "icer", **reading: Any
    ) -> None:
        from icer_core.export.cell_files import annotate_copy, opened_cells  # h5py loads slowly

        placed = self.placed()
        with opened_cells(data, reading) as cells, writing_annotated(path) as draft:
            if cells.files:
                annotate_copy(cells, placed, self.dataset, draft, key)
            else:
                write_annotated(placed, self.dataset, draft, key)

    def _parts(self) -> Mapping[str, Any]:
        return self.parts

    def _ablation(self) -> list[Ablation]:
        if not self.parts.ablation:
            self.model.check_current("The ablation")
            if shares_refits(self.model) and "labels_without" not in vars(self):
                self.labels_without = self._refits_without(self._progress(0, _FIRST_REFITS))
            shared = self.labels_without if shares_refits(self.model) else {}
            device, progress = self.parts.refit_device, self._progress(_FIRST_REFITS, 1)
            self.parts.add_ablation(ablate(self.model, self.prepared, device, progress, shared))
        return self.parts.ablation

    def _differential(self, cluster: int | None = None, against: int | None = None) -> Differential:
        check_contrast(cluster, against, self.model.predictor.n_clusters)
        return differential(self.prepared, self.fit.labels, self.labels_without, cluster, against)

    def _signature(self, view: str | None = None, n_features: int = PANEL_SIZE) -> Signature:
        if view is None:
            held = compress(self.model.contributions, self.dataset.mask.sum(axis=0).tolist())
            view = max(held, key=lambda own: own["share"])["name"]
        seed = self.model.options.seed
        return find_signature(self.prepared, self.fit.labels, view, n_features, seed)

    def _refits_without(self, progress: Callable[[float], None]) -> dict[str, np.ndarray]:
        device = self.parts.refit_device
        return refits_without(self.model, self.prepared, self.fit.labels, device, progress)

    def _progress(self, start: float, end: float) -> Callable[[float], None]:
        """For refits, which report the fraction that is done of this part of the work."""

        def report(done: float) -> None:
            progress: Progress = {
                "stage": "refitting",
                "epoch": 0,
                "epochs": 0,
                "fraction": start + done * (end - start),
                "imbalance": None,
                "eta_seconds": None,
            }
            if self.callback:
                self.callback(progress, None)

        return report

    def _survival(
        self,
        time: str | list[str] | None,
        event: str | None,
        covariates: list[str],
        reference: int | None,
    ) -> Survival:
        from icer_core.evidence.survival import survival_in  # statsmodels takes a second to load

        columns = chosen_columns(self.parts.options)
        if time and event:
            columns = AskedColumns(time=time, event=event, covariates=covariates)
        if not columns:
            raise InputError(
                "Survival needs both a time and an event. Name an annotation for each."
            )
        return survival_in(self.dataset, columns, self.fit.labels, reference)


def fit_result(
    dataset: Dataset,
    options: Options,
    device: str = "auto",
    callback: Callback | None = None,
    checkpoints: Checkpoints | None = None,
) -> MemoryResult:
    """Fit as ``ICER.fit`` does. The answers come from the same prepared rows."""
    fit = fit_model(dataset, options, resolve_device(device), callback, checkpoints)
    return MemoryResult.of(fit)


def result_for(
    model: Model, dataset: Dataset, device: str = "auto", by_position: bool = False
) -> MemoryResult:
    """The model's result for these samples, with no training. The caller shows its ``notices``."""
    matched = match_views(dataset, by_position, model.layout)
    prepared, about_batches = model.prepare(matched)
    notices = [*matched.warnings, *about_batches, *about_new_samples(model, prepared)]
    return MemoryResult(model, prepared, device, notices=notices)


def result_for_data(
    model: Model, data: Any, mask: Any, reading: Mapping[str, Any], device: str = "auto"
) -> MemoryResult:
    """The same for files, or for views in any other form. It warns."""
    if as_paths(data) and mask is None:
        dataset = read_new_samples(*as_paths(data), fitted=model.layout, **reading)
    else:
        dataset = as_dataset(data, mask, model.layout, **reading)
    result = result_for(model, dataset, device, goes_by_position(data))
    warn_each(result.notices, depth=2)
    return result


def reopen(
    model_path: Path,
    dataset: Dataset,
    findings: Findings,
    labels: np.ndarray | None,
    device: str = "auto",
    callback: Callback | None = None,
    alternatives: np.ndarray | None = None,
) -> MemoryResult:
    """A stored result of any release, with the data set that it was made from.

    ``labels`` are (N,) and ``alternatives`` (A, N), as they were stored.
    """
    listed = None
    if alternatives is not None and (summaries := findings["alternatives"]) is not None:
        listed = [{**own, "labels": x} for own, x in zip(summaries, alternatives, strict=True)]
    fit = guided(result_for(load_model(model_path), dataset, device).fit)
    return MemoryResult.of(as_stored(fit, labels, listed), findings, callback)
