"""Several refits of one clustering, each on a random part of its samples."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from icer_core.equations.partitions import best_jaccard, cross_table
from icer_core.model.refit import Level, bounded_rows, hastened, refit, withhold_labels

FRACTION = 0.7


class Refits(NamedTuple):
    """``labels`` is (R, n), for the level's samples in ``rows``. It has -1 for a sample that a
    refit did not draw, or whose class it was told.

    ``jaccard`` has each refit's best match for each of the level's clusters.
    """

    rows: np.ndarray
    labels: np.ndarray
    jaccard: list[np.ndarray]


def refit_parts(
    level: Level, device: torch.device, n_refits: int | None, progress: Callable[[float], None]
) -> Refits:
    k, seed = len(level.pieces), level.options.seed
    rows = bounded_rows(level.prepared, level.labels, k, level.choice.used, seed)
    n, labels, rng = len(rows), level.labels[rows], np.random.default_rng([seed, 3])
    refits: list[np.ndarray] = []
    runs: list[np.ndarray] = []
    while len(runs) < (n_refits or _refits_needed(n, runs)):
        progress(len(runs) / (n_refits or _most_refits(n)))
        some = rng.permutation(n)[: max(round(FRACTION * n), k)]
        told = None if level.known is None else withhold_labels(level.known[rows[some]], rng)
        task = level.task(rows[some], told, int(rng.integers(2**32)), device)
        again = np.full(n, -1)
        again[some] = refit(hastened(task), labels[some])
        if told is not None:
            again[some[told >= 0]] = -1
        refits.append(again)
        runs.append(best_jaccard(cross_table(labels, again, (k, k))))
    progress(1)
    return Refits(rows, np.array(refits), runs)


def mean_over_refits(scores: Sequence[np.ndarray]) -> np.ndarray:
    """A refit that drew no sample of a cluster has NaN for it, and no say."""
    return np.ma.masked_invalid(scores).mean(axis=0).filled(0)


def _refits_needed(n: int, runs: list[np.ndarray]) -> int:
    """In a small set a refit is cheap, and a few samples can tip it to another answer."""
    found = np.ma.masked_invalid(runs)
    if len(runs) < 3 or found.min() > 0.99:
        return 3
    if n >= 120 and found.std(axis=0).mean() <= 0.05:
        return min(_most_refits(n), 5)
    return _most_refits(n)


def _most_refits(n: int) -> int:
    if n < 250:
        return 12
    return 5 if n < 1000 else 3
