"""The effects of batches on one view, and how they are taken off its rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class BatchEffects:
    """What is taken off one view's rows, with a row for each batch.

    ``offsets`` are (B, d) and come before the features are scaled and clipped. They are (B, 0) for
    a view of unit rows. ``shifts`` are (B, width), and come after the rows are reduced.
    """

    offsets: np.ndarray
    shifts: np.ndarray


class Design(NamedTuple):
    """``batch`` has the number of each row's batch."""

    batch: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Design":
        return Design(self.batch[rows])

    def centre(self, rows: np.ndarray, held: np.ndarray) -> None:
        """In place, and only by as much as the batches' means differ beyond chance."""
        _, batch, sizes = np.unique(self.batch, return_inverse=True, return_counts=True)
        members, variances = members_of(batch, len(sizes)), rows.var(axis=0)
        sums = members @ ((rows - rows.mean(axis=0)) * held)
        means = sums / (members @ held).clip(1)
        if len(sizes) == len(rows) or not (varying := variances > 0).any():
            return
        between = ((sums * means)[:, varying] / variances[varying]).mean(axis=1).sum()
        within = max(len(rows) - between, 1e-9) / (len(rows) - len(sizes))
        spread = max(between - within * (len(sizes) - 1), 0) / len(rows)
        rows -= (means * (spread / (spread + within / sizes))[:, None])[batch] * held


class Correction(NamedTuple):
    """``batch`` has the number of each row's batch."""

    batch: np.ndarray
    effects: BatchEffects

    def remove_offsets(self, part: slice, values: np.ndarray, held: np.ndarray) -> None:
        """From a dense block, in place. An empty cell has no effect in it."""
        if self.effects.offsets.shape[1]:
            values -= self.effects.offsets[self.batch[part]] * held

    def shifts(self, part: slice) -> np.ndarray:
        """(rows, width): what is taken off a block once it is reduced."""
        return self.effects.shifts[self.batch[part]]


def members_of(batch: np.ndarray, n_batches: int) -> sparse.csr_array:
    n = len(batch)
    return sparse.csr_array((np.ones(n), (batch, np.arange(n))), shape=(n_batches, n))
