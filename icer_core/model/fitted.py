"""All that a fit learns and reports, with nothing about any one sample."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from icer_core.data.dataset import Dataset, Levels
from icer_core.data.matching import Layout
from icer_core.equations.shapley import imbalance_index
from icer_core.errors import InputError
from icer_core.model.predicting.edited import EditedPredictor
from icer_core.model.predicting.imputation import ViewImputer, complete_view
from icer_core.model.predicting.new_batches import prepare_samples
from icer_core.model.predicting.novelty import Novelty
from icer_core.model.predicting.predictor import Predictor
from icer_core.model.predicting.projection import Map
from icer_core.model.view_choice import ViewChoice
from icer_core.network.samples import (
    Samples,
    map_samples,
)
from icer_core.options import Options
from icer_core.preparation.batches import Batches
from icer_core.preparation.prepared import Prepared
from icer_core.preparation.reduction import Preparation
from icer_core.reports.counts import Candidate, CountChoice
from icer_core.reports.edits import Name, Step
from icer_core.reports.jobs import HistoryPoint
from icer_core.reports.views import ImputationError, ViewContribution


@dataclass(frozen=True, eq=False)
class Model:
    """Its methods take a data set that has been matched to its views.

    ``novelty`` is None in a model of format 1, and ``cluster_classes`` without known labels.
    ``resolutions`` has a predictor for each K that auto tried. The ``options``, ``cluster_classes``
    and the evidence for K stay those of the fit, whatever ``edits`` have followed. So does the
    ``record`` for the manifest, which is None if an earlier release made the fit.
    """

    options: Options
    view_names: list[str]
    feature_names: list[list[str] | None] | None
    levels: Levels
    batch_from: list[str]
    read_with: dict[str, Any]
    cluster_classes: list[str | float | None] | None
    batches: Batches | None
    preparations: list[Preparation]
    predictor: Predictor | EditedPredictor
    imputers: list[ViewImputer]
    map: Map
    novelty: Novelty | None
    contributions: list[ViewContribution]
    history: list[HistoryPoint]
    candidates: list[Candidate]
    count_choice: CountChoice | None
    imputation_errors: list[ImputationError]
    resolutions: dict[int, Predictor] = field(default_factory=dict)
    edits: list[Step] = field(default_factory=list)
    edited_names: list[Name] | None = None
    record: dict[str, Any] | None = None

    @property
    def covariates_from(self) -> list[str]:
        return list(self.batches.covariates) if self.batches else []

    @property
    def layout(self) -> Layout:
        widths = [preparation.n_features for preparation in self.preparations]
        kept = self.feature_names, self.levels, self.batch_from, self.read_with
        return Layout(self.view_names, widths, *kept, self.covariates_from)

    @property
    def names(self) -> list[Name] | None:
        """For each cluster, the name that the user gave it, or else its known class."""
        if self.edited_names is None:
            return self.cluster_classes
        return self.edited_names if any(x is not None for x in self.edited_names) else None

    @property
    def cluster_names(self) -> list[str | None] | None:
        """As text."""
        names = self.names
        return None if names is None else [None if x is None else str(x) for x in names]

    @property
    def alternative(self) -> int:
        """The number of the fit's alternative that its clusters come from, or 0."""
        for step in reversed(self.edits):
            if step["resolution"] or step["alternative"]:
                return step["alternative"] or 0
        return self.options.alternative

    @property
    def view_choice(self) -> ViewChoice:
        given = np.array([self.options.view_weights.get(name, 1.0) for name in self.view_names])
        if self.novelty is None:  # format 1 left a view out by giving it next to no weight
            given = self.predictor.root.network.trust.double().numpy()
        return ViewChoice([x["check"] for x in self.contributions], given, self.predictor.used)

    @property
    def imbalance(self) -> float:
        return imbalance_index(np.array([view["share"] for view in self.contributions]))

    def prepare(self, dataset: Dataset) -> tuple[Prepared, list[str]]:
        """With the warnings about its batches, which by default are in the fit's own column."""
        return prepare_samples(dataset, self.batches, self.preparations, self.predictor.root)

    def impute(self, prepared: Prepared, v: int) -> np.ndarray:
        """View ``v`` as (N, d): given values as they are, and estimates for the rest."""
        return complete_view(self.imputers, prepared, v)

    def project(self, prepared: Prepared) -> np.ndarray:
        """(N, 2), or NaN for a sample with no used view."""
        if (space := self.map.space) is None:
            return self.map.projection.apply(self.predictor.embed(prepared))

        def place(samples: Samples) -> torch.Tensor:
            return torch.from_numpy(self.map.projection.apply(space.place(samples).numpy()))

        return map_samples(prepared, self.predictor.used, place, 2, torch.device("cpu"))

    def check_current(self, question: str) -> Novelty:
        if self.novelty is None:
            raise InputError(
                f"{question} needs a new fit, since this model was fitted by ICER 0.1. Fit the "
                "data again with this release."
            )
        return self.novelty
