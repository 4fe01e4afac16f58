"""Nearest-neighbour graphs, and how well clusterings follow them."""

import math
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from icer_core.search.views import Views, in_batches


def nearest(points: Tensor, count: int, first: int | None = None) -> Tensor:
    """(n, count) indices of each point's nearest other points, or fewer where n is small.

    With ``first``, only that many points are asked about.
    """
    count = max(0, min(count, len(points) - 1))
    squares, found, start = points.square().sum(dim=1), [], 0
    for block in in_batches(points[:first], len(points)):
        distances = torch.addmm(squares, block, points.T, alpha=-2)
        distances.diagonal(start).fill_(math.inf)
        found.append(distances.topk(count, largest=False).indices)
        start += len(block)
    return torch.cat(found)


def far_counts(views: Views, n_clusters: int, most: int) -> list[int]:
    """Half of a cluster's samples as neighbours: fewer let styles within a cluster come apart."""
    return [min(max(len(points) // (2 * n_clusters), 6), most) for points in views.points]


class Graph:
    """A sparse (n, n) matrix. Its entries are sorted by row, and repeated ones add up."""

    def __init__(self, n: int, rows: Tensor, columns: Tensor, weights: Tensor) -> None:
        places, inverse = torch.unique(rows * n + columns, return_inverse=True)
        self.n, self.rows, self.columns = n, places // n, places % n
        self.weights = weights.new_zeros(len(places)).index_add_(0, inverse, weights)
        self._starts = torch.searchsorted(self.rows, torch.arange(n + 1, device=rows.device))

    def __add__(self, other: Self) -> "Graph":
        parts = (self.rows, other.rows), (self.columns, other.columns)
        return Graph(self.n, *map(torch.cat, (*parts, (self.weights, other.weights))))

    def __matmul__(self, x: Tensor) -> Tensor:
        """With (n, d). Unlike torch's sparse products, this is repeatable on every device."""
        return embedding_bag(
            self.columns,
            x.contiguous(),
            self._starts[:-1],
            mode="sum",
            per_sample_weights=self.weights,
        )

    def degrees(self) -> Tensor:
        return (self @ self.weights.new_ones(self.n, 1)).clamp_min(1e-9)

    def step(self, rows: Tensor, generator: torch.Generator) -> Tensor:
        """A random neighbour of each of these samples, or the sample itself if it has none."""
        starts, counts = self._starts[rows], self._starts[rows + 1] - self._starts[rows]
        draws = torch.randint(2**31, rows.shape, generator=generator, device=rows.device)
        if not len(self.columns):
            return rows
        places = (starts + draws % counts.clamp_min(1)).clamp_max(len(self.columns) - 1)
        return torch.where(counts > 0, self.columns[places], rows)

    def votes(self, members: Tensor) -> Tensor:
        """The weight of each sample's neighbours in each cluster, like ``members`` (C, K, n)."""
        return (self @ members.flatten(0, 1).T).T.reshape(members.shape)


class Neighbours:
    """Each view's nearest neighbours, found once for graphs of any weights and up to ``counts``."""

    def __init__(self, views: Views, counts: Sequence[int]) -> None:
        self._views = views
        self._found = [r[nearest(x, count)] for (x, r), count in zip(views, counts, strict=True)]

    def graph(self, weights: Tensor | None = None, most: int | None = None) -> Graph:
        """Symmetric, with a mean degree of 1. An edge is the weighted fraction, of the views that
        both samples have, in which one is among the ``most`` nearest of the other.
        """
        present, n = self._views.present, self._views.n_samples
        weights = torch.ones(len(present), device=present.device) if weights is None else weights
        edges = [
            (rows[:, None].expand_as(found[:, :most]).flatten(), found[:, :most].flatten())
            for rows, found in zip(self._views.rows, self._found, strict=True)
        ]
        starts, ends = (torch.cat(side) for side in zip(*edges, strict=True))
        marks = torch.cat([w.expand(len(e)) for w, (e, _) in zip(weights, edges, strict=True)])
        graph = Graph(n, torch.cat([starts, ends]), torch.cat([ends, starts]), marks.repeat(2))
        graph.weights /= sum(
            weight * (seen[graph.rows] & seen[graph.columns])
            for weight, seen in zip(weights, present, strict=True)
        )
        graph.weights *= n / graph.weights.sum().clamp_min(1e-12)
        return graph


def edge_shares(graph: Graph, members: Tensor) -> tuple[Tensor, Tensor]:
    """(C, K) each: the shares of all edges that lie within a cluster, and that start in it."""
    within = (members * graph.votes(members)).sum(dim=2)
    return within / graph.n, (members @ graph.degrees())[:, :, 0] / graph.n


def normalised_cut(graph: Graph, members: Tensor) -> Tensor:
    """(C,): the mean over clusters of the share of their edges that leave: 1 for an empty one."""
    within, volume = edge_shares(graph, members)
    return 1 - (within / volume.clamp_min(1e-12)).mean(dim=1)


def modularity(graph: Graph, members: Tensor) -> Tensor:
    """(C,): the share of the edges that lie within clusters, less what chance would give."""
    within, volume = edge_shares(graph, members)
    return (within - volume.square()).sum(dim=1)
