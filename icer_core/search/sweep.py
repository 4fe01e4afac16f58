"""The search in small, for many numbers of clusters at once."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from icer_core.equations.assignment import as_members
from icer_core.network.samples import Samples
from icer_core.network.tuning import TUNING
from icer_core.search.dependence import dependence_left
from icer_core.search.factors import canonical_components, factor_scores
from icer_core.search.guidance import Guide
from icer_core.search.held_out import HeldOutPredictors
from icer_core.search.judge import Judge, Learned, agreement_of_views
from icer_core.search.mixture import log_likelihood, refine
from icer_core.search.neighbours import Graph, Neighbours, far_counts, modularity, normalised_cut
from icer_core.search.partition import k_means, spectral_embedding
from icer_core.search.views import Weights, equalise_lengths

_CLOSEST = 5  # so few neighbours that even a small cluster can hold them all
# About half of the search's effort, since each of many K pays for it
_RESTARTS, _QUICK = 2, replace(TUNING, em_steps=4, far_neighbours=40)


class Quality(NamedTuple):
    """``likelihood`` is the gain over one cluster."""

    modularity: float
    separation: float
    likelihood: float


class Sweep:
    """The graphs of its ``quality`` do not depend on K, so that can be compared between them.

    It finds up to ``most`` clusters. ``embedding`` is what the network has learned of the samples.
    """

    def __init__(
        self,
        views: Samples,
        weights: Weights,
        most: int,
        rng: np.random.Generator,
        embedding: Tensor | None = None,
    ) -> None:
        self._views, self._weights, self._most, self._rng = views, weights, most, rng
        # Of views that share nothing, the network has learnt only what chance gave its samples.
        self._embedding = embedding if "related" in weights.checks else None
        counts = [int(max(0.8 * len(x) ** 0.5, _CLOSEST + 1)) for x in views.points]
        self._neighbours = Neighbours(views, counts)
        self._near = self._neighbours.graph(weights.values, TUNING.near_neighbours)
        self._wide = self._neighbours.graph(weights.values)
        self._prior = self._near + self._wide
        self._graphs = [self._prior]
        if self._embedding is not None:
            count = max(TUNING.near_neighbours, max(counts) // 2)
            self._graphs.append(Neighbours(Samples.single(self._embedding), [count]).graph())
        self._spectra = spectral_embedding(self._graphs, most, rng, views.present)
        self._far_neighbours = Neighbours(views, far_counts(views, 2, _QUICK.far_neighbours))
        self._far_graphs: dict[int, tuple[Graph, Graph]] = {}
        directions = views.map(equalise_lengths)
        self._factors = factor_scores(directions, weights.values, most)
        self._canonical = canonical_components(directions, weights.values, most)
        joint = Samples.single(normalize(self._factors))
        self._joint = Neighbours(joint, [TUNING.near_neighbours]).graph()
        self._predictors = HeldOutPredictors(views, rng, TUNING)

    def among(self, rows: np.ndarray) -> "Sweep":
        """A new sweep of these samples alone."""
        embedding = None if self._embedding is None else self._embedding[rows]
        return Sweep(self._views.take(rows), self._weights, self._most, self._rng, embedding)

    def cluster(self, k: int) -> Tensor:
        """(n,): the judge's choice among the graphs' spectra, the embedding and the factors."""
        curved = [*normalize(self._spectra[:, :, :k], dim=2)]
        if self._embedding is not None:
            curved.append(self._embedding)
        points = [*curved, self._factors[:, :k], normalize(self._canonical[:, :k])]
        width = max(x.shape[1] for x in points)
        padded = torch.stack([pad(x, (0, width - x.shape[1])) for x in points])
        starts = k_means(padded, k, self._rng, _RESTARTS)

        far, prior = self._graphs_with(max(far_counts(self._views, k, _QUICK.far_neighbours)))
        members = as_members(starts, k)
        refined = refine(self._views, members, prior, self._weights.values, _QUICK).argmax(dim=1)
        learned = None
        if self._embedding is not None:
            learned = Learned(self._embedding, self._trust(members[1 : len(curved)]))
        graphs = self._near, far
        judge = Judge(
            self._views, self._weights, graphs, self._predictors, TUNING, self._joint, learned
        )
        # EM ruins curved clusters and long tails, so some also stand without it.
        return judge(torch.cat([refined, starts[: len(curved)]]), k).best_first().labels[0]

    def guided(self, labels: Tensor, k: int, known: np.ndarray) -> Tensor:
        """(n,): the ``labels``, moved toward the ``known`` classes. Cluster c is class c."""

        def finer() -> Tensor:
            return k_means(self._spectra, min(2 * k, len(labels)), self._rng, _RESTARTS)

        graphs = self._near, self._prior
        guide = Guide(known, self._views, self._weights.values, graphs, self._predictors, TUNING)
        return guide(as_members(labels, k), labels[None], finer)[0]

    def quality(self, labels: Tensor, k: int) -> Quality:
        members = as_members(labels[None], k)
        kept_together = modularity(self._wide, members)
        if self._embedding is not None:
            learned = modularity(self._graphs[1], members)
            kept_together = kept_together.lerp(learned, self._overall_trust)
        closest = self._neighbours.graph(self._weights.values, _CLOSEST)
        return Quality(
            float(kept_together),
            1 - float(normalised_cut(closest, members)),
            self._likelihood(members) - self._likelihood_of_one,
        )

    def agreement(self, labels: Tensor, k: int) -> float | None:
        """The judge's term. Between views that are not related it would be chance."""
        if "related" not in self._weights.checks:
            return None
        members = as_members(labels[None], k)
        prior = (members.mean(dim=2, keepdim=True) + 1e-4).log()
        return float(agreement_of_views(self._predictors.log_odds(members), prior))

    def _graphs_with(self, count: int) -> tuple[Graph, Graph]:
        """The far graph with this many neighbours, and its sum with the near one."""
        if count not in self._far_graphs:
            far = self._far_neighbours.graph(self._weights.values, count)
            self._far_graphs[count] = far, self._near + far
        return self._far_graphs[count]

    def _trust(self, members: Tensor) -> Tensor:
        """In the embedding, from 0 to 1: how nearly (C, K, n) clusters are all that views share."""
        left = dependence_left(self._predictors.features, members).min()
        return (1 - left / TUNING.shared_beyond).clamp_min(0)

    @cached_property
    def _overall_trust(self) -> Tensor:
        """Too few clusters leave much over, whatever the data. So it goes by the most."""
        labels = k_means(self._spectra[1:], self._most, self._rng, _RESTARTS)
        return self._trust(as_members(labels, self._most))

    @cached_property
    def _likelihood_of_one(self) -> float:
        return self._likelihood(self._weights.values.new_ones(1, 1, len(self._views)))

    def _likelihood(self, members: Tensor) -> float:
        return float(log_likelihood(self._views, members, self._weights.values, TUNING))
