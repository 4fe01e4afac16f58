"""What a fitted network says about samples, whether or not it trained on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from icer_core.answers.confidence import ViewDensity, confidence
from icer_core.data.preparation import Preparation
from icer_core.data.prepared import Prepared
from icer_core.equations.shapley import shares
from icer_core.equations.transport import unbalanced_cost
from icer_core.training.contributions import evaluate_contributions
from icer_core.training.network import Network
from icer_core.training.samples import Samples, take_samples

_CHUNK_ROWS = 8192
_ORDERS = 8


@dataclass(frozen=True, eq=False)
class Predictor:
    """Each method takes a data set prepared by ``preparations``, and answers for each sample.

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

    def label(self, prepared: Prepared) -> tuple[np.ndarray, np.ndarray]:
        """Labels and the confidence in them: -1 and 0 for a sample with no view."""

        def best(samples: Samples) -> np.ndarray:
            labels = self.network(samples.x, samples.present).argmax(dim=1).numpy()
            trust = self.network.trust.numpy()
            sure = confidence(self.densities, trust, *samples.on_host(), labels)
            return np.column_stack([labels, sure])

        labels, sure = self._map(prepared, best, 2).T
        return np.nan_to_num(labels, nan=-1).astype(np.int64), np.nan_to_num(sure)

    def probabilities(self, prepared: Prepared) -> np.ndarray:
        return self._map(prepared, lambda s: self.network(s.x, s.present), self.n_clusters)

    def embed(self, prepared: Prepared) -> np.ndarray:
        width = self.network.embedding_width
        return self._map(prepared, lambda s: self.network.embed(s.x, s.present), width)

    def sample_shares(self, prepared: Prepared) -> np.ndarray:
        """(N, V): psi in each sample's own game, which is 0 for a view that it lacks."""
        return self._map(prepared, self.shares_of, len(self.preparations))

    def shares_of(self, samples: Samples) -> np.ndarray:
        rng, solver = np.random.default_rng(0), partial(unbalanced_cost, tolerance=None)
        found = evaluate_contributions(self.network, samples, self.sizes, solver, _ORDERS, rng)
        held = shares(found.values) * samples.mask()
        return (held / held.sum(axis=1, keepdims=True)).astype(np.float32)

    def chunks(self, prepared: Prepared) -> Iterator[tuple[np.ndarray, Samples]]:
        """The samples that have a view, a part at a time, with their row numbers."""
        usable = np.flatnonzero(prepared.mask.any(axis=1))
        for start in range(0, len(usable), _CHUNK_ROWS):
            rows = usable[start : start + _CHUNK_ROWS]
            yield rows, take_samples(prepared, rows)

    @torch.no_grad()
    def _map(
        self, prepared: Prepared, answer: Callable[[Samples], Tensor | np.ndarray], width: int
    ) -> np.ndarray:
        """(N, width), with NaN for a sample that has no view."""
        answers = np.full((len(prepared.mask), width), np.nan, np.float32)
        for rows, samples in self.chunks(prepared):
            answers[rows] = answer(samples)
        return answers
