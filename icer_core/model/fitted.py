"""All that a fit learns and reports, with nothing about any one sample."""

from dataclasses import dataclass

import numpy as np
import torch

from icer_core.answers.imputation import ViewImputer, estimate, typical
from icer_core.answers.predictor import Predictor
from icer_core.answers.projection import Projection
from icer_core.answers.stability import cluster_stability
from icer_core.data.preparation import Preparation
from icer_core.data.prepared import Prepared
from icer_core.devices import seeded_generator
from icer_core.equations.shapley import imbalance_index
from icer_core.errors import InputError
from icer_core.options import Options
from icer_core.reports import Candidate, HistoryPoint, ImputationError, ViewContribution
from icer_core.search.landmarks import choose_rows
from icer_core.training.samples import (
    in_chunks,
    informative_mask,
    take_samples,
)

_STABILITY_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Model:
    """Its methods take a data set that has been matched to its views, and prepared."""

    options: Options
    view_names: list[str]
    feature_names: list[list[str] | None] | None
    preparations: list[Preparation]
    predictor: Predictor
    imputers: list[ViewImputer]
    projection: Projection
    contributions: list[ViewContribution]
    history: list[HistoryPoint]
    candidates: list[Candidate]
    imputation_errors: list[ImputationError]

    @property
    def imbalance(self) -> float:
        return imbalance_index(np.array([view["share"] for view in self.contributions]))

    def impute(self, prepared: Prepared) -> list[np.ndarray]:
        """Each view as (N, d): given values as they are, and estimates for the rest."""
        shapes = [(len(prepared.mask), rows.shape[1]) for rows in prepared.dataset.observed]
        complete = [np.full(shape, np.nan, np.float32) for shape in shapes]
        for rows in in_chunks(np.flatnonzero(prepared.mask.any(axis=1))):
            views, mask = take_samples(prepared, rows).on_host()
            for v, seen in enumerate(mask.T):
                lacking = [view[~seen] for view in views], mask[~seen]
                complete[v][rows[~seen]] = estimate(self.imputers, *lacking, v)
                given = prepared.original(v, rows)
                given = given if isinstance(given, np.ndarray) else given.toarray()
                if (empty := np.isnan(given)).any():
                    having = [view[seen] for view in views], mask[seen]
                    given[empty] = typical(self.imputers, *having, v)[empty]
                    # In a wide view, the row's other features then correct that first guess.
                    guessed = self.preparations[v].apply(given)
                    given[empty] = self.imputers[v].decode(guessed)[empty]
                complete[v][rows[seen]] = given
        return complete

    @torch.no_grad()
    def stability(self, prepared: Prepared, labels: np.ndarray) -> np.ndarray:
        """(K,), from the views that the fit made use of."""
        rng, used = np.random.default_rng([self.options.seed, 3]), self.predictor.used
        n_clusters = self.predictor.n_clusters
        rows = choose_rows(prepared.mask[:, used], _STABILITY_ROWS, rng)
        if len(rows) < n_clusters:
            raise InputError(
                f"Stability needs at least {n_clusters} samples with a view, one for each cluster, "
                f"but got {len(rows)}. Give the samples that were fitted."
            )
        views = take_samples(prepared, rows, used).views(informative_mask(prepared, rows, used))
        weights, generator = self.predictor.network.trust, seeded_generator(rng)
        return cluster_stability(views, weights, labels[rows], n_clusters, generator)
