"""The published objective and schedule."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from icer_core.equations.assignment import fuse, sharpen, soft_assign
from icer_core.equations.curriculum import curriculum_factor
from icer_core.equations.losses import clustering_loss, consistency_loss, reconstruction_loss
from icer_core.options import Options
from icer_core.search.neighbours import Neighbours
from icer_core.search.partition import as_members, k_means, spectral_embedding
from icer_core.search.views import Views
from icer_core.training.contributions import Game, network_game
from icer_core.training.network import Network
from icer_core.training.recipe import Losses, Recipe
from icer_core.training.samples import Samples

_HIDDEN, _EMBEDDING = 128, 16
_NEIGHBOURS = 15
_GRAPH_SAMPLES = 10_000
_SIZE_SAMPLES = 2000


class PaperNetwork(Network):
    def __init__(
        self, trust: Tensor, width: int, n_clusters: int, generator: torch.Generator
    ) -> None:
        super().__init__(trust, (width, _HIDDEN, _EMBEDDING), n_clusters, generator)
        self.embedding_width = len(trust) * _EMBEDDING

    def assign(self, z: Tensor) -> Tensor:
        return soft_assign(z, self.centres)

    def fuse(self, q: Tensor, present: Tensor) -> Tensor:
        return fuse(q, present, self.kappa() * self.trust[:, None])

    def embed(self, x: Tensor, present: Tensor) -> Tensor:
        """The views' embeddings side by side, with the expected centre for a missing one."""
        z = self.encoder(x)
        expected = self.fuse(self.assign(z), present) @ self.centres
        return torch.where(present[:, :, None], z, expected).transpose(0, 1).flatten(1)


class PaperRecipe(Recipe):
    def __init__(
        self, samples: Samples, options: Options, n_clusters: int, weights: Tensor
    ) -> None:
        super().__init__(samples, options, n_clusters)
        network = PaperNetwork(weights.cpu(), samples.x.shape[2], n_clusters, self.host_generator())
        self.network = network.to(samples.x.device)

    def pretraining_losses(self, rows: Tensor) -> Losses:
        batch = self.samples[rows]
        rebuilt = self.network.decoder(self.network.encoder(batch.x))
        return {"rec": reconstruction_loss(batch.x, rebuilt, batch.present)}

    @torch.no_grad()
    def initialise_clusters(self, progress: Callable[[float], None]) -> None:
        subset, n_clusters = self.samples[self.all_rows[:_GRAPH_SAMPLES]], self.n_clusters
        z = self.network.encoder(subset.x)
        neighbours = Neighbours(Views.of([*z], subset.present), [_NEIGHBOURS] * len(z))
        spectrum = spectral_embedding(
            [neighbours.graph(self.network.trust)], n_clusters, self.generator
        )
        members = as_members(k_means(spectrum, n_clusters, self.generator)[0], n_clusters).T
        # The small constant puts a cluster that never has a view at that view's mean.
        weights = (members + 1e-6) * subset.present[:, :, None]
        self.network.centres.copy_(weights.mT @ z / weights.sum(dim=1)[:, :, None].clamp_min(1e-12))

    def losses(self, rows: Tensor) -> Losses:
        network, batch = self.network, self.samples[rows]
        z = network.encoder(batch.x)
        q = network.assign(z)
        fused = network.fuse(q, batch.present)
        sizes = fused.detach().sum(dim=0) if self.options.target == "corrected" else None
        return {
            "rec": reconstruction_loss(batch.x, network.decoder(z), batch.present),
            "ccl": consistency_loss(q, fused, network.cost(), batch.present),
            "c": clustering_loss(sharpen(fused.detach(), sizes), fused).mean(),
        }

    def game(self, n_samples: int) -> Game:
        return network_game(
            self.network, self.samples[self.all_rows[:n_samples]], self.correction()
        )

    @torch.no_grad()
    def cluster_sizes(self) -> Tensor:
        some = self.samples[self.all_rows[:_SIZE_SAMPLES]]
        return self.network(some.x, some.present).sum(dim=0)

    def curriculum(self, psi: np.ndarray, epoch: int) -> np.ndarray:
        return curriculum_factor(psi, epoch, self.curriculum_epochs)
