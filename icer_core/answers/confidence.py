"""How clearly a sample belongs to its cluster, in the opinion of a plain mixture model.

The network is trained until it is sure of every training sample, so its own probabilities say
little about which labels are wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from icer_core.equations.assignment import squared_distances
from icer_core.search.held_out import temperature
from icer_core.search.mixture import cluster_means, held_out_density, posterior, student, whitening
from icer_core.search.tuning import TUNING
from icer_core.search.views import Views

_TEMPERATURE = 4  # features and views repeat each other, but the densities count each in full


@dataclass(frozen=True, eq=False)
class ViewDensity:
    """The clusters in one prepared view: ``means`` lie in the space that ``whitening`` leads to."""

    whitening: np.ndarray
    means: np.ndarray
    sizes: np.ndarray

    def log_density(self, points: Tensor) -> Tensor:
        """(K, n)."""
        matrix, means, sizes = map(points.new_tensor, (self.whitening, self.means, self.sizes))
        return student(squared_distances(means, points @ matrix), sizes[:, None], points.shape[1])


def fit_densities(views: Views, members: Tensor) -> list[ViewDensity]:
    densities = []
    for points, rows in views:
        matrix = whitening(points, members[:, rows])
        means, sizes = cluster_means(points @ matrix, members[:, rows])
        densities.append(ViewDensity(*(x.cpu().numpy() for x in (matrix, means, sizes[:, 0]))))
    return densities


def fit_sharpness(views: Views, members: Tensor) -> np.ndarray:
    """(V,): the factor that makes each view's log-densities good log-odds for held-out samples."""
    factors = []
    for points, rows in views:
        own = members[None, :, rows]
        scores = held_out_density(points, own, TUNING.shrinkage)
        scores -= scores.mean(dim=1, keepdim=True)
        unit = 4 * scores.square().mean().sqrt() + 1e-6
        prior = (own.mean(dim=2, keepdim=True) + 1e-4).log()
        factors.append(float(temperature(scores / unit, own, prior) / unit))
    return np.minimum(factors, 1)


def mixture_posterior(densities: Sequence[ViewDensity], weights: Tensor, views: Views) -> Tensor:
    """(K, n): tempered, and from the views that each sample has."""
    evidence = weights.new_zeros(len(densities[0].sizes), views.n_samples)
    for density, weight, (points, rows) in zip(densities, weights, views, strict=True):
        evidence.index_add_(1, rows, weight * density.log_density(points))
    return posterior(evidence / _TEMPERATURE)
