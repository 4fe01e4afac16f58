"""Which of a refit's clusters belong together, by the neighbours that they have in each other.

Two clusters *touch* by the fraction of the smaller one's neighbours that lie in the other. The
halves of a blob touch by 0.15 to 0.5, but by far less if it has few dimensions. Separate blobs
touch by up to 0.1 where noise scatters their samples, and then they all touch about as much.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn.functional import normalize

from icer_core.devices import CPU
from icer_core.equations.partitions import cross_table
from icer_core.model.refit import Level
from icer_core.search.factors import factor_scores
from icer_core.search.neighbours import nearest
from icer_core.search.views import equalise_lengths

_STRAYS = 0.02  # the touch that a few stray samples give
_NO_GAP = 0.15
_STANDS_OUT = 2  # times a pair's touch with any other cluster
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS, _MOST_FACTORS = 2, 200, 64


@torch.no_grad()
def find_neighbours(level: Level, rows: np.ndarray) -> np.ndarray:
    """(n, count): for each of these rows, the nearest others in the views' joint factors."""
    task, k = level.task(rows, None, level.options.seed, CPU), len(level.pieces)
    directions = task.informative.map(equalise_lengths)
    factors = factor_scores(directions, task.weights.values, min(2 * k + 5, _MOST_FACTORS))
    return nearest(normalize(factors), _MOST_NEIGHBOURS).numpy()


def join_clusters(labels: np.ndarray, neighbours: np.ndarray, k: int) -> Iterator[np.ndarray]:
    """Join the two groups of clusters that touch most, again and again, and give as (k,) masks
    those that have no gap between them, or touch far more than they touch the rest.
    """
    # With a quarter of its own cluster as each sample's neighbours, a border is as wide at any
    # size, and a small cluster need not reach into another.
    counts = np.maximum(np.bincount(labels + 1)[labels + 1] // 4, _FEWEST_NEIGHBOURS)
    starts, ranks = np.nonzero(np.arange(neighbours.shape[1]) < counts[:, None])
    edges = cross_table(labels[starts], labels[neighbours[starts, ranks]], (k, k))
    groups, volumes = np.eye(k, dtype=bool), edges.sum(axis=1)
    np.fill_diagonal(edges, 0)
    touch = _touch(edges, volumes)
    while (within := touch.max()) >= _STRAYS:
        first, second = np.unravel_index(touch.argmax(), touch.shape)
        groups[second] |= groups[first]
        volumes[second] += volumes[first]
        edges[second] += edges[first]
        edges[:, second] += edges[:, first]
        edges[first], edges[:, first], edges[second, second] = 0, 0, 0
        touch = _touch(edges, volumes)
        if within >= min(_NO_GAP, _STRAYS + _STANDS_OUT * touch[second].max()):
            yield groups[second].copy()


def _touch(edges: np.ndarray, volumes: np.ndarray) -> np.ndarray:
    """(k, k) and symmetric, from the edges between groups and all those that start in each."""
    of_smaller = np.where(volumes[:, None] <= volumes, edges / np.maximum(volumes, 1)[:, None], 0)
    return np.maximum(of_smaller, of_smaller.T)
