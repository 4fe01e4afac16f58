"""A whole job: the fit, and everything that a report shows about it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from icer_core.data.dataset import Dataset
from icer_core.data.outcomes import about_clustered
from icer_core.data.survival_columns import chosen_columns, outcome_names
from icer_core.data.survival_hints import likely_pair
from icer_core.devices import resolve_device
from icer_core.evidence.ablation import ablate
from icer_core.evidence.associations import (
    about_associations,
    about_survival_columns,
    associate,
    for_bars,
)
from icer_core.evidence.colouring import for_colouring
from icer_core.evidence.heat_map import lay_out_heat_map
from icer_core.evidence.markers import find_markers
from icer_core.evidence.scores import score_labels
from icer_core.evidence.stability import describe_clusters
from icer_core.evidence.structure import confounded_batches, judge_structure
from icer_core.evidence.verdict import Evidence, about_stability, with_ablation, write_verdict
from icer_core.evidence.warnings import about_fit
from icer_core.export.stored_findings import OUTDATED_IN_FORMAT_1
from icer_core.model.alternatives import summarise
from icer_core.model.fitting import Fit, fit_model
from icer_core.model.model_file import save_model
from icer_core.network.checkpoints import Checkpoints
from icer_core.network.samples import take_samples
from icer_core.options import Options
from icer_core.progress import Callback
from icer_core.reports.findings import FINDINGS_VERSION, Findings, Outdated, Scatter
from icer_core.reports.survival import Survival, SurvivalColumns
from icer_core.version import __version__

_MARKERS, _MOST_MARKERS = 20, 20_000
_SCATTER_SAMPLES, _SCATTER_CELLS = 5000, 500_000
# A model of format 1 lacks what its findings lack, except the heat map, which is drawn anew.
_LACKING_IN_FORMAT_1: list[Outdated] = [x for x in OUTDATED_IN_FORMAT_1 if x != "heat_map"]
_SURVIVAL_REMEDY = (
    "For curves and the log-rank test, set survival_time_from to {time!r:.60} and "
    "survival_event_from to {event!r:.60}."
)


@dataclass(frozen=True, eq=False)
class Outcome:
    """All that a job keeps. The arrays have a row per sample, and JSON can hold ``findings``."""

    fit: Fit
    sample_ids: list[str]
    embedding: np.ndarray
    projection: np.ndarray
    findings: Findings

    @property
    def alternatives(self) -> np.ndarray:
        """(A, N): the labels of each."""
        labels = [alternative["labels"] for alternative in self.fit.alternatives or []]
        return np.array(labels, np.int16).reshape(len(labels), len(self.sample_ids))

    def with_ablation(self) -> Findings:
        fit = self.fit
        return with_ablation(
            self.findings, ablate(fit.model, fit.prepared, torch.device(fit.device))
        )

    def save_model(self, path: Path) -> None:
        save_model(self.fit.model, path)


def run_job(
    dataset: Dataset,
    options: Options,
    device: str = "auto",
    callback: Callback | None = None,
    checkpoints: Checkpoints | None = None,
) -> Outcome:
    """Fit as ``ICER.fit`` does, and explain the result from the same prepared rows."""
    return explain(fit_model(dataset, options, resolve_device(device), callback, checkpoints))


def explain(fit: Fit) -> Outcome:
    dataset = fit.prepared.dataset
    sample_ids = dataset.sample_ids or list(map(str, range(dataset.n_samples)))
    embedding, projection = fit.model.predictor.embed(fit.prepared), fit.model.project(fit.prepared)
    return Outcome(fit, sample_ids, embedding, projection, _findings(fit, sample_ids, projection))


def gather_evidence(fit: Fit) -> Evidence:
    """All that a verdict needs, but for the ablation."""
    model, dataset, device = fit.model, fit.prepared.dataset, torch.device(fit.device)
    clusters = describe_clusters(model, fit.prepared, fit.labels, fit.confidence, device)
    structure, noise_check = judge_structure(model, fit.prepared, clusters, device)
    return {
        "options": model.options.model_dump(mode="json"),
        "dataset": dataset.summary(),
        "structure": structure,
        "noise_check": noise_check,
        "clusters": clusters,
        "contributions": model.contributions,
        "ablation": [],
        "alternatives": fit.alternatives and [*map(summarise, fit.alternatives)],
        "candidates": model.candidates,
        "count_choice": model.count_choice,
        "associations": associate(dataset.annotations, fit.labels, _outcomes(fit)),
        "confounded_batches": confounded_batches(model, fit.prepared, fit.labels, device),
        "cluster_names": model.cluster_names,
        "batch_from": dataset.batch_from,
        "known_labels_from": model.options.known_labels_from,
        "needs_new_fit": [] if model.novelty else list(_LACKING_IN_FORMAT_1),
    }


def _outcomes(fit: Fit) -> list[str]:
    """The annotations that the options name as the survival time and its event."""
    columns = chosen_columns(dict(fit.model.options))
    return [*outcome_names(fit.prepared.dataset.annotations, columns)] if columns else []


def _findings(fit: Fit, sample_ids: list[str], projection: np.ndarray) -> Findings:
    model, dataset, n_clusters = fit.model, fit.prepared.dataset, fit.model.predictor.n_clusters
    evidence, columns = gather_evidence(fit), chosen_columns(dict(model.options))
    associations = evidence["associations"]
    top = np.clip(_MOST_MARKERS // (n_clusters * len(model.view_names)), 1, _MARKERS)
    markers = find_markers(dataset, fit.labels, int(top))
    doubts = [
        *about_stability(evidence["clusters"], model.cluster_names),
        *about_associations(associations, dataset, model.options.known_labels_from),
        *about_clustered(dataset.view_names, dataset.feature_names, _outcomes(fit)),
        *([] if columns else about_survival_columns(dataset.annotations, _SURVIVAL_REMEDY)),
    ]
    survival = _survival(fit, columns, doubts) if columns else None
    bars = for_bars(dataset.annotations, associations, dataset.batch_from)
    told = fit.known.codes >= 0 if fit.known else np.zeros(dataset.n_samples, bool)
    truth = None if dataset.labels is None else np.where(told, -1, dataset.labels)
    return {
        "format_version": FINDINGS_VERSION,
        "version": __version__,
        "device": fit.device,
        "n_clusters": n_clusters,
        "verdict": None if "verdict" in evidence["needs_new_fit"] else write_verdict(evidence),
        **evidence,
        "imbalance": model.imbalance,
        "history": model.history,
        "markers": markers,
        "heat_map": lay_out_heat_map(dataset, fit.labels, markers, bars),
        "survival": survival,
        "survival_hint": None if columns else likely_pair(dataset.annotations),
        "imputation_errors": model.imputation_errors,
        "scatter": _scatter(fit, sample_ids, projection, [a["annotation"] for a in associations]),
        "scores": score_labels(truth, fit.labels),
        "n_known": int(told.sum()),
        "warnings": [*about_fit(fit, evidence["confounded_batches"]), *doubts],
        "name": None,
    }


def _survival(fit: Fit, columns: SurvivalColumns, warnings: list[str]) -> Survival | None:
    from icer_core.evidence.survival import survival_in  # statsmodels takes a second to load

    try:
        return survival_in(fit.prepared.dataset, columns, fit.labels)
    except Exception as error:  # whatever it is, the fit is worth keeping
        warnings.append(f"The survival statistics could not be computed. {error!s:.300}")
        return None


def _scatter(
    fit: Fit, sample_ids: list[str], projection: np.ndarray, annotations: list[str]
) -> Scatter:
    labelled, predictor = np.flatnonzero(fit.labels >= 0), fit.model.predictor
    rows = np.sort(np.random.default_rng(0).permutation(labelled)[:_SCATTER_SAMPLES])
    x, y = _rounded(projection[rows].T)
    shown, known = annotations[: _SCATTER_CELLS // len(rows)], fit.prepared.dataset.annotations
    return {
        "sample_ids": [sample_ids[row] for row in rows],
        "x": x,
        "y": y,
        "labels": fit.labels[rows].tolist(),
        "confidence": _rounded(fit.confidence[rows]),
        "shares": _rounded(
            predictor.shares_of(take_samples(fit.prepared, rows, predictor.used)).numpy()
        ),
        "missing": [np.flatnonzero(~seen).tolist() for seen in fit.prepared.mask[rows]],
        "annotations": {name: for_colouring(known[name], rows) for name in shown},
        "unlabelled": [sample_ids[i] for i in np.flatnonzero(fit.labels < 0)[:_SCATTER_SAMPLES]],
    }


def _rounded(values: np.ndarray) -> list:
    return values.astype(float).round(4).tolist()
