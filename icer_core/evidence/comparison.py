"""Two clusterings of the same samples, side by side. The gateway imports this too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icer_core.equations.partitions import adjusted_rand, changed_fraction, cross_table
from icer_core.errors import InputError
from icer_core.reports.clusters import Comparison


class Labelling(NamedTuple):
    """Samples with no IDs of their own go by their row numbers, as text."""

    sample_ids: Sequence[str]
    labels: np.ndarray
    n_clusters: int

    @property
    def goes_by_row_number(self) -> bool:
        return all(name == str(row) for row, name in enumerate(self.sample_ids))

    def labels_of(self, sample_ids: Sequence[str]) -> np.ndarray:
        """-1 for a sample that is not among its own."""
        by_id = dict(zip(self.sample_ids, self.labels.tolist(), strict=True))
        return np.array([by_id.get(name, -1) for name in sample_ids], np.int64)


def compare_labels(first: Labelling, second: Labelling) -> Comparison:
    """On the samples that have a cluster in both."""
    sizes = len(first.labels), len(second.labels)
    if sizes[0] != sizes[1] and first.goes_by_row_number and second.goes_by_row_number:
        raise InputError(
            f"The fits have {sizes[0]:,} and {sizes[1]:,} samples that go by their row numbers, so "
            "nothing says which are the same. Give the samples IDs, and fit again."
        )
    shape = first.n_clusters, second.n_clusters
    table = cross_table(first.labels, second.labels_of(first.sample_ids), shape)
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
