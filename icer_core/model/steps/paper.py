"""The paper's steps: autoencoders, one clustering of their embeddings, and its schedule."""

import numpy as np
from torch import Tensor

from icer_core.equations.assignment import as_members
from icer_core.model.steps.found import Found, Refined
from icer_core.model.task import Task
from icer_core.network.checkpoints import Journal
from icer_core.network.loop import train_last
from icer_core.network.networks import Network
from icer_core.network.paper_stages import PaperPretraining, PaperTraining
from icer_core.network.samples import Samples
from icer_core.network.stage import Stage
from icer_core.search.neighbours import Neighbours
from icer_core.search.partition import k_means, spectral_embedding

_NEIGHBOURS, _GRAPH_SAMPLES = 15, 10_000


def learning(task: Task, network: Network, samples: Samples) -> Stage:
    return PaperPretraining(network, samples, task.options, task.options.pretrain_epochs)


def search(task: Task, learned: Network, n_clusters: int, journal: Journal) -> Found:
    def start() -> dict[str, Tensor]:
        members = _spectral_start(task, learned, n_clusters)
        journal.report.clustering(1)
        return {"members": members}

    return Found(journal.once(start, task.device)["members"])


def refine(task: Task, learned: Network, found: Found, journal: Journal) -> Refined:
    some = task.samples.head(_GRAPH_SAMPLES)
    start, network = (learned.with_clusters(some, found.members) for _ in range(2))
    stage = PaperTraining(network, task.samples, task.options, task.options.epochs)
    contributions = train_last(stage, task.views, journal)
    members = as_members(network(task.samples).argmax(dim=1), network.n_clusters)
    return Refined(start, network, Found(members), contributions)


def final_labels(task: Task, learned: Network, found: Found, journal: Journal) -> np.ndarray:
    return refine(task, learned, found, journal).found.labels


def _spectral_start(task: Task, learned: Network, n_clusters: int) -> Tensor:
    """(K, n): one spectral clustering of the embeddings' joined neighbour graphs."""
    some, rng = task.samples.head(_GRAPH_SAMPLES), np.random.default_rng([task.options.seed, 5])
    points = [z[rows] for z, rows in zip(learned.encoder(some.stacked), some.rows, strict=True)]
    neighbours = Neighbours(Samples.of(points, some.mask), [_NEIGHBOURS] * len(points))
    spectrum = spectral_embedding([neighbours.graph(learned.trust)], n_clusters, rng)
    return as_members(k_means(spectrum, n_clusters, rng)[0], n_clusters)
