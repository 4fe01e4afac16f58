"""The steps from prepared views to a trained network: learn, search and refine.

Each preset has a module with the same four functions, and only this one chooses between them.
"""

import numpy as np
import torch

from icer_core.model.steps import default, paper
from icer_core.model.steps.found import Found, Refined
from icer_core.model.task import Task
from icer_core.network.checkpoints import Journal
from icer_core.network.loop import train
from icer_core.network.networks import NETWORKS, Network

_PRESETS = {"default": default, "paper": paper}
_SAMPLES_PER_PROVISIONAL_CLUSTER = 10


def learn(task: Task, journal: Journal) -> Network:
    """Train the autoencoders with no labels. K plays no part, so it can be chosen afterwards."""
    samples, options = task.samples_to_learn_from(), task.options
    rng = np.random.default_rng([options.seed, 0])
    k = len(samples) // _SAMPLES_PER_PROVISIONAL_CLUSTER
    k = max(2, min(k, task.tuning.provisional_clusters))
    network = NETWORKS[options.preset](task.weights.values.cpu(), samples.stacked.shape[2], k, rng)
    first = samples.head(k)
    network.to(task.device).place_centres(first, torch.eye(k, len(first), device=task.device))
    stage = _PRESETS[options.preset].learning(task, network, samples)
    journal.report.expect(stage.n_epochs + options.epochs)
    train(stage, task.views, journal)
    return network


@torch.no_grad()
def search(task: Task, learned: Network, n_clusters: int, journal: Journal) -> Found:
    return _PRESETS[task.options.preset].search(task, learned, n_clusters, journal)


@torch.no_grad()
def refine(task: Task, learned: Network, found: Found, journal: Journal) -> Refined:
    """Train on from the answer with the paper's losses, until the network gives it too."""
    return _PRESETS[task.options.preset].refine(task, learned, found, journal)


@torch.no_grad()
def final_labels(task: Task, learned: Network, found: Found, journal: Journal) -> np.ndarray:
    """The labels on which a fit would end, with no more training than it takes to know them."""
    return _PRESETS[task.options.preset].final_labels(task, learned, found, journal)
