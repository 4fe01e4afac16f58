"""Other clusterings that the data supports, with a label for every sample."""

from collections.abc import Iterator
from itertools import compress, islice
from typing import NamedTuple, TypedDict

import numpy as np
import torch
from torch import Tensor

from icer_core.devices import to_device
from icer_core.equations.assignment import as_members
from icer_core.equations.partitions import adjusted_rand, best_matching, cross_table
from icer_core.errors import InputError
from icer_core.model.steps import Found, Searched, learn, search
from icer_core.model.task import Task
from icer_core.network.checkpoints import Journal
from icer_core.network.networks import Network
from icer_core.network.samples import Samples, map_samples, spread_over_views
from icer_core.network.tuning import Tuning
from icer_core.options import MOST_ALTERNATIVES
from icer_core.reports.clusters import AlternativeSummary
from icer_core.search.mixture import fit_mixture, mixture_posterior

DISTINCT = 0.7  # the ARI below which two clusterings are different answers
_OWN_GROUPING = 0.25  # the ARI below which a view's own clustering is more than a blurred answer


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


class Distinct(NamedTuple):
    labels: np.ndarray
    score: float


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
    if found.searched is None:
        return []
    answer, rivals = found.members.argmax(dim=0), []
    seen = [answer.cpu().numpy()]
    if (task.choice.allowed & ~task.choice.used).any():
        wider = task.with_views(task.choice.allowed)
        if searched := search(wider, None, len(found.members), Journal(task.options)).searched:
            baseline = float(searched.search.judge(answer[None]).score[0])
            for labels, score in islice(
                distinct_candidates(searched, seen, task.tuning, baseline), 1
            ):
                rivals.append(Rival(0, labels, score, wider, searched))
                seen.append(labels)
    others = distinct_candidates(found.searched, seen, task.tuning)
    for labels, score in islice(others, MOST_ALTERNATIVES - len(rivals)):
        rivals.append(Rival(0, labels, score, task, found.searched))
    rivals.sort(key=lambda rival: -rival.score)
    return [rival._replace(number=i) for i, rival in enumerate(rivals, 1)]


def distinct_candidates(
    searched: Searched, answers: list[np.ndarray], tuning: Tuning, baseline: float | None = None
) -> Iterator[Distinct]:
    """Those that differ from the ``answers`` and from each other, with their scores less the
    ``baseline``, or else less the leader's.

    The runner-up comes first. Next are the views' own clusterings, which the judge seldom prefers,
    since the other views do not share them. Further runners-up come last.
    """
    labels, scores, owners = (x.cpu().numpy() for x in searched.candidates)
    scores = scores - (scores[0] if baseline is None else baseline)
    k, mask, seen = searched.search.n_clusters, searched.search.samples.mask, [*answers]

    def agreement(i: int, other: np.ndarray, among: np.ndarray | slice = slice(None)) -> float:
        return adjusted_rand(cross_table(labels[i][among], other[among], (k, k)))

    def new(numbers: list[int]) -> Iterator[Distinct]:
        for i in numbers:
            if all(agreement(i, other) < DISTINCT for other in seen):
                seen.append(labels[i])
                yield Distinct(labels[i], float(scores[i]))

    close = np.flatnonzero(scores >= -tuning.alternative_margin).tolist()
    yield from islice(new(close), 1)
    for i in np.flatnonzero(owners >= 0).tolist():
        if agreement(i, answers[0], mask[:, owners[i]]) < _OWN_GROUPING and (
            scores[i] >= -tuning.own_view_margin
            or searched.search.is_clear_in(owners[i], searched.candidates.labels[i])
        ):
            yield from new([i])
    yield from new(close)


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
    answer = Rival(0, found.members.argmax(dim=0).cpu().numpy(), 0, task, found.searched)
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
