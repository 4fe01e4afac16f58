"""The published objective and schedule."""

import numpy as np
import torch
from torch import Tensor

from icer_core.equations.assignment import fuse, sharpen, soft_assign
from icer_core.equations.curriculum import curriculum_factor
from icer_core.equations.losses import clustering_loss, consistency_loss, reconstruction_loss
from icer_core.options import Options
from icer_core.search.neighbours import joined_graph, view_graph
from icer_core.search.partition import k_means, spectral_embedding
from icer_core.training.network import Network
from icer_core.training.recipe import Losses, Recipe
from icer_core.training.samples import Samples

_HIDDEN, _EMBEDDING = 128, 16
_NEIGHBOURS = 15
_GRAPH_SAMPLES = 10_000
_EVALUATED_SAMPLES = 2000


class PaperNetwork(Network):
    def __init__(
        self, trust: Tensor, width: int, n_clusters: int, generator: torch.Generator
    ) -> None:
        super().__init__(trust, (width, _HIDDEN, _EMBEDDING), n_clusters, generator)
        self.embedding_width = len(trust) * _EMBEDDING

    def assign(self, z: Tensor) -> Tensor:
        return soft_assign(z, self.centres)

    def fuse(self, q: Tensor, present: Tensor) -> Tensor:
        return fuse(q, present, self.kappa())

    def embed(self, x: Tensor, present: Tensor) -> Tensor:
        """The views' embeddings side by side, with the expected centre for a missing one."""
        z = self.encoder(x)
        expected = self.fuse(self.assign(z), present) @ self.centres
        return torch.where(present[:, :, None], z, expected).transpose(0, 1).flatten(1)


class PaperRecipe(Recipe):
    def __init__(self, samples: Samples, options: Options, n_clusters: int) -> None:
        super().__init__(samples, options, n_clusters)
        n_views, _, width = samples.x.shape
        network = PaperNetwork(torch.ones(n_views), width, n_clusters, self.host_generator())
        self.network = network.to(samples.x.device)
        self.training_rows = self.all_rows
        self.evaluated = samples[self.all_rows[:_EVALUATED_SAMPLES]]

    def pretraining_losses(self, rows: Tensor) -> Losses:
        batch = self.samples[rows]
        rebuilt = self.network.decoder(self.network.encoder(batch.x))
        return {"rec": reconstruction_loss(batch.x, rebuilt, batch.present)}

    @torch.no_grad()
    def initialise_clusters(self) -> None:
        subset = self.samples[self.training_rows[:_GRAPH_SAMPLES]]
        z, mask = self.network.encoder(subset.x), subset.mask()
        graphs = [
            view_graph(points, seen, _NEIGHBOURS)
            for points, seen in zip(z.cpu().numpy(), mask.T, strict=True)
        ]
        n_clusters = self.n_clusters
        spectrum = spectral_embedding(joined_graph(graphs, mask), n_clusters, self.rng)
        members = torch.eye(n_clusters)[k_means(spectrum, n_clusters, self.rng)].to(z.device)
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

    @torch.no_grad()
    def cluster_sizes(self) -> Tensor:
        return self.network(self.evaluated.x, self.evaluated.present).sum(dim=0)

    def curriculum(self, psi: np.ndarray, epoch: int) -> np.ndarray:
        all_epochs = self.options.pretrain_epochs + self.options.epochs
        return curriculum_factor(psi, epoch, self.options.curriculum_fraction * all_epochs)
