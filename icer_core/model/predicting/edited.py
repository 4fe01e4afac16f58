"""What a model says once its clusters have been merged, split or dropped.

The fit's own predictor first gives each sample a *piece*, which is one of its clusters. A split
takes the samples of some pieces, and its own small model gives each a new piece. A table then leads
from pieces to clusters. An edit only adds splits and changes that table, so no other sample moves.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icer_core.data.dataset import Dataset
from icer_core.devices import CPU, to_device
from icer_core.model.predicting.new_batches import prepare_samples
from icer_core.model.predicting.predictor import Predictor, shares_in
from icer_core.model.view_choice import ViewChoice
from icer_core.network.game import Game
from icer_core.network.networks import Network
from icer_core.network.samples import Samples, in_chunks, take_samples
from icer_core.preparation.batches import Batches
from icer_core.preparation.prepared import Prepared
from icer_core.preparation.reduction import Preparation
from icer_core.search.mixture import ViewDensity, mixture_posterior

_LEAD = 1e-4  # of a label over any other cluster, so that rounding cannot make a tie
_FEWEST_IN_BATCH = 30  # fewer would lose their part's traits along with the batch's effect
_FLOOR = 1e-20  # keeps a row from summing to 0


@dataclass(frozen=True, eq=False)
class Split:
    """The model that was fitted to the samples of some ``pieces``, in the ``views`` of this mask.

    ``densities`` are its parts in the whole fit's prepared views. They speak for the samples of
    other pieces, and for those that it ``cannot_place``.
    """

    pieces: np.ndarray
    views: np.ndarray
    preparations: list[Preparation]
    batches: Batches | None
    choice: ViewChoice
    predictor: Predictor
    densities: list[ViewDensity]

    def prepare(self, dataset: Dataset, rows: np.ndarray) -> Prepared:
        """These samples as it sees them. A batch that it does not know is estimated from them."""
        some = only_views(dataset, self.views).take(rows)
        return prepare_samples(some, self.batches, self.preparations, self.predictor)[0]

    def cannot_place(self, own: Prepared) -> np.ndarray:
        """Which of its prepared samples have no view that it uses, or are of a new batch and too
        few to show that batch's effect. The whole fit has estimated it from all its samples.
        """
        lost = own.mask[:, self.predictor.used].sum(axis=1) == 0
        if own.corrections is not None:
            design = own.corrections.design
            fitted = [*chain(*self.batches.levels.values())] if self.batches else []
            for (name, levels), codes in zip(design.levels.items(), design.codes.T, strict=True):
                lost |= (~np.isin(levels, fitted) & (design.sizes[name] < _FEWEST_IN_BATCH))[codes]
        return lost


class Members(NamedTuple):
    """The samples that came to a split, with their sorted ``rows`` among all samples.

    ``probabilities`` are those of its parts, and ``parts`` the labels.
    """

    rows: np.ndarray
    prepared: Prepared
    parts: np.ndarray
    probabilities: np.ndarray

    def among(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where there are members in these ``rows``, and which members those are."""
        places = np.flatnonzero(np.isin(rows, self.rows))
        return places, np.searchsorted(self.rows, rows[places])


class Route(NamedTuple):
    """Each sample's cluster in the ``root``, the ``members`` of each split, and its last piece."""

    root: np.ndarray
    members: list[Members]
    pieces: np.ndarray


