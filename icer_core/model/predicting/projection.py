"""A map of the samples in two dimensions, drawn without their labels. It also places new samples.

t-SNE lays out the views' joint factors, and a regression learns that layout.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import special
from sklearn.manifold import TSNE
from sklearn.metrics.pairwise import euclidean_distances
from torch import Tensor

from icer_core.devices import to_device
from icer_core.network.samples import Samples
from icer_core.search.factors import Factors, fit_factors
from icer_core.search.partition import k_means
from icer_core.search.views import equalise_lengths

_FACTORS = 20
_MOST_PIECES, _SAMPLES_PER_PIECE = 200, 3


@dataclass(frozen=True, eq=False)
class Projection:
    """A mixture of linear maps: ``centres`` (M, d) go to ``places`` (M, 2), and ``axes`` (M, d, 2)
    lay out the points around them.

    A point that lies between centres is drawn between them. ``blur`` is the squared distance over
    which that happens.
    """

    centres: np.ndarray
    places: np.ndarray
    axes: np.ndarray
    blur: float

    def apply(self, embedding: np.ndarray) -> np.ndarray:
        """(n, d) gives (n, 2). A row of NaN stays one."""
        points = np.full((len(embedding), 2), np.nan, np.float32)
        known = np.flatnonzero(~np.isnan(embedding[:, 0]))
        starts = self.places - np.einsum("kd,kda->ka", self.centres, self.axes)
        maps = np.concatenate([self.axes, starts[:, None]], axis=1)
        for rows in np.array_split(known, 1 + len(known) * len(self.centres) // 2**19):
            if len(rows):
                squares = euclidean_distances(embedding[rows], self.centres, squared=True)
                own = np.tensordot(_weights(squares, self.blur), maps, 1)
                points[rows] = (embedding[rows, None] @ own[:, :-1])[:, 0] + own[:, -1]
        return points


@dataclass(frozen=True, eq=False)
class MapSpace:
    """The space that the map shows. ``pulls`` is (V, D, F), with zeros beyond a view's width.

    ``scaling`` gives each factor the weight that it has in the views.
    """

    pulls: np.ndarray
    precisions: np.ndarray
    scaling: np.ndarray

    def place(self, views: Samples) -> Tensor:
        parts = self.pulls, self.precisions, self.scaling
        pulls, precisions, scaling = (to_device(x.copy(), views.device) for x in parts)
        scores = Factors(pulls, precisions).scores(views.map(equalise_lengths))
        return equalise_lengths(scores @ scaling)


@dataclass(eq=False)
class Map:
    """``layout`` is the projection, or until that is first needed the points to draw it from.

    A map with no ``space`` is of format 1, and was drawn from the labels and the embedding.
    """

    space: MapSpace | None
    layout: Projection | np.ndarray

    @cached_property
    def projection(self) -> Projection:
        return self.layout if isinstance(self.layout, Projection) else _draw(self.layout)


def fit_map(views: Samples, weights: Tensor) -> Map:
    """The samples of ``views`` come in random order."""
    directions = views.map(equalise_lengths)
    factors = fit_factors(directions, weights, _FACTORS)
    strengths, axes = torch.linalg.eigh(factors.precisions.sum(dim=0))
    scaling = axes * strengths.clamp_min(0) ** 0.25
    scaling /= (factors.scores(directions) @ scaling).square().mean().sqrt().clamp_min(1e-6)
    space = MapSpace(*(x.cpu().numpy() for x in (factors.pulls, factors.precisions, scaling)))
    return Map(space, space.place(views).cpu().numpy())


def _draw(points: np.ndarray) -> Projection:
    """t-SNE gets as many of the points as it can lay out in a small part of a fit's time."""
    points = points[: 250 + len(points) // 8]
    count = min(-(-len(points) // _SAMPLES_PER_PIECE), _MOST_PIECES)
    places, rng = _t_sne(points), np.random.default_rng(0)
    # A piece must be close together on the map too, or it would be drawn between two islands.
    both = np.column_stack([points / (points.std() + 1e-9), 10 * places / (places.std() + 1e-9)])
    pieces = k_means(torch.from_numpy(both).float()[None], count, rng, restarts=1)[0].numpy()
    members = (pieces == np.unique(pieces)[:, None]).astype(float)
    members /= members.sum(axis=1, keepdims=True)
    centres, middles = members @ points, members @ places
    squares = euclidean_distances(centres, points, squared=True)
    blur = float(np.median(squares.min(axis=0)) / 4 + 1e-6)
    axes = [_slope(points - c, places - m) for c, m in zip(centres, middles, strict=True)]
    arrays = (np.ascontiguousarray(x, np.float32) for x in (centres, middles, axes))
    return Projection(next(arrays), next(arrays), next(arrays), blur)


def _t_sne(points: np.ndarray) -> np.ndarray:
    n = len(points)
    start = np.pad(points - points.mean(axis=0), ((0, 0), (0, 2)))
    start = start @ np.linalg.eigh(start.T @ start)[1][:, :-3:-1]
    if len(np.unique(points, axis=0)) < 10:
        return start
    # A mild exaggeration and a coarse angle let it settle in 300 steps.
    settings = {"early_exaggeration": 4, "angle": 0.8, "max_iter": 300}
    t_sne = TSNE(perplexity=min(30, n / 6), init=1e-4 * start / start.std(), **settings)
    return t_sne.fit_transform(points)


def _slope(offsets: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """(d, 2): ridge regression on the points that are nearest to a piece on the map."""
    near = np.argsort(np.square(moves).sum(axis=1))[: 5 * _SAMPLES_PER_PIECE]
    x, y = offsets[near], moves[near]
    ridge = (np.square(x).sum() / len(x) / 2 + 1e-9) * np.eye(x.shape[1])
    return np.linalg.solve(x.T @ x + ridge, x.T @ y)


def _weights(squares: np.ndarray, blur: float) -> np.ndarray:
    """The floor keeps out denormal numbers, which are slow."""
    return special.softmax(
        np.maximum((squares.min(1, keepdims=True) - squares) / blur, -60), axis=1
    )
