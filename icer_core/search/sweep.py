"""The search in small, for many numbers of clusters at once."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from icer_core.search.factors import factor_scores
from icer_core.search.judge import Judge
from icer_core.search.mixture import log_likelihood, refine
from icer_core.search.neighbours import Neighbours, modularity, normalised_cut
from icer_core.search.partition import as_members, k_means, spectral_embedding
from icer_core.search.tuning import TUNING
from icer_core.search.views import Views, Weights, equalise_lengths

_CLOSEST = 5


class Quality(NamedTuple):
    """``likelihood`` is the gain over one cluster."""

    modularity: float
    separation: float
    likelihood: float


class Sweep:
    """Its graphs do not depend on the number of clusters, so their measures can be compared."""

    def __init__(
        self, views: Views, weights: Weights, most: int, generator: torch.Generator
    ) -> None:
        self._views, self._weights, self._generator = views, weights.values, generator
        counts = [int(max(0.8 * len(x) ** 0.5, _CLOSEST + 1)) for x in views.points]
        neighbours = Neighbours(views, counts)
        self._closest, near, self._wide = (
            neighbours.graph(self._weights, n) for n in (_CLOSEST, TUNING.near_neighbours, None)
        )
        self._prior = near + self._wide
        self._spectrum = spectral_embedding([self._prior], most, generator, views.present)
        self._factors = factor_scores(views.map(equalise_lengths), self._weights, most)[None]
        self._judge = Judge(views, weights, (near, self._wide), generator, TUNING)
        self._as_one = self._likelihood(self._weights.new_ones(1, 1, views.n_samples))

    def cluster(self, k: int) -> Tensor:
        """(n,): the judge's choice between the graph's spectrum and the views' factors."""
        points = normalize(self._spectrum[:, :, :k], dim=2), self._factors[:, :, :k]
        padded = [torch.nn.functional.pad(x, (0, k - x.shape[2])) for x in points]
        starts = k_means(torch.cat(padded), k, self._generator, 2)
        refined = refine(self._views, as_members(starts, k), self._prior, self._weights, TUNING)
        return self._judge(torch.cat([refined.argmax(dim=1), starts[:1]]), k).best_first().labels[0]

    def quality(self, labels: Tensor, k: int) -> Quality:
        members = as_members(labels[None], k)
        return Quality(
            float(modularity(self._wide, members)),
            1 - float(normalised_cut(self._closest, members)),
            self._likelihood(members) - self._as_one,
        )

    def _likelihood(self, members: Tensor) -> float:
        return float(log_likelihood(self._views, members, self._weights, TUNING))
