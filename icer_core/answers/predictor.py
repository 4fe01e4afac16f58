"""What a fitted network says about samples, whether or not it trained on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from icer_core.answers.confidence import ViewDensity, confidence
from icer_core.data.dataset import Dataset
from icer_core.data.preparation import Preparation
from icer_core.equations.shapley import shares
from icer_core.equations.transport import unbalanced_cost
from icer_core.training.contributions import evaluate_contributions
from icer_core.training.network import Network
from icer_core.training.samples import Samples, observed_positions, prepare_samples

_CHUNK_ROWS = 8192
_ORDERS = 8


@dataclass(frozen=True, eq=False)
class Predictor:
    """Each method takes a data set with the model's views, and answers for every sample of it.

    ``network`` is on the CPU. ``sizes`` are the clusters' soft sizes that correct the target, or
    None for no correction.
    """

    preparations: list[Preparation]
    network: Network
    sizes: Tensor | None
    densities: list[ViewDensity]

    @property
    def n_clusters(self) -> int:
        return self.network.centres.shape[1]

    def label(self, dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Labels and the confidence in them: -1 and 0 for a sample with no view."""

        def best(samples: Samples) -> np.ndarray:
            labels = self.network(samples.x, samples.present).argmax(dim=1).numpy()
            trust = self.network.trust.numpy()
            sure = confidence(self.densities, trust, *samples.on_host(), labels)
            return np.column_stack([labels, sure])

        labels, sure = self._map(dataset, best, 2).T
        return np.nan_to_num(labels, nan=-1).astype(np.int64), np.nan_to_num(sure)

    def probabilities(self, dataset: Dataset) -> np.ndarray:
        return self._map(dataset, lambda s: self.network(s.x, s.present), self.n_clusters)

    def embed(self, dataset: Dataset) -> np.ndarray:
        width = self.network.embedding_width
        return self._map(dataset, lambda s: self.network.embed(s.x, s.present), width)

    def sample_shares(self, dataset: Dataset) -> np.ndarray:
        """(N, V): psi in each sample's own game, which is 0 for a view that it lacks."""
        rng, solver = np.random.default_rng(0), partial(unbalanced_cost, tolerance=None)

        def own_shares(samples: Samples) -> np.ndarray:
            found = evaluate_contributions(self.network, samples, self.sizes, solver, _ORDERS, rng)
            held = shares(found.values) * samples.mask()
            return held / held.sum(axis=1, keepdims=True)

        return self._map(dataset, own_shares, len(self.preparations))

    def chunks(self, dataset: Dataset) -> Iterator[tuple[np.ndarray, Samples]]:
        """The samples that have a view, prepared a part at a time, with their row numbers."""
        positions = observed_positions(dataset)
        usable = np.flatnonzero(dataset.mask.any(axis=1))
        for start in range(0, len(usable), _CHUNK_ROWS):
            rows = usable[start : start + _CHUNK_ROWS]
            yield rows, prepare_samples(dataset, self.preparations, rows, positions)

    @torch.no_grad()
    def _map(
        self, dataset: Dataset, answer: Callable[[Samples], Tensor | np.ndarray], width: int
    ) -> np.ndarray:
        """(N, width), with NaN for a sample that has no view."""
        answers = np.full((dataset.n_samples, width), np.nan, np.float32)
        for rows, samples in self.chunks(dataset):
            answers[rows] = answer(samples)
        return answers
