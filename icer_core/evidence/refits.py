"""Whole refits that never see one of the views. The ablation and the p-values share them."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from icer_core.devices import explain_out_of_memory
from icer_core.equations.partitions import cross_table
from icer_core.evidence.features.counterparts import find_counterparts
from icer_core.model.editing.replay import whole_level
from icer_core.model.fitted import Model
from icer_core.model.predicting.edited import EditedPredictor, only_views
from icer_core.model.refit import refit, rows_to_refit, withhold_labels
from icer_core.model.task import Task
from icer_core.model.view_choice import choose_views
from icer_core.network.tuning import TUNING
from icer_core.preparation.landmarks import draw_rows
from icer_core.preparation.prepared import Prepared
from icer_core.preparation.preparing import prepare_views

Progress = Callable[[float], None]

_FEWEST_ROWS = 5  # that a view needs to be prepared


class Refit(NamedTuple):
    """Only the samples whose class it was not told, the ``untold``, say what the views know."""

    labels: np.ndarray
    untold: np.ndarray


def refits_without(
    model: Model,
    prepared: Prepared,
    labels: np.ndarray,
    device: torch.device,
    progress: Progress = lambda fraction: None,
) -> dict[str, np.ndarray]:
    """By view, (N,) labels that owe nothing to it. A view with no other beside it is absent.

    A sample gets -1 if it was dropped or not drawn, or has no other view. So does one whose class
    the refit was told, since that class may have been read from the view. The clusters are
    numbered anyhow, and those that an edit merged stay apart.
    """
    names, allowed = model.view_names, allowed_views(model)
    if len(names) == 1:
        return {}
    model.check_current("A differential table")
    rows = rows_to_refit(model, prepared, labels, "A differential table")
    some, found = prepared.take(rows), {}
    with explain_out_of_memory(device):
        for v, name in enumerate(names):
            progress(v / len(names))
            views = allowed & some.mask.any(axis=0) & (np.arange(len(names)) != v)
            if views.any():
                again, untold = _blind_refit(model, some, labels[rows], views, device)
                found[name] = np.full(len(labels), -1, np.int32)
                found[name][rows[untold]] = again[untold]
    return found


def allowed_views(model: Model) -> np.ndarray:
    return np.array([model.options.view_weights.get(name) != 0 for name in model.view_names])


def refit_views(
    model: Model,
    prepared: Prepared,
    views: np.ndarray,
    k: int,
    step: int,
    device: torch.device,
    run: Callable[[Task], np.ndarray],
) -> Refit:
    """``run`` on a task with only these views, and the seed that lies ``step`` after the fit's.

    An adopted alternative may rest on a view that the check leaves out, and its refits keep that.
    """
    names, given, n = prepared.dataset.view_names, model.options, len(prepared.mask)
    views, again = views & prepared.mask.any(axis=0), np.full(n, -1)
    left_out = {name: 0.0 for name, kept in zip(names, views, strict=True) if not kept}
    changes = {
        "n_clusters": k,
        "seed": (given.seed + step) % 2**32,
        "view_weights": given.view_weights | left_out,
        "alternative": model.alternative,
    }
    options = given.model_copy(update=changes)
    untold = untold_in(model, prepared, step)
    if prepared.mask[:, views].any(axis=1).sum() < k:
        return Refit(again, untold)
    if (known := prepared.known) is not None:
        prepared = copy(prepared)
        prepared.known = np.where(untold, -1, known)
    choice = choose_views(prepared, options, device, TUNING)
    if model.alternative:
        doubted = model.predictor.used & (np.array(model.view_choice.checks) != "related")
        doubted = doubted[[model.view_names.index(name) for name in names]]
        choice = replace(choice, used=choice.used | (views & doubted))
    rows = draw_rows(prepared, choice.used, n, np.random.default_rng(options.seed))
    if len(rows) >= k:
        told = prepared.known_among(rows)
        again[rows] = run(Task(prepared, options, choice, rows, told, device, TUNING))
    return Refit(again, untold)


def untold_in(model: Model, prepared: Prepared, step: int) -> np.ndarray:
    if prepared.known is None:
        return np.ones(len(prepared.mask), bool)
    rng = np.random.default_rng((model.options.seed + step) % 2**32)
    return withhold_labels(prepared.known, rng) < 0


def _blind_refit(
    model: Model, prepared: Prepared, labels: np.ndarray, views: np.ndarray, device: torch.device
) -> Refit:
    """A split is made again on whole clusters of the refit, and not on its own samples.

    Which samples those are was decided with every view.
    """
    predictor, blind = model.predictor, _only(model, prepared, views)
    if not isinstance(predictor, EditedPredictor):
        return _cluster(model, blind, labels, predictor.n_clusters, device)
    route = predictor.route(prepared)
    whole = whole_level(model, prepared, route.root, labels >= 0, prepared.known)
    blind.known = whole.known
    again, untold = _cluster(model, blind, whole.labels, len(whole.pieces), device)
    for members in route.members:
        rows, k = _counterpart(again, members.rows), len(np.unique(members.parts))
        if 1 < k <= len(rows):
            own = _anew(model, blind, rows)
            parts = _cluster(model, own, np.full(len(rows), -1), k, device).labels
            again[rows] = np.where(parts < 0, -1, again.max() + 1 + parts)
    return Refit(again, untold)


def _cluster(
    model: Model, prepared: Prepared, labels: np.ndarray, k: int, device: torch.device
) -> Refit:
    """The real ``labels`` only pick one whole answer of the refit, for an adopted alternative."""
    if k == 1:
        return Refit(np.where(prepared.mask.any(axis=1), 0, -1), np.ones(len(labels), bool))
    views = np.ones(prepared.mask.shape[1], bool)
    return refit_views(model, prepared, views, k, 1, device, lambda t: refit(t, labels[t.rows]))


def _counterpart(again: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The rows of the refit's clusters that stand for these ``members``."""
    outside = ~np.isin(np.arange(len(again)), members)
    if not outside.any() or again.max() < 0:
        return np.flatnonzero(again >= 0)
    match = find_counterparts(cross_table(1 * outside, again, (2, again.max() + 1)), 0, None)
    if match is None or not match.found:
        return np.empty(0, int)
    return np.flatnonzero((again >= 0) & (match.signs[again] > 0))


def _only(model: Model, prepared: Prepared, views: np.ndarray) -> Prepared:
    """Batch effects were estimated from all views together, so they are estimated anew."""
    dataset = only_views(prepared.dataset, views)
    own = [prepared.preparations[v] for v in np.flatnonzero(views)]
    if prepared.corrections is None:
        return Prepared(dataset, own, known=prepared.known)
    blind = prepare_views(dataset, model.options, None, like=own)[0]
    blind.known = prepared.known
    return blind


def _anew(model: Model, prepared: Prepared, rows: np.ndarray) -> Prepared:
    """These samples as a split prepares them, in the views that several of them have."""
    counts = prepared.mask[rows].sum(axis=0)
    views = counts >= min(_FEWEST_ROWS, counts.max())
    like = [prepared.preparations[v] for v in np.flatnonzero(views)]
    dataset = only_views(prepared.dataset, views).take(rows)
    return prepare_views(dataset, model.options, None, like=like)[0]
