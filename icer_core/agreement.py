"""Whether each view describes the same samples as the others.

A view whose rows are noise, or belong to other samples, still votes for the target that it is
judged against, and so earns a share. Only the other views can expose it: samples that are
neighbours in one real view are neighbours in another more often than by chance.
"""

from itertools import combinations

import numpy as np

from icer_core.neighbours import nearest
from icer_core.reports import Check

_TESTED_SAMPLES = 1000
_FEWEST_TO_AGREE = 12
FEWEST_TO_REJECT = 80
_PERMUTATIONS = 40
_THRESHOLD = 4.0


def check_views(views: list[np.ndarray], mask: np.ndarray, rng: np.random.Generator) -> list[Check]:
    """A view is related if it agrees with another. It is unrelated if it agrees with none, though
    it shares enough samples with a related one. Otherwise it is unchecked.
    """
    overlap = count_overlap(mask)
    related = np.zeros(len(views), bool)
    for u, v in sorted(combinations(range(len(views)), 2), key=lambda pair: -overlap[pair]):
        if overlap[u, v] >= _FEWEST_TO_AGREE and not (related[u] and related[v]):
            rows = rng.permutation(np.flatnonzero(mask[:, u] & mask[:, v]))[:_TESTED_SAMPLES]
            if agreement(views[u][rows], views[v][rows], rng) > _THRESHOLD:
                related[[u, v]] = True
    exposed = (overlap[:, related] >= FEWEST_TO_REJECT).any(axis=1)
    return [
        "related" if agrees else "unrelated" if tested else "unchecked"
        for agrees, tested in zip(related, exposed, strict=True)
    ]


def count_overlap(mask: np.ndarray) -> np.ndarray:
    """(V, V): how many samples two different views share."""
    counts = mask.T.astype(np.float64) @ mask
    return counts - np.diag(counts.diagonal())


def agreement(a: np.ndarray, b: np.ndarray, rng: np.random.Generator) -> float:
    """By how many standard deviations the shared neighbours exceed those of shuffled rows."""
    n = len(a)
    count = int(np.clip(n // 8, 3, 100))
    in_a, in_b = _neighbours(a, count, rng), np.zeros((n, n), bool)
    np.put_along_axis(in_b, _neighbours(b, count, rng), True, axis=1)
    orders = [np.arange(n), *(rng.permutation(n) for _ in range(_PERMUTATIONS))]
    shared, *by_chance = (in_b[order[:, None], order[in_a]].sum() for order in orders)
    return float((shared - np.mean(by_chance)) / max(np.std(by_chance, ddof=1), 1.0))


def _neighbours(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Ties go by row order, which must differ between two views, or they would agree on it."""
    order = rng.permutation(len(points))
    return order[nearest(points[order], count)][order.argsort()]
