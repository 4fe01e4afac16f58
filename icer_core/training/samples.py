"""The prepared views as tensors on the device, and batches of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from icer_core.data.preparation import Preparation
from icer_core.data.prepared import Prepared


@dataclass(frozen=True, eq=False)
class Samples:
    """``x`` is (V, n, D), with zeros for a missing view and beyond a view's own ``widths``.

    ``present`` is the (V, n) bool mask.
    """

    x: Tensor
    present: Tensor
    widths: Sequence[int]

    def __len__(self) -> int:
        return self.x.shape[1]

    def __getitem__(self, rows: Tensor) -> "Samples":
        return Samples(
            self.x.index_select(1, rows), self.present.index_select(1, rows), self.widths
        )

    def to(self, device: torch.device) -> "Samples":
        return Samples(self.x.to(device), self.present.to(device), self.widths)

    def on_host(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Each view as an (n, width) array, and the mask."""
        x = self.x.cpu().numpy()
        return [x[v, :, :width] for v, width in enumerate(self.widths)], self.mask()

    def mask(self) -> np.ndarray:
        """The (n, V) mask, on the host."""
        return self.present.T.cpu().numpy()


def take_samples(prepared: Prepared, rows: np.ndarray) -> Samples:
    x, present = prepared.stacked(rows), prepared.mask[rows].T.copy()
    widths = [view.shape[1] for view in prepared.observed]
    return Samples(torch.from_numpy(x), torch.from_numpy(present), widths)


def informative_mask(
    samples: Samples, preparations: Sequence[Preparation], used: np.ndarray
) -> np.ndarray:
    """(n, V): the ``used`` views by which to seek each sample's neighbours.

    Empty texts are all alike, and would gather into clusters whatever the other views say. So one
    counts only for a sample that has nothing else.
    """
    views, mask = samples.on_host()
    held = mask & used
    empty = np.column_stack([p.finds_no_word(x) for p, x in zip(preparations, views, strict=True)])
    return np.where((held & ~empty).any(axis=1, keepdims=True), held & ~empty, held)


def choose_rows(mask: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Up to ``limit`` samples that have a view, in random order, with enough of each rare view."""
    rows = rng.permutation(np.flatnonzero(mask.any(axis=1)))
    if len(rows) <= limit:
        return rows
    quota = limit // (4 * mask.shape[1])
    reserved = (mask[rows] & (mask[rows].cumsum(axis=0) <= quota)).any(axis=1)
    return rng.permutation(rows[np.argsort(~reserved, kind="stable")[:limit]])


def batches(rows: Tensor, batch_size: int, generator: torch.Generator) -> Iterator[Tensor]:
    """Endless shuffled passes over ``rows``, in batches of nearly equal size."""
    while True:
        order = torch.randperm(len(rows), generator=generator, device=rows.device)
        yield from rows[order].tensor_split(-(-len(rows) // batch_size))
