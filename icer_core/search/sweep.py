"""The search in small, for many numbers of clusters at once."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from icer_core.equations.assignment import as_members
from icer_core.network.samples import Samples
from icer_core.network.tuning import TUNING
from icer_core.search.factors import factor_scores
from icer_core.search.held_out import HeldOutPredictors
from icer_core.search.judge import Judge
from icer_core.search.mixture import log_likelihood, refine
from icer_core.search.neighbours import Neighbours, modularity, normalised_cut
from icer_core.search.partition import k_means, spectral_embedding
from icer_core.search.views import Weights, equalise_lengths

_CLOSEST = 5


class Quality(NamedTuple):
    """``likelihood`` is the gain over one cluster."""

    modularity: float
    separation: float
    likelihood: float


class Sweep:
    """Its graphs do not depend on the number of clusters, so their measures can be compared."""

    def __init__(
        self, views: Samples, weights: Weights, most: int, rng: np.random.Generator
    ) -> None:
        self._views, self._weights, self._rng = views, weights.values, rng
        counts = [int(max(0.8 * len(x) ** 0.5, _CLOSEST + 1)) for x in views.points]
        neighbours = Neighbours(views, counts)
        self._closest, near, self._wide = (
            neighbours.graph(self._weights, n) for n in (_CLOSEST, TUNING.near_neighbours, None)
        )
        self._prior = near + self._wide
        self._spectrum = spectral_embedding([self._prior], most, rng, views.present)
        self._factors = factor_scores(views.map(equalise_lengths), self._weights, most)[None]
        predictors = HeldOutPredictors(views, rng, TUNING)
        self._judge = Judge(views, weights, (near, self._wide), predictors, TUNING)
        self._as_one = self._likelihood(self._weights.new_ones(1, 1, len(views)))

    def cluster(self, k: int) -> Tensor:
        """(n,): the judge's choice between the graph's spectrum and the views' factors."""
        points = normalize(self._spectrum[:, :, :k], dim=2), self._factors[:, :, :k]
        padded = [torch.nn.functional.pad(x, (0, k - x.shape[2])) for x in points]
        starts = k_means(torch.cat(padded), k, self._rng, 2)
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
