"""How alike two clusterings of the same samples are, from their cross table."""

import numpy as np


def cross_table(first: np.ndarray, second: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The number of samples in each pair of clusters. Those with a label of -1 do not count."""
    both = (first >= 0) & (second >= 0)
    cells = first[both] * shape[1] + second[both]
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def adjusted_rand(table: np.ndarray) -> float:
    both, first, second, total = (
        float((x * (x - 1.0)).sum()) for x in (table, table.sum(0), table.sum(1), table.sum())
    )
    chance = first * second / max(total, 1)
    return (both - chance + 1e-9) / ((first + second) / 2 - chance + 1e-9)


def best_matching(table: np.ndarray) -> np.ndarray:
    """For a square table, the row that goes with each column."""
    return _assignment(table.T)[1]


def changed_fraction(table: np.ndarray) -> float:
    """The fraction of the samples that change cluster under the best matching."""
    return float(1 - table[_assignment(table)].sum() / table.sum())


def best_jaccard(table: np.ndarray) -> np.ndarray:
    """For each row's cluster, the Jaccard index with its best match, or NaN for an empty one."""
    sizes = table.sum(axis=1)
    unions = sizes[:, None] + table.sum(axis=0) - table
    return np.where(sizes > 0, (table / np.maximum(unions, 1)).max(axis=1), np.nan)


def _assignment(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.optimize import linear_sum_assignment  # the gateway seldom needs SciPy

    return linear_sum_assignment(table, maximize=True)
