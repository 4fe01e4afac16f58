"""The prepared views as tensors on the device, and batches of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from icer_core.data.prepared import Prepared
from icer_core.search.views import Views

_CHUNK_ROWS = 4096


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

    def views(self, present: Tensor | None = None) -> Views:
        """For the search, under this mask or a narrower one."""
        matrices = [x[:, :width] for x, width in zip(self.x, self.widths, strict=True)]
        return Views.of(matrices, self.present if present is None else present.to(self.x.device))

    def on_host(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Each view as an (n, width) array, and the mask."""
        x = self.x.cpu().numpy()
        return [x[v, :, :width] for v, width in enumerate(self.widths)], self.mask()

    def mask(self) -> np.ndarray:
        """The (n, V) mask, on the host."""
        return self.present.T.cpu().numpy()


def take_samples(prepared: Prepared, rows: np.ndarray, used: np.ndarray | None = None) -> Samples:
    """These samples in the ``used`` views, or in all."""
    views = range(prepared.mask.shape[1]) if used is None else np.flatnonzero(used).tolist()
    present, widths = prepared.mask[rows].T[views], [prepared.observed[v].shape[1] for v in views]
    x = np.zeros((len(widths), len(rows), max(widths)), np.float32)
    for place, v in enumerate(views):
        x[place, present[place], : widths[place]] = prepared.view(v, rows)
    return Samples(torch.from_numpy(x), torch.from_numpy(present), widths)


def in_chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + _CHUNK_ROWS] for start in range(0, len(rows), _CHUNK_ROWS))


@torch.no_grad()
def map_samples(
    prepared: Prepared,
    used: np.ndarray,
    answer: Callable[[Samples], Tensor],
    width: int,
    device: torch.device,
) -> np.ndarray:
    """(N, width): the answer for each sample, or NaN for one that has no ``used`` view."""
    answers = np.full((len(prepared.mask), width), np.nan, np.float32)
    for rows in in_chunks(np.flatnonzero(prepared.mask[:, used].any(axis=1))):
        answers[rows] = answer(take_samples(prepared, rows, used).to(device)).cpu().numpy()
    return answers


def spread_over_views(values: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Values of the ``used`` views along the last axis, with 0 for the others."""
    spread = np.zeros((*values.shape[:-1], len(used)))
    spread[..., used] = values
    return spread


def informative_mask(prepared: Prepared, rows: np.ndarray, used: np.ndarray) -> Tensor:
    """(V, n): the ``used`` views by which to seek each sample's neighbours.

    Empty texts are all alike, and would gather into clusters whatever the other views say. So one
    counts only for a sample that has nothing else.
    """
    held = prepared.mask[rows].T[used]
    worded = held.copy()
    for place, v in enumerate(np.flatnonzero(used).tolist()):
        worded[place, held[place]] = ~prepared.preparations[v].finds_no_word(prepared.view(v, rows))
    return torch.from_numpy(np.where(worded.any(axis=0), worded, held))


def batches(rows: Tensor, batch_size: int, generator: torch.Generator) -> Iterator[Tensor]:
    """Endless shuffled passes over ``rows``, in batches of nearly equal size."""
    while True:
        order = torch.randperm(len(rows), generator=generator, device=rows.device)
        yield from rows[order].tensor_split(-(-len(rows) // batch_size))
