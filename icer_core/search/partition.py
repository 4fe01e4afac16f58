"""From a graph or from points to hard clusters, for a batch of C candidates at once."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from icer_core.devices import in_batches, to_device
from icer_core.equations.assignment import as_members
from icer_core.search.neighbours import Graph

_EXTRA_VECTORS, _FILTER_PASSES, _FILTER_DEGREE = 10, 5, 5
_MOST_STEPS, _STEPS_PER_CHECK = 21, 3
_MANY_CLUSTERS = 200  # beyond this a run is costly, and its luck evens out over the clusters


def spectral_embedding(
    graphs: Sequence[Graph], count: int, rng: np.random.Generator, present: Tensor | None = None
) -> Tensor:
    """(C, n, count): unit rows of the leading eigenvectors of each graph's random walk.

    An edge needs a shared view, so the samples that have a view look like a community whatever
    their values. With the mask ``present``, the edges that this explains are subtracted.

    Subspace iteration has a fixed cost, and copes with the repeated eigenvalues of a graph in
    several pieces, where Lanczos methods stall.
    """
    n, joined = graphs[0].n, Graph.side_by_side(graphs)
    degree = joined.degrees().unflatten(0, (-1, n))
    scale = degree.rsqrt()
    overall = by_view = (degree / degree.sum(dim=1, keepdim=True)).sqrt()
    if present is not None:
        per_view = degree * (present / present.sum(dim=0).clamp_min(1)).T
        by_view = scale * per_view / per_view.sum(dim=1, keepdim=True).clamp_min(1e-12).sqrt()
    left, right = torch.cat([by_view, overall], dim=2), torch.cat([by_view, -overall], dim=2).mT

    def walk(basis: Tensor) -> Tensor:
        """With the unwanted eigenvalues, from -1 to 0.3, moved to where the filter is small."""
        moved = (joined @ (scale * basis).flatten(0, 1)).view(basis.shape)
        return torch.baddbmm(moved * scale + 0.35 * basis, left, right @ basis, alpha=-1) / 0.65

    start = rng.standard_normal((n, min(n, count + _EXTRA_VECTORS)), np.float32)
    basis = to_device(start, degree.device).expand(len(graphs), -1, -1)
    for _ in range(_FILTER_PASSES):
        last, basis = basis, walk(basis)
        for _ in range(_FILTER_DEGREE - 1):  # Chebyshev's recurrence
            last, basis = basis, 2 * walk(basis) - last
        basis = torch.linalg.qr(basis).Q
    vectors = torch.linalg.eigh((basis.mT @ walk(basis)).double()).eigenvectors.float()
    return normalize(basis @ vectors.flip(2)[:, :, :count], dim=2)


def k_means(
    points: Tensor,
    n_clusters: int,
    rng: np.random.Generator,
    restarts: int = 4,
    say: Tensor | None = None,
) -> Tensor:
    """(C, n) labels of (C, n, d) points, each the best of some runs from k-means++.

    ``say`` is the (C, n) weight of each point in placing the centres. All points get a label.
    """
    restarts = restarts if n_clusters <= _MANY_CLUSTERS else 1
    say = torch.ones_like(points[:, :, 0]) if say is None else say
    owners = torch.arange(len(points) * restarts, device=points.device) // restarts
    runs = []
    for some in in_batches(owners, points.shape[1] * n_clusters):
        own, weights = points[some], say[some]
        runs.append(_lloyd(own, weights, _first_centres(own, weights, n_clusters, rng)))
    labels, inertia = (
        torch.cat(part).unflatten(0, (-1, restarts)) for part in zip(*runs, strict=True)
    )
    return labels.take_along_dim(inertia.argmin(dim=1)[:, None, None], dim=1)[:, 0]


def _first_centres(
    points: Tensor, say: Tensor, n_clusters: int, rng: np.random.Generator
) -> Tensor:
    """Greedy k-means++: each centre is the best of a few points, drawn by their squared distance
    from the centres so far. Arthur and Vassilvitskii (2007) found 2 + log K tries to be enough.
    """
    n_runs, n, _ = points.shape
    draws = rng.random((n_clusters, n_runs, 2 + int(math.log(n_clusters))), np.float32)
    squares = points.square().sum(dim=2)
    runs = torch.arange(n_runs, device=points.device)
    nearest, centres = 1e20 * say, []
    for uniform in to_device(draws, points.device):
        totals = (nearest + 1e-12).cumsum(dim=1)
        drawn = torch.searchsorted(totals, uniform * totals[:, -1:]).clamp_max_(n - 1)
        tried = points[runs[:, None], drawn]
        distances = torch.baddbmm(squares[:, None], tried, points.mT, alpha=-2)
        distances += squares.gather(1, drawn)[:, :, None]
        distances = distances.clamp_min_(0).mul_(say[:, None]).minimum(nearest[:, None])
        best = distances.sum(dim=2).argmin(dim=1)
        nearest = distances[runs, best]
        centres.append(tried[runs, best])
    return torch.stack(centres, dim=1)


def _lloyd(points: Tensor, say: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """The labels, and the inertia less the points' own squares, which are the same in each run."""
    labels = torch.full_like(say, -1, dtype=torch.int64)
    for step in range(1, _MOST_STEPS + 1):
        last, squares = labels, centres.square().sum(dim=2)[:, None]
        distances, labels = torch.baddbmm(squares, points, centres.mT, alpha=-2).min(dim=2)
        if step % _STEPS_PER_CHECK == 0 and (labels != last).float().mean() < 2e-3:
            break
        members = as_members(labels, centres.shape[1]).mul_(say[:, None])
        sizes = members.sum(dim=2, keepdim=True)
        centres = torch.where(sizes > 0, members @ points / sizes.clamp_min(1e-9), centres)
    return labels, (distances * say).sum(dim=1)
