"""A map of the embedding in two dimensions, which also places new samples.

Two principal components pile ten clusters on each other. Here the clusters' centres are laid out by
multidimensional scaling, and each cluster is drawn around its own along its two widest axes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special
from sklearn.manifold import smacof
from sklearn.metrics.pairwise import euclidean_distances


@dataclass(frozen=True, eq=False)
class Projection:
    """``centres`` (K, d) go to ``places`` (K, 2), and ``axes`` (K, d, 2) lay out their members.

    A sample that lies between clusters is drawn between them. ``blur`` is the squared distance in
    the embedding over which that happens.
    """

    centres: np.ndarray
    places: np.ndarray
    axes: np.ndarray
    blur: float

    def apply(self, embedding: np.ndarray) -> np.ndarray:
        """(n, d) gives (n, 2). A row of NaN stays one."""
        points = np.full((len(embedding), 2), np.nan, np.float32)
        known = np.flatnonzero(~np.isnan(embedding[:, 0]))
        for rows in np.array_split(known, 1 + len(known) * len(self.centres) // 2**22):
            if len(rows):
                squares = euclidean_distances(embedding[rows], self.centres, squared=True)
                weights = special.softmax(-squares / self.blur, axis=1)[:, None, :]
                starts = self.places - np.einsum("kd,kda->ka", self.centres, self.axes)
                by_cluster = np.tensordot(embedding[rows], self.axes, (1, 1)) + starts
                points[rows] = (weights @ by_cluster)[:, 0]
        return points


def fit_projection(embedding: np.ndarray, labels: np.ndarray) -> Projection:
    groups = [embedding[labels == k].astype(np.float64) for k in np.unique(labels)]
    centres = np.array([group.mean(axis=0) for group in groups])
    residuals = [group - centre for group, centre in zip(groups, centres, strict=True)]
    axes = np.array([np.linalg.eigh(r.T @ r)[1][:, :-3:-1] for r in residuals])
    spread = sum(np.square(r).sum() for r in residuals) / len(embedding)
    places = np.zeros((1, 2))
    if len(centres) > 1:
        apart = euclidean_distances(centres)
        start = (centres - centres.mean(axis=0)) @ np.linalg.eigh(np.cov(centres.T))[1][:, :-3:-1]
        places = smacof(apart + 1e-9, init=start, n_init=1, max_iter=100, eps=1e-6)[0]
        # Each cluster shrinks as much as the distance to its nearest neighbour did.
        nearest = [np.sort(d, axis=1)[:, 1] + 1e-9 for d in (euclidean_distances(places), apart)]
        axes *= (nearest[0] / nearest[1])[:, None, None]
    arrays = (np.ascontiguousarray(a, np.float32) for a in (centres, places, axes))
    return Projection(next(arrays), next(arrays), next(arrays), float(spread / 4 + 1e-6))
