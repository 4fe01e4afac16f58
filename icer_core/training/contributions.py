"""Each view's Shapley value under the utility E(S) = exp(-UOT(p, q^S))."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icer_core.equations.assignment import fuse_evidence, sharpen
from icer_core.equations.shapley import shapley_values, shares
from icer_core.training.network import Network
from icer_core.training.samples import Samples, spread_over_views

Solver = Callable[[Tensor, Tensor, Tensor], Tensor]

_RESAMPLES = 400
_CHUNK_ENTRIES = 2**22


@dataclass(frozen=True, eq=False)
class Contributions:
    """``values`` is phi_iv, (n, V), ``assignment`` is the same samples' target, and ``used``
    marks the views that took part.
    """

    values: np.ndarray
    assignment: np.ndarray
    used: np.ndarray

    def over_all_views(self, used: np.ndarray) -> "Contributions":
        return Contributions(spread_over_views(self.values, used), self.assignment, used)

    @property
    def shapley(self) -> np.ndarray:
        return self.values.mean(axis=0)

    @property
    def shares(self) -> np.ndarray:
        return self._shares(self.shapley)

    def standard_errors(self) -> np.ndarray:
        """Of phi, from the choice of samples and, for many views, of orders."""
        n = len(self.values)
        return self.values.std(axis=0, ddof=min(1, n - 1)) / np.sqrt(n)

    def share_errors(self, rng: np.random.Generator) -> np.ndarray:
        """(V,): the standard error of psi, by the bootstrap over the samples."""
        n = len(self.values)
        counts = rng.multinomial(n, np.full(n, 1 / n), _RESAMPLES)
        return self._shares(counts @ self.values / n).std(axis=0)

    def cluster_shares(self) -> np.ndarray:
        """(K, V): psi among each cluster's members, who count by their soft assignment."""
        weights = self.assignment.astype(np.float64) + 1e-30
        return self._shares((weights / weights.sum(axis=0)).T @ self.values)

    def _shares(self, phi: np.ndarray) -> np.ndarray:
        return spread_over_views(shares(phi[..., self.used]), self.used)


class Game(NamedTuple):
    """The views' (V, n, K) assignments ``q`` and (V, n) mask, how they fuse, p and G."""

    q: Tensor
    present: Tensor
    fuse: Callable[[Tensor, Tensor], Tensor]
    target: Tensor
    cost: Tensor


@torch.no_grad()
def network_game(network: Network, samples: Samples, sizes: Tensor | None) -> Game:
    """``sizes`` are the clusters' soft sizes that correct the target, or None for no correction."""
    q = network.assign(network.encoder(samples.x))
    target = sharpen(network.fuse(q, samples.present), sizes)
    return Game(q, samples.present, network.fuse, target, network.cost())


def odds_game(
    odds: Tensor, log_prior: Tensor, present: Tensor, target: Tensor, network: Network
) -> Game:
    """The game in which (V, K, n) log-odds speak for the views, in place of the encoders."""
    weights = network.trust[:, None].expand_as(network.fusion)
    return Game(
        q=odds.mT.log_softmax(dim=2).clamp_min(-60).exp(),
        present=present,
        fuse=lambda q, seen: fuse_evidence(q, seen, weights, log_prior),
        target=target,
        cost=network.cost(),
    )


@torch.no_grad()
def evaluate_contributions(
    game: Game, solver: Solver, n_orders: int, rng: np.random.Generator
) -> Contributions:
    q, present, fuse, target, cost = game
    n_views, n_samples = present.shape
    held = present.T.cpu().numpy() @ (1 << np.arange(n_views))
    bits = torch.arange(n_views, device=q.device)[:, None]

    def utility(coalitions: np.ndarray) -> np.ndarray:
        # Coalitions that differ only in views that the sample lacks are one problem.
        keys = np.arange(n_samples)[:, None] << 32 | coalitions & held[:, None]
        distinct, inverse = np.unique(keys, return_inverse=True)
        costs = []
        for chunk in torch.as_tensor(distinct, device=q.device).split(
            _CHUNK_ENTRIES // (n_views * q.shape[2])
        ):
            rows = chunk >> 32
            partial = fuse(q[:, rows], (chunk >> bits & 1).bool())
            costs.append(solver(target[rows].double(), partial.double(), cost))
        return np.exp(-torch.cat(costs).cpu().numpy())[inverse]

    values = shapley_values(utility, n_samples, n_views, n_orders, rng)
    return Contributions(values, target.cpu().numpy(), np.ones(n_views, bool))
