"""The published objective and schedule."""

import numpy as np
import torch
from torch import Tensor

from icer_core.equations.assignment import sharpen
from icer_core.equations.curriculum import curriculum_factor
from icer_core.equations.losses import clustering_loss, consistency_loss, reconstruction_loss
from icer_core.network.game import Game, network_game
from icer_core.network.stage import Losses, Stage, Unlabelled

_SIZE_SAMPLES = 2000


class PaperPretraining(Unlabelled):
    def losses(self, rows: Tensor, rng: np.random.Generator) -> Losses:
        x, present = self.batch(rows)
        rebuilt = self.network.decoder(self.network.encoder(x))
        return {"rec": reconstruction_loss(x, rebuilt, present)}


class PaperTraining(Stage):
    name = "training"

    def losses(self, rows: Tensor, rng: np.random.Generator) -> Losses:
        network, (x, present) = self.network, self.batch(rows)
        z = network.encoder(x)
        q = network.assign(z)
        fused = network.fuse(q, present)
        sizes = fused.detach().sum(dim=0) if self.options.target == "corrected" else None
        return {
            "rec": reconstruction_loss(x, network.decoder(z), present),
            "ccl": consistency_loss(q, fused, network.cost(), present),
            "c": clustering_loss(sharpen(fused.detach(), sizes), fused).mean(),
        }

    @torch.no_grad()
    def game(self, n_samples: int) -> Game:
        sizes = None
        if self.options.target == "corrected":
            sizes = self.network(self.samples.head(_SIZE_SAMPLES)).sum(dim=0)
        return network_game(self.network, self.samples.head(n_samples), sizes)

    def curriculum(self, psi: np.ndarray, epoch: int) -> np.ndarray:
        options = self.options
        ramp_epochs = options.curriculum_fraction * (options.pretrain_epochs + options.epochs)
        return curriculum_factor(psi, epoch, ramp_epochs)
