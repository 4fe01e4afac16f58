"""From a graph or from points to hard clusters, for a batch of C candidates at once."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from icer_core.search.neighbours import Graph
from icer_core.search.views import in_batches

_EXTRA_VECTORS, _FILTER_PASSES, _FILTER_DEGREE = 10, 5, 5
_MOST_STEPS = 20
_MANY_CLUSTERS = 200  # beyond this a run is costly, and its luck evens out over the clusters


def spectral_embedding(
    graphs: Sequence[Graph], count: int, generator: torch.Generator, present: Tensor | None = None
) -> Tensor:
    """(C, n, count): unit rows of the leading eigenvectors of each graph's random walk.

    An edge needs a shared view, so the samples that have a view look like a community whatever
    their values. With the mask ``present``, the edges that this explains are subtracted.

    Subspace iteration has a fixed cost, and copes with the repeated eigenvalues of a graph in
    several pieces, where Lanczos methods stall.
    """
    degree = torch.stack([graph.degrees() for graph in graphs])
    scale, n = degree.rsqrt(), degree.shape[1]
    overall = by_view = (degree / degree.sum(dim=1, keepdim=True)).sqrt()
    if present is not None:
        per_view = degree * (present / present.sum(dim=0).clamp_min(1)).T
        by_view = scale * per_view / per_view.sum(dim=1, keepdim=True).clamp_min(1e-12).sqrt()
    left, right = torch.cat([by_view, overall], dim=2), torch.cat([by_view, -overall], dim=2).mT

    def walk(basis: Tensor) -> Tensor:
        """With the unwanted eigenvalues, from -1 to 0.3, moved to where the filter is small."""
        moved = torch.stack([graph @ x for graph, x in zip(graphs, scale * basis, strict=True)])
        return torch.baddbmm(moved * scale + 0.35 * basis, left, right @ basis, alpha=-1) / 0.65

    shape = len(graphs), n, min(n, count + _EXTRA_VECTORS)
    basis = torch.randn(shape, generator=generator, device=degree.device)
    for _ in range(_FILTER_PASSES):
        last, basis = basis, walk(basis)
        for _ in range(_FILTER_DEGREE - 1):  # Chebyshev's recurrence
            last, basis = basis, 2 * walk(basis) - last
        basis = torch.linalg.qr(basis).Q
    vectors = torch.linalg.eigh((basis.mT @ walk(basis)).double()).eigenvectors.float()
    return normalize(basis @ vectors.flip(2)[:, :, :count], dim=2)


def k_means(
    points: Tensor, n_clusters: int, generator: torch.Generator, restarts: int = 4
) -> Tensor:
    """(C, n) labels of (C, n, d) points, each the best of some runs from k-means++."""
    restarts = restarts if n_clusters <= _MANY_CLUSTERS else 1
    owners = torch.arange(len(points), device=points.device).repeat_interleave(restarts)
    runs = [
        _lloyd(points[some], _first_centres(points[some], n_clusters, generator))
        for some in in_batches(owners, points.shape[1] * n_clusters)
    ]
    labels, inertia = (
        torch.cat(part).unflatten(0, (-1, restarts)) for part in zip(*runs, strict=True)
    )
    return labels.take_along_dim(inertia.argmin(dim=1)[:, None, None], dim=1)[:, 0]


def as_members(labels: Tensor, n_clusters: int) -> Tensor:
    """(..., n) labels as (..., K, n) zeros and ones."""
    members = torch.zeros(*labels.shape[:-1], n_clusters, labels.shape[-1], device=labels.device)
    return members.scatter_(-2, labels[..., None, :], 1)


def adjusted_rand(candidates: Tensor, labels: Tensor) -> Tensor:
    """(C,): the adjusted Rand index of each of the (C, n) candidates with these labels."""
    k = int(max(candidates.max(), labels.max())) + 1
    cells = candidates * k + labels
    tables = cells.new_zeros(len(cells), k * k).scatter_add_(1, cells, torch.ones_like(cells))
    tables = tables.unflatten(1, (k, k)).double()
    both, first, second = (
        (x * (x - 1)).flatten(1).sum(dim=1) for x in (tables, tables.sum(dim=1), tables.sum(dim=2))
    )
    chance = first * second / (len(labels) * (len(labels) - 1))
    return (both - chance + 1e-9) / ((first + second) / 2 - chance + 1e-9)


def _first_centres(points: Tensor, n_clusters: int, generator: torch.Generator) -> Tensor:
    squares = points.square().sum(dim=2)
    runs = torch.arange(len(points), device=points.device)
    nearest, centres = torch.full_like(squares, 1e30), []
    for _ in range(n_clusters):
        drawn = torch.multinomial(
            nearest + 1e-12, 2 + int(math.log(n_clusters)), replacement=True, generator=generator
        )
        tried = points[runs[:, None], drawn]
        distances = torch.baddbmm(squares[:, None], tried, points.mT, alpha=-2)
        distances += squares.gather(1, drawn)[:, :, None]
        distances = distances.clamp_min_(0).minimum(nearest[:, None])
        best = distances.sum(dim=2).argmin(dim=1)
        nearest = distances[runs, best]
        centres.append(tried[runs, best])
    return torch.stack(centres, dim=1)


def _lloyd(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    labels = torch.full_like(points[:, :, 0], -1, dtype=torch.int64)
    for _ in range(_MOST_STEPS):
        squares = centres.square().sum(dim=2)[:, None]  # the points' own are the same in each run
        last, (distances, labels) = (
            labels,
            torch.baddbmm(squares, points, centres.mT, alpha=-2).min(dim=2),
        )
        if (labels != last).float().mean() < 2e-3:
            break
        members = as_members(labels, centres.shape[1])
        sizes = members.sum(dim=2, keepdim=True)
        centres = torch.where(sizes > 0, members @ points / sizes.clamp_min(1), centres)
    return labels, distances.sum(dim=1)
