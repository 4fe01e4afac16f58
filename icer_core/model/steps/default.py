"""The default's steps: learn what the views share, search among candidates, and copy the answer."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from icer_core.equations.assignment import as_members, largest_first
from icer_core.model.steps.found import Found, Refined, Searched
from icer_core.model.task import Task
from icer_core.network.checkpoints import Journal
from icer_core.network.default_stages import Learning, Refining
from icer_core.network.loop import train, train_last
from icer_core.network.networks import Network
from icer_core.network.samples import Samples
from icer_core.network.stage import Stage
from icer_core.search.held_out import HeldOutPredictors
from icer_core.search.judge import Candidates
from icer_core.search.selection import Search


def learning(task: Task, network: Network, samples: Samples) -> Stage:
    return Learning(network, samples, task.options, task.tuning, len(task.rows))


@torch.no_grad()
def search(task: Task, learned: Network | None, n_clusters: int, journal: Journal) -> Found:
    """Without a ``learned`` network, it goes by the prepared views alone."""
    options, report = task.options, journal.report
    embedding = learned.embed(task.informative) if learned and options.pretrain_epochs else None
    settings = n_clusters, options.seed, options.vacl, task.tuning, task.guidance
    engine = Search(task.informative, task.weights, embedding, *settings)

    def run() -> dict[str, Tensor]:
        report.clustering(0.2)
        candidates = engine.run(report.clustering)
        report.clustering(1)
        return candidates._asdict()

    return _answer(task, Searched(engine, Candidates(**journal.once(run, task.device))))


def refine(task: Task, learned: Network, found: Found, journal: Journal) -> Refined:
    samples, options, tuning = task.samples, task.options, task.tuning
    network, n_epochs, evidence = learned, options.epochs, _evidence(task, found)
    if found.searched and not found.final and task.guidance is None and tuning.moving_epochs:
        arguments = tuning.moving_epochs, found.members, evidence, tuning
        moving = Refining(network, samples, options, *arguments, moving=True)
        train(moving, task.views, journal)
        network, n_epochs = moving.network, n_epochs - moving.n_epochs
        engine, candidates = found.searched
        moved = engine.judge(network(samples).argmax(dim=1)[None])
        if moved.score[0] > candidates.score[0]:
            found = _answer(task, Searched(engine, moved.joined(candidates)))
    fixed = Refining(network, samples, options, n_epochs, found.members, evidence, tuning)
    return Refined(learned, fixed.network, found, train_last(fixed, task.views, journal))


def final_labels(task: Task, learned: Network, found: Found, journal: Journal) -> np.ndarray:
    """Refining hardly changes the search's answer."""
    return found.labels


def _answer(task: Task, searched: Searched) -> Found:
    """Unless classes are known, the largest cluster comes first."""
    engine, candidates = searched
    members = as_members(engine.answer(candidates), engine.n_clusters)
    if task.guidance is None:
        members = members[largest_first(members)]
    return Found(members, searched)


def _evidence(task: Task, found: Found) -> Callable[[Tensor], Tensor]:
    """The views' held-out log-odds for a clustering, from the search's predictors if it ran."""
    if found.searched:
        return found.searched.search.evidence
    rng = np.random.default_rng([task.options.seed, 5])
    predictors = HeldOutPredictors(task.informative, rng, task.tuning)
    return lambda members: predictors.log_odds(members[None])[:, 0]
