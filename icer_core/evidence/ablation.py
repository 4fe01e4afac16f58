"""What each view is needed for: how many samples change cluster in whole refits without it."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from icer_core.devices import explain_out_of_memory
from icer_core.equations.partitions import changed_fraction, cross_table
from icer_core.model.fitted import Model
from icer_core.model.refit import refit, rows_to_refit, withhold_labels
from icer_core.model.task import Task
from icer_core.model.view_choice import choose_views
from icer_core.network.tuning import TUNING
from icer_core.preparation.landmarks import draw_rows
from icer_core.preparation.prepared import Prepared
from icer_core.reports.clusters import Ablation

_MOST_SEEDS, _SAMPLES_IN_ALL = 3, 900  # a small set gets several refits for each view


class _Refit(NamedTuple):
    """Only the samples whose class it was not told, the ``untold``, say what the views know."""

    labels: np.ndarray
    untold: np.ndarray


def ablate(model: Model, prepared: Prepared, device: torch.device) -> list[Ablation]:
    model.check_current("The ablation")
    names, used = model.view_names, model.predictor.used
    allowed = np.array([model.options.view_weights.get(name) != 0 for name in names])
    labels, k = model.predictor.label(prepared)[0], model.predictor.n_clusters
    rows = rows_to_refit(model, prepared, labels, "The ablation")
    some, labels = prepared.take(rows), labels[rows]

    def changed(refits: list[_Refit], among: np.ndarray) -> float | None:
        """A sample that a refit leaves without a label has changed too."""
        kept = []
        for again, untold in refits:
            if len(scored := among[untold[among]]):
                table = cross_table(labels[scored], again[scored], (k, k))
                same = (1 - changed_fraction(table)) * table.sum() if table.any() else 0
                kept.append(same / len(scored))
        return float(1 - np.mean(kept)) if kept else None

    found: list[Ablation] = []
    with explain_out_of_memory(device):
        with_all = [*_refits(model, some, labels, allowed, device)]
        for v, name in enumerate(names):
            rest = allowed & (np.arange(len(names)) != v)
            among = np.flatnonzero(some.mask[:, rest].any(axis=1))
            without = [*_refits(model, some, labels, rest, device)] if used[v] else with_all
            alone = prepared.mask[:, v] & ~prepared.mask[:, rest].any(axis=1)
            found.append(
                {
                    "view": name,
                    "changed": changed(without, among),
                    "changed_by_chance": changed(with_all, among),
                    "unlabelled": float(alone.mean()),
                }
            )
    return found


def _refits(
    model: Model, prepared: Prepared, labels: np.ndarray, views: np.ndarray, device: torch.device
) -> Iterator[_Refit]:
    """With only these views and other seeds.

    An adopted alternative may rest on a view that the check leaves out, and its refits keep that.
    """
    k, given = model.predictor.n_clusters, model.options
    views = views & prepared.mask.any(axis=0)
    left_out = {name: 0.0 for name, kept in zip(model.view_names, views, strict=True) if not kept}
    if prepared.mask[:, views].any(axis=1).sum() < k:
        return
    known, prepared = prepared.known, copy(prepared)
    for step in range(1, 1 + np.clip(_SAMPLES_IN_ALL // len(labels), 1, _MOST_SEEDS)):
        changes = {
            "n_clusters": k,
            "seed": (given.seed + step) % 2**32,
            "view_weights": given.view_weights | left_out,
        }
        options = given.model_copy(update=changes)
        untold = np.ones(len(labels), bool)
        if known is not None:
            prepared.known = withhold_labels(known, np.random.default_rng(options.seed))
            untold = prepared.known < 0
        choice = choose_views(prepared, options, device, TUNING)
        if given.alternative:
            doubted = model.predictor.used & (np.array(model.view_choice.checks) != "related")
            choice = replace(choice, used=choice.used | (views & doubted))
        rows = draw_rows(prepared, choice.used, len(labels), np.random.default_rng(options.seed))
        if len(rows) >= k:
            task = Task(prepared, options, choice, rows, prepared.known_among(rows), device, TUNING)
            again = np.full(len(labels), -1)
            again[rows] = refit(task, labels[rows])
            yield _Refit(again, untold)
