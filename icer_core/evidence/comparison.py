"""Two clusterings of the same samples, side by side."""

from typing import TYPE_CHECKING

import numpy as np

from icer_core.equations.partitions import adjusted_rand, changed_fraction, cross_table
from icer_core.errors import InputError
from icer_core.reports.clusters import Comparison

# The gateway has no need of pandas.
if TYPE_CHECKING:
    import pandas as pd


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
