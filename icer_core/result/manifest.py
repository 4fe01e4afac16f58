"""A model's manifest, from what the model has recorded."""

import hashlib
from copy import deepcopy
from typing import Any

import numpy as np

from icer_core.export.methods import with_methods
from icer_core.model.fitted import Model
from icer_core.reports.manifest import Manifest


def manifest_of(model: Model, **of_result: Any) -> Manifest:
    """``of_result`` are the entries that the model itself cannot know."""
    record = dict(model.record or _record_of_earlier(model))
    recipes = (view["recipe"] for view in model.contributions)
    preparation = [
        {"view": name, "recipe": recipe, "used": used}
        for name, recipe, used in zip(model.view_names, recipes, record.pop("used"), strict=True)
    ]
    entries = {
        **record,
        "options": model.options.model_dump(mode="json"),
        "seed": model.options.seed,
        "files": model.read_with.get("files", []),
        "plan": model.read_with.get("plan"),
        "preparation": preparation,
        "edits": model.edits,
        "cohort": None,
        "survival": None,
        "labels_sha256": None,
    }
    return with_methods(deepcopy(entries), **of_result)


def labels_checksum(labels: np.ndarray, sample_ids: list[str] | None) -> str:
    """Of the labels in the order of their IDs, so that the order of the rows does not count."""
    ids = sample_ids or [str(row) for row in range(len(labels))]
    order = sorted(range(len(ids)), key=ids.__getitem__)
    return hashlib.sha256(labels[order].astype("<i4").tobytes()).hexdigest()


def _record_of_earlier(model: Model) -> dict[str, Any]:
    """Only 0.1.0 fitted models with no novelty, and only 0.2.0 those with no record."""
    widths = model.layout.widths
    return {
        "versions": {"icer": "0.2.0" if model.novelty else "0.1.0"},
        "device": None,
        "n_samples": None,
        "views": [
            {"name": name, "n_features": width, "n_observed": None, "sha256": None}
            for name, width in zip(model.view_names, widths, strict=True)
        ],
        "batch_from": model.batch_from,
        "covariates_from": [],
        "n_known": None if model.cluster_classes else 0,
        "n_clusters": model.predictor.root.n_clusters,
        "used": model.predictor.used.tolist() if model.novelty else [None] * len(widths),
    }
