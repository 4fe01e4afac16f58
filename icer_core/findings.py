"""Everything that a report shows about a fit, gathered into one dict that JSON can hold."""

import numpy as np

from icer_core.answers.associations import about_associations, associate
from icer_core.answers.markers import find_markers
from icer_core.answers.scores import score_labels
from icer_core.data.dataset import Dataset
from icer_core.estimator import ICER
from icer_core.reports import Cluster, Findings, Scatter
from icer_core.version import __version__

_MARKERS, _MOST_MARKERS = 20, 20_000
_SCATTER_SAMPLES = 5000


def gather_findings(fitted: ICER, dataset: Dataset) -> Findings:
    """``dataset`` is the one that was fitted."""
    model, labels = fitted.model_, fitted.labels_
    associations = associate(dataset.annotations, labels)
    top = np.clip(_MOST_MARKERS // (fitted.n_clusters_ * len(model.view_names)), 1, _MARKERS)
    return {
        "format_version": 1,
        "version": __version__,
        "device": fitted.device_,
        "options": model.options.model_dump(mode="json"),
        "dataset": dataset.summary(),
        "n_clusters": fitted.n_clusters_,
        "candidates": model.candidates,
        "clusters": _clusters(fitted, model.stability(dataset, labels)),
        "contributions": model.contributions,
        "imbalance": fitted.imbalance_,
        "history": model.history,
        "markers": find_markers(dataset, labels, int(top)),
        "associations": associations,
        "imputation_errors": model.imputation_errors,
        "scatter": _scatter(fitted, dataset),
        "scores": score_labels(dataset.labels, labels),
        "warnings": [*fitted.warnings_, *about_associations(associations)],
    }


def _clusters(fitted: ICER, stability: np.ndarray) -> list[Cluster]:
    labelled = fitted.labels_ >= 0
    labels, count = fitted.labels_[labelled], fitted.n_clusters_
    sizes = np.bincount(labels, minlength=count)
    confidence = np.bincount(labels, fitted.confidence_[labelled], count) / np.maximum(sizes, 1)
    return [
        {
            "cluster": k,
            "size": int(sizes[k]),
            "stability": float(stability[k]),
            "confidence": float(confidence[k]),
        }
        for k in range(count)
    ]


def _scatter(fitted: ICER, dataset: Dataset) -> Scatter:
    labelled = np.flatnonzero(fitted.labels_ >= 0)
    rows = np.sort(np.random.default_rng(0).permutation(labelled)[:_SCATTER_SAMPLES])
    predictor, shown = fitted.model_.predictor, dataset.take(rows)
    x, y = _rounded(fitted.model_.projection.apply(predictor.embed(shown)).T)
    return {
        "sample_ids": shown.sample_ids or list(map(str, rows)),
        "x": x,
        "y": y,
        "labels": fitted.labels_[rows].tolist(),
        "confidence": _rounded(fitted.confidence_[rows]),
        "shares": _rounded(predictor.sample_shares(shown)),
    }


def _rounded(values: np.ndarray) -> list:
    return values.astype(float).round(4).tolist()
