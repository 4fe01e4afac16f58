"""The clusters of some samples, found anew. Stability and the ablation both go by this."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from icer_core.equations.partitions import adjusted_rand, cross_table
from icer_core.errors import InputError
from icer_core.model.fitted import Model
from icer_core.model.steps import final_labels, learn, search
from icer_core.model.task import Task
from icer_core.model.view_choice import ViewChoice
from icer_core.network.checkpoints import Journal
from icer_core.network.tuning import TUNING
from icer_core.options import Options
from icer_core.preparation.landmarks import choose_rows, with_known
from icer_core.preparation.prepared import Prepared

_HASTE = 8
_ROWS_PER_CLUSTER, _RARE_MEMBERS = 10, 50
_TOLD = 0.6  # of each known class: enough to guide a refit, and the rest is enough to score it


@dataclass(frozen=True, eq=False)
class Level:
    """One clustering that a model rests on: the whole fit's, or a split's.

    Attributes
    ----------
    prepared : Its samples, in its own preparation.
    rows : Where they lie among all samples, in rising order.
    labels : Their clusters at this level, and -1 for those that a refit leaves out.
    pieces : For each of those clusters, its number in the model's predictor.
    known : The classes that guide its refits, if any.
    """

    prepared: Prepared
    rows: np.ndarray
    labels: np.ndarray
    pieces: np.ndarray
    known: np.ndarray | None
    options: Options
    choice: ViewChoice

    def task(
        self, rows: np.ndarray, told: np.ndarray | None, seed: int, device: torch.device
    ) -> Task:
        """To refit some of its own ``rows``, which are ``told`` these classes."""
        options = self.options.model_copy(update={"n_clusters": len(self.pieces), "seed": seed})
        return Task(self.prepared, options, self.choice, rows, told, device, TUNING)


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
    """The ``bounded_rows`` of a model's clusters."""
    predictor = model.predictor
    check_enough(int((labels >= 0).sum()), predictor.n_clusters, question)
    return bounded_rows(prepared, labels, predictor.n_clusters, predictor.used, model.options.seed)


def check_enough(n_labelled: int, k: int, question: str) -> None:
    if n_labelled < k:
        raise InputError(
            f"{question} needs at least {k} samples with a view, one for each cluster, but got "
            f"{n_labelled}. Give the samples that were fitted."
        )


def bounded_rows(
    prepared: Prepared, labels: np.ndarray, k: int, used: np.ndarray, seed: int
) -> np.ndarray:
    """A bounded number of the labelled samples that have a ``used`` view, in random order.

    A fit seeks out the members of rare clusters, so these have some of each too.
    """
    rng, limit = np.random.default_rng([seed, 8]), max(TUNING.landmarks, _ROWS_PER_CLUSTER * k)
    order = prepared.sample_order(used)
    order = order[labels[order] >= 0]
    rows = order[choose_rows(prepared.mask[order][:, used], limit, rng)]
    least = min(_RARE_MEMBERS, limit // (2 * k))
    rare = np.flatnonzero(np.bincount(labels[rows], minlength=k) < least)
    added = [x for j in rare for x in rng.permutation(order[labels[order] == j])[:least]]
    rows = np.concatenate([np.array(added, int), rows[~np.isin(labels[rows], rare)]])
    rows = rng.permutation(rows[:limit]) if added else rows
    if len(rows) == limit:
        rows = with_known(prepared, used, rows, limit // 5, rng)
    return rows[labels[rows] >= 0]


def withhold_labels(known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The ``known`` classes, with a random part of each set to -1. A class keeps at least one."""
    told = known.copy()
    for name in np.unique(known[known >= 0]):
        members = rng.permutation(np.flatnonzero(known == name))
        told[members[math.ceil(_TOLD * len(members)) :]] = -1
    return told


def classes_within(known: np.ndarray, rows: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes that lie mostly in these rows, numbered anew for each row, and their old numbers.

    A few strays of another class would claim a cluster for themselves. Of more than ``most``
    classes, the largest count.
    """
    totals = np.bincount(known + 1)[1:]
    inside = np.bincount(known[rows] + 1, minlength=len(totals) + 1)[1:]
    largest_first = np.argsort(-inside, kind="stable")
    classes = np.sort(largest_first[(2 * inside > totals)[largest_first]][:most])
    codes = np.where(np.isin(known[rows], classes), np.searchsorted(classes, known[rows]), -1)
    return codes, classes
