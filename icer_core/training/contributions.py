"""Each view's Shapley value under the utility E(S) = exp(-UOT(p, q^S))."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from icer_core.equations.assignment import sharpen
from icer_core.equations.shapley import shapley_values, shares
from icer_core.training.network import Network
from icer_core.training.samples import Samples

Solver = Callable[[Tensor, Tensor, Tensor], Tensor]

_RESAMPLES = 400
_CHUNK_ENTRIES = 2**22


@dataclass(frozen=True, eq=False)
class Contributions:
    """``values`` is phi_iv, (n, V), and ``assignment`` is the fused q of the same samples."""

    values: np.ndarray
    assignment: np.ndarray

    @property
    def shapley(self) -> np.ndarray:
        return self.values.mean(axis=0)

    @property
    def shares(self) -> np.ndarray:
        return shares(self.shapley)

    def standard_errors(self) -> np.ndarray:
        """Of phi, from the choice of samples and, for many views, of orders."""
        n = len(self.values)
        return self.values.std(axis=0, ddof=min(1, n - 1)) / np.sqrt(n)

    def intervals(self, rng: np.random.Generator) -> np.ndarray:
        """(V, 2): the 95% bootstrap interval of psi over the samples."""
        n = len(self.values)
        counts = rng.multinomial(n, np.full(n, 1 / n), _RESAMPLES)
        low, high = np.quantile(shares(counts @ self.values / n), [0.025, 0.975], axis=0)
        return np.column_stack([np.minimum(low, self.shares), np.maximum(high, self.shares)])

    def cluster_shares(self) -> np.ndarray:
        """(K, V): psi among each cluster's members, who count by their soft assignment."""
        weights = self.assignment.astype(np.float64) + 1e-30
        return shares((weights / weights.sum(axis=0)).T @ self.values)


@torch.no_grad()
def evaluate_contributions(
    network: Network,
    samples: Samples,
    sizes: Tensor | None,
    solver: Solver,
    n_orders: int,
    rng: np.random.Generator,
) -> Contributions:
    """``sizes`` are the clusters' soft sizes that correct the target, or None for no correction."""
    n_views, n_samples = samples.present.shape
    q = network.assign(network.encoder(samples.x))
    fused = network.fuse(q, samples.present)
    target, cost = sharpen(fused, sizes), network.cost()
    held = samples.mask() @ (1 << np.arange(n_views))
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
            partial = network.fuse(q[:, rows], (chunk >> bits & 1).bool())
            costs.append(solver(target[rows].double(), partial.double(), cost))
        return np.exp(-torch.cat(costs).cpu().numpy())[inverse]

    values = shapley_values(utility, n_samples, n_views, n_orders, rng)
    return Contributions(values, fused.cpu().numpy())
