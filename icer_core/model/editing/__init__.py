"""From a fit and an edit to a new fit. The parent stays as it is.

A resolution or an alternative gives the model another predictor. A merge, a split or a drop puts an
``EditedPredictor`` on the one that it has. What no label shaped is the parent's: the preparation,
the batches, the embedding and the map. So are imputation and outliers, which describe the samples
that were fitted, however those are grouped.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from icer_core.devices import explain_out_of_memory, resolve_device
from icer_core.errors import InputError
from icer_core.model.editing.adoption import adopt_labels
from icer_core.model.editing.shares import with_shares
from icer_core.model.editing.splitting import SplitFit, fit_split
from icer_core.model.fitted import Model
from icer_core.model.fitting import Fit
from icer_core.model.naming import name_clusters
from icer_core.model.predicting.edited import EditedPredictor
from icer_core.model.predicting.novelty import fit_novelty
from icer_core.model.predicting.predictor import Predictor
from icer_core.model.predicting.projection import fit_map
from icer_core.model.refit import bounded_rows
from icer_core.network.samples import take_samples
from icer_core.progress import Callback
from icer_core.reports.edits import Edit, Name, Step
from icer_core.reports.jobs import HistoryPoint, Progress

_ROUNDED_OTHERWISE = 0.01  # far more of the labels than another device could change


def edit_fit(fit: Fit, edit: Edit, callback: Callback | None = None) -> Fit:
    """``fit.labels`` and its alternatives' labels are those that the parent stored."""
    model = fit.model
    sizes = np.bincount(fit.labels + 1, minlength=model.predictor.n_clusters + 1)[1:]
    alternatives = [alternative["number"] for alternative in fit.alternatives or []]
    edit.check(sizes.tolist(), model.resolutions.keys(), alternatives)
    if edit.only_names:
        return fit._replace(model=rename(model, edit))
    device, predicted = resolve_device(fit.device), _predicted_again(fit)
    with explain_out_of_memory(device):
        if edit.resolution is not None:
            child = _with_predictor(fit, model.resolutions[edit.resolution], edit.step())
        elif edit.alternative is not None:
            child = _adopted(fit, edit, device, callback)
        else:
            child = _rearranged(fit, predicted, edit, device, callback)
    return child._replace(
        model=with_shares(child), device=str(device), alternatives=None, structure=None
    )


def rename(model: Model, edit: Edit) -> Model:
    """For an edit that has only names."""
    origins = edit.origins(model.predictor.n_clusters, {})
    names = edit.names_after(_names(model), origins)
    return replace(model, edited_names=names, edits=[*model.edits, edit.step(origins)])


def _predicted_again(fit: Fit) -> np.ndarray:
    """The model's labels for the samples at hand, which must be those that the result is of."""
    predicted = fit.model.predictor.label(fit.prepared)[0]
    n, n_other = len(predicted), int((predicted != fit.labels).sum())
    if n_other > max(_ROUNDED_OTHERWISE * n, 1):
        raise InputError(
            f"The model gives {n_other} of these {n} samples another cluster than the result has. "
            "Give the samples that were fitted, in the same order and with the same batches."
        )
    return predicted


def _adopted(fit: Fit, edit: Edit, device: torch.device, callback: Callback | None) -> Fit:
    chosen = next(x for x in fit.alternatives or [] if x["number"] == edit.alternative)
    predictor = adopt_labels(fit, chosen, device, _in_turn(callback, 0, 1))
    child = _with_predictor(fit, predictor, edit.step())
    if n_other := int((child.labels != chosen["labels"]).sum()):
        child.model.edits[-1]["warnings"].append(
            f"The model of alternative {edit.alternative} puts {n_other} of the "
            f"{len(child.labels)} samples in another cluster than the alternative listed. The "
            "labels are the model's."
        )
    return child


