"""The search for the clusters: propose candidates, judge them, and refine by the views' shares."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import normalize, pad

from icer_core.devices import seeded_generator
from icer_core.equations.curriculum import curriculum_factor
from icer_core.equations.shapley import shares
from icer_core.search.factors import canonical_components, factor_scores, principal_components
from icer_core.search.guidance import Guide
from icer_core.search.judge import Candidates, Judge
from icer_core.search.mixture import log_votes, refine, residuals, whiten_views
from icer_core.search.neighbours import Graph, Neighbours, far_counts
from icer_core.search.partition import as_members, k_means, spectral_embedding
from icer_core.search.tuning import Tuning
from icer_core.search.views import Views, Weights, equalise_lengths, in_batches

_MOST_FACTORS = 64
_MOST_EXTRA = 16


class Search:
    """Every sample has one of the ``views``. ``known`` has each one's class, or -1."""

    def __init__(
        self,
        views: Views,
        given: Weights,
        n_clusters: int,
        seed: int,
        vacl: bool,
        tuning: Tuning,
        known: np.ndarray | None = None,
    ) -> None:
        weights = given.values
        self.views, self.weights, self.n_clusters, self.tuning = views, weights, n_clusters, tuning
        self._seed, self._vacl, self._n_factors = seed, vacl, min(n_clusters, _MOST_FACTORS)
        self._generator = seeded_generator(np.random.default_rng([seed, 5]), weights.device)
        self._counts = far_counts(views, n_clusters, tuning.far_neighbours)
        self._plain = Neighbours(views, self._counts)
        self.near = self._plain.graph(weights, tuning.near_neighbours)
        self._far = self._plain.graph(weights)
        self._prior = self.near + self._far
        graphs = self.near, self._far
        self._judge = Judge(views, given, graphs, self._generator, tuning)
        self.predictors = self._judge.predictors
        self._directions = views.map(equalise_lengths)
        leading = views.map(lambda x: equalise_lengths(x[:, : max(n_clusters + 2, 8)]))
        self._leading = Neighbours(leading, far_counts(views, n_clusters, tuning.near_neighbours))
        self._known, self._guide = known, None
        if known is not None and (known >= 0).any():
            graphs = self.near, self._prior
            self._guide = Guide(known, views, weights, graphs, self.predictors, tuning)

    def on(self, views: Views, weights: Weights) -> "Search":
        """The same search on other views."""
        settings = self.n_clusters, self._seed, self._vacl, self.tuning
        return Search(views, weights, *settings, self._known)

    def judge(self, labels: Tensor) -> Candidates:
        return self._judge(labels, self.n_clusters)

    def run(self, embedding: Tensor | None, progress: Callable[[float], None]) -> Candidates:
        """All candidates, the best first. ``embedding`` is the pretrained network's."""
        found = self._propose(embedding)
        progress(0.6)
        return self._guided(found.joined(self.judge(self._refine(found))).best_first())

    def propose_and_judge(self, embedding: Tensor | None) -> Candidates:
        """As ``run``, without the refinement."""
        return self._guided(self._propose(embedding))

    def _guided(self, found: Candidates) -> Candidates:
        """They keep their order. The judge would count a class against them that is no cluster."""
        if self._guide is None:
            return found
        labels = self._guide(self.vote(found), found.labels, self._finer)
        return self.judge(labels)._replace(score=found.score)

    def _finer(self) -> Tensor:
        k, generator = min(2 * self.n_clusters, self.views.n_samples), self._generator
        spectra = spectral_embedding([self.near, self._far], k, generator, self.views.present)
        return k_means(spectra, k, generator)

    def _propose(self, embedding: Tensor | None) -> Candidates:
        """Candidates that differ in distance, resolution and engine, the best first."""
        k, weights, directions = self.n_clusters, self.weights, self._directions
        factors = normalize(factor_scores(directions, weights, min(2 * k + 5, _MOST_FACTORS)))
        graphs = [self.near, self._far, self._leading.graph(weights), self._graph_of(factors)]
        points = [
            factor_scores(directions, weights, self._n_factors),
            normalize(canonical_components(directions, weights, k)),
        ]
        if embedding is not None:
            graphs.append(self._graph_of(embedding) + self._far)
            points.append(principal_components(embedding - embedding.mean(dim=0), k))
        # Small sets have many local optima, and more candidates cost little there.
        n_extra = min(self.tuning.extra_budget // self.views.n_samples, _MOST_EXTRA)
        tilts = np.random.default_rng(0).lognormal(0, 0.7, (n_extra, len(weights)))
        for i, tilt in enumerate(tilts):
            most = self.tuning.near_neighbours if i % 2 else None
            graphs.append(self._plain.graph(self._weighted(tilt), most))
        starts = self._cluster(graphs, points)
        # EM ruins curved clusters and long tails, so the first also stands without it.
        labels = torch.cat([self._em(starts, weights.expand(len(starts), -1)), starts[:1]])
        return self.judge(labels).best_first()

    def vote(self, found: Candidates) -> Tensor:
        """(K, n): the answer, as the mean of the finalists with their clusters matched."""
        finalists = as_members(found.labels[: self.tuning.finalists], self.n_clusters)
        total = finalists[0] * 1.01
        for members in finalists[1:]:
            overlap = (finalists[0] @ members.T).cpu()
            total = total + members[linear_sum_assignment(overlap, maximize=True)[1]]
        return total / total.sum(dim=0)

    def _refine(self, found: Candidates) -> Tensor:
        """New candidates, with the views weighted by the leader's game and its clusters' metric."""
        leader, least = found.labels[0], self.tuning.least_weight
        psi = shares(found.shapley[0].cpu().numpy())
        strength = psi / self.views.present.float().mean(dim=1).cpu().numpy().clip(1e-6)
        if not self.tuning.use_shares:
            strength = np.ones_like(psi)
        strength /= strength.max()
        equal, strong = self._weighted(np.ones_like(psi)), self._weighted(strength**3 + least**2)
        # VACL gives the weak views their turn, in case the leader is only the strongest one's.
        weak = self._weighted(curriculum_factor(strength, 1, 1) + least) if self._vacl else equal
        members = as_members(leader, self.n_clusters)
        whitened = Neighbours(whiten_views(self.views, members, self.tuning), self._counts)
        graphs = [whitened.graph(equal), self._leading.graph(strong)]
        graphs += [self._plain.graph(weak), self._leading.graph(weak)]
        # What the leader leaves unexplained may hold quite another clustering.
        rest = factor_scores(residuals(self._directions, members), equal, self._n_factors)
        starts = torch.cat([self._cluster(graphs, [rest]), leader.expand(2, -1)])
        labels = self._em(starts, torch.stack([equal, strong, equal, equal, equal, strong, equal]))
        return torch.cat([labels, self._relabel(leader, torch.stack([equal, strong, weak]))])

    def _relabel(self, leader: Tensor, weights: Tensor) -> Tensor:
        """Give each sample the cluster that its views predict from the others, a few times over."""
        members = as_members(leader.expand(len(weights), -1), self.n_clusters)
        for _ in range(self.tuning.relabelling_steps):
            odds = torch.einsum("cv,vckn->ckn", weights, self.predictors.log_odds(members))
            odds += self.tuning.relabelling_vote_weight * log_votes(self._prior, members)
            members = as_members(odds.argmax(dim=1), self.n_clusters)
        return self._none_empty(members.argmax(dim=1), leader.expand(len(weights), -1))

    def _weighted(self, factors: np.ndarray) -> Tensor:
        return self.weights * self.weights.new_tensor(factors / factors.max())

    def _graph_of(self, points: Tensor) -> Graph:
        count = max(self.tuning.near_neighbours, max(self._counts) // 2)
        return Neighbours(Views.single(points), [count]).graph()

    def _cluster(self, graphs: Sequence[Graph], points: Sequence[Tensor]) -> Tensor:
        """(C, n): k-means on each graph's spectrum, and then on each set of points."""
        k = self.n_clusters
        spectra = spectral_embedding(graphs, k, self._generator, self.views.present)
        padded = [pad(x, (0, k - x.shape[1])) for x in (*spectra, *points)]
        return k_means(torch.stack(padded), k, self._generator)

    def _em(self, labels: Tensor, weights: Tensor) -> Tensor:
        entries = labels.shape[1] * max(self.n_clusters, _MOST_FACTORS)
        batches = zip(in_batches(labels, entries), in_batches(weights, entries), strict=True)
        starts = ((as_members(some, self.n_clusters), own) for some, own in batches)
        refined = [
            refine(self.views, x, self._prior, w, self.tuning).argmax(dim=1) for x, w in starts
        ]
        return self._none_empty(torch.cat(refined), labels)

    def _none_empty(self, labels: Tensor, starts: Tensor) -> Tensor:
        """A cluster that its neighbours have swallowed gets back the samples that it began with."""
        sizes = labels.new_zeros(len(labels), self.n_clusters)
        sizes.scatter_add_(1, labels, torch.ones_like(labels))
        return torch.where(sizes.gather(1, starts) == 0, starts, labels)
