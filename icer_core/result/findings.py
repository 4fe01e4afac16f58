"""The one place where the evidence about a fit is assembled."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
import torch

from icer_core.data.dataset import Annotation
from icer_core.data.groups import corrected_for
from icer_core.data.outcomes import about_clustered
from icer_core.data.survival_columns import chosen_columns, columns_among, outcome_names
from icer_core.devices import resolve_device
from icer_core.evidence.associations import (
    about_associations,
    about_survival_columns,
    associate,
    for_bars,
)
from icer_core.evidence.features.markers import find_markers
from icer_core.evidence.heat_map import lay_out_heat_map
from icer_core.evidence.resolutions import resolution_tree
from icer_core.evidence.scores import score_labels
from icer_core.evidence.stability import Stability, measure_stability
from icer_core.evidence.structure import confounded_batches, judge_structure
from icer_core.evidence.survival.hints import likely_pair
from icer_core.evidence.verdict import about_stability, write_verdict
from icer_core.evidence.warnings import about_fit
from icer_core.export.declarations import is_dropped
from icer_core.export.methods import tested_survival
from icer_core.export.stored_findings import OUTDATED_IN_FORMAT_1
from icer_core.model.alternatives import summarise
from icer_core.model.fitting import Fit
from icer_core.model.resolutions import label_resolutions
from icer_core.reports.annotations import Association
from icer_core.reports.clusters import Ablation, AlternativeSummary, Cluster, Scores
from icer_core.reports.cohorts import Reproduction
from icer_core.reports.counts import Consensus, NoiseCheck, Resolution
from icer_core.reports.edits import last_change
from icer_core.reports.features import HeatMap, Marker
from icer_core.reports.findings import FINDINGS_VERSION, Findings, Scatter
from icer_core.reports.manifest import Cohort, Manifest
from icer_core.reports.survival import Survival, SurvivalColumns
from icer_core.reports.views import ConfoundedBatch
from icer_core.result.manifest import labels_checksum, manifest_of
from icer_core.result.scatter import lay_out_scatter
from icer_core.version import __version__

_MARKERS, _MOST_MARKERS = 20, 20_000  # of each cluster in each view, and in all
# A model of format 1 lacks what its findings lack, except the heat map, which is drawn anew.
_LACKING_IN_FORMAT_1 = [part for part in OUTDATED_IN_FORMAT_1 if part != "heat_map"]
_SURVIVAL_REMEDY = (
    "For curves and the log-rank test, set survival_time_from to {time!r:.60} and "
    "survival_event_from to {event!r:.60}."
)


class LazyFindings(Mapping[str, Any]):
    """Each key of ``Findings`` is an attribute, which is computed when it is first read.

    So a verdict or a figure costs only the parts that it reads. ``given`` has the attributes that
    are known already, such as stored findings. ``notices`` are warnings from matching the samples.
    """

    def __init__(
        self, fit: Fit, given: Mapping[str, Any] = {}, notices: Sequence[str] = ()
    ) -> None:
        model, dataset = fit.model, fit.prepared.dataset
        self._fit, self._dataset, self._notices = fit, dataset, notices
        self._survival_columns = chosen_columns(dict(model.options))
        self._told = fit.known.codes >= 0 if fit.known else np.zeros(dataset.n_samples, bool)

        self.format_version, self.version = FINDINGS_VERSION, __version__
        self.options, self.dataset = model.options.model_dump(mode="json"), dataset.summary()
        self.n_clusters, self.cluster_names = model.predictor.n_clusters, model.cluster_names
        self.candidates = model.candidates
        self.count_choice = None if last_change(model.edits) else model.count_choice
        self.contributions, self.imbalance = model.contributions, model.imbalance
        self.history, self.imputation_errors = model.history, model.imputation_errors
        self.batch_from = ",".join(dataset.batch_from) or None
        self.covariates_from = ",".join(dataset.covariates_from) or None
        self.corrected_for = corrected_for(dataset)
        self.known_labels_from = model.options.known_labels_from
        self.n_known = int(self._told.sum())
        self.needs_new_fit = [] if model.novelty else [*_LACKING_IN_FORMAT_1]
        self.ablation: list[Ablation] = []
        self.name: str | None = None
        self.parent: str | None = None
        self.edits, self.n_dropped = model.edits, int(is_dropped(fit.labels, fit.confidence).sum())
        self.parent_tree: list[Resolution] | None = None
        vars(self).update(given)

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return getattr(self, key)

    def __contains__(self, key: object) -> bool:
        return key in Findings.__annotations__

    def __iter__(self) -> Iterator[str]:
        return iter(Findings.__annotations__)

    def __len__(self) -> int:
        return len(Findings.__annotations__)

    def add_ablation(self, ablation: list[Ablation]) -> None:
        self.ablation = ablation
        vars(self).pop("verdict", None)  # so that it is written anew

    @cached_property
    def device(self) -> str:
        return str(self.refit_device)

    @cached_property
    def refit_device(self) -> torch.device:
        return resolve_device(self._fit.device)

    # Whether the clusters hold

    @cached_property
    def clusters(self) -> list[Cluster]:
        return self._stability.clusters

    @cached_property
    def consensus(self) -> Consensus:
        return self._stability.consensus

    @cached_property
    def _stability(self) -> Stability:
        return self.stability_after(n_refits=None)

    def stability_after(self, n_refits: int | None) -> Stability:
        fit = self._fit
        labelled = fit.labels, fit.confidence
        return measure_stability(fit.model, fit.prepared, *labelled, self.refit_device, n_refits)

    @cached_property
    def structure(self) -> bool:
        return self._structure[0]

    @cached_property
    def noise_check(self) -> NoiseCheck | None:
        return self._structure[1]

    @cached_property
    def _structure(self) -> tuple[bool, NoiseCheck | None]:
        fit = self._fit
        return judge_structure(fit.model, fit.prepared, self.clusters, self.refit_device)

    @cached_property
    def confounded_batches(self) -> list[ConfoundedBatch]:
        fit = self._fit
        return confounded_batches(fit.model, fit.prepared, fit.labels, self.refit_device)

    @cached_property
    def alternatives(self) -> list[AlternativeSummary] | None:
        found = self._fit.alternatives
        return None if found is None else [summarise(alternative) for alternative in found]

    @cached_property
    def resolutions(self) -> dict[int, np.ndarray]:
        """The labels at each K that auto tried."""
        fit = self._fit
        return label_resolutions(fit.model.resolutions, fit.prepared, self.refit_device)

    @cached_property
    def resolution_tree(self) -> list[Resolution]:
        """The result's own clusters have there the stability that they have in ``clusters``."""
        fit, measured = self._fit, {}
        if not self.resolutions or np.count_nonzero(fit.confidence) < max(self.resolutions):
            return []  # K was given, or these are a few new samples
        if np.array_equal(self.resolutions.get(self.n_clusters, ()), fit.labels):
            measured[self.n_clusters] = [cluster["stability"] or 0.0 for cluster in self.clusters]
        if self.parent_tree:  # which saves the refits
            return [
                {**row, "stabilities": measured.get(row["n_clusters"], row["stabilities"])}
                for row in self.parent_tree
            ]
        labels, device = self.resolutions, self.refit_device
        return resolution_tree(fit.model, fit.prepared, labels, device, measured)

    @cached_property
    def scores(self) -> Scores | None:
        truth = self._dataset.labels
        untold = None if truth is None else np.where(self._told, -1, truth)
        return score_labels(untold, self._fit.labels)

    @cached_property
    def verdict(self) -> str | None:
        return None if "verdict" in self.needs_new_fit else write_verdict(cast(Findings, self))

    # What sets them apart

    @cached_property
    def markers(self) -> list[Marker]:
        n_lists = self.n_clusters * len(self._dataset.view_names)
        return self.top_markers(int(np.clip(_MOST_MARKERS // n_lists, 1, _MARKERS)))

    def top_markers(self, top: int) -> list[Marker]:
        return find_markers(self._fit.prepared, self._fit.labels, top)

    @cached_property
    def heat_map(self) -> HeatMap | None:
        bars = for_bars(self._dataset.annotations, self.associations, self.corrected_for)
        return self.heat_map_under(bars)

    def heat_map_under(self, bars: dict[str, Annotation]) -> HeatMap | None:
        return lay_out_heat_map(self._fit.prepared, self._fit.labels, self.markers, bars)

    @cached_property
    def projection(self) -> np.ndarray:
        return self._fit.model.project(self._fit.prepared)

    @cached_property
    def scatter(self) -> Scatter:
        annotations = [association["annotation"] for association in self.associations]
        return lay_out_scatter(self._fit, self.projection, annotations)

    # What they go with

    @cached_property
    def associations(self) -> list[Association]:
        return associate(self._dataset.annotations, self._fit.labels, self._outcomes)

    @cached_property
    def _outcomes(self) -> list[str]:
        """The annotations that the options name as the survival time and its event."""
        columns = self._survival_columns
        return outcome_names(columns_among(self._dataset.annotations, columns)) if columns else []

    @cached_property
    def survival(self) -> Survival | None:
        return self._survival[0]

    @cached_property
    def _survival(self) -> tuple[Survival | None, list[str]]:
        """With a warning in its place if it fails."""
        if not self._survival_columns:
            return None, about_survival_columns(self._dataset.annotations, _SURVIVAL_REMEDY)
        from icer_core.evidence.survival import survival_in  # statsmodels takes a second to load

        try:
            return survival_in(self._dataset, self._survival_columns, self._fit.labels), []
        except Exception as error:  # whatever it is, the fit is worth keeping
            return None, [f"The survival statistics could not be computed. {error!s:.300}"]

    @cached_property
    def survival_hint(self) -> SurvivalColumns | None:
        return None if self._survival_columns else likely_pair(self._dataset.annotations)

    # How it came about

    @cached_property
    def reproduction(self) -> list[Reproduction]:
        return []

    @cached_property
    def cohort(self) -> Cohort | None:
        """Only a model that was applied has one."""
        return None

    @cached_property
    def manifest(self) -> Manifest:
        return manifest_of(
            self._fit.model,
            cohort=self.cohort,
            survival=tested_survival(self.survival),
            labels_sha256=labels_checksum(self._fit.labels, self._dataset.sample_ids),
        )

    # What needs a look

    @cached_property
    def fit_warnings(self) -> list[str]:
        """Those that need no refit, which ``ICER.fit`` gives too."""
        return about_fit(self._fit, self.confounded_batches)

    @cached_property
    def warnings(self) -> list[str]:
        dataset = self._dataset
        return [
            *dict.fromkeys([*self.fit_warnings, *self._notices]),
            *about_stability(self.clusters, self.cluster_names),
            *about_associations(self.associations, dataset, self.known_labels_from),
            *about_clustered(dataset.view_names, dataset.feature_names, self._outcomes),
            *self._survival[1],
        ]
