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

    def view(self, v: int, rows: np.ndarray) -> np.ndarray:
        """View ``v`` of those of these samples that have it."""
        return self.observed[v][self._places(v, rows)]

    def original(self, v: int, rows: np.ndarray) -> Matrix:
        """The same as it was given."""
        return self.dataset.observed[v][self._places(v, rows)]

    def _places(self, v: int, rows: np.ndarray) -> np.ndarray:
        return self._positions[rows[self.mask[rows, v]], v]
