"""The steps from prepared views to a trained network: learn, search and refine."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icer_core.equations.assignment import as_members
from icer_core.model.task import Task
from icer_core.network.checkpoints import Journal
from icer_core.network.default_stages import Learning, Refining
from icer_core.network.game import Contributions
from icer_core.network.loop import train, train_last
from icer_core.network.networks import NETWORKS, Network
from icer_core.network.paper_stages import PaperPretraining, PaperTraining
from icer_core.network.samples import Samples
from icer_core.network.stage import Stage
from icer_core.search.judge import Candidates
from icer_core.search.neighbours import Neighbours
from icer_core.search.partition import k_means, spectral_embedding
from icer_core.search.selection import Search

_PAPER_NEIGHBOURS, _PAPER_GRAPH_SAMPLES = 15, 10_000
_SAMPLES_PER_PROVISIONAL_CLUSTER = 10


class Searched(NamedTuple):
    """The default's ``search``, and its ``candidates`` with the best first."""

    search: Search
    candidates: Candidates


class Found(NamedTuple):
    """The (K, n) ``members`` of the answer. The paper's preset has not ``searched`` for it.

    An answer that is ``final`` was chosen by the user, and refining does not move it.
    """

    members: Tensor
    searched: Searched | None = None
    final: bool = False


class Refined(NamedTuple):
    """``start`` is the network before refining, and ``found`` the answer that ``network`` gives."""

    start: Network
    network: Network
    found: Found
    contributions: Contributions


def learn(task: Task, journal: Journal) -> Network:
    """Train the autoencoders with no labels. K plays no part, so it can be chosen afterwards."""
    samples, options = task.samples_to_learn_from(), task.options
    rng = np.random.default_rng([options.seed, 0])
    k = len(samples) // _SAMPLES_PER_PROVISIONAL_CLUSTER
    k = max(2, min(k, task.tuning.provisional_clusters))
    network = NETWORKS[options.preset](task.weights.values.cpu(), samples.stacked.shape[2], k, rng)
    first = samples.head(k)
    network.to(task.device).place_centres(first, torch.eye(k, len(first), device=task.device))
    if options.preset == "paper":
        stage: Stage = PaperPretraining(network, samples, options, options.pretrain_epochs)
    else:
        stage = Learning(network, samples, options, task.tuning, len(task.rows))
    journal.report.expect(stage.n_epochs + options.epochs)
    train(stage, task.views, journal)
    return network


@torch.no_grad()
def search(task: Task, learned: Network | None, n_clusters: int, journal: Journal) -> Found:
    """Without a ``learned`` network, the default goes by the prepared views alone."""
    options, report = task.options, journal.report
    if options.preset == "paper" and learned:

        def start() -> dict[str, Tensor]:
            members = _spectral_start(task, learned, n_clusters)
            report.clustering(1)
            return {"members": members}

        return Found(journal.once(start, task.device)["members"])
    embedding = learned.embed(task.informative) if learned and options.pretrain_epochs else None
    settings = n_clusters, options.seed, options.vacl, task.tuning, task.known
    engine = Search(task.informative, task.weights, embedding, *settings)

    def run() -> dict[str, Tensor]:
        report.clustering(0.2)
        candidates = engine.run(report.clustering)
        report.clustering(1)
        return candidates._asdict()

    return _answer(task, Searched(engine, Candidates(**journal.once(run, task.device))))


@torch.no_grad()
def refine(task: Task, learned: Network, found: Found, journal: Journal) -> Refined:
    """Train on from the answer with the paper's losses, until the network gives it too."""
    samples, options, tuning = task.samples, task.options, task.tuning
    if found.searched is None:
        some = samples.head(_PAPER_GRAPH_SAMPLES)
        start, network = (learned.with_clusters(some, found.members) for _ in range(2))
        stage = PaperTraining(network, samples, options, options.epochs)
        return Refined(start, network, found, train_last(stage, task.views, journal))

    network, n_epochs, (engine, candidates) = learned, options.epochs, found.searched
    if not (found.final or task.is_guided) and tuning.moving_epochs:
        arguments = tuning.moving_epochs, found.members, engine.evidence, tuning
        moving = Refining(network, samples, options, *arguments, moving=True)
        train(moving, task.views, journal)
        network, n_epochs = moving.network, n_epochs - moving.n_epochs
        moved = engine.judge(network(samples).argmax(dim=1)[None])
        if moved.score[0] > candidates.score[0]:
            found = _answer(task, Searched(engine, moved.joined(candidates)))
    fixed = Refining(network, samples, options, n_epochs, found.members, engine.evidence, tuning)
    return Refined(learned, fixed.network, found, train_last(fixed, task.views, journal))


def _answer(task: Task, searched: Searched) -> Found:
    """Unless classes are known, the largest cluster comes first."""
    engine, candidates = searched
    members = as_members(engine.answer(candidates), engine.n_clusters)
    if not task.is_guided:
        members = members[members.sum(dim=1).argsort(descending=True, stable=True)]
    return Found(members, searched)


def _spectral_start(task: Task, learned: Network, n_clusters: int) -> Tensor:
    """(K, n): one spectral clustering of the embeddings' joined neighbour graphs."""
    some, rng = (
        task.samples.head(_PAPER_GRAPH_SAMPLES),
        np.random.default_rng([task.options.seed, 5]),
    )
    points = [z[rows] for z, rows in zip(learned.encoder(some.stacked), some.rows, strict=True)]
    neighbours = Neighbours(Samples.of(points, some.mask), [_PAPER_NEIGHBOURS] * len(points))
    spectrum = spectral_embedding([neighbours.graph(learned.trust)], n_clusters, rng)
    return as_members(k_means(spectrum, n_clusters, rng)[0], n_clusters)
