"""What a preset decides. The training loop is the same for all of them."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from icer_core.options import Options
from icer_core.training.network import Network
from icer_core.training.samples import Samples

Losses = dict[str, Tensor]


class Recipe(nn.Module, ABC):
    """One fit's network, data and objective. Whatever training changes is in its state dict.

    ``samples`` come in random order, so any slice of them is a random subset.

    Attributes
    ----------
    training_rows : The samples from which batches are drawn until the last evaluation.
    evaluated : The samples on which contributions are evaluated.
    final_epochs : Epochs on all samples that follow the last evaluation.
    """

    network: Network
    training_rows: Tensor
    evaluated: Samples
    final_epochs = 0

    def __init__(self, samples: Samples, options: Options, n_clusters: int) -> None:
        super().__init__()
        self.samples, self.options, self.n_clusters = samples, options, n_clusters
        self.all_rows = torch.arange(len(samples), device=samples.x.device)
        self.generator = torch.Generator(samples.x.device)
        self.reseed(0)

    def reseed(self, epoch: int) -> None:
        """An epoch's random draws depend on its number alone, so a resumed fit repeats them."""
        self.rng = np.random.default_rng([self.options.seed, 1, epoch])
        self.generator.manual_seed(int(self.rng.integers(2**32)))

    def host_generator(self) -> torch.Generator:
        """For starting weights, which are then the same on every device."""
        return torch.Generator().manual_seed(int(self.rng.integers(2**32)))

    @abstractmethod
    def pretraining_losses(self, rows: Tensor) -> Losses:
        """The unweighted losses of a batch, before there are clusters."""

    @abstractmethod
    def initialise_clusters(self) -> None:
        """Start every view's centres from one joint clustering."""

    @abstractmethod
    def losses(self, rows: Tensor) -> Losses:
        """The unweighted losses of a batch in main training."""

    @abstractmethod
    def cluster_sizes(self) -> Tensor:
        """The clusters' present soft sizes, (K,), which correct the target."""

    @abstractmethod
    def curriculum(self, psi: np.ndarray, epoch: int) -> np.ndarray:
        """gamma for an epoch of main training, counted from 1."""

    def learning_rate_factor(self, fraction: float) -> float:
        """The factor on the learning rate once this fraction of a stage is done."""
        return 1.0
