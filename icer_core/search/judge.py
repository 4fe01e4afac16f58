"""A score for each candidate clustering, from the views' game on held-out predictions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icer_core.equations.shapley import shapley_weights
from icer_core.equations.transport import cost_from_certainty
from icer_core.search.held_out import HeldOutPredictors
from icer_core.search.mixture import log_likelihood
from icer_core.search.neighbours import Graph, edge_shares
from icer_core.search.partition import adjusted_rand, as_members
from icer_core.search.tuning import Tuning
from icer_core.search.views import Views, Weights, in_batches

DISTINCT = 0.7  # the ARI below which two clusterings are different answers
_ORDERS = 8
_FLOOR = 0.01  # differences below this in a term are chance, and its logarithm must not see them


class Candidates(NamedTuple):
    """C clusterings: (C, n) ``labels``, the (C,) ``score``, and the (C, V) Shapley values."""

    labels: Tensor
    score: Tensor
    shapley: Tensor

    def joined(self, *others: "Candidates") -> "Candidates":
        return Candidates(*map(torch.cat, zip(self, *others, strict=True)))

    def best_first(self) -> "Candidates":
        order = self.score.argsort(descending=True, stable=True)
        return Candidates(*(field[order] for field in self))

    def distinct(self, others: list[Tensor], least: Tensor) -> Iterator[int]:
        """In order, those with at least this score that differ from all before them."""
        for i in range(int((self.score >= least).sum())):
            if adjusted_rand(torch.stack(others), self.labels[i]).max() < DISTINCT:
                others = [*others, self.labels[i]]
                yield i


class Judge:
    """``near`` and ``far`` are the views' graphs with few and with many neighbours."""

    def __init__(
        self,
        views: Views,
        weights: Weights,
        graphs: tuple[Graph, Graph],
        generator: torch.Generator,
        tuning: Tuning,
    ) -> None:
        self._views = views
        self._weights, self._views_agree = weights
        (self._near, self._far), self._tuning = graphs, tuning
        self.predictors = HeldOutPredictors(views, generator, tuning)
        game = shapley_weights(len(views.points), _ORDERS, np.random.default_rng(0))
        self._coalitions, self._coefficients = map(self._weights.new_tensor, game)

    def __call__(self, labels: Tensor, n_clusters: int) -> Candidates:
        entries = labels.shape[1] * n_clusters * len(self._weights)
        first, *rest = (self._judge(some, n_clusters) for some in in_batches(labels, entries))
        return first.joined(*rest)

    def _judge(self, labels: Tensor, n_clusters: int) -> Candidates:
        members, tuning = as_members(labels, n_clusters), self._tuning
        sizes = members.mean(dim=2, keepdim=True)
        odds, prior = self.predictors.log_odds(members), (sizes + 1e-4).log()
        shapley = self._play(labels, odds, prior)
        if not tuning.use_shares:
            shapley = shapley.mean(dim=1, keepdim=True).expand_as(shapley)
        # The root prefers what many views support to what one view alone can predict.
        support = (shapley * self._views.present.float().mean(dim=1)).sqrt() @ self._weights
        score = (support + _FLOOR).log()
        likelihood = log_likelihood(self._views, members, self._weights, tuning)
        if self._views_agree:
            score += tuning.agreement_weight * (_agreement(odds, prior) + _FLOOR).log()
            score -= tuning.near_gap_weight * (_leak(self._near, members) + _FLOOR).log()
            score -= tuning.far_gap_weight * (_leak(self._far, members) + _FLOOR).log()
            score += tuning.likelihood_weight * likelihood
        else:  # where views know different factors, the right clusters leak in each of them
            score += likelihood
        n_empty = (sizes == 0).sum(dim=(1, 2))
        return Candidates(labels, score - 100 * n_empty, shapley)

    def _play(self, labels: Tensor, odds: Tensor, prior: Tensor) -> Tensor:
        """(C, V): phi under E(S) = exp(-UOT(p, q^S)), where p is the candidate.

        It is a fraction of what the clusters' sizes alone leave to gain, which corrects for chance.
        """

        def utility(coalition: Tensor) -> Tensor:
            fused = torch.tensordot(coalition, odds, 1).add_(prior).softmax(dim=1)
            return cost_from_certainty(fused.gather(1, labels[:, None])).neg().exp().mean(dim=2)

        values = torch.cat([*map(utility, self._coalitions)], dim=1)
        return (values @ self._coefficients).clamp_min(0) / (1.001 - values[:, :1])


def _agreement(odds: Tensor, prior: Tensor) -> Tensor:
    """(C,): the log-odds, per sample, that its views belong together, given the clusters."""
    ratios = ((odds + prior).log_softmax(dim=2) - prior).sum(dim=0)
    return (prior + ratios).logsumexp(dim=1).mean(dim=1).clamp_min(0)


def _leak(graph: Graph, members: Tensor) -> Tensor:
    """(C,): the edges that leave a cluster, over what chance would give, as a root mean square.

    A cut through a smooth gradient is easy to predict, but has no gap, and so it leaks.
    """
    within, volume = edge_shares(graph, members)
    leak = (volume - within + 1e-9) / (volume * (1 - volume) + 1e-9)
    return leak.clamp(0, 1).square().mean(dim=1).sqrt()
