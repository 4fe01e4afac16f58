"""Shapley values of views, their shares, and the imbalance index.

A coalition is an integer whose bit v is set when it holds view v.
"""

import math
from collections.abc import Callable

import numpy as np

MAX_EXACT_VIEWS = 6

Utility = Callable[[np.ndarray], np.ndarray]


def shapley_values(
    utility: Utility, n_samples: int, n_views: int, n_orders: int, rng: np.random.Generator
) -> np.ndarray:
    """phi_iv for each sample's own game, (n_samples, n_views).

    ``utility`` maps (n_samples, C) coalitions to their values E_i(S). Up to ``MAX_EXACT_VIEWS`` all
    coalitions are used. Beyond, each sample draws ``n_orders`` orders of the views, in mirrored
    pairs. The draws are independent, so the spread over samples includes their error.
    """
    if n_views <= MAX_EXACT_VIEWS:
        coalitions = np.tile(np.arange(2**n_views), (n_samples, 1))
        return utility(coalitions) @ _exact_weights(n_views)
    orders, prefixes = _draw_orders(n_samples, n_views, n_orders, rng)
    gains = np.diff(utility(prefixes.reshape(n_samples, -1)).reshape(prefixes.shape), axis=2)
    return np.take_along_axis(gains, orders.argsort(axis=2), axis=2).mean(axis=1)


def _draw_orders(
    n_samples: int, n_views: int, n_orders: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(n, O, V) orders, and the (n, O, V + 1) coalitions that each passes through."""
    views = np.tile(np.arange(n_views), (n_samples, math.ceil(n_orders / 2), 1))
    orders = rng.permuted(views, axis=2)
    orders = np.concatenate([orders, orders[:, :, ::-1]], axis=1)
    return orders, np.pad((1 << orders).cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))


def _exact_weights(n_views: int) -> np.ndarray:
    """(2^V, V): the coefficient of E(S) in phi_v."""
    member = np.arange(2**n_views)[:, None] >> np.arange(n_views) & 1
    others = member.sum(axis=1, keepdims=True) - member
    by_size = np.array([1 / (n_views * math.comb(n_views - 1, size)) for size in range(n_views)])
    return (2 * member - 1) * by_size[others]


def shares(phi: np.ndarray) -> np.ndarray:
    """psi along the last axis: phi floored at 0 and scaled to sum to 1, or equal if all is 0."""
    positive = np.maximum(phi, 0)
    positive = np.where(positive.sum(axis=-1, keepdims=True) > 1e-9, positive, 1)
    return positive / positive.sum(axis=-1, keepdims=True)


def imbalance_index(psi: np.ndarray) -> float:
    """I_psi, the Gini index of the shares: 0 when equal, and 1 - 1/V when one view has all."""
    return float(np.abs(psi[:, None] - psi).sum() / (2 * len(psi) ** 2 * psi.mean()))
