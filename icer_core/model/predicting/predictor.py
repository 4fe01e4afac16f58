"""What a fitted network says about samples, whether or not it trained on them."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from icer_core.devices import CPU
from icer_core.equations.assignment import as_members
from icer_core.equations.shapley import shares
from icer_core.network.game import Game, evidence_game, network_game
from icer_core.network.networks import Network
from icer_core.network.samples import (
    Samples,
    in_chunks,
    map_samples,
    spread_over_views,
    take_samples,
)
from icer_core.preparation.prepared import Prepared
from icer_core.search.mixture import ViewDensity, mixture_posterior, posterior

_ORDERS = 8


@dataclass(frozen=True, eq=False)
class Predictor:
    """Each method answers for every sample of a prepared data set that has a ``used`` view.

    Attributes
    ----------
    network, densities : The refined network and the mixture, which know only those views.
    embedder : The network before refining, which has seen no label.
    pooling : The weights of the network's and of the mixture's log-odds in the probabilities.
    sharpness : What turns each density into calibrated log-odds.
    sizes : The clusters' soft sizes that correct the target, in a model of format 1.

    Before format 3 the ``embedder`` is the ``network``, and there is no ``pooling``. Before format
    2 there is no ``sharpness``.
    """

    used: np.ndarray
    network: Network
    embedder: Network
    densities: list[ViewDensity]
    pooling: np.ndarray | None
    sharpness: np.ndarray | None
    sizes: Tensor | None = None

    @property
    def n_clusters(self) -> int:
        return self.network.n_clusters

    @property
    def root(self) -> "Predictor":
        """The predictor under all merges, splits and drops, of which this one has none."""
        return self

    @property
    def drops(self) -> bool:
        return False

    def label(
        self, prepared: Prepared, device: torch.device = CPU
    ) -> tuple[np.ndarray, np.ndarray]:
        """Labels and the confidence in them: -1 and 0 for a sample with no used view."""
        there = self if device == CPU else replace(self, network=deepcopy(self.network).to(device))
        labels, sure = map_samples(prepared, self.used, there._best, 2, device).T
        return np.nan_to_num(labels, nan=-1).astype(np.int64), np.nan_to_num(sure)

    def probabilities(self, prepared: Prepared) -> np.ndarray:
        return self._map(prepared, self.probabilities_of, self.n_clusters)

    def embed(self, prepared: Prepared) -> np.ndarray:
        return self._map(prepared, self.embedder.embed, self.embedder.embedding_width)

    def sample_shares(self, prepared: Prepared, rows: np.ndarray | None = None) -> np.ndarray:
        """(n, V): psi in the own game of each sample, or of those in ``rows``."""
        rows = np.arange(len(prepared.mask)) if rows is None else rows
        found = np.full((len(rows), len(self.used)), np.nan, np.float32)
        for some in in_chunks(np.flatnonzero(prepared.mask[rows][:, self.used].any(axis=1))):
            game = self.game(take_samples(prepared, rows[some], self.used))
            found[some] = shares_in(game, self.used)
        return found

    def probabilities_of(self, samples: Samples, encoded: Tensor | None = None) -> Tensor:
        """(n, K). ``encoded`` is the output of the network's encoder, if that is at hand."""
        if self.pooling is None:
            return self.network(samples)
        first, second = opinions(self.network, self.densities, samples, encoded)
        return posterior(float(self.pooling[0]) * first + float(self.pooling[1]) * second).T

    def belief(self, samples: Samples) -> Tensor:
        """(n, K): what the confidence is read from. Before format 3 that is the mixture alone."""
        if self.pooling is None:
            return mixture_posterior(self.densities, self.network.trust, samples).T
        return self.probabilities_of(samples)

    def _best(self, samples: Samples) -> Tensor:
        sure, labels = self.probabilities_of(samples).max(dim=1)
        if self.pooling is None:
            sure = self.belief(samples).gather(1, labels[:, None])[:, 0]
        return torch.column_stack([labels, sure])

    @torch.no_grad()
    def game(self, samples: Samples) -> Game:
        """The encoders have memorised the training samples, and a mixture is too plain to do so."""
        network = self.network
        if self.sharpness is None:
            return network_game(network, samples, self.sizes)
        odds = torch.zeros(len(self.densities), self.n_clusters, len(samples))
        parts = zip(odds, self.densities, self.sharpness, samples, strict=True)
        for own, density, factor, (points, rows) in parts:
            own.index_copy_(1, rows, float(factor) * density.log_density(points))
        target = as_members(self.probabilities_of(samples).argmax(dim=1), self.n_clusters).T
        sizes = odds.new_tensor(sum(density.sizes for density in self.densities))
        return evidence_game(odds, sizes.log(), samples.mask, network.trust, target, network.cost())

    def _map(
        self, prepared: Prepared, answer: Callable[[Samples], Tensor], width: int
    ) -> np.ndarray:
        return map_samples(prepared, self.used, answer, width, CPU)


def opinions(
    network: Network, densities: list[ViewDensity], samples: Samples, encoded: Tensor | None = None
) -> Tensor:
    """(2, K, n): the network's log-probabilities, and the mixture's."""
    encoded = network.encoder(samples.stacked) if encoded is None else encoded
    fused = network.fuse(network.assign(encoded), samples.present)
    mixture = mixture_posterior(densities, network.trust, samples)
    return torch.stack([fused.T, mixture]).clamp_min(1e-12).log()


def shares_in(game: Game, used: np.ndarray) -> np.ndarray:
    """(n, V): psi for each sample of a game of the ``used`` views, and 0 for one that it lacks."""
    held = shares(game.play(np.random.default_rng(0), n_orders=_ORDERS).values) * game.mask
    return spread_over_views(held / held.sum(axis=1, keepdims=True), used, len(used))


def network_from(kind: type[Network], state: dict[str, Tensor]) -> Network:
    """From a stored state, which needs no decoder."""
    state = {name: x for name, x in state.items() if not name.startswith("decoder.")}
    width, n_clusters = state["encoder.weights.0"].shape[1], state["centres"].shape[1]
    network = kind(state["trust"], width, n_clusters, np.random.default_rng(0))
    network.load_state_dict(network.decoder.state_dict(prefix="decoder.") | state)
    return network
