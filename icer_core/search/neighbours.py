"""Nearest-neighbour graphs, and how well clusterings follow them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from icer_core.devices import in_batches
from icer_core.network.samples import Samples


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


def far_counts(samples: Samples, n_clusters: int, most: int) -> list[int]:
    """Half of a cluster's samples as neighbours: fewer let styles within a cluster come apart."""
    return [min(max(len(points) // (2 * n_clusters), 6), most) for points in samples.points]


@dataclass(frozen=True, eq=False)
class Graph:
    """A sparse (n, n) matrix. Its entries are sorted by row, and repeated ones add up."""

    n: int
    rows: Tensor
    columns: Tensor
    weights: Tensor

    @classmethod
    def side_by_side(cls, graphs: Sequence["Graph"]) -> "Graph":
        """The block-diagonal matrix of graphs on the same samples."""
        n = graphs[0].n
        rows = torch.cat([graph.rows + i * n for i, graph in enumerate(graphs)])
        columns = torch.cat([graph.columns + i * n for i, graph in enumerate(graphs)])
        return cls(n * len(graphs), rows, columns, torch.cat([x.weights for x in graphs]))

    def __add__(self, other: "Graph") -> "Graph":
        rows, order = torch.cat([self.rows, other.rows]).sort(stable=True)
        columns = torch.cat([self.columns, other.columns])[order]
        return Graph(self.n, rows, columns, torch.cat([self.weights, other.weights])[order])

    def __matmul__(self, x: Tensor) -> Tensor:
        """With (n, d). Unlike torch's sparse products, this is repeatable on every device."""
        return embedding_bag(
            self.columns, x.contiguous(), self._starts, mode="sum", per_sample_weights=self.weights
        )

    def degrees(self) -> Tensor:
        """(n, 1)."""
        return self._degrees

    def votes(self, members: Tensor) -> Tensor:
        """The weight of each sample's neighbours in each cluster, like ``members`` (C, K, n)."""
        return (self @ members.flatten(0, 1).T).T.reshape(members.shape)

    @cached_property
    def _starts(self) -> Tensor:
        return torch.searchsorted(self.rows, torch.arange(self.n, device=self.rows.device))

    @cached_property
    def _degrees(self) -> Tensor:
        return (self @ self.weights.new_ones(self.n, 1)).clamp_min(1e-9)


class Neighbours:
    """Each view's nearest neighbours, found once for graphs of any weights and up to ``counts``."""

    def __init__(self, samples: Samples, counts: Sequence[int]) -> None:
        self._samples = samples
        self._found = [r[nearest(x, count)] for (x, r), count in zip(samples, counts, strict=True)]
        self._edges: dict[int | None, tuple[Tensor, Tensor, Tensor, Tensor]] = {}

    def graph(self, weights: Tensor | None = None, most: int | None = None) -> Graph:
        """Symmetric, with a mean degree of 1. An edge is the weighted fraction, of the views that
        both samples have, in which one is among the ``most`` nearest of the other.
        """
        if most not in self._edges:
            self._edges[most] = self._find_edges(most)
        rows, columns, near, shared = self._edges[most]
        weights = torch.ones(len(near), device=near.device) if weights is None else weights
        return self._scaled(rows, columns, (weights @ near.float()) / (weights @ shared.float()))

    def own_graph(self, v: int) -> Graph:
        """That of one view, in which a sample that lacks the view has no edge."""
        starts, ends = self._pairs(v, None)
        rows, order = torch.cat([starts, ends]).sort(stable=True)
        return self._scaled(rows, torch.cat([ends, starts])[order], torch.ones_like(rows).float())

    def _scaled(self, rows: Tensor, columns: Tensor, weights: Tensor) -> Graph:
        n = len(self._samples)
        return Graph(n, rows, columns, weights * (n / weights.sum().clamp_min(1e-12)))

    def _pairs(self, v: int, most: int | None) -> tuple[Tensor, Tensor]:
        found = self._found[v][:, :most]
        return self._samples.rows[v][:, None].expand_as(found).flatten(), found.flatten()

    def _find_edges(self, most: int | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The rows and columns of the E edges of any view. Then, each as (V, E), how many of an
        edge's two ends are near the other in a view, and whether both have that view.
        """
        n, present = len(self._samples), self._samples.present
        pairs = [self._pairs(v, most) for v in range(len(present))]
        places = [torch.cat([starts * n + ends, ends * n + starts]) for starts, ends in pairs]
        edges, inverse = torch.unique(torch.cat(places), return_inverse=True)
        near = torch.zeros(len(present), len(edges), dtype=torch.uint8, device=edges.device)
        for counts, own in zip(near, inverse.split([len(x) for x in places]), strict=True):
            counts.scatter_add_(0, own, torch.ones_like(own, dtype=torch.uint8))
        rows, columns = edges // n, edges % n
        return rows, columns, near, present[:, rows] & present[:, columns]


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
