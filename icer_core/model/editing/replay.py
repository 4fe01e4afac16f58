"""Refits of an edited model. No refit knows the edits, so they are made again on its clusters."""

from dataclasses import replace

import numpy as np

from icer_core.equations.partitions import best_matching, cross_table
from icer_core.model.fitted import Model
from icer_core.model.predicting.edited import EditedPredictor, Route
from icer_core.model.refit import Level, classes_within, refit
from icer_core.model.task import Task
from icer_core.preparation.prepared import Prepared


def whole_level(
    model: Model, prepared: Prepared, pieces: np.ndarray, kept: np.ndarray, known: np.ndarray | None
) -> Level:
    """The ``kept`` samples as the whole fit sees them, with a cluster for each of their pieces."""
    rows, (numbers, labels) = np.arange(len(pieces)), _renumbered(pieces, kept)
    told = None
    if known is not None:
        told = np.full(len(rows), -1)
        told[kept] = classes_within(known, rows[kept], len(numbers))[0]
    options = model.options.model_copy(update={"alternative": model.alternative})
    return Level(prepared, rows, labels, numbers, told, options, model.view_choice)


def split_levels(
    model: Model, predictor: EditedPredictor, route: Route, known: np.ndarray | None
) -> list[Level]:
    """For each split, its samples that were not dropped since, as the split sees them."""
    kept, levels = predictor.labels_of(route.pieces) >= 0, []
    for split, members, first in zip(
        predictor.splits, route.members, predictor.first_pieces, strict=True
    ):
        numbers, labels = _renumbered(first + members.parts, kept[members.rows])
        told = None
        if known is not None:
            codes, classes = classes_within(known, members.rows[labels >= 0], len(numbers))
            if len(classes) > 1:
                told = np.full(len(labels), -1)
                told[labels >= 0] = codes
        options = model.options.model_copy(update={"alternative": 0})
        level = Level(members.prepared, members.rows, labels, numbers, told, options, split.choice)
        levels.append(level)
    return levels


def replay(model: Model, task: Task, labels: np.ndarray) -> np.ndarray:
    """As ``refit``, for a model with or without edits. The task's rows have a cluster in it.

    The clusters of each refit are matched to the pieces that they stand for. A sample that ends in
    none of the model's clusters gets -1.
    """
    predictor = model.predictor
    if not isinstance(predictor, EditedPredictor):
        options = task.options.model_copy(update={"alternative": model.alternative})
        return refit(replace(task, options=options), labels)

    prepared, route = task.prepared, predictor.route(task.prepared)
    known = None
    if task.known is not None:
        known = np.full(len(route.root), -1)
        known[task.rows] = task.known
    kept = predictor.labels_of(route.pieces) >= 0
    whole = whole_level(model, prepared, route.root, kept, known)
    pieces = _refit_pieces(replace(whole, choice=task.choice), task)
    levels = split_levels(model, predictor, route, known)
    for split, level in zip(predictor.splits, levels, strict=True):
        left = task.choice.allowed[split.views] & level.prepared.mask.any(axis=0)
        used = left & split.choice.used if (left & split.choice.used).any() else left
        parts = _refit_pieces(replace(level, choice=replace(split.choice, used=used)), task)
        came = np.isin(pieces, split.pieces)
        pieces[came] = parts[came]
    return predictor.labels_of(pieces)


def _refit_pieces(level: Level, task: Task) -> np.ndarray:
    """For the task's rows: the piece that a refit of the level gives each, or else -1."""
    pieces, k = np.full(len(task.rows), -1), len(level.pieces)
    places = np.flatnonzero(np.isin(task.rows, level.rows))
    rows = np.searchsorted(level.rows, task.rows[places])
    seen = level.prepared.mask[rows][:, level.choice.used].any(axis=1) & (level.labels[rows] >= 0)
    places, rows = places[seen], rows[seen]
    if k == 1:
        pieces[places] = level.pieces[0]
    elif len(rows) >= k > 0:
        told = None if level.known is None else level.known[rows]
        again = refit(level.task(rows, told, task.options.seed, task.device), level.labels[rows])
        matching = best_matching(cross_table(level.labels[rows], again, (k, k)))
        pieces[places] = level.pieces[matching[again]]
    return pieces


def _renumbered(pieces: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pieces that have a ``kept`` sample, and each such sample's place among them."""
    numbers = np.unique(pieces[kept])
    return numbers, np.where(kept, np.searchsorted(numbers, pieces), -1)
