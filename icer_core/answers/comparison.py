"""Two clusterings of the same samples, side by side."""

from typing import TYPE_CHECKING

import numpy as np

from icer_core.errors import InputError
from icer_core.reports import Comparison

# The gateway has no need of pandas, and of SciPy only once it is asked to compare.
if TYPE_CHECKING:
    import pandas as pd


def cross_table(first: np.ndarray, second: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The number of samples in each pair of clusters. Those with a label of -1 do not count."""
    both = (first >= 0) & (second >= 0)
    cells = first[both] * shape[1] + second[both]
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def compare(table: np.ndarray) -> Comparison:
    if not table.any():
        raise InputError(
            "No sample has a cluster in both. Compare two fits of the same samples, under the same "
            "sample IDs."
        )
    return {
        "n_samples": int(table.sum()),
        "agreement": adjusted_rand(table),
        "changed": changed_fraction(table),
        "cross_table": table.tolist(),
    }


def compare_labels(first: "pd.Series", second: "pd.Series", shape: tuple[int, int]) -> Comparison:
    """Each is indexed by sample ID or by row number."""
    both = [labels.set_axis(labels.index.astype(str)) for labels in (first, second)]
    numbered = all(x.index.tolist() == [*map(str, range(len(x)))] for x in both)
    check_same_rows(numbered, (len(first), len(second)))
    one, other = both[0].align(both[1], join="inner")
    return compare(cross_table(one.to_numpy(), other.to_numpy(), shape))


def check_same_rows(numbered: bool, sizes: tuple[int, int]) -> None:
    """``numbered`` says that the samples of both fits go by their row numbers."""
    if numbered and sizes[0] != sizes[1]:
        raise InputError(
            f"The fits have {sizes[0]:,} and {sizes[1]:,} samples that go by their row numbers, so "
            "nothing says which are the same. Give the samples IDs, and fit again."
        )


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
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(table, maximize=True)
