"""The search for the clusters: propose candidates, judge them, and propose more from the leader."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from icer_core.devices import in_batches, to_device
from icer_core.equations.assignment import as_members
from icer_core.equations.curriculum import curriculum_factor
from icer_core.equations.partitions import best_matching, cross_table
from icer_core.network.game import evidence_game
from icer_core.network.samples import Samples
from icer_core.network.tuning import Tuning
from icer_core.search.dependence import dependence_left
from icer_core.search.factors import canonical_components, factor_scores
from icer_core.search.guidance import Guide
from icer_core.search.held_out import HeldOutPredictors
from icer_core.search.judge import Candidates, Judge, Learned
from icer_core.search.mixture import log_votes, refine, residuals, whiten_views
from icer_core.search.neighbours import Graph, Neighbours, far_counts, normalised_cut
from icer_core.search.partition import k_means, spectral_embedding
from icer_core.search.views import Weights, equalise_lengths

_MOST_FACTORS = 64
_MOST_EXTRA = 16
_MOST_VOTERS = 12
_GAME_SAMPLES = 500
_LEAST_WEIGHT = 0.1  # at 0, the edges of samples that share only that view would be 0 / 0


class Search:
    """Every one of the ``samples`` has a view. ``known`` has each one's class, or -1.

    ``embedding`` is what the network has learned of them, if it has.
    """

    def __init__(
        self,
        samples: Samples,
        given: Weights,
        embedding: Tensor | None,
        n_clusters: int,
        seed: int,
        vacl: bool,
        tuning: Tuning,
        known: np.ndarray | None = None,
    ) -> None:
        weights = given.values
        self.samples, self.weights, self.n_clusters = samples, weights, n_clusters
        self._vacl, self._tuning, self._n_factors = vacl, tuning, min(n_clusters, _MOST_FACTORS)
        self._rng = np.random.default_rng([seed, 5])
        self._counts = far_counts(samples, n_clusters, tuning.far_neighbours)
        self._plain = Neighbours(samples, self._counts)
        self._near = self._plain.graph(weights, tuning.near_neighbours)
        self._far = self._plain.graph(weights)
        self._prior = self._near + self._far
        self._directions = samples.map(equalise_lengths)
        leading = samples.map(lambda x: equalise_lengths(x[:, : max(n_clusters + 2, 8)]))
        self._leading = Neighbours(leading, far_counts(samples, n_clusters, tuning.near_neighbours))
        self.predictors = HeldOutPredictors(samples, self._rng, tuning)

        factors = factor_scores(self._directions, weights, min(2 * n_clusters + 5, _MOST_FACTORS))
        self._joint = self._neighbours_in(normalize(factors))

        self._learned, learned = samples.rows[0].new_zeros(0, len(samples)), None
        # Of views that share nothing, the network has learnt only what chance gave its samples.
        if embedding is not None and "related" in given.checks:
            self._learned = self._cluster_embedding(embedding)
            left = dependence_left(self.predictors.features, as_members(self._learned, n_clusters))
            learned = Learned(embedding, (1 - left.min() / tuning.shared_beyond).clamp_min(0))
        graphs, joint = (self._near, self._far), self._joint.graph(most=tuning.near_neighbours)
        self._judge = Judge(samples, given, graphs, self.predictors, tuning, joint, learned)
        self._guide = None
        if known is not None:
            graphs = self._near, self._prior
            self._guide = Guide(known, samples, weights, graphs, self.predictors, tuning)

    def run(self, progress: Callable[[float], None] = lambda _: None) -> Candidates:
        """All candidates, the best first."""
        found = self._propose()
        progress(0.7)
        return self._guided(found.joined(self.judge(self._follow(found.labels[0]))).best_first())

    def judge(self, labels: Tensor) -> Candidates:
        return self._judge(labels, self.n_clusters)

    def vote(self, found: Candidates, temperature: float | None = None) -> Tensor:
        """(K, n): the mean of the best candidates by their scores, with the clusters matched."""
        k, score = self.n_clusters, found.score[:_MOST_VOTERS]
        labels = found.labels[:_MOST_VOTERS].cpu().numpy()
        matched = [best_matching(cross_table(labels[0], x, (k, k)))[x] for x in labels]
        say = (score / (temperature or self._tuning.vote_temperature)).softmax(dim=0)
        vote = score.new_zeros(k, labels.shape[1])
        for own, weight in zip(to_device(np.array(matched), score.device), say, strict=True):
            vote.scatter_add_(0, own[None], weight.expand(1, len(own)))
        return vote

    def answer(self, found: Candidates) -> Tensor:
        """(n,): the vote's labels, with no cluster left empty."""
        return self._none_empty(self.vote(found).argmax(dim=0)[None], found.labels[:1])[0]

    def evidence(self, members: Tensor) -> Tensor:
        """(V, K, n): each view's held-out log-odds for the (K, n) ``members``."""
        return self.predictors.log_odds(members[None])[:, 0]

    def shares(self, labels: Tensor) -> np.ndarray:
        """(V,): psi for a candidate, whose clusters are taken to lie equally far apart."""
        k, n = self.n_clusters, _GAME_SAMPLES
        members, cost = as_members(labels, k), 2 - 2 * torch.eye(k, device=labels.device)
        odds, prior = self.evidence(members)[:, :, :n], (members.sum(dim=1) + 1).log()
        game = evidence_game(odds, prior, self.samples.mask[:n], self.weights, members.T[:n], cost)
        return game.play(np.random.default_rng(0)).shares

    def is_clear_in(self, v: int, labels: Tensor) -> bool:
        """Whether view ``v`` alone shows gaps between these clusters."""
        members = as_members(labels[None], self.n_clusters)
        return bool(normalised_cut(self._plain.own_graph(v), members) < self._tuning.clear_cut)

    def _cluster_embedding(self, embedding: Tensor) -> Tensor:
        """The samples with several views place the centres, since they are the best placed."""
        k, n = self.n_clusters, len(embedding)
        paired = self.samples.mask.sum(axis=1) > 1
        say = np.where(paired | (paired.sum() < 3 * k), 1, 0).astype(np.float32)
        graph = self._neighbours_in(embedding).graph()
        spectrum = spectral_embedding([graph], k, self._rng, self.samples.present)
        says = to_device(say, embedding.device).expand(2, n)
        by_place = k_means(embedding.expand(2, n, -1), k, self._rng, say=says)
        return torch.cat([by_place, k_means(spectrum, k, self._rng)])

    def _propose(self) -> Candidates:
        """Candidates that differ in distance, resolution and engine, the best first."""
        k, weights, directions = self.n_clusters, self.weights, self._directions
        graphs = [self._near, self._far, self._leading.graph(weights), self._joint.graph()]
        # Small sets have many local optima, and more candidates cost little there.
        n_extra = min(self._tuning.extra_budget // len(self.samples), _MOST_EXTRA)
        tilts = np.random.default_rng(0).lognormal(0, 0.7, (n_extra, len(weights)))
        for i, tilt in enumerate(tilts):
            most = self._tuning.near_neighbours if i % 2 else None
            graphs.append(self._plain.graph(self._weighted(tilt), most))
        points = [
            factor_scores(directions, weights, self._n_factors),
            normalize(canonical_components(directions, weights, k)),
            # With the rows' own lengths, a few samples that lie far from the rest stand out.
            factor_scores(self.samples, weights, self._n_factors),
        ]
        starts, own = self._cluster(graphs, points), self._own_clusterings()
        improved = self._em(torch.cat([starts, self._learned, own]), weights)
        # EM ruins curved clusters and long tails, so some also stand without it.
        found = self.judge(torch.cat([improved, starts[:1], starts[-1:], self._learned, own]))
        found.view[len(found.view) - len(own) :] = torch.arange(len(own), device=own.device)
        return found.best_first()

    def _own_clusterings(self) -> Tensor:
        """(V, n): each view's own. A sample that lacks the view lies where its neighbours do."""
        k, present = self.n_clusters, self.samples.present
        if len(present) == 1:
            return self._learned[:0]
        graphs = [self._plain.own_graph(v) for v in range(len(present))]
        spectra = spectral_embedding(graphs, k, self._rng).mT * present[:, None]
        spectra = torch.where(
            present[:, None], spectra, normalize(self._prior.votes(spectra), dim=1)
        )
        return k_means(spectra.mT, k, self._rng, say=present.float())

    def _follow(self, leader: Tensor) -> Tensor:
        """New candidates, with the views weighted by the leader's game and its clusters' metric."""
        least, strength = _LEAST_WEIGHT, np.ones(len(self.weights))
        if self._tuning.use_shares:
            strength = self.shares(leader) / self.samples.mask.mean(axis=0).clip(1e-6)
            strength /= strength.max()
        equal, strong = self.weights, self._weighted(strength**3 + least**2)
        # VACL gives the weak views their turn, in case the leader is only the strongest one's.
        weak = self._weighted(curriculum_factor(strength, 1, 1) + least) if self._vacl else equal
        members = as_members(leader, self.n_clusters)
        whitened = Neighbours(whiten_views(self.samples, members, self._tuning), self._counts)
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
        for _ in range(self._tuning.relabelling_steps):
            odds = torch.einsum("cv,vckn->ckn", weights, self.predictors.log_odds(members))
            odds += self._tuning.relabelling_vote_weight * log_votes(self._prior, members)
            members = as_members(odds.argmax(dim=1), self.n_clusters)
        return self._none_empty(members.argmax(dim=1), leader.expand(len(weights), -1))

    def _guided(self, found: Candidates) -> Candidates:
        """They keep their scores. The judge would count a class against them that is no cluster."""
        if self._guide is None:
            return found
        return found._replace(labels=self._guide(self.vote(found), found.labels, self._finer))

    def _finer(self) -> Tensor:
        k, graphs = min(2 * self.n_clusters, len(self.samples)), [self._near, self._far]
        return k_means(spectral_embedding(graphs, k, self._rng, self.samples.present), k, self._rng)

    def _weighted(self, factors: np.ndarray) -> Tensor:
        factors = (factors / factors.max()).astype(np.float32)
        return self.weights * to_device(factors, self.samples.device)

    def _neighbours_in(self, points: Tensor) -> Neighbours:
        count = max(self._tuning.near_neighbours, max(self._counts) // 2)
        return Neighbours(Samples.single(points), [count])

    def _cluster(self, graphs: Sequence[Graph], points: Sequence[Tensor]) -> Tensor:
        """(C, n): k-means on each graph's spectrum, and then on each set of points."""
        k = self.n_clusters
        spectra = spectral_embedding(graphs, k, self._rng, self.samples.present)
        padded = torch.stack([pad(x, (0, k - x.shape[1])) for x in points])
        return k_means(torch.cat([spectra, padded]), k, self._rng)

    def _em(self, labels: Tensor, weights: Tensor) -> Tensor:
        """With (V,) or (C, V) ``weights``."""
        entries = labels.shape[1] * max(self.n_clusters, _MOST_FACTORS)
        parts = (in_batches(x, entries) for x in (labels, weights.expand(len(labels), -1)))
        refined = [
            refine(self.samples, as_members(some, self.n_clusters), self._prior, own, self._tuning)
            for some, own in zip(*parts, strict=True)
        ]
        return self._none_empty(torch.cat([x.argmax(dim=1) for x in refined]), labels)

    def _none_empty(self, labels: Tensor, starts: Tensor) -> Tensor:
        """A cluster that its neighbours have swallowed gets back the samples that it began with."""
        sizes = labels.new_zeros(len(labels), self.n_clusters)
        sizes.scatter_add_(1, labels, torch.ones_like(labels))
        return torch.where(sizes.gather(1, starts) == 0, starts, labels)
