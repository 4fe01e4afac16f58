"""The bounded set of samples that stands for a large data set in the search and in training."""

import numpy as np

from icer_core.preparation.prepared import Prepared


def choose_rows(mask: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Up to ``limit`` samples that have a view, in random order, with enough of each rare view."""
    rows = rng.permutation(np.flatnonzero(mask.any(axis=1)))
    if len(rows) <= limit:
        return rows
    quota = limit // (4 * mask.shape[1])
    reserved = (mask[rows] & (mask[rows].cumsum(axis=0) <= quota)).any(axis=1)
    return rng.permutation(rows[np.argsort(~reserved, kind="stable")[:limit]])


def draw_rows(
    prepared: Prepared, views: np.ndarray, limit: int, rng: np.random.Generator
) -> np.ndarray:
    """As ``choose_rows`` for these ``views``, but the same samples in whatever order they came."""
    order = prepared.sample_order(views)
    return order[choose_rows(prepared.mask[order][:, views], limit, rng)]


def with_known(
    prepared: Prepared, used: np.ndarray, drawn: np.ndarray, most: int, rng: np.random.Generator
) -> np.ndarray:
    """In random order, the ``drawn`` rows and up to ``most`` of known class, rare ones first."""
    if (known := prepared.known) is None:
        return drawn
    order = prepared.sample_order(used)
    rows = rng.permutation(order[known[order] >= 0])
    rows = rows[np.argsort(known[rows], kind="stable")]
    ranks = np.arange(len(rows)) - np.searchsorted(known[rows], known[rows])
    chosen = np.concatenate([drawn, rows[np.argsort(ranks, kind="stable")[:most]]])
    return rng.permutation(order[np.isin(order, chosen)])
