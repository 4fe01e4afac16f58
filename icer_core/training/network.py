"""An autoencoder, cluster centres and fusion weights per view, stacked along a first axis V."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from icer_core.equations.assignment import ground_cost


class StackedMLP(nn.Module):
    """V separate perceptrons that run as one batched product: (V, n, in) gives (V, n, out)."""

    def __init__(self, n_views: int, sizes: Sequence[int], generator: torch.Generator) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for inputs, outputs in pairwise(sizes):
            bound = inputs**-0.5
            for group, rows in ((self.weights, inputs), (self.biases, 1)):
                values = torch.empty(n_views, rows, outputs)
                group.append(values.uniform_(-bound, bound, generator=generator))

    def forward(self, x: Tensor) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(bias, x.relu() if depth else x, weight)
        return x


class Network(nn.Module, ABC):
    """The predictor. Each preset has its own soft assignment and fusion.

    ``sizes`` are the encoder's layer widths, from the input to the embedding. ``trust`` is a fixed
    weight per view, which is 1 unless the user gave weights.
    """

    trust: Tensor
    embedding_width: int

    def __init__(
        self, trust: Tensor, sizes: Sequence[int], n_clusters: int, generator: torch.Generator
    ) -> None:
        super().__init__()
        n_views = len(trust)
        self.encoder = StackedMLP(n_views, sizes, generator)
        self.decoder = StackedMLP(n_views, sizes[::-1], generator)
        self.centres = nn.Parameter(torch.zeros(n_views, n_clusters, sizes[-1]))
        self.fusion = nn.Parameter(torch.zeros(n_views, n_clusters))
        self.register_buffer("trust", trust)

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
    def assign(self, z: Tensor) -> Tensor:
        """Q^v, (V, n, K), from the encoders' output."""

    @abstractmethod
    def fuse(self, q: Tensor, present: Tensor) -> Tensor:
        """q^S, (n, K), where column i of the (V, n) ``present`` is sample i's coalition."""

    @abstractmethod
    def embed(self, x: Tensor, present: Tensor) -> Tensor:
        """(n, embedding_width): the samples in one space, whichever views they have."""

    def forward(self, x: Tensor, present: Tensor) -> Tensor:
        return self.fuse(self.assign(self.encoder(x)), present)
