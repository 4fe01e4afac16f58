"""Members of clusters that are too rare for a random draw of the samples to show.

Some of them lie far from the drawn samples. So does the tail of every large cluster, but in all
directions, whereas the members of a rare one depart from the drawn samples in the same direction.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from icer_core.devices import in_batches, to_device
from icer_core.equations.assignment import as_members, squared_distances
from icer_core.network.tuning import Tuning
from icer_core.preparation.prepared import Prepared
from icer_core.search.partition import k_means

_SUMMARY_POINTS = 32
_FAR_SAMPLES = 1500
_GROUP_SIZE, _GROUPING_STEPS, _MOST_GROUPS = 10, 4, 16
_FEWEST_MEMBERS = 3  # that must have a view, for their mean in it to count
_BEYOND_CHANCE = 1.25  # times the likeness within the usual group, which is one of chance


def rare_rows(
    prepared: Prepared,
    used: np.ndarray,
    drawn: np.ndarray,
    rng: np.random.Generator,
    device: torch.device,
    tuning: Tuning,
) -> np.ndarray:
    """The samples that lie nearer to a group of far ones than to any part of the ``drawn`` rows."""
    views = [_View(prepared, v, drawn, rng, device) for v in used.tolist()]
    n_views = prepared.mask[:, used].sum(axis=1).clip(1)

    def best(values: np.ndarray, most: int) -> np.ndarray:
        values[drawn] = 0
        return np.argsort(-values)[: min(most, np.count_nonzero(values > 0))]

    far = best(sum(view.distance_scores() for view in views) / np.sqrt(n_views), _FAR_SAMPLES)
    if len(far) <= _GROUP_SIZE:
        return far
    gains = np.zeros(len(n_views), np.float32)
    for members in _groups([view.departures(far) for view in views]):
        # The tails that a group of chance would bring in could pass for a cluster of their own.
        if sum(view.held_out_gain(far[members]) for view in views) > 0:
            gains = np.maximum(gains, sum(view.gains(far[members]) for view in views))
    return best(gains, tuning.rare_samples)


def _groups(departures: list[Tensor]) -> list[np.ndarray]:
    """Groups of samples that depart alike, and share no member. Each sample starts one, which then
    takes the samples that are most like its members.
    """
    joined = torch.cat(departures, dim=1)
    held = torch.stack([x.any(dim=1) for x in departures]).float()
    likeness = (joined @ joined.T / (held.T @ held).clamp_min(1).sqrt()).fill_diagonal_(0)
    pull = likeness + torch.eye(len(joined), device=joined.device) * likeness.amax(dim=1)
    for _ in range(_GROUPING_STEPS):
        members = pull.topk(_GROUP_SIZE).indices
        pull = sum((likeness[column] for column in members.T), torch.zeros_like(pull))
    strengths, rows = pull.gather(1, members).sum(dim=1).cpu().numpy(), members.cpu().numpy()
    groups: list[np.ndarray] = []
    taken = np.zeros(len(rows), bool)
    for i in np.argsort(-strengths)[: (strengths > _BEYOND_CHANCE * np.median(strengths)).sum()]:
        if not taken[rows[i]].any() and len(groups) < _MOST_GROUPS:
            groups.append(rows[i])
            taken[rows[i]] = True
    return groups


class _View:
    """One view of all samples, beside a summary of the drawn ones."""

    def __init__(
        self,
        prepared: Prepared,
        v: int,
        drawn: np.ndarray,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self._prepared, self._v, self._device = prepared, v, device
        self._seen, points = prepared.mask[:, v], self._take(drawn)
        count = min(_SUMMARY_POINTS, len(points))
        members = as_members(k_means(points[None], count, rng, restarts=1)[0], count)
        self._summary = members @ points / members.sum(dim=1, keepdim=True).clamp_min(1)
        blocks = in_batches(torch.from_numpy(prepared.observed[v]), 4 * count + points.shape[1])
        nearest = [squared_distances(x.to(device), self._summary).amin(dim=1) for x in blocks]
        self._squares = torch.cat(nearest).cpu().numpy()

    def distance_scores(self) -> np.ndarray:
        """(N,): the squared distances from the summary as z-scores, and 0 without the view."""
        return self._for_all((self._squares - self._squares.mean()) / (self._squares.std() + 1e-9))

    def departures(self, rows: np.ndarray) -> Tensor:
        """(n, d): the directions from the nearest part of the summary, and 0 without the view.

        Their products have a variance of about 1 by chance, whatever the view's width.
        """
        points = self._take(rows)
        nearest = self._summary[squared_distances(points, self._summary).argmin(dim=1)]
        directions = normalize(points - nearest) * points.shape[1] ** 0.25
        places = to_device(np.flatnonzero(self._seen[rows]), self._device)
        return points.new_zeros(len(rows), points.shape[1]).index_copy_(0, places, directions)

    def gains(self, members: np.ndarray) -> np.ndarray:
        """(N,): how much nearer each sample lies to the members' mean than to the summary."""
        points, observed = self._prepared.view(self._v, members), self._prepared.observed[self._v]
        if len(points) < _FEWEST_MEMBERS:
            return self._for_all(0)
        mean = points.mean(axis=0)
        lengths = np.einsum("nd,nd->n", observed, observed)
        return self._for_all(self._squares - (lengths - 2 * (observed @ mean) + mean @ mean))

    def held_out_gain(self, members: np.ndarray) -> float:
        """The same summed over the members, each against the mean of the others."""
        points = self._prepared.view(self._v, members)
        if (n := len(points)) < _FEWEST_MEMBERS:
            return 0.0
        from_summary = self._for_all(self._squares)[members].sum()
        return float(from_summary - np.square((points - points.mean(axis=0)) * n / (n - 1)).sum())

    def _take(self, rows: np.ndarray) -> Tensor:
        return to_device(self._prepared.view(self._v, rows), self._device)

    def _for_all(self, values: np.ndarray | float) -> np.ndarray:
        spread = np.zeros(len(self._seen), np.float32)
        spread[self._seen] = values
        return spread
