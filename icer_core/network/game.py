"""The views' game: each one's Shapley value under the utility E(S) = exp(-UOT(p, q^S))."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icer_core.devices import to_device
from icer_core.equations.assignment import fuse_evidence, sharpen
from icer_core.equations.shapley import shapley_values, shares
from icer_core.equations.transport import unbalanced_cost
from icer_core.network.networks import Network
from icer_core.network.samples import Samples, spread_over_views

Solver = Callable[[Tensor, Tensor, Tensor], Tensor]

QUICK_SOLVER: Solver = partial(unbalanced_cost, tolerance=None)
_RESAMPLES = 400
_CHUNK_ENTRIES = 2**22


@dataclass(frozen=True, eq=False)
class Contributions:
    """``values`` is phi_iv, (n, V), ``assignment`` is the same samples' target, and ``views``
    has the numbers of the views that took part.
    """

    values: np.ndarray
    assignment: np.ndarray
    views: np.ndarray

    def over_all_views(self, views: np.ndarray, n_views: int) -> "Contributions":
        return Contributions(spread_over_views(self.values, views, n_views), self.assignment, views)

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
        return spread_over_views(shares(phi[..., self.views]), self.views, phi.shape[-1])


class Game(NamedTuple):
    """The views' (V, n, K) assignments ``q`` and (n, V) mask, how they fuse, p and G."""

    q: Tensor
    mask: np.ndarray
    fuse: Callable[[Tensor, Tensor], Tensor]
    target: Tensor
    cost: Tensor

    @torch.no_grad()
    def play(
        self, rng: np.random.Generator, solver: Solver = QUICK_SOLVER, n_orders: int = 2
    ) -> Contributions:
        """``n_orders`` of the views are drawn for each sample, if there are too many for all."""
        q, mask, fuse, target, cost = self
        n_samples, n_views = mask.shape
        held = mask @ (1 << np.arange(n_views))
        chunk_size = _CHUNK_ENTRIES // (n_views * q.shape[2])

        def utility(coalitions: np.ndarray) -> np.ndarray:
            # Coalitions that differ only in views that the sample lacks are one problem.
            keys = np.arange(n_samples)[:, None] << 32 | coalitions & held[:, None]
            distinct, inverse = np.unique(keys, return_inverse=True)
            costs = []
            for chunk in np.array_split(distinct, -(-len(distinct) // chunk_size)):
                rows = to_device(chunk >> 32, q.device)
                present = to_device(chunk >> np.arange(n_views)[:, None] & 1 > 0, q.device)
                fused = fuse(q.index_select(1, rows), present)
                costs.append(solver(target.index_select(0, rows).double(), fused.double(), cost))
            return np.exp(-torch.cat(costs).cpu().numpy())[inverse]

        values = shapley_values(utility, n_samples, n_views, n_orders, rng)
        return Contributions(values, target.cpu().numpy(), np.arange(n_views))


@torch.no_grad()
def network_game(network: Network, samples: Samples, sizes: Tensor | None) -> Game:
    """``sizes`` are the clusters' soft sizes that correct the target, or None for no correction."""
    q = network.assign(network.encoder(samples.stacked))
    target = sharpen(network.fuse(q, samples.present), sizes)
    return Game(q, samples.mask, network.fuse, target, network.cost())


def evidence_game(
    odds: Tensor, log_prior: Tensor, mask: np.ndarray, trust: Tensor, target: Tensor, cost: Tensor
) -> Game:
    """The game in which (V, K, n) log-odds speak for the views, in place of the encoders."""
    weights = trust[:, None].expand(-1, len(log_prior))
    q = odds.mT.log_softmax(dim=2).clamp_min(-60).exp()
    return Game(q, mask, lambda q, seen: fuse_evidence(q, seen, weights, log_prior), target, cost)
