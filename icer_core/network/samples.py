"""Some samples' prepared views as tensors, which is the form that every step of a fit takes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from icer_core.devices import CPU, to_device
from icer_core.preparation.prepared import Prepared

_CHUNK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Samples:
    """Row i of ``points[v]`` belongs to sample ``rows[v][i]``.

    ``mask`` is the (n, V) mask on the host, and ``present`` the same as (V, n) on the device.
    """

    points: list[Tensor]
    rows: list[Tensor]
    mask: np.ndarray
    present: Tensor

    @classmethod
    def of(cls, points: Sequence[Tensor], mask: np.ndarray) -> Self:
        """From each view's observed rows."""
        device = points[0].device
        rows = [to_device(np.flatnonzero(seen), device) for seen in mask.T]
        return cls([*points], rows, mask, to_device(mask.T, device))

    @classmethod
    def single(cls, points: Tensor) -> Self:
        """One view that every sample has."""
        return cls.of([points], np.ones((len(points), 1), bool))

    def __len__(self) -> int:
        return len(self.mask)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        return zip(self.points, self.rows, strict=True)

    @property
    def device(self) -> torch.device:
        return self.present.device

    @cached_property
    def stacked(self) -> Tensor:
        """(V, n, D) for the network, with zeros for a missing view and beyond a view's width."""
        width = max(points.shape[1] for points in self.points)
        stacked = self.points[0].new_zeros(len(self.points), len(self), width)
        for view, (points, rows) in zip(stacked, self, strict=True):
            view[:, : points.shape[1]].index_copy_(0, rows, points)
        return stacked

    def padded(self) -> list[Tensor]:
        """Each view as (n, d_v), with zeros where it is missing."""
        return [x[:, : own.shape[1]] for x, own in zip(self.stacked, self.points, strict=True)]

    def map(self, change: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, points=[change(x) for x in self.points])

    def take(self, rows: np.ndarray, mask: np.ndarray | None = None) -> Self:
        """These samples, and of their views only those in ``mask`` if it is given."""
        mask = self.mask[rows] if mask is None else mask
        places = (self.mask.cumsum(axis=0) - 1)[rows]
        points = [
            x.index_select(0, to_device(own[seen], self.device))
            for x, own, seen in zip(self.points, places.T, mask.T, strict=True)
        ]
        return self.of(points, mask)

    def head(self, n: int) -> Self:
        """A fit's samples come in random order, so the first ``n`` are a random subset."""
        if n >= len(self):
            return self
        counts = self.mask[:n].sum(axis=0)
        points, rows = (
            [x[:count] for x, count in zip(part, counts, strict=True)]
            for part in (self.points, self.rows)
        )
        return replace(
            self, points=points, rows=rows, mask=self.mask[:n], present=self.present[:, :n]
        )

    def on_host(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Each view as an (n, d_v) array, and the mask."""
        return [x.cpu().numpy() for x in self.padded()], self.mask


def take_samples(
    prepared: Prepared,
    rows: np.ndarray,
    views: np.ndarray | None = None,
    device: torch.device = CPU,
) -> Samples:
    """These samples in all views, or in the ``views`` that a mask or a list of numbers picks."""
    numbers = np.arange(prepared.mask.shape[1])
    numbers = numbers if views is None else numbers[views]
    points = [to_device(prepared.view(v, rows), device) for v in numbers.tolist()]
    return Samples.of(points, prepared.mask[rows][:, numbers])


def informative_samples(
    prepared: Prepared, rows: np.ndarray, views: np.ndarray, samples: Samples
) -> Samples:
    """The ``samples`` of these rows, with only the views by which to seek their neighbours.

    Empty texts are all alike, and would gather into clusters whatever the other views say. So one
    counts only for a sample that has nothing else.
    """
    worded = samples.mask.copy()
    for own, v in zip(worded.T, views.tolist(), strict=True):
        own[own.copy()] = ~prepared.preparations[v].finds_no_word(prepared.view(v, rows))
    mask = np.where(worded.any(axis=1, keepdims=True), worded, samples.mask)
    return samples if (mask == samples.mask).all() else samples.take(np.arange(len(rows)), mask)


def in_chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + _CHUNK_ROWS] for start in range(0, len(rows), _CHUNK_ROWS))


@torch.no_grad()
def map_samples(
    prepared: Prepared,
    views: np.ndarray,
    answer: Callable[[Samples], Tensor],
    width: int,
    device: torch.device,
) -> np.ndarray:
    """(N, width): the answer for each sample, or NaN for one that has none of the ``views``."""
    answers = np.full((len(prepared.mask), width), np.nan, np.float32)
    for rows in in_chunks(np.flatnonzero(prepared.mask[:, views].any(axis=1))):
        answers[rows] = answer(take_samples(prepared, rows, views, device)).cpu().numpy()
    return answers


def spread_over_views(values: np.ndarray, views: np.ndarray, n_views: int) -> np.ndarray:
    """Values of the ``views`` along the last axis, with 0 for the other views."""
    spread = np.zeros((*values.shape[:-1], n_views))
    spread[..., views] = values
    return spread
