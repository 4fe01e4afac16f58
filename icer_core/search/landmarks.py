"""The bounded set of samples that stands for a large data set in the search and in training."""

import numpy as np
import torch
from torch import Tensor

from icer_core.data.prepared import Prepared
from icer_core.equations.assignment import squared_distances
from icer_core.search.neighbours import nearest
from icer_core.search.partition import as_members, k_means
from icer_core.search.tuning import TUNING, Tuning
from icer_core.search.views import in_batches

_SUMMARY_POINTS = 32


def choose_rows(mask: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Up to ``limit`` samples that have a view, in random order, with enough of each rare view."""
    rows = rng.permutation(np.flatnonzero(mask.any(axis=1)))
    if len(rows) <= limit:
        return rows
    quota = limit // (4 * mask.shape[1])
    reserved = (mask[rows] & (mask[rows].cumsum(axis=0) <= quota)).any(axis=1)
    return rng.permutation(rows[np.argsort(~reserved, kind="stable")[:limit]])


def with_known(
    prepared: Prepared, used: np.ndarray, drawn: np.ndarray, most: int, rng: np.random.Generator
) -> np.ndarray:
    """In random order, the ``drawn`` rows and up to ``most`` of known class, rare ones first."""
    if (known := prepared.known) is None:
        return drawn
    rows = rng.permutation(np.flatnonzero((known >= 0) & prepared.mask[:, used].any(axis=1)))
    rows = rows[np.argsort(known[rows], kind="stable")]
    ranks = np.arange(len(rows)) - np.searchsorted(known[rows], known[rows])
    return rng.permutation(np.union1d(drawn, rows[np.argsort(ranks, kind="stable")[:most]]))


def rare_rows(
    prepared: Prepared,
    used: np.ndarray,
    drawn: np.ndarray,
    generator: torch.Generator,
    tuning: Tuning = TUNING,
) -> np.ndarray:
    """Members of clusters that are too rare for the random rows ``drawn`` to show.

    Some of them lie far from the drawn samples and, unlike outliers, near each other. The others
    lie nearer to those than to any part of the drawn samples.
    """
    views = [_View(prepared, v, drawn, generator) for v in np.flatnonzero(used).tolist()]

    def best(values: list[Tensor]) -> np.ndarray:
        """The samples that were not drawn and have the largest sums, if those are positive."""
        total = np.zeros(len(prepared.mask), np.float32)
        for view, own in zip(views, values, strict=True):
            total[view.seen] += own.cpu().numpy()
        total /= np.sqrt(np.maximum(prepared.mask[:, used].sum(axis=1), 1))
        total[drawn] = 0
        return np.argsort(-total)[: min(tuning.rare_samples, np.count_nonzero(total > 0))]

    far = best(
        [(v.squares - v.squares.mean()) / (v.squares.std(correction=0) + 1e-9) for v in views]
    )
    votes, local_means = np.zeros(len(far)), []
    for view in views:
        pooled, n_far = view.take(np.concatenate([far, drawn])), int(view.seen[far].sum())
        found = nearest(pooled, tuning.near_neighbours // 2, n_far)
        votes[view.seen[far]] += (found < n_far).sum(dim=1).cpu().numpy() - found.shape[1] / 2
        local_means.append((pooled[:n_far] + pooled[found].sum(dim=1)) / (1 + found.shape[1]))
    gains = []
    for view, means in zip(views, local_means, strict=True):
        seeds = means[torch.from_numpy(votes[view.seen[far]] > 0)]
        gains.append(view.squares - view.squares_to(seeds) if len(seeds) else 0 * view.squares)
    return best(gains)


class _View:
    """``squares`` is each observed row's squared distance to a summary of the drawn ones."""

    def __init__(
        self, prepared: Prepared, v: int, drawn: np.ndarray, generator: torch.Generator
    ) -> None:
        self._prepared, self._v, self._device = prepared, v, generator.device
        self.seen, points = prepared.mask[:, v], self.take(drawn)
        count = min(_SUMMARY_POINTS, len(points))
        members = as_members(k_means(points[None], count, generator, restarts=1)[0], count)
        self.squares = self.squares_to(
            members @ points / members.sum(dim=1, keepdim=True).clamp_min(1)
        )

    def take(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(self._prepared.view(self._v, rows)).to(self._device)

    def squares_to(self, centres: Tensor) -> Tensor:
        blocks = in_batches(
            torch.from_numpy(self._prepared.observed[self._v]), 4 * len(centres) + centres.shape[1]
        )
        return torch.cat(
            [squared_distances(x.to(self._device), centres).amin(dim=1) for x in blocks]
        )
