"""From a refined network to the model that predicts, with probabilities that mean what they say.

The network has learnt its samples' labels by heart, and a mixture is too plain to give them all.
The model pools the two, with the weights under which it is as sure of each sample as a refit
would warrant. ``benchmarks.evidence`` checks that against refits.
"""

import numpy as np
import torch
from scipy import optimize, special
from torch import Tensor

from icer_core.devices import to_device
from icer_core.equations.partitions import best_matching
from icer_core.model.predicting.predictor import Predictor, opinions
from icer_core.model.steps.found import Found, Refined
from icer_core.model.task import Task
from icer_core.search.mixture import fit_mixture, fit_sharpness, posterior

_MOST_ENTRIES = 2**18  # samples times clusters, which is plenty for two weights
_REFIT_TEMPERATURE = 0.15  # about how far behind a candidate can be, and still win in a refit
# The parts of a sample's support that come from the rival opinions, and of those from the views
DOUBT, _VIEWS_SAY = 0.5, 0.4


@torch.no_grad()
def fit_predictor(task: Task, refined: Refined) -> Predictor:
    """It takes the views in the order in which they were given."""
    samples, network, found = task.samples, refined.network, refined.found
    members = found.members
    densities, sharpness = fit_mixture(samples, members), fit_sharpness(samples, members)

    some = samples.head(_MOST_ENTRIES // network.n_clusters)
    log_odds, vote = opinions(network, densities, some), _rival_opinion(found)
    rivals = log_odds[1].exp() if vote is None else vote[:, : len(some)]
    support = members[:, : len(some)].lerp(rivals, DOUBT)
    # The paper's labels are the network's alone.
    pooling = fit_pooling(log_odds, support, with_mixture=task.options.preset != "paper")

    order = np.argsort(task.views.numbers)
    return Predictor(
        used=task.choice.used,
        network=network.with_views(order),
        embedder=refined.start.with_views(order),
        densities=[densities[v] for v in order],
        pooling=pooling,
        sharpness=sharpness[order],
    )


def _rival_opinion(found: Found) -> Tensor | None:
    """(K, n), if the answer had rivals: their vote, and the views' held-out predictions.

    The candidates have all seen the same samples, so they can agree on one that a refit would move.
    """
    if found.searched is None or found.final:
        return None
    (search, candidates), members = found.searched, found.members
    vote = search.vote(candidates, _REFIT_TEMPERATURE)
    vote = vote[to_device(best_matching((vote @ members.T).cpu().numpy()), vote.device)]
    odds = torch.tensordot(search.weights, search.evidence(members), 1)
    return vote.lerp(posterior(odds + (members.sum(dim=1, keepdim=True) + 1).log()), _VIEWS_SAY)


def fit_pooling(log_odds: Tensor, support: Tensor, with_mixture: bool = True) -> np.ndarray:
    """(2,): the weights under which (2, K, n) opinions best predict the (K, n) ``support``."""
    given, target = (x.cpu().double().numpy() for x in (log_odds, support))
    n, observed = target.shape[1], (given * target).sum(axis=(1, 2))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = special.log_softmax(np.tensordot(weights, given, 1), axis=0)
        expected = (given * np.exp(log_p)).sum(axis=(1, 2))
        return -(target * log_p).sum() / n, (expected - observed) / n

    bounds = [(0.1, 30), (0, 30 if with_mixture else 0)]
    return optimize.minimize(loss, [1, 0.5 * with_mixture], jac=True, bounds=bounds).x
