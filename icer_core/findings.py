"""A whole job: the fit, and everything that a report shows about it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from icer_core.answers.associations import about_associations, associate
from icer_core.answers.markers import find_markers
from icer_core.answers.scores import score_labels
from icer_core.data.dataset import Dataset
from icer_core.devices import resolve_device
from icer_core.model.fitting import Fit, fit_model
from icer_core.model.model_file import save_model
from icer_core.options import Options
from icer_core.progress import Callback
from icer_core.reports import Cluster, Findings, Scatter
from icer_core.training.checkpoints import Checkpoints
from icer_core.training.samples import take_samples
from icer_core.version import __version__

_MARKERS, _MOST_MARKERS = 20, 20_000
_SCATTER_SAMPLES = 5000


@dataclass(frozen=True, eq=False)
class Outcome:
    """All that a job keeps. The arrays have a row per sample, and JSON can hold ``findings``."""

    fit: Fit
    sample_ids: list[str]
    embedding: np.ndarray
    projection: np.ndarray
    findings: Findings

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
    embedding = fit.model.predictor.embed(fit.prepared)
    projection = fit.model.projection.apply(embedding)
    findings = _findings(fit, _scatter(fit, sample_ids, projection))
    return Outcome(fit, sample_ids, embedding, projection, findings)


def _findings(fit: Fit, scatter: Scatter) -> Findings:
    model, dataset, n_clusters = fit.model, fit.prepared.dataset, fit.model.predictor.n_clusters
    associations = associate(dataset.annotations, fit.labels)
    top = np.clip(_MOST_MARKERS // (n_clusters * len(model.view_names)), 1, _MARKERS)
    return {
        "format_version": 1,
        "version": __version__,
        "device": fit.device,
        "options": model.options.model_dump(mode="json"),
        "dataset": dataset.summary(),
        "n_clusters": n_clusters,
        "candidates": model.candidates,
        "clusters": _clusters(fit),
        "contributions": model.contributions,
        "imbalance": model.imbalance,
        "history": model.history,
        "markers": find_markers(dataset, fit.labels, int(top)),
        "associations": associations,
        "imputation_errors": model.imputation_errors,
        "scatter": scatter,
        "scores": score_labels(dataset.labels, fit.labels),
        "warnings": [*fit.warnings, *about_associations(associations)],
    }


def _clusters(fit: Fit) -> list[Cluster]:
    labelled, stability = fit.labels >= 0, fit.model.stability(fit.prepared, fit.labels)
    labels, count = fit.labels[labelled], len(stability)
    sizes = np.bincount(labels, minlength=count)
    confidence = np.bincount(labels, fit.confidence[labelled], count) / np.maximum(sizes, 1)
    return [
        {
            "cluster": k,
            "size": int(sizes[k]),
            "stability": float(stability[k]),
            "confidence": float(confidence[k]),
        }
        for k in range(count)
    ]


def _scatter(fit: Fit, sample_ids: list[str], projection: np.ndarray) -> Scatter:
    labelled = np.flatnonzero(fit.labels >= 0)
    rows = np.sort(np.random.default_rng(0).permutation(labelled)[:_SCATTER_SAMPLES])
    predictor = fit.model.predictor
    x, y = _rounded(projection[rows].T)
    return {
        "sample_ids": [sample_ids[row] for row in rows],
        "x": x,
        "y": y,
        "labels": fit.labels[rows].tolist(),
        "confidence": _rounded(fit.confidence[rows]),
        "shares": _rounded(
            predictor.shares_of(take_samples(fit.prepared, rows, predictor.used)).numpy()
        ),
    }


def _rounded(values: np.ndarray) -> list:
    return values.astype(float).round(4).tolist()
