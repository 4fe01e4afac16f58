"""The clusters of some samples, found anew. Stability and the ablation both go by this."""

import math
from dataclasses import replace

import numpy as np
import torch

from icer_core.equations.partitions import adjusted_rand, cross_table
from icer_core.model.alternatives import distinct_candidates
from icer_core.model.steps import learn, refine, search
from icer_core.model.task import Task
from icer_core.network.checkpoints import Journal

_HASTE = 8


@torch.no_grad()
def refit(task: Task, labels: np.ndarray) -> np.ndarray:
    """New labels for the task's rows, which the fit gave these ``labels``.

    The default ends with the search, whose answer refining hardly changes. An adopted alternative
    counts as found again if it is any of the answers.
    """
    k, journal = task.options.most_clusters, Journal(task.options)
    learned = learn(task, journal)
    found = search(task, learned, k, journal)
    if found.searched is None:
        return (
            refine(task, learned, found, journal).network(task.samples).argmax(dim=1).cpu().numpy()
        )
    answers = [found.members.argmax(dim=0).cpu().numpy()]
    if task.options.alternative:
        answers += [x.labels for x in distinct_candidates(found.searched, answers, task.tuning)]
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
