"""The default's training: learn what the views share, and later refine a clustering."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from icer_core.devices import to_device
from icer_core.equations.assignment import as_members, sharpen
from icer_core.equations.curriculum import curriculum_factor
from icer_core.equations.losses import (
    clustering_loss,
    consistency_loss,
    contrastive_loss,
    reconstruction_loss,
)
from icer_core.network.game import Game, evidence_game
from icer_core.network.networks import DefaultNetwork, Network
from icer_core.network.samples import Samples
from icer_core.network.stage import Losses, Stage, Unlabelled
from icer_core.network.tuning import Tuning
from icer_core.options import Options

_NOISE_ROWS = 1024
_SMALL, _LARGE = 1000, 3000  # samples, between which the input noise falls
_DECAY_FROM = 0.6  # of a stage, after which the learning rate falls to 0


class Learning(Unlabelled):
    """Each view learns to pick out the sample's other views, so it keeps what they share.

    ``n`` is the number of samples in the fit, of which these are the ones to learn from.
    """

    def __init__(
        self, network: Network, samples: Samples, options: Options, tuning: Tuning, n: int
    ) -> None:
        super().__init__(network, samples, options, options.pretrain_epochs)
        if options.early_stopping:
            steps = tuning.learning_passes * len(samples) / options.batch_size
            steps = max(steps, tuning.fewest_learning_steps)
            epochs = math.ceil(steps / options.steps_in_epoch(len(samples)))
            self.n_epochs = min(self.n_epochs, epochs)
        level = np.interp(n, [_SMALL, _LARGE], [tuning.most_noise, tuning.least_noise])
        self._noise = _Noise(samples, options, float(level))
        self._temperature = tuning.contrast_temperature
        self.weights["rec"] = tuning.reconstruction_weight

    def losses(self, rows: Tensor, rng: np.random.Generator) -> Losses:
        network, (x, present) = self.network, self.batch(rows)
        z = network.encoder(self._noise.added(x, rng))
        unit = normalize(z, dim=2) * present[:, :, None]
        weighted = unit * network.trust[:, None, None]
        others = normalize(weighted.sum(dim=0) - weighted, dim=2)
        return {
            "rec": reconstruction_loss(x, network.decoder(z), present),
            "contrast": contrastive_loss(unit, others, present, self._temperature),
        }

    def curriculum(self, psi: np.ndarray, epoch: int) -> np.ndarray:
        return _balanced(psi, epoch / (self.options.curriculum_fraction * self.n_epochs))

    def learning_rate(self, epoch: int) -> float:
        return _decayed(self.options.learning_rate, epoch, self.n_epochs)


class Refining(Stage):
    """The paper's three losses, with the (K, n) ``members`` as the target p.

    A ``moving`` target follows the network instead, as in the paper. ``evidence`` gives the
    views' (V, K, n) held-out log-odds for a clustering.
    """

    name = "training"
    network: DefaultNetwork
    targets: Tensor

    def __init__(
        self,
        network: Network,
        samples: Samples,
        options: Options,
        n_epochs: int,
        members: Tensor,
        evidence: Callable[[Tensor], Tensor],
        tuning: Tuning,
        moving: bool = False,
    ) -> None:
        super().__init__(network.with_clusters(samples, members), samples, options, n_epochs)
        self.register_buffer("targets", members.T.contiguous())
        self._evidence, self._moving, self._tolerance = evidence, moving, tuning.tolerance

    def run_epoch(self, epoch: int, gamma: np.ndarray | None, rng: np.random.Generator) -> Losses:
        if self._moving and epoch > 1:
            with torch.no_grad():
                fused = self.network(self.samples)
                self.targets.copy_(sharpen(fused))
        return super().run_epoch(epoch, gamma, rng)

    def losses(self, rows: Tensor, rng: np.random.Generator) -> Losses:
        network, (x, present) = self.network, self.batch(rows)
        z, target = network.encoder(x), self.targets.index_select(0, rows)
        q = network.assign(z)
        fused = network.fuse(q, present)
        alone = (q.log() + network.log_prior).softmax(dim=2)
        per_view = (clustering_loss(target, alone) * present).sum(dim=0)
        return {
            "rec": reconstruction_loss(x, network.decoder(z), present),
            "ccl": consistency_loss(alone, fused.detach(), network.cost(), present),
            "c": (clustering_loss(target, fused) + per_view).mean(),
        }

    @torch.no_grad()
    def game(self, n_samples: int) -> Game:
        """The encoders have memorised their samples, so held-out predictors speak for the views."""
        network, fused = self.network, self.network(self.samples)
        members = as_members(fused.argmax(dim=1), network.n_clusters)
        odds, sizes = self._evidence(members)[:, :, :n_samples], members.sum(dim=1) + 1
        target = sharpen(fused[:n_samples], sizes if self.options.target == "corrected" else None)
        mask = self.samples.mask[:n_samples]
        return evidence_game(odds, sizes.log(), mask, network.trust, target, network.cost())

    @torch.no_grad()
    def has_converged(self) -> bool:
        """Once the network gives nearly all clear samples their target's cluster.

        Each cluster counts alike, or a rare one could be missed whole.
        """
        if self._moving:
            return False
        labels = self.network(self.samples).argmax(dim=1)
        clear = self.targets.T > 0.9
        missed = (clear * (1 - as_members(labels, len(clear)))).sum(dim=1)
        return bool((missed / clear.sum(dim=1).clamp_min(1)).mean() <= self._tolerance)

    def curriculum(self, psi: np.ndarray, epoch: int) -> np.ndarray:
        return _balanced(psi, 1)

    def learning_rate(self, epoch: int) -> float:
        return _decayed(self.options.learning_rate, epoch, self.n_epochs)


class _Noise:
    """Slices of one table cost far less than fresh normal numbers for each batch."""

    def __init__(self, samples: Samples, options: Options, level: float) -> None:
        widths = np.array([points.shape[1] for points in samples.points])
        n_rows = _NOISE_ROWS + min(options.batch_size, len(samples))
        rng = np.random.default_rng([options.seed, 9])
        table = level * rng.standard_normal((len(widths), n_rows, widths.max()), np.float32)
        table *= np.arange(widths.max()) < widths[:, None, None]
        self._table = to_device(table, samples.device)

    def added(self, x: Tensor, rng: np.random.Generator) -> Tensor:
        start = int(rng.integers(_NOISE_ROWS))
        return x + self._table[:, start : start + x.shape[1]]


def _balanced(psi: np.ndarray, ramp: float) -> np.ndarray:
    """The published factors, scaled to a mean of 1 and eased in from 1: a run this short has no
    steps to spare.
    """
    full = curriculum_factor(psi, 1, 1)
    return 1 + min(ramp, 1) * (full / full.mean() - 1)


def _decayed(rate: float, epoch: int, n_epochs: int) -> float:
    return rate * min(1.0, (1 - (epoch - 1) / n_epochs) / (1 - _DECAY_FROM))
