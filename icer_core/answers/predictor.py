"""What a fitted network says about samples, whether or not it trained on them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from icer_core.answers.confidence import ViewDensity, mixture_posterior
from icer_core.data.prepared import Prepared
from icer_core.equations.shapley import shares
from icer_core.equations.transport import unbalanced_cost
from icer_core.search.partition import as_members
from icer_core.training.contributions import Game, evaluate_contributions, network_game, odds_game
from icer_core.training.network import Network
from icer_core.training.samples import Samples, map_samples, spread_over_views

_ORDERS = 8


@dataclass(frozen=True, eq=False)
class Predictor:
    """Each method answers for every sample of a prepared data set that has a ``used`` view.

    ``network`` and ``densities`` know only those views. ``sizes`` are the clusters' soft sizes
    that correct the target, or None for no correction. ``sharpness`` turns each density into
    calibrated log-odds, and is None in a model of format 1.
    """

    used: np.ndarray
    network: Network
    sizes: Tensor | None
    densities: list[ViewDensity]
    sharpness: np.ndarray | None

    @property
    def n_clusters(self) -> int:
        return self.network.centres.shape[1]

    def label(self, prepared: Prepared) -> tuple[np.ndarray, np.ndarray]:
        """Labels and the confidence in them: -1 and 0 for a sample with no used view."""

        def best(samples: Samples) -> Tensor:
            labels = self.network(samples.x, samples.present).argmax(dim=1)
            posterior = mixture_posterior(self.densities, self.network.trust, samples.views())
            return torch.column_stack([labels, posterior.gather(0, labels[None])[0]])

        labels, sure = self._map(prepared, best, 2).T
        return np.nan_to_num(labels, nan=-1).astype(np.int64), np.nan_to_num(sure)

    def probabilities(self, prepared: Prepared) -> np.ndarray:
        return self._map(prepared, lambda s: self.network(s.x, s.present), self.n_clusters)

    def embed(self, prepared: Prepared) -> np.ndarray:
        width = self.network.embedding_width
        return self._map(prepared, lambda s: self.network.embed(s.x, s.present), width)

    def sample_shares(self, prepared: Prepared) -> np.ndarray:
        """(N, V): psi in each sample's own game, which is 0 for a view that it lacks."""
        return self._map(prepared, self.shares_of, len(self.used))

    def shares_of(self, samples: Samples) -> Tensor:
        rng, solver = np.random.default_rng(0), partial(unbalanced_cost, tolerance=None)
        values = evaluate_contributions(self._game(samples), solver, _ORDERS, rng).values
        held = shares(values) * samples.mask()
        held = spread_over_views(held / held.sum(axis=1, keepdims=True), self.used)
        return torch.from_numpy(held).float()

    @torch.no_grad()
    def _game(self, samples: Samples) -> Game:
        """The encoders have memorised the training samples, and a mixture is too plain to do so."""
        network = self.network
        if self.sharpness is None:
            return network_game(network, samples, self.sizes)
        odds = samples.x.new_zeros(len(self.densities), self.n_clusters, len(samples))
        parts = zip(odds, self.densities, self.sharpness, samples.views(), strict=True)
        for own, density, factor, (points, rows) in parts:
            own.index_copy_(1, rows, float(factor) * density.log_density(points))
        labels = network(samples.x, samples.present).argmax(dim=1)
        sizes = odds.new_tensor(sum(density.sizes for density in self.densities))
        target = as_members(labels, self.n_clusters).T
        return odds_game(odds, sizes.log(), samples.present, target, network)

    def _map(
        self, prepared: Prepared, answer: Callable[[Samples], Tensor], width: int
    ) -> np.ndarray:
        return map_samples(prepared, self.used, answer, width, self.network.centres.device)
