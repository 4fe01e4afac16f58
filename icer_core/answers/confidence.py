"""How clearly a sample belongs to its cluster, in the opinion of a plain mixture model.

The network is trained until it is sure of every training sample, so its own probabilities say
little about which labels are wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icer_core.search.mixture import cluster_means, posterior, squared_gaps, student, whitening

_TEMPERATURE = 4  # features and views repeat each other, but the densities count each in full


@dataclass(frozen=True, eq=False)
class ViewDensity:
    """The clusters in one prepared view: ``means`` lie in the space that ``whitening`` leads to."""

    whitening: np.ndarray
    means: np.ndarray
    sizes: np.ndarray

    def log_density(self, rows: np.ndarray) -> np.ndarray:
        squares = squared_gaps(rows @ self.whitening, self.means)
        return student(squares, self.sizes, rows.shape[1])


def fit_densities(
    views: list[np.ndarray], mask: np.ndarray, members: np.ndarray
) -> list[ViewDensity]:
    densities = []
    for view, seen in zip(views, mask.T, strict=True):
        matrix = whitening(view[seen], members[seen])
        densities.append(ViewDensity(matrix, *cluster_means(view[seen] @ matrix, members[seen])))
    return densities


def confidence(
    densities: Sequence[ViewDensity],
    trust: np.ndarray,
    views: list[np.ndarray],
    mask: np.ndarray,
    labels: np.ndarray,
) -> np.ndarray:
    """The tempered posterior of each sample's label, from the views that it has."""
    evidence = np.zeros((len(mask), len(densities[0].sizes)))
    for density, weight, view, seen in zip(densities, trust, views, mask.T, strict=True):
        evidence[seen] += weight * density.log_density(view[seen])
    return posterior(evidence / _TEMPERATURE)[np.arange(len(mask)), labels]
