"""The default: contrastive pretraining, a search for the clusters, and a product of experts."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from icer_core.equations.assignment import fuse_evidence, ground_cost, sharpen
from icer_core.equations.curriculum import curriculum_factor
from icer_core.equations.losses import (
    clustering_loss,
    consistency_loss,
    contrastive_loss,
    reconstruction_loss,
)
from icer_core.options import Options
from icer_core.search.judge import Candidates
from icer_core.search.partition import as_members
from icer_core.search.selection import Search
from icer_core.search.tuning import Tuning
from icer_core.search.views import Weights
from icer_core.training.contributions import Game, odds_game
from icer_core.training.network import Network
from icer_core.training.recipe import Losses, Recipe
from icer_core.training.samples import Samples

# Stored models depend on these.
_HIDDEN, _EMBEDDING = (128, 128), 32
_ASSIGNMENT_TEMPERATURE = 0.1

_NOISE_ROWS = 2048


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
    """``informative`` is the (V, n) mask by which the search goes, and ``found`` is its result.

    With ``adopted`` labels there is no search, and those are the only candidate.
    """

    network: DefaultNetwork
    targets: Tensor
    found: Candidates

    def __init__(
        self,
        samples: Samples,
        options: Options,
        n_clusters: int,
        weights: Weights,
        informative: Tensor,
        tuning: Tuning,
        adopted: Tensor | None = None,
        known: np.ndarray | None = None,
    ) -> None:
        super().__init__(samples, options, n_clusters)
        self.tuning, self._adopted, device = tuning, adopted, samples.x.device
        if options.early_stopping:
            steps = tuning.pretraining_passes * math.ceil(len(samples) / options.batch_size)
            epochs = math.ceil(steps / options.steps_in_epoch(len(samples)))
            self.pretrain_epochs = min(self.pretrain_epochs, epochs)
        width, generator = samples.x.shape[2], self.host_generator()
        self.network = DefaultNetwork(weights.values.cpu(), width, n_clusters, generator).to(device)
        views = samples.views(informative)
        self.search = Search(views, weights, n_clusters, options.seed, options.vacl, tuning, known)
        self.register_buffer("targets", samples.x.new_zeros(len(samples), n_clusters))
        # Slices of one table cost far less than fresh normal numbers for each batch.
        n_rows = _NOISE_ROWS + 2 * min(options.batch_size, len(samples))
        noise = torch.randn(len(samples.x), n_rows, width, generator=generator)
        in_use = torch.arange(width) < torch.tensor(samples.widths)[:, None, None]
        self.noise = (tuning.input_noise * noise * in_use).to(device)

    def _encode(self, batch: Samples) -> Tensor:
        start = int(self.rng.integers(_NOISE_ROWS))
        return self.network.encoder(batch.x + self.noise[:, start : start + len(batch)])

    def pretraining_losses(self, rows: Tensor) -> Losses:
        """Each view is drawn toward the sample's other views and a neighbour, added together."""
        n = len(rows)
        batch = self.samples[torch.cat([rows, self.search.near.step(rows, self.generator)])]
        z = self._encode(batch)
        unit = normalize(z, dim=2) * batch.present[:, :, None]
        fused = unit.sum(dim=0)
        own, present = unit[:, :n], batch.present[:, :n]
        anchors = normalize(fused[:n] - own + normalize(fused[n:], dim=1), dim=2)
        return {
            "rec": reconstruction_loss(batch.x[:, :n], self.network.decoder(z[:, :n]), present),
            "contrast": contrastive_loss(own, anchors, present, self.tuning.contrast_temperature),
        }

    @torch.no_grad()
    def initialise_clusters(self, progress: Callable[[float], None]) -> None:
        network, samples = self.network, self.samples
        if self._adopted is None:
            embedding = network.embed(samples.x, self.search.views.present)
            self.found = self.search.run(embedding, progress)
        else:
            self.found = self.search.judge(self._adopted[None])
        self.targets.copy_(self.search.vote(self.found).T)
        network.log_prior.copy_(self.cluster_sizes().log())
        # The mean over all views stands in where a cluster never has this one.
        unit = normalize(network.encoder(samples.x), dim=2) * samples.present[:, :, None]
        sums = self.targets.T @ unit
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

    @torch.no_grad()
    def game(self, n_samples: int) -> Game:
        """The encoders have memorised their samples, so held-out predictors speak for the views."""
        network, samples = self.network, self.samples
        fused = network(samples.x, samples.present)
        members = as_members(fused.argmax(dim=1), self.n_clusters)
        odds = self.search.predictors.log_odds(members[None])[:, 0, :, :n_samples]
        prior = (members.mean(dim=1) + 1e-4).log()
        target = sharpen(fused[:n_samples], self.correction())
        return odds_game(odds, prior, samples.present[:, :n_samples], target, network)

    @torch.no_grad()
    def has_converged(self) -> bool:
        """Once the network gives nearly all samples the cluster that the finalists agree on.

        Each cluster counts alike, or a rare one could be missed whole.
        """
        labels = self.network(self.samples.x, self.samples.present).argmax(dim=1)
        clear = self.targets.T > 0.9
        missed = (clear * (1 - as_members(labels, self.n_clusters))).sum(dim=1)
        return bool((missed / clear.sum(dim=1).clamp_min(1)).mean() <= self.tuning.tolerance)

    def cluster_sizes(self) -> Tensor:
        return self.targets.sum(dim=0) + 1

    def curriculum(self, psi: np.ndarray, epoch: int) -> np.ndarray:
        """The published factors, scaled to a mean of 1 and eased in from 1: a run this short has
        no steps to spare.
        """
        full = curriculum_factor(psi, 1, 1)
        ramp = min(epoch / self.curriculum_epochs, 1)
        return 1 + ramp * (full / full.mean() - 1)

    def learning_rate_factor(self, fraction: float) -> float:
        return min(1.0, (1 - fraction) / 0.4)

    def saved(self) -> dict[str, Tensor]:
        return self.found._asdict() if hasattr(self, "found") else {}

    def restore(self, saved: dict[str, Tensor]) -> None:
        if saved:
            self.found = Candidates(**{k: x.to(self.targets.device) for k, x in saved.items()})
