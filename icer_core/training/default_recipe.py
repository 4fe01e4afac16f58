"""The default: contrastive pretraining, targets from graphs, and a product of experts."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from icer_core.equations.assignment import fuse_evidence, ground_cost
from icer_core.equations.curriculum import curriculum_factor
from icer_core.equations.losses import (
    clustering_loss,
    consistency_loss,
    contrastive_loss,
    reconstruction_loss,
)
from icer_core.options import Options
from icer_core.search.neighbours import view_graph
from icer_core.search.targets import find_targets
from icer_core.training.network import Network
from icer_core.training.recipe import Losses, Recipe
from icer_core.training.samples import Samples

_HIDDEN, _EMBEDDING = (128, 128), 32
_ASSIGNMENT_TEMPERATURE = 0.1
_CONTRAST_TEMPERATURE = 0.4
_NEIGHBOURS = 15
_PARTNERS = 64
_NOISE = 0.3
_NOISE_ROWS = 4096
_HELD_OUT = 0.2
_LEFT_OUT_WEIGHT = (
    1e-3  # not 0, so that a sample with no other view still gets a label from its values
)


class DefaultNetwork(Network):
    """q^v is a view's evidence alone. The clusters' sizes enter once, when views are fused."""

    log_prior: Tensor

    def __init__(
        self, trust: Tensor, width: int, n_clusters: int, generator: torch.Generator
    ) -> None:
        super().__init__(trust, (width, *_HIDDEN, _EMBEDDING), n_clusters, generator)
        self.register_buffer("log_prior", torch.zeros(n_clusters))
        self.embedding_width = _EMBEDDING

    def assign(self, z: Tensor) -> Tensor:
        cosines = normalize(z, dim=2) @ normalize(self.centres, dim=2).mT
        return (cosines / _ASSIGNMENT_TEMPERATURE).softmax(dim=2)

    def fuse(self, q: Tensor, present: Tensor) -> Tensor:
        weights = self.kappa() * self.trust[:, None]
        weights = weights * (self.trust.sum() / weights.sum(dim=0))
        return fuse_evidence(q, present, weights, self.log_prior)

    def embed(self, x: Tensor, present: Tensor) -> Tensor:
        """Pretraining puts all views on one sphere, so their mean direction will do."""
        weights = present * self.trust[:, None]
        return normalize(
            (normalize(self.encoder(x), dim=2) * weights[:, :, None]).sum(dim=0), dim=1
        )

    def cost(self) -> Tensor:
        return ground_cost(normalize(self.centres.detach(), dim=2), self.trust)


class DefaultRecipe(Recipe):
    """``trusted`` marks the views to learn from. Every sample has one of them.

    ``informative`` is the (n, V) mask by which the targets are made.
    """

    network: DefaultNetwork
    targets: Tensor

    def __init__(
        self,
        samples: Samples,
        options: Options,
        n_clusters: int,
        trusted: np.ndarray,
        informative: np.ndarray,
    ) -> None:
        device = samples.x.device
        flags = torch.from_numpy(trusted).to(device)
        super().__init__(
            Samples(samples.x, samples.present & flags[:, None], samples.widths),
            options,
            n_clusters,
        )
        self.trusted, self.informative = trusted, informative
        n_held = max(1, round(_HELD_OUT * len(samples)))
        self.training_rows, self.evaluated = (
            self.all_rows[:-n_held],
            samples[self.all_rows[-n_held:]],
        )
        self.final_epochs = options.epochs // 3
        trust = torch.where(flags.cpu(), 1.0, _LEFT_OUT_WEIGHT)
        width, generator = samples.x.shape[2], self.host_generator()
        self.network = DefaultNetwork(trust, width, n_clusters, generator).to(device)
        self.register_buffer("targets", samples.x.new_zeros(len(samples), n_clusters))
        self.partners = torch.from_numpy(self._draw_partners()).to(device)
        # Slices of one table cost far less than fresh normal numbers for each batch.
        noise = torch.randn(
            len(trust), _NOISE_ROWS + 2 * options.batch_size, width, generator=generator
        )
        in_use = torch.arange(width) < torch.tensor(samples.widths)[:, None, None]
        self.noise = (_NOISE * noise * in_use).to(device)

    def _draw_partners(self) -> np.ndarray:
        """For each training sample, draws from its neighbours in all its views."""
        views, mask = self.samples[self.training_rows].on_host()
        graphs = [view_graph(x, seen, _NEIGHBOURS) for x, seen in zip(views, mask.T, strict=True)]
        partners = np.repeat(np.arange(len(mask))[:, None], _PARTNERS, axis=1)
        chosen = (self.rng.random((*partners.shape, len(views))) * mask[:, None]).argmax(axis=2)
        for v, graph in enumerate(graphs):
            if graph.nnz:
                rows, columns = np.nonzero(chosen == v)
                places = self.rng.integers(graph.indptr[rows], graph.indptr[rows + 1])
                partners[rows, columns] = graph.indices[places]
        return partners

    def _encode(self, batch: Samples) -> Tensor:
        start = int(self.rng.integers(_NOISE_ROWS))
        return self.network.encoder(batch.x + self.noise[:, start : start + len(batch)])

    def pretraining_losses(self, rows: Tensor) -> Losses:
        """Each view is drawn toward the sample's other views and a neighbour, added together."""
        n = len(rows)
        batch = self.samples[
            torch.cat([rows, self.partners[rows, int(self.rng.integers(_PARTNERS))]])
        ]
        z = self._encode(batch)
        unit = normalize(z, dim=2) * batch.present[:, :, None]
        fused = unit.sum(dim=0)
        own, present = unit[:, :n], batch.present[:, :n]
        anchors = normalize(fused[:n] - own + normalize(fused[n:], dim=1), dim=2)
        return {
            "rec": reconstruction_loss(batch.x[:, :n], self.network.decoder(z[:, :n]), present),
            "contrast": contrastive_loss(own, anchors, present, _CONTRAST_TEMPERATURE),
        }

    @torch.no_grad()
    def initialise_clusters(self) -> None:
        network, samples = self.network, self.samples
        unit = normalize(network.encoder(samples.x), dim=2) * samples.present[:, :, None]
        informative = torch.from_numpy(self.informative.T).to(samples.x.device)
        embedding = network.embed(samples.x, informative).cpu().numpy()
        views, kept = samples.on_host()[0], np.flatnonzero(self.informative.any(axis=0))
        targets = find_targets(
            [views[v] for v in kept],
            self.informative[:, kept],
            embedding,
            self.n_clusters,
            self.rng,
        )
        self.targets.copy_(torch.from_numpy(targets))
        network.log_prior.copy_((self.targets.sum(dim=0) + 1).log())
        # The mean over all views stands in where a cluster never has this one.
        sums = self.targets[self.training_rows].T @ unit[:, self.training_rows]
        network.centres.copy_(normalize(sums + normalize(sums.sum(dim=0), dim=1) + 1e-3, dim=2))

    def losses(self, rows: Tensor) -> Losses:
        network, batch, target = self.network, self.samples[rows], self.targets[rows]
        z = self._encode(batch)
        q = network.assign(z)
        fused = network.fuse(q, batch.present)
        alone = (q.log() + network.log_prior).softmax(dim=2)
        per_view = (clustering_loss(target, alone) * batch.present).sum(dim=0)
        return {
            "rec": reconstruction_loss(batch.x, network.decoder(z), batch.present),
            "ccl": consistency_loss(alone, fused.detach(), network.cost(), batch.present),
            "c": (clustering_loss(target, fused) + per_view).mean(),
        }

    def cluster_sizes(self) -> Tensor:
        return self.targets.sum(dim=0) + 1

    def curriculum(self, psi: np.ndarray, epoch: int) -> np.ndarray:
        """The published factors, scaled to a mean of 1 and eased in from 1: a run this short has
        no steps to spare. An unrelated view takes no steps.
        """
        full = curriculum_factor(psi, 1, 1)
        all_epochs = self.options.pretrain_epochs + self.options.epochs
        ramp = min(epoch / (self.options.curriculum_fraction * all_epochs), 1)
        return (1 + ramp * (full / full[self.trusted].mean() - 1)) * self.trusted

    def learning_rate_factor(self, fraction: float) -> float:
        return min(1.0, (1 - fraction) / 0.4)
