"""Tests that an annotation is independent of the clusters, which also hold for small counts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special, stats

_FEW = 5  # the usual bar for an expected count, and for a group in the Kruskal-Wallis test
_MOST_CELLS, _MOST_RANKS = 2000, 2000  # beyond these, the usual approximations serve
_DRAWS_AT_ONCE, _MOST_DRAWS, _MOST_ENTRIES = 1000, 20_000, 5_000_000
_ENOUGH_HITS = 400  # which gives a p-value to 5% of itself (Besag and Clifford, 1991)
_TIE = 1e-7  # how far rounding may part two statistics that are equal
_FISHER, _KRUSKAL = "Fisher's exact", "Kruskal-Wallis"


class Significance(NamedTuple):
    name: str | None
    p_value: float


NO_TEST = Significance(None, 1.0)


def has_small_counts(totals: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether a table with these margins needs Fisher's test, and is small enough for it."""
    expected = totals.min() * sizes.min() / sizes.sum()
    return bool(expected < _FEW) and len(totals) * len(sizes) <= _MOST_CELLS


def chi_squared(statistic: float, degrees_of_freedom: int) -> Significance:
    return Significance("chi-squared", float(stats.chi2.sf(statistic, degrees_of_freedom)))


def fisher(codes: np.ndarray, labels: np.ndarray) -> Significance:
    """The chance of a table no likelier than this one. Beyond 2 by 2 it comes from random tables.

    Those cannot show a very small chance. But it is at most this table's own chance times the
    number of tables, and that bound is given where it is smaller.
    """
    table = stats.contingency.crosstab(codes, labels).count
    if table.shape == (2, 2):
        return Significance(_FISHER, float(stats.fisher_exact(table).pvalue))
    tables = stats.random_table(table.sum(axis=1), table.sum(axis=0), seed=0)
    log_count = min(_log_count(table), _log_count(table.T))
    bound = float(np.exp(min(tables.logpmf(table) + log_count, 0)))
    if bound < 1 / _MOST_DRAWS:
        return Significance(f"{_FISHER} (upper bound)", bound)

    def rarity(some: np.ndarray) -> np.ndarray:
        return special.gammaln(some + 1).sum(axis=(-2, -1))

    hits, draws = _count_hits(lambda n: rarity(tables.rvs(n)), float(rarity(table)), table.size)
    return Significance(f"{_FISHER} (Monte Carlo)", (hits + 1) / (draws + 1))


def of_ranks(kruskal: float, ranks: np.ndarray, sizes: np.ndarray) -> Significance:
    """Kruskal and Wallis's test, by permutation where a cluster has few values.

    Values that are tied at the commonest one, such as a dose of 0, do not count toward that.
    """
    usual = Significance(_KRUSKAL, float(stats.chi2.sf(kruskal, len(sizes) - 1)))
    n, n_tied = len(ranks), np.unique(ranks, return_counts=True)[1].max()
    if sizes.min() * (n - n_tied) / n >= _FEW or n > _MOST_RANKS:
        return usual
    rng, scores = np.random.default_rng(0), np.sort(ranks - ranks.mean()) / ranks.std(ddof=1)

    def shuffled(n_draws: int) -> np.ndarray:
        draws = rng.permuted(np.tile(scores, (n_draws, 1)), axis=1)
        return (np.add.reduceat(draws, sizes.cumsum() - sizes, axis=1) ** 2 / sizes).sum(axis=1)

    hits, draws = _count_hits(shuffled, kruskal, n)
    if not hits and usual.p_value < 1 / draws:  # both agree that it is beyond what draws can show
        return usual
    return Significance(f"{_KRUSKAL} (permutation)", (hits + 1) / (draws + 1))


def _log_count(table: np.ndarray) -> float:
    """At least the log of the number of tables: each row but the largest may be split anyhow."""
    totals, parts = np.sort(table.sum(axis=1))[:-1], table.shape[1]
    ways = special.gammaln(totals + parts) - special.gammaln(totals + 1) - special.gammaln(parts)
    return float(ways.sum())


def _count_hits(draw: Callable[[int], np.ndarray], observed: float, width: int) -> tuple[int, int]:
    """How many random statistics reach the ``observed`` one, and how many were drawn."""
    hits = draws = 0
    while hits < _ENOUGH_HITS and draws < min(_MOST_DRAWS, _MOST_ENTRIES / width):
        hits += int((draw(_DRAWS_AT_ONCE) >= observed - _TIE).sum())
        draws += _DRAWS_AT_ONCE
    return hits, draws
