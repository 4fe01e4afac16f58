"""Candidate clusterings, moved toward the classes of the samples whose class is known.

Four learners spread those classes to the other samples. Each is run with a fifth of them hidden,
and is weighted by how well it then finds them. The clustering is weighted in the same way, so where
the clusters already are the classes, or too few are known to tell, little changes.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy import optimize, special
from torch import Tensor
from torch.nn.functional import normalize

from icer_core.equations.assignment import as_members, squared_distances
from icer_core.network.samples import Samples
from icer_core.network.tuning import Tuning
from icer_core.search.factors import factor_scores
from icer_core.search.held_out import HeldOutPredictors
from icer_core.search.mixture import evidence, log_votes, posterior
from icer_core.search.neighbours import Graph
from icer_core.search.views import equalise_lengths

_FOLDS = 5
_MOST_IN_KERNEL = 1500
_OWN_SAY = 0.7  # so a known label stands unless nearly all opinions agree on another
_SURPRISING = 3
_FAIR_SHARE = 1 / 3  # of the known samples that a cluster's size would lead one to expect


def in_class_order(labels: np.ndarray, known: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The (K,) clusters that best match class 0, 1, ..., and then the rest, which are the smaller.

    Also the (K, K) known samples by class, in the clusters so ordered.
    """
    table = _by_class(labels, known, k)
    ties = table / (table.sum(axis=0) + 1) + np.outer(
        table.any(axis=1), np.bincount(labels, minlength=k) / (100 * len(labels))
    )
    order = optimize.linear_sum_assignment(table + ties / k, maximize=True)[1]
    return order, table[:, order]


def cluster_classes(labels: np.ndarray, known: np.ndarray, k: int) -> list[int | None]:
    """The class of most of a cluster's known samples.

    A class may have further clusters, but not one where so few are known that they may be mistakes.
    """
    labels, known = labels[labels >= 0], known[labels >= 0]
    table, sizes = _by_class(labels, known, k), np.bincount(labels, minlength=k).clip(1)
    classes: list[int | None] = []
    for j, counts in enumerate(table.T):
        c = j if counts[j] == counts.max() else int(counts.argmax())
        main = table[c].argmax()
        is_fair = counts[c] / sizes[j] >= _FAIR_SHARE * table[c, main] / sizes[main]
        is_clear = c == j or (is_fair and 2 * counts[c] > counts.sum())
        classes.append(c if counts[c] and is_clear else None)
    return classes


def _by_class(labels: np.ndarray, known: np.ndarray, k: int) -> np.ndarray:
    cells = known[known >= 0] * k + labels[known >= 0]
    return np.bincount(cells, minlength=k * k).reshape(k, k)


def _surprise(labels: np.ndarray, is_known: np.ndarray, k: int) -> np.ndarray:
    """(K,): the log-odds that a cluster has only a tenth of the usual known samples."""
    expected = is_known.mean() * np.bincount(labels, minlength=k)
    return 0.9 * expected + np.log(0.1) * np.bincount(labels[is_known], minlength=k)


