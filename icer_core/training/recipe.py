"""What a preset decides. The training loop is the same for all of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from icer_core.devices import seeded_generator
from icer_core.options import Options
from icer_core.training.contributions import Game
from icer_core.training.network import Network
from icer_core.training.samples import Samples

Losses = dict[str, Tensor]


class Recipe(nn.Module, ABC):
    """One fit's network, data and objective. Whatever training changes is in its state dict.

    ``samples`` come in random order, so any slice of them is a random subset.
    """

    network: Network

    def __init__(self, samples: Samples, options: Options, n_clusters: int) -> None:
        super().__init__()
        self.samples, self.options, self.n_clusters = samples, options, n_clusters
        self.pretrain_epochs = options.pretrain_epochs
        self.all_rows = torch.arange(len(samples), device=samples.x.device)
        self.generator = torch.Generator(samples.x.device)
        self.reseed(0)

    @property
    def curriculum_epochs(self) -> float:
        """T_c."""
        return self.options.curriculum_fraction * (self.pretrain_epochs + self.options.epochs)

    def reseed(self, epoch: int) -> None:
        """An epoch's random draws depend on its number alone, so a resumed fit repeats them."""
        self.rng = np.random.default_rng([self.options.seed, 1, epoch])
        self.generator.manual_seed(int(self.rng.integers(2**32)))

    def host_generator(self) -> torch.Generator:
        """For starting weights, which are then the same on every device."""
        return seeded_generator(self.rng)

    @abstractmethod
    def pretraining_losses(self, rows: Tensor) -> Losses:
        """The unweighted losses of a batch, before there are clusters."""

    @abstractmethod
    def initialise_clusters(self, progress: Callable[[float], None]) -> None:
        """Start every view's centres from one joint clustering, and tell the fraction done."""

    @abstractmethod
    def losses(self, rows: Tensor) -> Losses:
        """The unweighted losses of a batch in main training."""

    @abstractmethod
    def game(self, n_samples: int) -> Game:
        """The views' game as it stands, on up to this many samples."""

    @abstractmethod
    def cluster_sizes(self) -> Tensor:
        """The clusters' present soft sizes, (K,), which correct the target."""

    @abstractmethod
    def curriculum(self, psi: np.ndarray, epoch: int) -> np.ndarray:
        """gamma for an epoch of main training, counted from 1."""

    def correction(self) -> Tensor | None:
        """The sizes that correct the target, if any do."""
        return self.cluster_sizes() if self.options.target == "corrected" else None

    def has_converged(self) -> bool:
        return False

    def saved(self) -> dict[str, Tensor]:
        """What a checkpoint needs besides the state dict."""
        return {}

    def restore(self, saved: dict[str, Tensor]) -> None:
        """Take back what ``saved`` gave."""

    def learning_rate_factor(self, fraction: float) -> float:
        """The factor on the learning rate once this fraction of a stage is done."""
        return 1.0
