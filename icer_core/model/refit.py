"""The clusters of some samples, found anew. Stability and the ablation both go by this."""

import math
from dataclasses import replace

import numpy as np
import torch

from icer_core.equations.partitions import adjusted_rand, cross_table
from icer_core.errors import InputError
from icer_core.model.fitted import Model
from icer_core.model.steps import final_labels, learn, search
from icer_core.model.task import Task
from icer_core.network.checkpoints import Journal
from icer_core.network.tuning import TUNING
from icer_core.preparation.landmarks import draw_rows, with_known
from icer_core.preparation.prepared import Prepared

_HASTE = 8
_ROWS_PER_CLUSTER, _RARE_MEMBERS = 10, 50


@torch.no_grad()
def refit(task: Task, labels: np.ndarray) -> np.ndarray:
    """New labels for the task's rows, which the fit gave these ``labels``.

    An adopted alternative counts as found again if it is any of the answers.
    """
    k, journal = task.options.most_clusters, Journal(task.options)
    learned = learn(task, journal)
    found = search(task, learned, k, journal)
    answers = [final_labels(task, learned, found, journal)]
    if task.options.alternative:
        answers += [other.labels for other in found.others(answers, task.tuning)]
    return max(answers, key=lambda x: adjusted_rand(cross_table(labels, x, (k, k))))


def hastened(task: Task) -> Task:
    """The paper's preset in fewer and longer steps, since it settles on its clusters early."""
    options = task.options
    if options.preset == "default":
        return task
    changes = {
        "learning_rate": max(options.learning_rate, min(_HASTE * options.learning_rate, 0.01)),
        "pretrain_epochs": math.ceil(options.pretrain_epochs / _HASTE),
        "epochs": math.ceil(options.epochs / (3 * _HASTE)),
        "vacl": False,
        "contribution_solver": "torch",
    }
    return replace(task, options=options.model_copy(update=changes))


def rows_to_refit(
    model: Model, prepared: Prepared, labels: np.ndarray, question: str
) -> np.ndarray:
    """A bounded number of the labelled samples, in random order.

    A fit seeks out the members of rare clusters, so these have some of each too.
    """
    k, used = model.predictor.n_clusters, model.predictor.used
    rng = np.random.default_rng([model.options.seed, 8])
    limit = max(TUNING.landmarks, _ROWS_PER_CLUSTER * k)
    rows = draw_rows(prepared, used, limit, rng)
    least = min(_RARE_MEMBERS, limit // (2 * k))
    rare = np.flatnonzero(np.bincount(labels[rows], minlength=k) < least)
    order = prepared.sample_order(used)
    added = [x for j in rare for x in rng.permutation(order[labels[order] == j])[:least]]
    rows = np.concatenate([np.array(added, int), rows[~np.isin(labels[rows], rare)]])
    rows = rng.permutation(rows[:limit]) if added else rows
    if len(rows) == limit:
        rows = with_known(prepared, used, rows, limit // 5, rng)
    if len(rows) < k:
        raise InputError(
            f"{question} needs at least {k} samples with a view, one for each cluster, but got "
            f"{len(rows)}. Give the samples that were fitted."
        )
    return rows
