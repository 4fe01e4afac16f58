"""The effects of a design on one view, and how they are taken off its rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from icer_core.preparation.design import Design as Design


@dataclass(frozen=True, eq=False)
class BatchEffects:
    """What is taken off one view's rows, with a row for each of a design's P effects.

    ``offsets`` are (P, d) and come before the features are scaled and clipped. They are (P, 0) for
    a view that is sparse or has unit rows. ``shifts`` are (P, width), and come after the rows are
    reduced.
    """

    offsets: np.ndarray
    shifts: np.ndarray

    def zeros(self, count: int) -> "BatchEffects":
        """``count`` rows of no effect on the same view."""
        offsets = np.zeros((count, self.offsets.shape[1]), np.float32)
        return BatchEffects(offsets, np.zeros((count, self.shifts.shape[1])))

    def put(self, rows: slice, other: "BatchEffects", others: slice) -> None:
        self.offsets[rows], self.shifts[rows] = other.offsets[others], other.shifts[others]


class Correction(NamedTuple):
    """The ``design`` of some rows of a view."""

    design: Design
    effects: BatchEffects

    def remove_offsets(self, part: slice, values: np.ndarray, held: np.ndarray) -> None:
        """From a dense block, in place. An empty cell has no effect in it."""
        if self.effects.offsets.shape[1]:
            values -= self.design.take(part).expand(self.effects.offsets) * held

    def shifts(self, part: slice) -> np.ndarray:
        """(rows, width): what is taken off a block once it is reduced."""
        return self.design.take(part).expand(self.effects.shifts)
