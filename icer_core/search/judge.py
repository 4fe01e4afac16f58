"""A score for each candidate clustering, from held-out predictions and from the neighbours."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icer_core.devices import in_batches
from icer_core.equations.assignment import as_members
from icer_core.network.samples import Samples
from icer_core.network.tuning import Tuning
from icer_core.search.held_out import HeldOutPredictors
from icer_core.search.mixture import log_likelihood
from icer_core.search.neighbours import Graph, edge_shares
from icer_core.search.views import Weights

_FLOOR = 0.01  # differences below this in a term are chance, and its logarithm must not see them
_STRAYS = 3  # samples on the wrong side of a gap, which chance can put there
_FEWEST_MEMBERS = 4  # fewer samples that lie apart are outliers, and no cluster


class Candidates(NamedTuple):
    """C clusterings: (C, n) ``labels`` and the (C,) ``score``.

    ``view`` has the number of the view that a candidate is the own clustering of, or -1.
    """

    labels: Tensor
    score: Tensor
    view: Tensor

    def joined(self, *others: "Candidates") -> "Candidates":
        return Candidates(*map(torch.cat, zip(self, *others, strict=True)))

    def best_first(self) -> "Candidates":
        order = self.score.argsort(descending=True, stable=True)
        return Candidates(*(field[order] for field in self))


class Learned(NamedTuple):
    """The network's ``embedding``, and how far the judge may ``trust`` it, from 0 to 1."""

    embedding: Tensor
    trust: Tensor


class Judge:
    """``graphs`` are the views' graphs with few and with many neighbours.

    ``joint`` has the near neighbours in the views' joint factors.
    """

    def __init__(
        self,
        samples: Samples,
        weights: Weights,
        graphs: tuple[Graph, Graph],
        predictors: HeldOutPredictors,
        tuning: Tuning,
        joint: Graph | None = None,
        learned: Learned | None = None,
    ) -> None:
        self._samples, self._predictors, self._tuning = samples, predictors, tuning
        self._weights, self._checks = weights
        (self._near, self._far), self._joint, self._learned = graphs, joint, learned

    def __call__(self, labels: Tensor, n_clusters: int) -> Candidates:
        entries = labels.shape[1] * n_clusters * len(self._weights)
        parts = (self._score(as_members(some, n_clusters)) for some in in_batches(labels, entries))
        return Candidates(labels, torch.cat([*parts]), torch.full_like(labels[:, 0], -1))

    def _score(self, members: Tensor) -> Tensor:
        tuning, weights = self._tuning, self._weights
        sizes = members.mean(dim=2, keepdim=True)
        odds, prior = self._predictors.log_odds(members), (sizes + 1e-4).log()
        empty = 100 * (sizes == 0).sum(dim=(1, 2))
        predictability = _log(_predictability(members, odds, weights, prior))
        if "unrelated" in self._checks:
            # Where views know different factors, the right clusters leak in each of them.
            return predictability + log_likelihood(self._samples, members, weights, tuning) - empty
        leak = tuning.near_gap_weight * self._near_leak(members)
        leak += tuning.far_gap_weight * _log_leak(self._far, members)
        # Among few samples a gap turns on a handful of edges, and often on one view's alone.
        gap_trust = min(len(self._samples) / tuning.few_samples, 1)
        weight = tuning.predictability_weight
        if "related" in self._checks:  # the views' held-out predictions then count more, up to 1
            weight = 1 - gap_trust * (1 - weight)
        score = weight * predictability - gap_trust * leak
        if "related" in self._checks:  # or else a candidate's agreement is what it made of chance
            by_chance = tuning.chance_agreement * members.shape[1] / members.shape[2]
            score += tuning.agreement_weight * _log(agreement_of_views(odds, prior) + by_chance)
        if self._learned:
            spread = _spread_within(self._learned.embedding, members)
            score -= tuning.tightness_weight * self._learned.trust * _log(spread)
        return score - empty

    def _near_leak(self, members: Tensor) -> Tensor:
        """Two clusters that only one view confuses leak in its graph, but not in the joint one.

        The factors of few samples follow their noise, so a small set goes by the views' graphs.
        """
        tuning, own = self._tuning, _log_leak(self._near, members, self._forced(members))
        if self._joint is None:
            return own
        weight = np.interp(
            len(self._samples), [tuning.few_samples, tuning.joint_at], [0, tuning.joint_part]
        )
        return own.lerp(_log_leak(self._joint, members), float(weight))

    def _forced(self, members: Tensor) -> Tensor:
        """(C, K): the share of the near graph's edges that must leave a cluster, because it has
        fewer members than each of them has neighbours.
        """
        count, present = self._tuning.near_neighbours, self._samples.present.float()
        sizes = members @ present.T
        forced = sizes * (count + 1 - sizes).clamp_min(0) * (sizes >= _FEWEST_MEMBERS)
        return forced.sum(dim=2) / (2 * count * present.sum())


def _log(term: Tensor) -> Tensor:
    return (term + _FLOOR).log()


def _predictability(members: Tensor, odds: Tensor, weights: Tensor, prior: Tensor) -> Tensor:
    """(C,): the part of the labels' entropy that the views' held-out predictions remove."""
    predicted = (torch.tensordot(weights, odds, 1) + prior).log_softmax(dim=1)
    left, entropy = ((members * x).sum(dim=(1, 2)) for x in (predicted, prior))
    return (1 - left / entropy.clamp_max(-1e-6)).clamp_min(0)


def agreement_of_views(odds: Tensor, prior: Tensor) -> Tensor:
    """(C,): the log-odds, per sample, that its views belong together, given the clusters."""
    ratios = ((odds + prior).log_softmax(dim=2) - prior).sum(dim=0)
    return (prior + ratios).logsumexp(dim=1).mean(dim=1).clamp_min(0)


def _log_leak(graph: Graph, members: Tensor, forced: Tensor | float = 0) -> Tensor:
    """(C,): the edges that leave a cluster, over what chance would give, as a root mean square.

    A cut through a smooth gradient is easy to predict, but has no gap, and so it leaks.
    """
    within, volume = edge_shares(graph, members)
    leak = (volume - within - forced + 1e-9) / (
        (volume - forced).clamp_min(0) * (1 - volume) + 1e-9
    )
    return _log(leak.clamp(0, 1).square().mean(dim=1).sqrt() + _STRAYS / graph.n)


def _spread_within(points: Tensor, members: Tensor) -> Tensor:
    """(C,): the part of the points' variance that lies within the clusters."""
    centred = points - points.mean(dim=0)
    between = (members @ centred).square().sum(dim=2) / members.sum(dim=2).clamp_min(1)
    return (1 - between.sum(dim=1) / centred.square().sum().clamp_min(1e-9)).clamp_min(0)
