"""A whole job: the fit, and everything that a report shows about it."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from icer_core.answers.associations import about_associations, associate
from icer_core.answers.markers import find_markers
from icer_core.answers.scores import score_labels
from icer_core.answers.verdict import Evidence, about_stability, with_ablation, write_verdict
from icer_core.data.dataset import Annotation, Dataset
from icer_core.devices import resolve_device
from icer_core.model.ablation import ablate
from icer_core.model.alternatives import summarise
from icer_core.model.fitting import Fit, fit_model
from icer_core.model.model_file import save_model
from icer_core.options import Options
from icer_core.progress import Callback
from icer_core.reports import FINDINGS_VERSION, Findings, Scatter
from icer_core.training.checkpoints import Checkpoints
from icer_core.training.samples import take_samples
from icer_core.version import __version__

_MARKERS, _MOST_MARKERS = 20, 20_000
_SCATTER_SAMPLES, _SCATTER_CELLS = 5000, 500_000
_COLOURS, _FEWEST_ALIKE = 11, 3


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
        labels = [alternative["labels"] for alternative in self.fit.alternatives]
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
    fit = fit_model(dataset, options, resolve_device(device), callback, checkpoints)
    sample_ids = dataset.sample_ids or list(map(str, range(dataset.n_samples)))
    embedding, projection = fit.model.predictor.embed(fit.prepared), fit.model.project(fit.prepared)
    return Outcome(fit, sample_ids, embedding, projection, _findings(fit, sample_ids, projection))


def _findings(fit: Fit, sample_ids: list[str], projection: np.ndarray) -> Findings:
    model, dataset, n_clusters = fit.model, fit.prepared.dataset, fit.model.predictor.n_clusters
    device, associations = torch.device(fit.device), associate(dataset.annotations, fit.labels)
    clusters = model.clusters(fit.prepared, fit.labels, fit.confidence, device)
    evidence: Evidence = {
        "structure": model.has_structure(fit.prepared, clusters, device),
        "clusters": clusters,
        "contributions": model.contributions,
        "ablation": [],
        "alternatives": [*map(summarise, fit.alternatives)],
        "count_choice": model.count_choice,
        "associations": associations,
    }
    top = np.clip(_MOST_MARKERS // (n_clusters * len(model.view_names)), 1, _MARKERS)
    doubts = *about_stability(clusters), *about_associations(associations)
    return {
        "format_version": FINDINGS_VERSION,
        "version": __version__,
        "device": fit.device,
        "options": model.options.model_dump(mode="json"),
        "dataset": dataset.summary(),
        "n_clusters": n_clusters,
        "verdict": write_verdict(evidence),
        **evidence,
        "candidates": model.candidates,
        "imbalance": model.imbalance,
        "history": model.history,
        "markers": find_markers(dataset, fit.labels, int(top)),
        "imputation_errors": model.imputation_errors,
        "scatter": _scatter(fit, sample_ids, projection, [a["annotation"] for a in associations]),
        "scores": score_labels(dataset.labels, fit.labels),
        "warnings": [*fit.warnings, *doubts],
    }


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
        "annotations": {name: _for_colouring(known[name], rows) for name in shown},
    }


def _for_colouring(annotation: Annotation, rows: np.ndarray) -> list:
    """No more than a colour can show, so that a report passes on no name or record number."""
    if isinstance(annotation, np.ndarray):
        return [float(f"{x:.4g}") if math.isfinite(x) else None for x in annotation[rows]]
    values = [annotation[row] for row in rows]
    counts = Counter(filter(None, values)).most_common(_COLOURS)
    kept = {None, *(level for level, count in counts if count >= _FEWEST_ALIKE)}
    return [value if value in kept else "(rarer values)" for value in values]


def _rounded(values: np.ndarray) -> list:
    return values.astype(float).round(4).tolist()
