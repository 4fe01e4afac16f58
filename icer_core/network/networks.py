"""An autoencoder, cluster centres and fusion weights per view, stacked along a first axis V.

Stored models depend on the encoders' widths and on the temperature.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from icer_core.equations.assignment import fuse, fuse_evidence, ground_cost, soft_assign
from icer_core.network.samples import Samples


class StackedMLP(nn.Module):
    """V separate perceptrons that run as one batched product: (V, n, in) gives (V, n, out)."""

    def __init__(self, n_views: int, sizes: Sequence[int], rng: np.random.Generator) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for inputs, outputs in pairwise(sizes):
            for group, rows in ((self.weights, inputs), (self.biases, 1)):
                values = rng.random((n_views, rows, outputs), np.float32)
                group.append(torch.from_numpy((2 * values - 1) * inputs**-0.5))

    def forward(self, x: Tensor) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(bias, x.relu() if depth else x, weight)
        return x


class Network(nn.Module, ABC):
    """Each preset has its own layers, soft assignment and fusion.

    ``trust`` is a fixed weight per view, which is 1 unless the user gave weights.
    """

    layers: tuple[int, ...]
    decoder_layers: tuple[int, ...]
    trust: Tensor

    def __init__(
        self, trust: Tensor, width: int, n_clusters: int, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.encoder = StackedMLP(len(trust), (width, *self.layers), rng)
        self.decoder = StackedMLP(len(trust), (*self.decoder_layers, width), rng)
        self.register_buffer("trust", trust)
        self._clear_clusters(n_clusters)

    @property
    def n_clusters(self) -> int:
        return self.centres.shape[1]

    @property
    @abstractmethod
    def embedding_width(self) -> int: ...

    def with_clusters(self, samples: Samples, members: Tensor) -> Self:
        """A copy of the autoencoders, with centres for the (K, n) ``members``."""
        network = deepcopy(self)
        network._clear_clusters(len(members))
        network.place_centres(samples, members)
        return network

    def with_views(self, order: np.ndarray) -> Self:
        """A copy on the CPU, whose view v is view ``order[v]`` of this one."""
        network = deepcopy(self).cpu()
        with torch.no_grad():
            for tensor in (*network.parameters(), network.trust):
                tensor.copy_(tensor[order])
        return network

    def view_parameters(self) -> list[Tensor]:
        """The parameters of which each view owns a slice. The fusion matrix is shared."""
        return [*self.encoder.parameters(), *self.decoder.parameters(), self.centres]

    def kappa(self) -> Tensor:
        """(V, K): for each cluster, the softmax over views of the learned matrix."""
        return self.fusion.softmax(dim=0)

    def cost(self) -> Tensor:
        """G, held fixed: a loss that could shrink it would pull all centres into one."""
        return ground_cost(self.centres.detach(), self.trust)

    @abstractmethod
    def place_centres(self, samples: Samples, members: Tensor) -> None:
        """Put each view's centres at the means of the (K, n) ``members``."""

    @abstractmethod
    def assign(self, z: Tensor) -> Tensor:
        """Q^v, (V, n, K), from the encoders' output."""

    @abstractmethod
    def fuse(self, q: Tensor, present: Tensor) -> Tensor:
        """q^S, (n, K), where column i of the (V, n) ``present`` is sample i's coalition."""

    @abstractmethod
    def embed(self, samples: Samples) -> Tensor:
        """(n, embedding_width): the samples in one space, whichever views they have."""

    def forward(self, samples: Samples) -> Tensor:
        return self.fuse(self.assign(self.encoder(samples.stacked)), samples.present)

    def _clear_clusters(self, n_clusters: int) -> None:
        shape = len(self.trust), n_clusters
        self.centres = nn.Parameter(self.trust.new_zeros(*shape, self.layers[-1]))
        self.fusion = nn.Parameter(self.trust.new_zeros(shape))


class DefaultNetwork(Network):
    """All views lie on one sphere, and are fused as a product of experts.

    q^v is a view's evidence alone. The clusters' sizes enter once, when views are fused.
    """

    layers = 128, 128, 32
    decoder_layers = (32,)  # hidden layers here would double the time, and gain nothing
    temperature = 0.1
    log_prior: Tensor

    @property
    def embedding_width(self) -> int:
        return self.layers[-1]

    @torch.no_grad()
    def place_centres(self, samples: Samples, members: Tensor) -> None:
        sums = members @ self._directions(samples)
        # The mean over all views stands in where a cluster never has this one.
        self.centres.copy_(normalize(sums + normalize(sums.sum(dim=0), dim=1) + 1e-3, dim=2))
        self.log_prior.copy_((members.sum(dim=1) + 1).log())

    def assign(self, z: Tensor) -> Tensor:
        cosines = normalize(z, dim=2) @ normalize(self.centres, dim=2).mT
        return (cosines / self.temperature).softmax(dim=2)

    def fuse(self, q: Tensor, present: Tensor) -> Tensor:
        weights = self.kappa() * self.trust[:, None]
        weights = weights * (self.trust.sum() / weights.sum(dim=0))
        return fuse_evidence(q, present, weights, self.log_prior)

    def embed(self, samples: Samples) -> Tensor:
        return normalize((self._directions(samples) * self.trust[:, None, None]).sum(dim=0), dim=1)

    def cost(self) -> Tensor:
        return ground_cost(normalize(self.centres.detach(), dim=2), self.trust)

    def _directions(self, samples: Samples) -> Tensor:
        return normalize(self.encoder(samples.stacked), dim=2) * samples.present[:, :, None]

    def _clear_clusters(self, n_clusters: int) -> None:
        super()._clear_clusters(n_clusters)
        self.register_buffer("log_prior", self.trust.new_zeros(n_clusters))


class PaperNetwork(Network):
    """Each view has a space of its own, and the views are fused as a mixture."""

    layers = 128, 16
    decoder_layers = 16, 128

    @property
    def embedding_width(self) -> int:
        return len(self.trust) * self.layers[-1]

    @torch.no_grad()
    def place_centres(self, samples: Samples, members: Tensor) -> None:
        # The small constant puts a cluster that never has a view at that view's mean.
        weights = (members + 1e-6) * samples.present[:, None]
        totals = weights.sum(dim=2, keepdim=True).clamp_min(1e-12)
        self.centres.copy_(weights @ self.encoder(samples.stacked) / totals)

    def assign(self, z: Tensor) -> Tensor:
        return soft_assign(z, self.centres)

    def fuse(self, q: Tensor, present: Tensor) -> Tensor:
        return fuse(q, present, self.kappa() * self.trust[:, None])

    def embed(self, samples: Samples) -> Tensor:
        """The views' embeddings side by side, with the expected centre for a missing one."""
        z = self.encoder(samples.stacked)
        expected = self.fuse(self.assign(z), samples.present) @ self.centres
        return torch.where(samples.present[:, :, None], z, expected).transpose(0, 1).flatten(1)


NETWORKS: dict[str, type[DefaultNetwork | PaperNetwork]] = {
    "default": DefaultNetwork,
    "paper": PaperNetwork,
}
