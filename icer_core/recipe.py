"""What a preset decides. The training loop is the same for all of them."""

from abc import ABC, abstractmethod

import numpy as np
from torch import Tensor

from icer_core.network import Network
from icer_core.samples import Samples

Losses = dict[str, Tensor]


class Recipe(ABC):
    """One fit's network, data and objective.

    Attributes
    ----------
    training_rows : The samples from which batches are drawn.
    judged : The samples on which contributions are evaluated.
    """

    network: Network
    training_rows: Tensor
    judged: Samples

    @abstractmethod
    def pretraining_losses(self, rows: Tensor) -> Losses:
        """The unweighted losses of a batch, before there are clusters."""

    @abstractmethod
    def form_clusters(self) -> None:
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

    def pace(self, fraction: float) -> float:
        """The factor on the learning rate once this fraction of a stage is done."""
        return 1.0