class Guide:
    """``known`` is each sample's class or -1. ``graphs`` have few and many neighbours."""

    def __init__(
        self,
        known: np.ndarray,
        views: Samples,
        weights: Tensor,
        graphs: tuple[Graph, Graph],
        predictors: HeldOutPredictors,
        tuning: Tuning,
    ) -> None:
        self._known, self._views, self._weights = known, views, weights
        self._graphs, self._predictors, self._tuning = graphs, predictors, tuning

    def __call__(self, vote: Tensor, candidates: Tensor, finer: Callable[[], Tensor]) -> Tensor:
        """(C, n) new labels, in which cluster c is class c.

        ``vote`` is the (K, n) answer, and ``finer`` gives labels with more clusters.
        """
        k, known = len(vote), self._known
        vote = vote[in_class_order(vote.argmax(dim=0).cpu().numpy(), known, k)[0]]
        new_types = self._new_types(vote.argmax(dim=0).cpu().numpy(), k, candidates, finer)

        def with_new_types(members: Tensor) -> Tensor:
            members = members.clone()
            for j, own in new_types.items():
                members[j], members[:, own] = 0, 0
                members[j, own] = 1
            return members

        plain, vote = vote, with_new_types(vote)
        seeds = self._seeds(vote.cpu().numpy())
        learnt, rows = self._learn(seeds, vote), np.flatnonzero(known >= 0)
        opinions = torch.cat([vote[None], learnt])[:, :, rows].permute(2, 1, 0).cpu().numpy()
        own, *others = self._weigh(opinions.astype(float), seeds[rows])
        odds = torch.tensordot(learnt.new_tensor(others), learnt, 1)
        odds[seeds[rows], rows] += _OWN_SAY * (own + sum(others))

        def guided(labels: Tensor) -> Tensor:
            members = as_members(labels, k)
            order = optimize.linear_sum_assignment((plain @ members.T).cpu(), maximize=True)[1]
            return odds.add(with_new_types(members[order]), alpha=own).argmax(dim=0)

        return torch.stack([*map(guided, candidates)])

    def _new_types(
        self, labels: np.ndarray, k: int, candidates: Tensor, finer: Callable[[], Tensor]
    ) -> dict[int, np.ndarray]:
        """Better members for the clusters that are left over: groups that lack known samples.

        The answer may have joined a new type to a known one, and split another in its place.
        """
        is_known = self._known >= 0
        if not len(spare := np.setdiff1d(range(k), self._known)):
            return {}
        others = torch.cat([candidates, finer()]).cpu().numpy()
        own = _surprise(labels, is_known, k)
        free, found = ~np.isin(labels, spare[own[spare] > _SURPRISING]), {}
        for j in spare[np.argsort(own[spare])][: (own[spare] <= _SURPRISING).sum()]:
            width = others.max() + 1
            scores = np.array([_surprise(x[free], is_known[free], width) for x in others])
            i, c = np.unravel_index(scores.argmax(), scores.shape)
            if scores[i, c] < _SURPRISING + np.log(k) / 2:
                break
            found[int(j)] = np.flatnonzero(free & (others[i] == c) & ~is_known)
            free &= others[i] != c
        return found

    def _seeds(self, vote: np.ndarray) -> np.ndarray:
        """The known classes, and members of each cluster that is left over or has too few.

        A class may have only one known sample by chance, and the learners would then erase it.
        """
        known, k = self._known, len(vote)
        labels = np.where(vote.any(axis=0), vote.argmax(axis=0), -1)
        seeds, classes, rate = known.copy(), cluster_classes(labels, known, k), (known >= 0).mean()
        for j in range(k):
            members = np.flatnonzero(labels == j)
            due = round(rate * len(members))
            if is_spare := j not in known:
                seeds[members[known[members] == classes[j]]] = j  # a further cluster of that class
            free = members[seeds[members] < 0]
            lacking = (max(due, 2) if is_spare else min(due, _FOLDS)) - (seeds == j).sum()
            seeds[free[np.argsort(-vote[j, free], kind="stable")[: max(lacking, 0)]]] = j
        return seeds

    def _learn(self, seeds: np.ndarray, vote: Tensor) -> Tensor:
        """(4, K, n): each learner's probabilities, for a seed those of the run that lacked it."""
        (near, wide), tuning, k = self._graphs, self._tuning, len(vote)
        order = np.argsort(seeds, kind="stable")[(seeds < 0).sum() :]
        folds = np.full(len(seeds), _FOLDS)
        folds[order] = np.arange(len(order)) % _FOLDS
        fold, classes = (torch.from_numpy(x).to(vote.device) for x in (folds, seeds))
        runs = torch.arange(_FOLDS + 1, device=vote.device)[:, None]
        given = ((classes >= 0) & (fold != runs))[:, None]
        told = as_members(classes.clamp_min(0), k) * given  # (runs, K, n)

        found = [_spread(near, told), self._regress(told)]
        members = torch.where(given, told, as_members((sum(found) + vote).argmax(dim=1), k))
        votes, weights = log_votes(wide, members), self._weights
        mixture = evidence(self._views, members, weights.expand(len(told), -1), tuning)
        odds = torch.einsum("v,vckn->ckn", weights, self._predictors.log_odds(members))
        found += [posterior(mixture / tuning.em_vote_weight + votes), posterior((odds + votes) / 2)]
        return torch.stack([x.take_along_dim(fold[None, None], dim=0)[0] for x in found])

    def _regress(self, told: Tensor) -> Tensor:
        """Kernel ridge regression on the views' joint factors."""
        directions, count = self._views.map(equalise_lengths), min(2 * told.shape[1] + 10, 64)
        points, found = normalize(factor_scores(directions, self._weights, count)), []
        seeds = told[-1].any(dim=0).nonzero()[:_MOST_IN_KERNEL, 0]
        squares = squared_distances(points, points[seeds])
        kernel = (-2 * squares / (squares.mean() + 1e-9)).exp()
        for classes in told[:, :, seeds]:
            own = classes.any(dim=0)
            prior = classes.sum(dim=1, keepdim=True) / own.sum().clamp_min(1)
            gram = kernel[seeds[own]][:, own]
            gram.diagonal().add_(self._tuning.known_ridge)
            found.append(
                prior + torch.linalg.solve(gram, (classes[:, own] - prior).T).T @ kernel[:, own].T
            )
        return torch.stack(found)

    def _weigh(self, opinions: np.ndarray, classes: np.ndarray) -> list[float]:
        """The weights under which (m, K, J) opinions best predict the classes."""
        (m, _, count), tuning = opinions.shape, self._tuning
        usual = np.array([tuning.clustering_weight, *[tuning.learner_weight] * (count - 1)])
        right = opinions[np.arange(m), classes].sum(axis=0)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            log_p, gap = special.log_softmax(opinions @ weights, axis=1), weights - usual
            slope = right - np.einsum("mk,mkj->j", np.exp(log_p), opinions)
            return gap @ gap / 2 - log_p[np.arange(m), classes].sum(), gap - slope

        return optimize.minimize(loss, usual, jac=True, bounds=[(0, None)] * count).x.tolist()


def _spread(graph: Graph, told: Tensor) -> Tensor:
    """Label spreading, in which a class with many seeds does not swamp the others."""
    source = spread = told / (told.sum(dim=2, keepdim=True) + 0.5).sqrt()
    for _ in range(10):
        spread = torch.lerp(source, graph.votes(spread) / graph.degrees().T, 0.9)
    return normalize(graph.votes(spread) + 1e-9, p=1, dim=1)
