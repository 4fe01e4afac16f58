"""What ``ICER`` does with a fit for a study: its tests, its figures and its way into AnnData."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.outcomes import about_clustered
from icer_core.data.survival_columns import name_outcome, read_follow_up
from icer_core.errors import InputError, warn_each
from icer_core.estimator.judging import NO_LABELS
from icer_core.evidence.associations import about_survival_columns, associate
from icer_core.export.annotated import (
    annotate,
    check_annotatable,
    check_annotated_path,
)
from icer_core.export.figures import FigureName, draw_figure, names_feature
from icer_core.export.frames import characteristics_frame
from icer_core.inputs import as_annotations
from icer_core.model.fitted import Model
from icer_core.reading.file import as_paths
from icer_core.reading.reader import read_new_samples
from icer_core.reports.annotations import Association
from icer_core.reports.survival import AskedColumns, Survival
from icer_core.result.in_memory import MemoryResult
from icer_core.result.scatter import draw_labelled, points_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAP_SAMPLES = 100_000


class Presenting:
    """A part of ``ICER``, which sets these attributes as it fits."""

    model_: Model
    labels_: np.ndarray
    sample_ids_: list[str] | None

    if TYPE_CHECKING:

        def _result(self, views: Any, mask: Any, batch: Any, covariates: Any) -> MemoryResult: ...

        def _for_refits(self, result: MemoryResult, known_labels: Any) -> MemoryResult: ...

    def associations(self, annotations: Any) -> pd.DataFrame:
        """How strongly ``labels_`` follow each annotation, such as a batch or an age.

        ``annotations`` is a data frame indexed by sample ID, a dict with a value per training
        sample under each name, or the ``Dataset`` that was fitted. Every column is tested, and
        ``concentrated`` lists the clusters that come from one part of it.
        """
        aligned = self._by_training_sample(annotations)
        remedy = "Give {time!r:.60} and {event!r:.60} to survival(time, event)."
        warn_each(about_survival_columns(aligned, remedy))
        columns = list(Association.__annotations__)
        return pd.DataFrame(associate(aligned, self.labels_), columns=columns)

    def characteristics(self, annotations: Any) -> pd.DataFrame:
        """Each of these ``annotations`` by cluster, as a paper prints it.

        A cell has a count and a percentage, or a median and quartiles. Each annotation has the
        number missing, and a test.
        """
        found = associate(self._by_training_sample(annotations), self.labels_)
        return characteristics_frame(found, self.model_.cluster_names)

    def survival(
        self, time: Any, event: Any, covariates: Any = None, *, reference: int | None = None
    ) -> Survival:
        """Compare the survival of the clusters in ``labels_``.

        Parameters
        ----------
        time, event : Arrays in sample order, or series indexed by sample ID. The event is 1, TRUE
            or Dead, and a censored sample has 0, FALSE or Alive. A gap leaves the sample out.
            ``time`` may be two columns, as a data frame or a pair: the time of the event, and that
            of the last follow-up.
        covariates : Numbers or categories to adjust the hazard ratios for: a data frame, a series,
            a dict or an array.
        reference : The cluster to compare with, in place of the largest that has an event.

        Returns
        -------
        A dict with the log-rank ``statistic`` and ``p_value``, the Kaplan-Meier ``curves``, Cox's
        ``hazard_ratios``, and ``notes`` on what was left out or is not to be trusted.
        """
        from icer_core.evidence.survival import compare_survival  # statsmodels is slow to load

        if covariates is None or isinstance(covariates, pd.DataFrame | Mapping | Dataset):
            others = self._by_training_sample({} if covariates is None else covariates)
        elif isinstance(covariates, pd.Series):
            others = self._by_training_sample({_name(covariates, "covariate"): covariates})
        elif isinstance(covariates, str):
            raise InputError(f"covariates is {covariates!r:.80}. Give its values, not its name.")
        else:
            others = self._by_training_sample(pd.DataFrame(covariates).add_prefix("covariate_"))
        outcome = name_outcome(time, event)
        *times, event_name = outcome
        given = self._by_training_sample(outcome)
        columns = AskedColumns(time=times, event=event_name, covariates=[*others])
        found = compare_survival(read_follow_up(others | given, columns), self.labels_, reference)
        circular = about_clustered(self.model_.view_names, self.model_.feature_names, outcome)
        warn_each(circular)
        found["notes"] = [*circular, *found["notes"]]
        return found

    def plot_survival(self, time: Any, event: Any) -> "Figure":
        """The curves of ``survival``, with the log-rank test and the numbers at risk."""
        return self._draw("survival", {"survival": self.survival(time, event)})

    def plot_heat_map(
        self,
        views: Any,
        annotations: Any = None,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
    ) -> "Figure":
        """Each view's markers, with the samples in order of their cluster and gaps in grey.

        ``annotations`` are the bars on top, as a data frame or a dict. Without it they are those
        of the files or the ``Dataset`` that the clusters follow most.
        """
        result = self._result(views, mask, batch, covariates)
        if annotations is None:
            return self._draw("heat-map", {"heat_map": result.parts.heat_map})
        bars = as_annotations(annotations, result.dataset.sample_ids, result.dataset.n_samples)
        return self._draw("heat-map", {"heat_map": result.parts.heat_map_under(bars)})

    def plot_dot_plot(
        self, views: Any, *, mask: Any = None, batch: Any = None, covariates: Any = None
    ) -> "Figure":
        """Each marker's mean in each cluster, and the share of the samples that show it."""
        parts = self._result(views, mask, batch, covariates).parts
        return self._draw("dot-plot", {"heat_map": parts.heat_map_under({})})

    def plot_map(
        self,
        views: Any,
        colour_by: Any = None,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
    ) -> "Figure":
        """The samples on the map of ``project``, coloured by their cluster.

        ``colour_by`` may be "confidence", "missing views", the name of a feature or of an
        annotation of the files or the ``Dataset``, or a value for each sample.
        """
        result = self._result(views, mask, batch, covariates)
        dataset, annotations = result.dataset, result.dataset.annotations
        if colour_by is not None and not isinstance(colour_by, str):
            given = {(name := _name(colour_by, "value")): colour_by}
            annotations = as_annotations(given, dataset.sample_ids, dataset.n_samples)
            colour_by = name
        if not len(rows := draw_labelled(result.fit.labels, _MAP_SAMPLES)):
            raise InputError("None of these samples has a view that the model uses.")
        scatter = points_of(result.fit, result.parts.projection, rows)
        scatter["annotations"] = {
            name: [None if pd.isna(values[row]) else values[row] for row in rows]
            for name, values in annotations.items()
            if name == colour_by
        }
        found = {"scatter": scatter, "dataset": dataset.summary()}
        if names_feature(found, colour_by):
            colour_by = result.feature_on_map(colour_by, rows)
        return self._draw("map", found, colour_by)

    def plot_shares(self) -> "Figure":
        """Each view's share, with its interval."""
        check_is_fitted(self, "model_")
        return self._draw("shares", {"contributions": self.model_.contributions})

    def plot_resolutions(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        known_labels: Any = None,
    ) -> "Figure":
        """The tree of every K that ``"auto"`` tried, with each cluster's stability in refits."""
        result = self._result(views, mask, batch, covariates)
        return self._for_refits(result, known_labels).plot_resolutions()

    def plot_consensus(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        known_labels: Any = None,
    ) -> "Figure":
        """How often the refits of ``stability`` put two samples in one cluster."""
        result = self._result(views, mask, batch, covariates)
        return self._for_refits(result, known_labels).plot_consensus()

    def annotate(
        self,
        data: Any,
        views: Any = None,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        key: str = "icer",
    ) -> Any:
        """Write the answers into an AnnData or a MuData, by sample ID, and return it.

        ``obs`` gets ``icer_cluster``, ``icer_confidence`` and with names ``icer_name``. After
        an edit that drops clusters, ``icer_dropped`` marks their samples.
        ``obsm`` gets the embedding as ``X_icer`` and the map as ``X_icer_map``. ``key`` replaces
        "icer". The answers are those for ``views``, or without it for ``data`` itself.
        """
        check_annotatable(data)
        result = self._result(data if views is None else views, mask, batch, covariates)
        ids, n_samples = result.dataset.sample_ids, result.dataset.n_samples
        if ids is None and n_samples != data.n_obs:
            raise InputError(
                f"The views have {n_samples:,} rows and no IDs, and data has {data.n_obs:,}. Give "
                "the same samples in the same order, or data frames indexed by obs_names."
            )
        return annotate(data, replace(result.placed(), sample_ids=ids or [*data.obs_names]), key)

    def save_annotated(
        self,
        views: Any,
        path: str | PathLike[str],
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        key: str = "icer",
        **reading: Any,
    ) -> None:
        """Write the views, with what ``annotate`` adds, as a new .h5ad or .h5mu file.

        An AnnData, a MuData or a file of one is copied whole. Files take reading options.
        ``path`` must not be an input or a file of yours, and an earlier output is moved aside.
        """
        from icer_core.export.cell_files import given_paths

        check_is_fitted(self, "model_")
        check_annotated_path(path, given_paths(views, reading), key)
        samples = views
        if as_paths(views):
            samples = read_new_samples(*as_paths(views), fitted=self.model_.layout, **reading)
        elif reading:
            raise InputError(f"{next(iter(reading))} is for files. Leave it out, or give paths.")
        result = self._result(samples, mask, batch, covariates)
        result.save_annotated(path, views, key=key, **reading)

    def _draw(self, name: FigureName, found: dict[str, Any], by: Any = None) -> "Figure":
        return draw_figure(
            name, found | {"cluster_names": self.model_.cluster_names, "needs_new_fit": []}, by
        )

    def _by_training_sample(self, annotations: Any) -> dict[str, Annotation]:
        check_is_fitted(self, "labels_", msg=NO_LABELS)
        return as_annotations(annotations, self.sample_ids_, len(self.labels_))


def _name(values: Any, default: str) -> str:
    name = getattr(values, "name", None)
    return name if name and isinstance(name, str) else default
