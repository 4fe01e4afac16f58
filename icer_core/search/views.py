"""The samples that a search works on, and the forms in which it looks at their views."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import torch
from torch import Tensor

_BATCH_ENTRIES = 2**21  # on a CPU, more than this leaves the cache and gains nothing
_BATCH_ENTRIES_CUDA = 2**27


@dataclass(frozen=True, eq=False)
class Views:
    """Row i of ``points[v]`` belongs to sample ``rows[v][i]``. ``present`` is the (V, n) mask."""

    points: list[Tensor]
    rows: list[Tensor]
    present: Tensor

    @classmethod
    def of(cls, matrices: Sequence[Tensor], present: Tensor) -> Self:
        """From an (n, d_v) matrix for each view, whose masked rows are dropped."""
        rows = [seen.nonzero()[:, 0] for seen in present]
        return cls([x[r] for x, r in zip(matrices, rows, strict=True)], rows, present)

    @classmethod
    def single(cls, points: Tensor) -> Self:
        """One view that every sample has."""
        return cls.of([points], torch.ones_like(points[None, :, 0], dtype=torch.bool))

    @property
    def n_samples(self) -> int:
        return self.present.shape[1]

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        return zip(self.points, self.rows, strict=True)

    def map(self, change: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, points=[change(x) for x in self.points])

    def take(self, rows: Tensor) -> Self:
        return self.of([x[rows] for x in self.padded()], self.present[:, rows])

    def padded(self) -> list[Tensor]:
        """Each view as (n, d_v), with zeros where it is missing."""
        return [x.new_zeros(self.n_samples, x.shape[1]).index_copy_(0, r, x) for x, r in self]


class Weights(NamedTuple):
    """The user's weight for each view, with a mean of 1, and whether no view is unrelated."""

    values: Tensor
    views_agree: bool


def equalise_lengths(points: Tensor) -> Tensor:
    """Rows of nearly equal length, so that distances go by direction and not by depth or level.

    In a view of few dimensions the length is much of the signal, so it is kept in part.
    """
    return points / (points.square().mean(dim=1, keepdim=True) + 8 / points.shape[1]).sqrt()


def in_batches(candidates: Tensor, entries_each: int) -> tuple[Tensor, ...]:
    """Slices along the first axis, as large as the device works on well."""
    budget = _BATCH_ENTRIES_CUDA if candidates.is_cuda else _BATCH_ENTRIES
    return candidates.split(max(1, budget // max(entries_each, 1)))
