"""The samples that the map shows."""

from typing import Any

import numpy as np

from icer_core.evidence.colouring import for_colouring
from icer_core.export.declarations import is_dropped
from icer_core.model.fitting import Fit
from icer_core.reports.findings import Scatter

# These keep a report to a few megabytes: the samples, and their annotations' values in all.
_SAMPLES, _CELLS = 5000, 500_000


def draw_labelled(labels: np.ndarray, limit: int) -> np.ndarray:
    """The rows of at most ``limit`` samples that have a cluster."""
    return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:limit])


def points_of(fit: Fit, projection: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    """What it takes to draw these samples."""
    x, y = projection[rows].T
    return {
        "x": x,
        "y": y,
        "labels": fit.labels[rows].tolist(),
        "confidence": _rounded(fit.confidence[rows]),
        "missing": [np.flatnonzero(~seen).tolist() for seen in fit.prepared.mask[rows]],
    }


def lay_out_scatter(fit: Fit, projection: np.ndarray, annotations: list[str]) -> Scatter:
    """With as many of the ``annotations`` as fit, from the first on."""
    dataset, predictor = fit.prepared.dataset, fit.model.predictor
    rows = draw_labelled(fit.labels, _SAMPLES)
    dropped = is_dropped(fit.labels, fit.confidence)
    shown = annotations[: _CELLS // len(rows)]
    points, shares = points_of(fit, projection, rows), predictor.sample_shares(fit.prepared, rows)

    def ids_of(some: np.ndarray) -> list[str]:
        return [dataset.sample_ids[row] if dataset.sample_ids else str(row) for row in some]

    return {
        "sample_ids": ids_of(rows),
        "x": _rounded(points["x"]),
        "y": _rounded(points["y"]),
        "labels": points["labels"],
        "confidence": points["confidence"],
        "shares": _rounded(shares),
        "missing": points["missing"],
        "annotations": {name: for_colouring(dataset.annotations[name], rows) for name in shown},
        "unlabelled": ids_of(np.flatnonzero((fit.labels < 0) & ~dropped)[:_SAMPLES]),
        "dropped": ids_of(np.flatnonzero(dropped)[:_SAMPLES]),
    }


def _rounded(values: np.ndarray) -> list:
    return values.astype(float).round(4).tolist()
