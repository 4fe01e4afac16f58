"""A mixture of Student's t distributions over the views, which are independent within a cluster.

``members`` is a soft assignment, (K, n), or (C, K, n) for a batch of candidates.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from icer_core.devices import to_device
from icer_core.equations.assignment import squared_distances
from icer_core.network.samples import Samples
from icer_core.network.tuning import TUNING, Tuning
from icer_core.search.held_out import calibration
from icer_core.search.neighbours import Graph

# Stored models depend on these two, through their confidence.
_DEGREES_OF_FREEDOM = 50
_PRIOR_SAMPLES = 0.5
_TEMPERATURE = 4  # features and views repeat each other, but the densities count each in full


@dataclass(frozen=True, eq=False)
class ViewDensity:
    """The clusters in one prepared view: ``means`` lie in the space that ``whitening`` leads to."""

    whitening: np.ndarray
    means: np.ndarray
    sizes: np.ndarray

    @classmethod
    def fit(cls, points: Tensor, members: Tensor) -> "ViewDensity":
        matrix = whitening(points, members)
        means, sizes = cluster_means(points @ matrix, members)
        return cls(*(x.cpu().numpy() for x in (matrix, means, sizes[:, 0])))

    @classmethod
    def of(cls, centres: np.ndarray, covariance: np.ndarray, sizes: np.ndarray) -> "ViewDensity":
        matrix = np.linalg.cholesky(np.linalg.inv(covariance))
        return cls(matrix, centres @ matrix, sizes)

    def unwhitened(self) -> tuple[np.ndarray, np.ndarray]:
        """The (K, d) means in the view itself, and the (d, d) covariance within the clusters."""
        root = np.linalg.inv(self.whitening.astype(float))
        return self.means @ root, root.T @ root

    def log_density(self, points: Tensor) -> Tensor:
        """(K, n)."""
        parts = self.whitening, self.means, self.sizes
        matrix, means, sizes = (to_device(x.astype(np.float32), points.device) for x in parts)
        return student(squared_distances(means, points @ matrix), sizes[:, None], points.shape[1])


def fit_mixture(views: Samples, members: Tensor) -> list[ViewDensity]:
    return [ViewDensity.fit(points, members[:, rows]) for points, rows in views]


def fit_sharpness(views: Samples, members: Tensor) -> np.ndarray:
    """(V,): the factor that makes each view's log-densities good log-odds for held-out samples."""
    factors = []
    for points, rows in views:
        own = members[None, :, rows]
        scores = held_out_density(points, own, TUNING.shrinkage)
        scores -= scores.mean(dim=1, keepdim=True)
        unit = 4 * scores.square().mean().sqrt() + 1e-6
        prior = (own.mean(dim=2, keepdim=True) + 1e-4).log()
        factors.append(calibration(scores / unit, own, prior).squeeze() / unit)
    return np.minimum(torch.stack(factors).tolist(), 1)


def mixture_posterior(densities: Sequence[ViewDensity], weights: Tensor, views: Samples) -> Tensor:
    """(K, n): tempered, and from the views that each sample has."""
    evidence = weights.new_zeros(len(densities[0].sizes), len(views))
    for density, weight, (points, rows) in zip(densities, weights, views, strict=True):
        evidence.index_add_(1, rows, weight * density.log_density(points))
    return posterior(evidence / _TEMPERATURE)


def refine(
    views: Samples, members: Tensor, graph: Graph, weights: Tensor, tuning: Tuning
) -> Tensor:
    """EM with (V,) or (C, V) ``weights`` on the views. The prior is the neighbours' vote."""
    for _ in range(tuning.em_steps):
        prior = tuning.em_vote_weight * log_votes(graph, members)
        members = posterior(prior.add_(evidence(views, members, weights, tuning)))
    return members


def log_votes(graph: Graph, members: Tensor) -> Tensor:
    """(C, K, n): the log of each cluster's share of a sample's neighbours, kept finite."""
    return (graph.votes(members) / graph.degrees().T + 0.02 / members.shape[1]).log_()


def log_likelihood(views: Samples, members: Tensor, weights: Tensor, tuning: Tuning) -> Tensor:
    """(C,): per sample, and up to a constant that depends on the views' widths alone."""
    prior = (members.mean(dim=2, keepdim=True) + 1e-9).log()
    return (evidence(views, members, weights, tuning) + prior).logsumexp(dim=1).mean(dim=1)