@dataclass(frozen=True, eq=False)
class EditedPredictor:
    """It answers as a ``Predictor`` does. The pieces are the ``root``'s clusters, and then the
    parts of each split in turn. ``clusters`` has the cluster of each, or -1 if it was dropped or
    split.
    """

    root: Predictor
    splits: list[Split]
    clusters: np.ndarray

    @property
    def used(self) -> np.ndarray:
        return self.root.used

    @property
    def embedder(self) -> Network:
        return self.root.embedder

    @property
    def n_clusters(self) -> int:
        return int(self.clusters.max()) + 1

    @property
    def drops(self) -> bool:
        return int((self.clusters < 0).sum()) > sum(len(split.pieces) for split in self.splits)

    @property
    def first_pieces(self) -> list[int]:
        """The number of each split's first part."""
        counts = [self.root.n_clusters, *(split.predictor.n_clusters for split in self.splits)]
        return np.cumsum(counts)[:-1].tolist()

    def destinations(self, predictor: Predictor) -> np.ndarray:
        """For each cluster of the root or of a split's ``predictor``, a number for where its
        samples go next: to one cluster, to one split, or out.
        """
        found, first = self.clusters.copy(), 0
        for s, (split, start) in enumerate(zip(self.splits, self.first_pieces, strict=True)):
            found[split.pieces] = self.n_clusters + s
            if split.predictor is predictor:
                first = start
        return found[first : first + predictor.n_clusters]

    def label(
        self, prepared: Prepared, device: torch.device = CPU
    ) -> tuple[np.ndarray, np.ndarray]:
        """A sample of a dropped cluster gets -1, and as its confidence the probability of that."""
        route = self.route(prepared, device)
        labels, confidence = self.labels_of(route.pieces), np.zeros(len(route.root), np.float32)
        for rows in in_chunks(np.flatnonzero(route.root >= 0)):
            confidence[rows] = self._probabilities(prepared, route, rows).max(axis=1)
        return labels, confidence

    def probabilities(self, prepared: Prepared) -> np.ndarray:
        """Given that the sample is not dropped, and NaN if it is."""
        route = self.route(prepared)
        found = np.full((len(route.root), self.n_clusters), np.nan, np.float32)
        for rows in in_chunks(np.flatnonzero(self.labels_of(route.pieces) >= 0)):
            found[rows] = self._probabilities(prepared, route, rows)[:, :-1]
        return found

    def embed(self, prepared: Prepared) -> np.ndarray:
        return self.root.embed(prepared)

    def sample_shares(self, prepared: Prepared, rows: np.ndarray | None = None) -> np.ndarray:
        route = self.route(prepared)
        rows = np.arange(len(route.root)) if rows is None else rows
        found = np.full((len(rows), len(self.used)), np.nan, np.float32)
        for some in in_chunks(np.flatnonzero(self.labels_of(route.pieces[rows]) >= 0)):
            game = self.game(prepared, route, rows[some], Predictor.game)
            found[some] = shares_in(game, self.used)
        return found

    def labels_of(self, pieces: np.ndarray) -> np.ndarray:
        return np.where(pieces < 0, -1, self.clusters[pieces])

    def route(self, prepared: Prepared, device: torch.device = CPU) -> Route:
        root = self.root.label(prepared, device)[0]
        pieces, members = root.copy(), []
        for split, first in zip(self.splits, self.first_pieces, strict=True):
            rows = np.flatnonzero(np.isin(pieces, split.pieces))
            own = split.prepare(prepared.dataset, rows)
            found = split.predictor.probabilities(own)
            for some in in_chunks(np.flatnonzero(split.cannot_place(own))):
                found[some] = self._roughly(split, take_samples(prepared, rows[some], self.used))
            members.append(Members(rows, own, found.argmax(axis=1), found))
            pieces[rows] = first + members[-1].parts
        return Route(root, members, pieces)

    @torch.no_grad()
    def game(
        self,
        prepared: Prepared,
        route: Route,
        rows: np.ndarray,
        game_of: Callable[[Predictor, Samples], Game],
    ) -> Game:
        """The views' game for the edited clusters, from the games of the root and of each split.

        A coalition's answer takes the same way as a sample's, so within a split a view is judged
        by the split's own features.
        """
        root = game_of(self.root, take_samples(prepared, rows, self.used))
        inner = [
            self._inner_game(split, members, rows, root.mask, game_of)
            for split, members in zip(self.splits, route.members, strict=True)
        ]
        games = [root, *inner]
        widths = [game.q.shape[2] for game in games]

        def fuse(q: Tensor, present: Tensor) -> Tensor:
            blocks = zip(games, q.split(widths, dim=2), strict=True)
            return _normalised(self._fold([game.fuse(x, present) for game, x in blocks])[:, :-1])

        target = _normalised(self._fold([game.target for game in games])[:, :-1])
        q, cost = torch.cat([x.q for x in games], dim=2), self._cost([x.cost for x in games])
        return Game(q, root.mask, fuse, target, cost)

    def _inner_game(
        self,
        split: Split,
        members: Members,
        rows: np.ndarray,
        mask: np.ndarray,
        game_of: Callable[[Predictor, Samples], Game],
    ) -> Game:
        """A split's game on all these rows and views. Of other samples its views say nothing."""
        predictor, (places, own) = split.predictor, members.among(rows)
        target = torch.full((len(rows), predictor.n_clusters), 1 / predictor.n_clusters)
        q = target.repeat(mask.shape[1], 1, 1)
        target[places] = torch.from_numpy(members.probabilities[own])
        seen = members.prepared.mask[own][:, predictor.used].any(axis=1)
        game = game_of(predictor, take_samples(members.prepared, own[seen], predictor.used))
        numbers = np.flatnonzero(split.views)[predictor.used]
        views = to_device(np.searchsorted(np.flatnonzero(self.used), numbers), CPU)
        q[views[:, None], places[seen]], target[places[seen]] = game.q, game.target
        return Game(
            q, mask, lambda q, present: game.fuse(q[views], present[views]), target, game.cost
        )

    def _cost(self, costs: Sequence[Tensor]) -> Tensor:
        """G, as the mean over pieces. From outside, a part lies where its whole did."""
        cost = costs[0]
        for split, inner in zip(self.splits, costs[1:], strict=True):
            outer = cost[split.pieces].mean(dim=0).expand(len(inner), -1)
            cost = torch.cat([torch.cat([cost, outer]), torch.cat([outer.T, inner])], dim=1)
        means = _normalised(self._table()[:, :-1].T)
        return (means @ cost @ means.T).fill_diagonal_(0)

    @torch.no_grad()
    def _probabilities(self, prepared: Prepared, route: Route, rows: np.ndarray) -> np.ndarray:
        """(n, K + 1), with the dropped clusters last. Each label is its sample's most probable."""
        samples = take_samples(prepared, rows, self.used)
        opinions = [self.root.belief(samples)]
        for split, members in zip(self.splits, route.members, strict=True):
            found, (places, own) = self._roughly(split, samples), members.among(rows)
            found[places] = members.probabilities[own]
            opinions.append(torch.from_numpy(found))
        folded, labels = self._fold(opinions), self.labels_of(route.pieces[rows])
        folded[torch.from_numpy(labels >= 0), -1] = 0
        return with_labels_first(_normalised(folded).numpy(), labels)

    def _roughly(self, split: Split, samples: Samples) -> np.ndarray:
        return mixture_posterior(split.densities, self.root.network.trust, samples).T.numpy()

    def _fold(self, opinions: Sequence[Tensor]) -> Tensor:
        """(n, K + 1), from the probabilities of the root's clusters and of each split's parts."""
        pieces = opinions[0]
        for split, parts in zip(self.splits, opinions[1:], strict=True):
            whole = pieces[:, split.pieces].sum(dim=1, keepdim=True)
            pieces = torch.cat([pieces, whole * parts], dim=1)
            pieces[:, split.pieces] = 0
        return pieces @ self._table()

    def _table(self) -> Tensor:
        return torch.eye(self.n_clusters + 1)[self.clusters]


