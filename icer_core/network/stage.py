"""One stretch of training: a network, its objective and its optimiser."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from icer_core.devices import to_device
from icer_core.equations.assignment import as_members
from icer_core.equations.curriculum import step_by_view
from icer_core.network.adam import Adam
from icer_core.network.game import Game, network_game
from icer_core.network.networks import Network
from icer_core.network.samples import Samples
from icer_core.options import Options

Losses = dict[str, Tensor]

_CENTRE_SAMPLES = 1000


class Stage(nn.Module, ABC):
    """Whatever training changes is in its state dict. ``name`` is what the progress calls it.

    It trains for at most ``n_epochs``. ``weights`` are the losses'.
    """

    name: str

    def __init__(self, network: Network, samples: Samples, options: Options, n_epochs: int) -> None:
        super().__init__()
        self.network, self.samples, self.options = network, samples, options
        self.n_epochs, self.optimiser = n_epochs, Adam(network.parameters())
        self.weights = {"ccl": options.lambda_ccl, "c": options.lambda_c}

    @abstractmethod
    def losses(self, rows: Tensor, rng: np.random.Generator) -> Losses:
        """The unweighted losses of a batch."""

    @abstractmethod
    def game(self, n_samples: int) -> Game:
        """The views' game as it stands, on up to this many samples."""

    def curriculum(self, psi: np.ndarray, epoch: int) -> np.ndarray | None:
        """gamma for an epoch, counted from 1, or None if this stage has no curriculum."""
        return None

    def learning_rate(self, epoch: int) -> float:
        return self.options.learning_rate

    def has_converged(self) -> bool:
        return False

    def batch(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The (V, b, D) inputs and the (V, b) mask."""
        samples = self.samples
        return samples.stacked.index_select(1, rows), samples.present.index_select(1, rows)

    @torch.enable_grad()
    def run_epoch(self, epoch: int, gamma: np.ndarray | None, rng: np.random.Generator) -> Losses:
        """The mean of each loss. Nothing here waits for the device."""
        device, n_steps = self.samples.device, self.options.steps_in_epoch(len(self.samples))
        self.optimiser.learning_rate = self.learning_rate(epoch)
        factors = None if gamma is None else to_device(gamma.astype(np.float32), device)
        steps = []
        for rows in islice(_batches(len(self.samples), self.options.batch_size, rng), n_steps):
            losses = self.losses(to_device(rows, device), rng)
            steps.append(torch.stack([*losses.values()]))
            weights = np.array([self.weights.get(name, 1) for name in losses], np.float32)
            steps[-1].backward(to_device(weights, device))
            if factors is None:
                self.optimiser.step()
            else:
                step_by_view(self.optimiser.step, self.network.view_parameters(), factors)
        return dict(zip(losses, torch.stack(steps).detach().mean(dim=0), strict=True))


class Unlabelled(Stage):
    """A stage before the search. Its centres are provisional, and serve only the shares."""

    name = "pretraining"

    @torch.no_grad()
    def game(self, n_samples: int) -> Game:
        """The centres first follow the encoders, by two steps of k-means."""
        network, some = self.network, self.samples.head(_CENTRE_SAMPLES)
        for _ in range(2):
            labels = network(some).argmax(dim=1)
            network.place_centres(some, as_members(labels, network.n_clusters))
        sizes = network(some).sum(dim=0) if self.options.target == "corrected" else None
        return network_game(network, some.head(n_samples), sizes)


def _batches(n: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless shuffled passes over ``n`` rows, in batches of nearly equal size."""
    while True:
        yield from np.array_split(rng.permutation(n), -(-n // size))