def _with_predictor(fit: Fit, predictor: Predictor, step: Step) -> Fit:
    """Its clusters are new ones, so only known classes can name them."""
    model, prepared, k = fit.model, fit.prepared, predictor.n_clusters
    labels, confidence = predictor.label(prepared)
    names: list[Name] = name_clusters(labels, fit.known, k) if fit.known else [None] * k
    child = replace(model, predictor=predictor, edited_names=names, edits=[*model.edits, step])
    if (predictor.used != model.predictor.used).any():
        rows = bounded_rows(prepared, labels, k, predictor.used, model.options.seed)
        samples = take_samples(prepared, rows, predictor.used)
        child = replace(
            child,
            map=fit_map(samples, predictor.network.trust),
            novelty=fit_novelty(prepared, rows, labels[rows], predictor.used, predictor.densities),
        )
    return fit._replace(model=child, labels=labels, confidence=confidence)


def _rearranged(
    fit: Fit, predicted: np.ndarray, edit: Edit, device: torch.device, callback: Callback | None
) -> Fit:
    """Merge, split and drop."""
    model, parent = fit.model, fit.model.predictor
    if isinstance(parent, Predictor):
        parent = EditedPredictor(parent, [], np.arange(parent.n_clusters))
    splits: dict[int, SplitFit] = {}
    for turn, (j, parts) in enumerate(sorted(edit.split.items())):
        report = _in_turn(callback, turn, len(edit.split))
        rows, pieces = np.flatnonzero(predicted == j), np.flatnonzero(parent.clusters == j)
        splits[j] = fit_split(fit, j, rows, pieces, parts, device, report)

    origins = edit.origins(parent.n_clusters, {j: len(x.ranks) for j, x in splits.items()})
    predictor = _edited_predictor(parent, splits, origins)
    labels, confidence = predictor.label(fit.prepared)
    # A sample that another device rounded into another cluster keeps that one.
    differs = predicted != fit.labels
    labels[differs] = _successors(origins, parent.n_clusters)[fit.labels[differs]]

    step = edit.step(origins)
    step["warnings"] = [message for split in splits.values() for message in split.warnings]
    names = _with_classes(edit.names_after(_names(model), origins), edit, splits, origins)
    child = replace(model, predictor=predictor, edited_names=names, edits=[*model.edits, step])
    return fit._replace(model=child, labels=labels, confidence=confidence)


def _edited_predictor(
    parent: EditedPredictor, splits: Mapping[int, SplitFit], origins: list[list[int]]
) -> EditedPredictor:
    clusters = _successors(origins, parent.n_clusters)[parent.clusters]
    clusters[np.isin(parent.clusters, [*splits])] = -1
    parts = [_parts_of(j, origins)[split.ranks] for j, split in splits.items()]
    further = [fitted.split for fitted in splits.values()]
    return EditedPredictor(
        parent.root, [*parent.splits, *further], np.concatenate([clusters, *parts])
    )


def _successors(origins: list[list[int]], n_clusters: int) -> np.ndarray:
    """The first of the child's clusters for each of the parent's, or -1. Label -1 gives -1 too."""
    successors = np.full(n_clusters + 1, -1)
    for child, group in reversed([*enumerate(origins)]):
        successors[group] = child
    return successors


def _parts_of(cluster: int, origins: list[list[int]]) -> np.ndarray:
    return np.flatnonzero([group == [cluster] for group in origins])


def _names(model: Model) -> list[Name]:
    return model.names or [None] * model.predictor.n_clusters


def _with_classes(
    names: list[Name], edit: Edit, splits: Mapping[int, SplitFit], origins: list[list[int]]
) -> list[Name]:
    """A part that stands for a known class is named for it, unless the edit gives a name."""
    found = {
        int(child): name
        for j, split in splits.items()
        for child, name in zip(_parts_of(j, origins)[split.ranks], split.classes, strict=True)
        if name is not None and j not in edit.names
    }
    return [found.get(child, name) for child, name in enumerate(names)]


def _in_turn(callback: Callback | None, turn: int, n_turns: int) -> Callback | None:
    """For one of several fits. Their evaluations are not the result's, and are not passed on."""
    if callback is None:
        return None

    def report(progress: Progress, point: HistoryPoint | None) -> None:
        fraction = (turn + progress["fraction"]) / n_turns
        eta = progress["eta_seconds"] if turn == n_turns - 1 else None
        callback({**progress, "fraction": fraction, "imbalance": None, "eta_seconds": eta}, None)

    return report