def with_labels_first(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The nearest (n, K) probabilities under which each sample's label is the most probable.

    Two merged clusters can together outweigh the label of a sample that is in neither, and that
    sample must not move. Its label then shares their probability equally with those that exceed it.
    """
    rows, others = np.arange(len(labels)), probabilities.copy()
    own, others[rows, labels] = probabilities[rows, labels], 0
    sums = np.column_stack([own, -np.sort(-others, axis=1)]).cumsum(axis=1)
    level = (sums / np.arange(1, sums.shape[1] + 1, dtype=np.float32)).max(axis=1)
    found = np.minimum(probabilities, (1 - _LEAD) * level[:, None])
    found[rows, labels] = level
    return found / found.sum(axis=1, keepdims=True)


def only_views(dataset: Dataset, views: np.ndarray) -> Dataset:
    """With the views in this mask."""
    numbers, features = np.flatnonzero(views).tolist(), dataset.feature_names
    return replace(
        dataset,
        view_names=[dataset.view_names[v] for v in numbers],
        observed=[dataset.observed[v] for v in numbers],
        mask=dataset.mask[:, numbers],
        feature_names=features and [features[v] for v in numbers],
    )


def _normalised(weights: Tensor) -> Tensor:
    weights = weights + _FLOOR
    return weights / weights.sum(dim=1, keepdim=True)
