"""How a model computes each declared answer about samples."""

from collections.abc import Callable
from typing import Any

import numpy as np

from icer_core.errors import warn_each
from icer_core.evidence.warnings import about_imputation
from icer_core.export import declarations as declared
from icer_core.export.frames import as_frames, by_sample
from icer_core.model.fitted import Model
from icer_core.preparation.prepared import Prepared

Members = dict[str, Any]  # under the keys that the answer's shape declares


def compute_answer(
    answer: declared.SampleAnswer, model: Model, prepared: Prepared, view: str | None = None
) -> Any:
    """As a data frame, or for the imputation as one for each view or for only ``view``."""
    if answer == declared.IMPUTATION:
        return _impute(model, prepared, view)
    members = _MEMBERS[answer](model, prepared)
    return as_frames(answer.shape, prepared.dataset.sample_ids, **members)


def label_members(model: Model, labels: np.ndarray, confidence: np.ndarray) -> Members:
    members = {"labels": labels, "confidence": confidence, "cluster_names": model.cluster_names}
    if model.predictor.drops:
        return members | {declared.DROPPED: declared.is_dropped(labels, confidence)}
    return members


def _prediction(model: Model, prepared: Prepared) -> Members:
    return label_members(model, *model.predictor.label(prepared))


def _outliers(model: Model, prepared: Prepared) -> Members:
    distances = model.check_current("Finding outliers").distances(prepared)
    return {"outliers": distances > 1, "distances": distances}


def _embedding(model: Model, prepared: Prepared) -> Members:
    return {"embedding": model.predictor.embed(prepared)}


def _projection(model: Model, prepared: Prepared) -> Members:
    return {"projection": model.project(prepared)}


def _shares(model: Model, prepared: Prepared) -> Members:
    return {"shares": model.predictor.sample_shares(prepared), "views": model.view_names}


def _impute(model: Model, prepared: Prepared, view: str | None) -> Members:
    names = model.view_names
    declared.check_view(view, names, for_csv=False, option="view")
    wanted = np.array([view in (None, name) for name in names])
    estimated = wanted & (~prepared.mask).any(axis=0)
    warn_each(about_imputation(model.imputation_errors, estimated), depth=3)
    ids, features = prepared.dataset.sample_ids, model.feature_names or [None] * len(names)
    return {
        names[v]: by_sample(ids, model.impute(prepared, v), features[v])
        for v in np.flatnonzero(wanted).tolist()
    }


_MEMBERS: dict[declared.SampleAnswer, Callable[[Model, Prepared], Members]] = {
    declared.PREDICTION: _prediction,
    declared.OUTLIERS: _outliers,
    declared.EMBEDDING: _embedding,
    declared.PROJECTION: _projection,
    declared.SAMPLE_CONTRIBUTIONS: _shares,
}
