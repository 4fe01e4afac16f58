"""Whether each view describes the same samples as the others.

A view whose rows are noise, or belong to other samples, still votes for the target that it is
judged against, and so earns a share. Only the other views can expose it: samples that are
neighbours in one real view are neighbours in another more often than by chance.
"""

from itertools import combinations

import numpy as np
from scipy import stats
from sklearn.preprocessing import normalize

from icer_core.reports import Check
from icer_core.search.neighbours import nearest

_TESTED_SAMPLES = 1000
_FEWEST_TO_AGREE = 12
FEWEST_TO_REJECT = 80
_PERMUTATIONS = 40
_THRESHOLD = 4.0
_LEVEL = 1e-4


def check_views(views: list[np.ndarray], mask: np.ndarray, rng: np.random.Generator) -> list[Check]:
    """A view is related if it agrees with another. It is unrelated if it agrees with none, though
    it shares enough samples with a related one. Otherwise it is unchecked.
    """
    overlap = count_overlap(mask)
    related = np.zeros(len(views), bool)
    for u, v in sorted(combinations(range(len(views)), 2), key=lambda pair: -overlap[pair]):
        if overlap[u, v] >= _FEWEST_TO_AGREE and not (related[u] and related[v]):
            rows = rng.permutation(np.flatnonzero(mask[:, u] & mask[:, v]))[:_TESTED_SAMPLES]
            a, b = views[u][rows], views[v][rows]
            if linear_p_value(a, b) < _LEVEL or neighbour_agreement(a, b, rng) > _THRESHOLD:
                related[[u, v]] = True
    exposed = (overlap[:, related] >= FEWEST_TO_REJECT).any(axis=1)
    return [
        "related" if agrees else "unrelated" if tested else "unchecked"
        for agrees, tested in zip(related, np.asarray(exposed), strict=True)
    ]


def count_overlap(mask: np.ndarray) -> np.ndarray:
    """(V, V): how many samples two different views share."""
    counts = mask.T.astype(np.float64) @ mask
    return counts - np.diag(counts.diagonal())


def linear_p_value(a: np.ndarray, b: np.ndarray) -> float:
    """The chance that shuffled rows would correlate as well. This sees fainter clusters than
    neighbours do, but no curved ones.

    The statistic sums, over pairs of samples, their cosine in ``a`` times their cosine in ``b``.
    Its tail is taken from a chi-square distribution with the same first three moments.
    """
    n = len(a)
    a, b = (normalize(x - x.mean(axis=0)).astype(np.float64) for x in (a, b))
    cosines = [x @ x.T for x in (a, b)]
    for matrix in cosines:
        np.fill_diagonal(matrix, 0)
        matrix -= matrix.sum() / (n * (n - 1))
        np.fill_diagonal(matrix, 0)
    variance = 2 * np.prod([np.vdot(c, c) for c in cosines]) / (n * (n - 1))
    if variance < 1e-9:
        return 1.0
    spectra = [np.linalg.svd(x, compute_uv=False) ** 2 for x in (a, b)]
    freedom = np.prod([(s**2).sum() ** 3 / (s**3).sum() ** 2 for s in spectra])
    score = np.vdot(*cosines) / np.sqrt(variance)
    return float(stats.chi2.sf(freedom + score * np.sqrt(2 * freedom), freedom))


def neighbour_agreement(a: np.ndarray, b: np.ndarray, rng: np.random.Generator) -> float:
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
