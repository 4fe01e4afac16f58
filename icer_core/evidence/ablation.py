"""What each view is needed for: how many samples change cluster in whole refits without it."""

from collections.abc import Mapping

import numpy as np
import torch

from icer_core.devices import explain_out_of_memory
from icer_core.equations.partitions import changed_fraction, cross_table
from icer_core.evidence.refits import Progress, Refit, allowed_views, refit_views, untold_in
from icer_core.model.editing.replay import replay
from icer_core.model.fitted import Model
from icer_core.model.predicting.edited import EditedPredictor
from icer_core.model.refit import rows_to_refit
from icer_core.model.task import Task
from icer_core.preparation.prepared import Prepared
from icer_core.reports.clusters import Ablation

_MOST_SEEDS, _SAMPLES_IN_ALL = 3, 900  # a small set gets several refits for each view


def ablate(
    model: Model,
    prepared: Prepared,
    device: torch.device,
    progress: Progress = lambda fraction: None,
    labels_without: Mapping[str, np.ndarray] = {},
) -> list[Ablation]:
    """``labels_without`` are those of ``refits_without``, and spare each view its first refit."""
    model.check_current("The ablation")
    names, used, allowed = model.view_names, model.predictor.used, allowed_views(model)
    labels, k = model.predictor.label(prepared)[0], model.predictor.n_clusters
    mask = prepared.mask[(labels >= 0) | ~prepared.mask[:, used].any(axis=1)]  # not the dropped
    rows = rows_to_refit(model, prepared, labels, "The ablation")
    some, labels = prepared.take(rows), labels[rows]
    steps = range(1, 1 + np.clip(_SAMPLES_IN_ALL // len(labels), 1, _MOST_SEEDS))

    def run(task: Task) -> np.ndarray:
        return replay(model, task, labels[task.rows])

    def refits(views: np.ndarray, first: np.ndarray | None = None) -> list[Refit]:
        found = [] if first is None else [Refit(first[rows], untold_in(model, some, steps[0]))]
        found += [refit_views(model, some, views, k, s, device, run) for s in steps[len(found) :]]
        return [refit for refit in found if (refit.labels >= 0).any()]

    if not shares_refits(model):
        labels_without = {}
    found: list[Ablation] = []
    with explain_out_of_memory(device):
        with_all = refits(allowed)
        for v, name in enumerate(names):
            progress((v + 1) / (len(names) + 1))
            rest = allowed & (np.arange(len(names)) != v)
            among = np.flatnonzero(some.mask[:, rest].any(axis=1))
            without = refits(rest, labels_without.get(name)) if used[v] else with_all
            found.append(
                {
                    "view": name,
                    "changed": _changed(labels, without, among, k),
                    "changed_by_chance": _changed(labels, with_all, among, k),
                    "unlabelled": float((mask[:, v] & ~mask[:, rest].any(axis=1)).mean()),
                }
            )
    return found


def shares_refits(model: Model) -> bool:
    """An edited model's ablation makes the edits again by the real labels, as no test may."""
    return not isinstance(model.predictor, EditedPredictor)


def _changed(labels: np.ndarray, refits: list[Refit], among: np.ndarray, k: int) -> float | None:
    """A sample that a refit leaves without a label has changed too."""
    kept = []
    for again, untold in refits:
        if len(scored := among[untold[among]]):
            table = cross_table(labels[scored], again[scored], (k, k))
            same = (1 - changed_fraction(table)) * table.sum() if table.any() else 0
            kept.append(same / len(scored))
    return float(1 - np.mean(kept)) if kept else None
