"""Repairs of a clustering that cuts a large cluster in two and overlooks a small one.

Graph cuts and k-means favour clusters of equal size. Where sizes are far apart, merging two
clusters loses the mixture almost no likelihood, and a new cluster elsewhere gains it much.
"""

from typing import NamedTuple

import numpy as np
from scipy import special
from sklearn.neighbors import NearestNeighbors

from icer_core.search.mixture import log_density, posterior, whitening

_MAX_REPAIRS = 5
_ITERATIONS = 4
_SEEDS, _SEED_SIZE = 400, 12
# Real clusters are not Gaussian, so a modest gain says little about a repair's worth.
_GAIN_FACTOR, _LEAST_GAIN = 4, 10
# Joining the halves of one cluster costs next to nothing for each member. Without this bound, a
# clump of near copies could gain enough to pay for joining two real clusters.
_MOST_LOSS_PER_MEMBER = 0.25


class _Mixture(NamedTuple):
    """``whitened`` holds each view's observed rows, and ``fit`` each sample's log-density there.

    ``likelihood`` also counts the whitening's change of volume, so that it compares across fits.
    """

    members: np.ndarray
    whitened: list[np.ndarray]
    fit: np.ndarray
    likelihood: float


def split_and_merge(
    views: list[np.ndarray],
    mask: np.ndarray,
    members: np.ndarray,
    embedding: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """``members`` after each repair that clearly pays, or as they are if none does."""
    observed = [view[seen] for view, seen in zip(views, mask.T, strict=True)]
    search = NearestNeighbors(n_neighbors=min(_SEED_SIZE, len(mask)), algorithm="brute")
    seeds = embedding[rng.permutation(len(mask))[:_SEEDS]]
    groups = np.zeros((len(mask), len(seeds)), np.float32)
    np.put_along_axis(groups.T, search.fit(embedding).kneighbors(seeds)[1], 1, axis=1)

    current = _run_em(observed, mask, members)
    for _ in range(_MAX_REPAIRS):
        joined, size = _merge_closest(current.members)
        merged = _run_em(observed, mask, joined)
        loss = current.likelihood - merged.likelihood
        if loss > _MOST_LOSS_PER_MEMBER * size + _LEAST_GAIN:
            break
        grown = _run_em(observed, mask, _add_best_group(merged, mask, groups))
        if grown.likelihood - merged.likelihood <= _GAIN_FACTOR * max(loss, 0) + _LEAST_GAIN:
            break
        current, members = grown, grown.members
    return members


def log_likelihood(views: list[np.ndarray], mask: np.ndarray, members: np.ndarray) -> float:
    """Per sample, and up to a constant that depends on the views' widths alone."""
    observed = [view[seen] for view, seen in zip(views, mask.T, strict=True)]
    return _run_em(observed, mask, members, iterations=1).likelihood / len(mask)


def _run_em(
    observed: list[np.ndarray], mask: np.ndarray, members: np.ndarray, iterations: int = _ITERATIONS
) -> _Mixture:
    """A few steps of plain EM."""
    for _ in range(iterations):
        maps = [whitening(rows, members[seen]) for rows, seen in zip(observed, mask.T, strict=True)]
        whitened = [rows @ matrix for rows, matrix in zip(observed, maps, strict=True)]
        evidence = _evidence(whitened, mask, members)
        members = posterior(evidence)
    fit = special.logsumexp(evidence, axis=1)
    volume = mask.sum(axis=0) @ [np.log(matrix.diagonal()).sum() for matrix in maps]
    return _Mixture(members, whitened, fit, float(fit.sum(dtype=np.float64) + volume))


def _evidence(whitened: list[np.ndarray], mask: np.ndarray, members: np.ndarray) -> np.ndarray:
    """(n, K): the log of each cluster's weight times its density."""
    evidence = np.tile(np.log(members.mean(axis=0) + 1e-9), (len(mask), 1))
    for points, seen in zip(whitened, mask.T, strict=True):
        evidence[seen] += log_density(points, members[seen])
    return evidence


def _merge_closest(members: np.ndarray) -> tuple[np.ndarray, float]:
    """Join the two clusters that most share their samples, and give the new one's size."""
    shared = members.T.astype(np.float64) @ members
    norms = np.sqrt(shared.diagonal())
    kept, dropped = np.unravel_index(
        np.triu(shared / np.outer(norms, norms), 1).argmax(), shared.shape
    )
    merged = members.copy()
    merged[:, kept] += merged[:, dropped]
    return np.delete(merged, dropped, axis=1), float(merged[:, kept].sum())


def _add_best_group(mixture: _Mixture, mask: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Let each of the (n, G) ``groups`` grow as if it were the only new cluster; add the best."""
    for _ in range(3):
        odds = _evidence(mixture.whitened, mask, groups) - mixture.fit[:, None]
        others = np.log1p(-np.minimum(groups.mean(axis=0), 0.99))
        groups = special.expit(np.maximum(odds, -30))
    best = groups[:, [np.logaddexp(others, odds).sum(axis=0).argmax()]]
    return np.hstack([mixture.members * (1 - best), best])
