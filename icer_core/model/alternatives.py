"""Other clusterings that the data supports, with a label for every sample."""

from itertools import compress, islice
from typing import NamedTuple, TypedDict

import numpy as np
import torch
from torch import Tensor

from icer_core.devices import to_device
from icer_core.equations.assignment import as_members
from icer_core.equations.partitions import adjusted_rand, best_matching, cross_table
from icer_core.errors import InputError
from icer_core.model.steps import default, learn
from icer_core.model.steps.found import Found, Searched
from icer_core.model.task import Task
from icer_core.network.checkpoints import Journal
from icer_core.network.networks import Network
from icer_core.network.samples import Samples, map_samples, spread_over_views
from icer_core.options import MOST_ALTERNATIVES
from icer_core.reports.clusters import AlternativeSummary
from icer_core.search.mixture import fit_mixture, mixture_posterior


class Alternative(TypedDict):
    """An ``AlternativeSummary`` in arrays, with the ``labels``."""

    number: int
    labels: np.ndarray
    score: float
    agreement: float
    shares: np.ndarray
    views: list[str]
    cross_table: np.ndarray


class Rival(NamedTuple):
    """A clustering of the rows of ``task``, which came up in ``searched``.

    Its ``score`` is the judge's, less that of the answer.
    """

    number: int
    labels: np.ndarray
    score: float
    task: Task
    searched: Searched


def summarise(alternative: Alternative) -> AlternativeSummary:
    return {
        "number": alternative["number"],
        "score": alternative["score"],
        "agreement": alternative["agreement"],
        "shares": alternative["shares"].tolist(),
        "views": alternative["views"],
        "cross_table": alternative["cross_table"].tolist(),
    }


@torch.no_grad()
def find_rivals(task: Task, found: Found) -> list[Rival]:
    """The best clustering with the views that were left out, and then the distinct candidates."""
    seen, rivals = [found.labels], []
    if (task.choice.allowed & ~task.choice.used).any():  # only the default leaves views out
        wider = task.with_views(task.choice.allowed)
        theirs = default.search(wider, None, len(found.members), Journal(task.options))
        for other in islice(theirs.others(seen, task.tuning, found.members.argmax(dim=0)), 1):
            rivals.append(Rival(0, other.labels, other.score, wider, other.searched))
            seen.append(other.labels)
    for other in islice(found.others(seen, task.tuning), MOST_ALTERNATIVES - len(rivals)):
        rivals.append(Rival(0, other.labels, other.score, task, other.searched))
    rivals.sort(key=lambda rival: -rival.score)
    return [rival._replace(number=i) for i, rival in enumerate(rivals, 1)]


def adopt(
    task: Task, learned: Network, found: Found, rivals: list[Rival]
) -> tuple[Task, Network, Found, list[Rival]]:
    """The same four for the alternative that the options ask for. The answer becomes rival 0."""
    number = task.options.alternative
    if number > len(rivals) or found.searched is None:
        listed = {0: "no alternatives", 1: "1 alternative"}.get(len(rivals))
        raise InputError(
            f"alternative is {number}, but this fit has {listed or f'{len(rivals)} alternatives'}. "
            "Give the number of one that a fit with the same data, options and seed listed, or 0 "
            "for its main answer."
        )
    chosen, k = rivals[number - 1], len(found.members)
    answer = Rival(0, found.labels, 0, task, found.searched)
    others = [
        x._replace(score=x.score - chosen.score) for x in (answer, *rivals) if x is not chosen
    ]
    if chosen.task is not task:
        learned = learn(chosen.task, Journal(task.options))
    labels = to_device(_numbered_like(answer.labels, chosen.labels, k), task.device)
    alone = Searched(chosen.searched.search, chosen.searched.search.judge(labels[None]))
    return chosen.task, learned, Found(as_members(labels, k), alone, final=True), others


@torch.no_grad()
def list_alternatives(rivals: list[Rival], labels: np.ndarray) -> list[Alternative]:
    """Beside the fit's ``labels``, the best first, and numbered like the clusters they overlap."""
    alternatives: list[Alternative] = []
    for rival in sorted(rivals, key=lambda rival: -rival.score):
        task, engine = rival.task, rival.searched.search
        k, own = engine.n_clusters, to_device(rival.labels, task.device)
        extended = _numbered_like(labels, _extend(rival, own), k)
        table = cross_table(labels, extended, (k, k))
        alternatives.append(
            {
                "number": rival.number,
                "labels": extended,
                "score": rival.score,
                "agreement": adjusted_rand(table),
                "shares": spread_over_views(engine.shares(own), *task.views),
                "views": [*compress(task.prepared.dataset.view_names, task.choice.used)],
                "cross_table": table,
            }
        )
    return alternatives


def _numbered_like(main: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    return np.where(labels < 0, -1, best_matching(cross_table(main, labels, (k, k)))[labels])


def _extend(rival: Rival, labels: Tensor) -> np.ndarray:
    """The rival's ``labels`` for the task's rows, and the mixture's for the other samples."""
    task, engine = rival.task, rival.searched.search
    prepared, views = task.prepared, task.views.numbers
    extended = np.full(len(prepared.mask), -1)
    if len(task.rows) < prepared.mask[:, views].any(axis=1).sum():
        mixture = fit_mixture(engine.samples, as_members(labels, engine.n_clusters))

        def label(samples: Samples) -> Tensor:
            return mixture_posterior(mixture, engine.weights, samples).argmax(dim=0)[:, None]

        found = map_samples(prepared, views, label, 1, task.device)[:, 0]
        extended = np.nan_to_num(found, nan=-1).astype(np.int64)
    extended[task.rows] = rival.labels
    return extended
