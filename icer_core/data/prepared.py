"""A data set with its views prepared. Every step of a fit and every answer starts from this."""

from collections.abc import Sequence

import numpy as np

from icer_core.data.dataset import Dataset, Matrix
from icer_core.data.preparation import Preparation


class Prepared:
    """``observed[v]`` holds the prepared form of ``dataset.observed[v]``, row for row."""

    def __init__(self, dataset: Dataset, preparations: Sequence[Preparation]) -> None:
        self.dataset, self.mask, self.preparations = dataset, dataset.mask, [*preparations]
        self.observed = [p.apply(x) for p, x in zip(preparations, dataset.observed, strict=True)]
        self._positions = dataset.mask.cumsum(axis=0, dtype=np.int32) - 1

    def stacked(self, rows: np.ndarray) -> np.ndarray:
        """(V, n, D) for these samples, with zeros for a missing view and beyond a view's width."""
        width = max(view.shape[1] for view in self.observed)
        x = np.zeros((len(self.observed), len(rows), width), np.float32)
        for v, (view, seen) in enumerate(zip(self.observed, self.mask[rows].T, strict=True)):
            x[v, seen, : view.shape[1]] = view[self._positions[rows[seen], v]]
        return x

    def original(self, v: int, rows: np.ndarray) -> Matrix:
        """View ``v`` as it was given, for those of these samples that have it."""
        return self.dataset.observed[v][self._positions[rows[self.mask[rows, v]], v]]