def evidence(views: Samples, members: Tensor, weights: Tensor, tuning: Tuning) -> Tensor:
    """(C, K, n): the weighted sum of each sample's log-densities in its views."""
    total = torch.zeros_like(members)
    for (points, rows), weight in zip(views, weights.unbind(dim=-1), strict=True):
        density = held_out_density(points, members.index_select(2, rows), tuning.shrinkage)
        total.index_add_(2, rows, density.mul_(weight[..., None, None]))
    return total


def posterior(evidence: Tensor) -> Tensor:
    """The softmax over clusters. The floor keeps out denormal numbers, which are slow."""
    return (evidence - evidence.amax(dim=-2, keepdim=True)).clamp_min_(-30).softmax(dim=-2)


def whiten_views(views: Samples, members: Tensor, tuning: Tuning) -> Samples:
    """The views with the directions of noise scaled down, for a better search for neighbours."""
    shrinkage = tuning.shrinkage
    return replace(views, points=[x @ whitening(x, members[:, r], shrinkage) for x, r in views])


def residuals(views: Samples, members: Tensor) -> Samples:
    """The views less each sample's cluster mean."""
    means = [members[:, r].T @ cluster_means(x, members[:, r])[0] for x, r in views]
    return replace(views, points=[x - own for x, own in zip(views.points, means, strict=True)])


def whitening(points: Tensor, members: Tensor, shrinkage: float = TUNING.shrinkage) -> Tensor:
    """(..., d, d): the map after which the spread within clusters is alike in all directions."""
    means, sizes = cluster_means(points, members)
    within = (points.T @ points - means.mT @ (means * sizes)).double() / max(len(points), 1)
    identity = torch.eye(points.shape[1], dtype=within.dtype, device=within.device)
    ridge = shrinkage * within.diagonal(dim1=-2, dim2=-1).mean(dim=-1) + 1e-4
    factor = torch.linalg.cholesky_ex(
        (1 - shrinkage) * within + ridge[..., None, None] * identity
    ).L
    return torch.linalg.solve_triangular(factor, identity, upper=False).mT.float()


def cluster_means(points: Tensor, members: Tensor) -> tuple[Tensor, Tensor]:
    """The (..., K, d) means, and the (..., K, 1) numbers of samples behind them."""
    sizes = members.sum(dim=-1, keepdim=True) + _PRIOR_SAMPLES
    return members @ points / sizes, sizes


def student(squares: Tensor, sizes: Tensor, width: int) -> Tensor:
    """The log-density at these squared distances from means of ``sizes`` samples."""
    doubt = 1 + 1 / sizes  # the variance that the estimate of the mean adds
    tail = (squares / doubt / _DEGREES_OF_FREEDOM).log1p_().mul_(-(_DEGREES_OF_FREEDOM + width) / 2)
    return tail.sub_(doubt.log_(), alpha=width / 2)


def held_out_density(points: Tensor, members: Tensor, shrinkage: float) -> Tensor:
    """Each sample is left out of the means. In a small cluster it would otherwise pull the mean
    toward itself, and never leave.
    """
    matrix = whitening(points, members, shrinkage)
    whitened = points @ matrix
    means, sizes = cluster_means(whitened, members)
    prior = _prior_samples(whitened, means, sizes)
    means, sizes = means * sizes / (sizes + prior), sizes + prior
    others = sizes - members
    squares = squared_distances(means, whitened).mul_((sizes / others).square_())
    volume = matrix.diagonal(dim1=1, dim2=2).log().sum(dim=1)
    return student(squares, others, points.shape[1]).add_(volume[:, None, None])


def _prior_samples(points: Tensor, means: Tensor, sizes: Tensor) -> Tensor:
    """How many samples at the origin each mean is joined by, from the means' own spread.

    In a view that hardly tells clusters apart, a small cluster's mean is mostly noise. Left as it
    is, that noise would drive the members away.
    """
    explained = (sizes * means.square()).sum(dim=(1, 2), keepdim=True)
    within = points.square().sum(dim=(1, 2), keepdim=True) - explained
    by_chance = (
        within * (1 - _PRIOR_SAMPLES / sizes).sum(dim=1, keepdim=True) / max(points.shape[1], 1)
    )
    return (within / (explained - by_chance).clamp_min(1e-6)).clamp(0, 50)
