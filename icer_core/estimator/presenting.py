"""What ``ICER`` does with a fit for a study: its tests, its figures and its way into AnnData."""

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.outcomes import about_clustered
from icer_core.data.survival_columns import name_outcome, read_follow_up
from icer_core.errors import InputError, warn_each
from icer_core.evidence.associations import about_survival_columns, associate, for_bars
from icer_core.evidence.heat_map import lay_out_heat_map
from icer_core.evidence.markers import find_markers
from icer_core.export.annotated import (
    Placed,
    annotate,
    check_annotatable,
    check_annotated_path,
    write_annotated,
    writing_annotated,
)
from icer_core.export.figures import FigureName, check_matplotlib, draw_figure
from icer_core.inputs import as_annotations
from icer_core.model.fitted import Model
from icer_core.preparation.prepared import Prepared
from icer_core.reading.file import as_paths
from icer_core.reading.reader import read_new_samples
from icer_core.reports.annotations import Association
from icer_core.reports.survival import Survival, SurvivalColumns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NO_LABELS = "This %(name)s has no labels_. Fit it first: a saved model does not keep them."
_MARKERS, _MAP_SAMPLES = 20, 100_000


class Presenting:
    """A part of ``ICER``, which sets these attributes as it fits."""

    model_: Model
    labels_: np.ndarray
    sample_ids_: list[str] | None

    if TYPE_CHECKING:

        def _prepared(self, views: Any, mask: Any, batch: Any) -> Prepared: ...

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
        columns = SurvivalColumns(time=",".join(times), event=event_name, covariates=[*others])
        found = compare_survival(read_follow_up(others | given, columns), self.labels_, reference)
        circular = about_clustered(self.model_.view_names, self.model_.feature_names, outcome)
        warn_each(circular)
        found["notes"] = [*circular, *found["notes"]]
        return found

    def plot_survival(self, time: Any, event: Any) -> "Figure":
        """The curves of ``survival``, with the log-rank test and the numbers at risk."""
        return self._draw("survival", {"survival": self.survival(time, event)})

    def plot_heat_map(
        self, views: Any, annotations: Any = None, *, mask: Any = None, batch: Any = None
    ) -> "Figure":
        """Each view's markers, with the samples in order of their cluster and gaps in grey.

        ``annotations`` are the bars on top, as a data frame or a dict. Without it they are those
        of the files or the ``Dataset`` that the clusters follow most.
        """
        check_matplotlib()
        prepared = self._prepared(views, mask, batch)
        dataset, labels = prepared.dataset, self.model_.predictor.label(prepared)[0]
        if annotations is None:
            associations = associate(dataset.annotations, labels)
            bars = for_bars(dataset.annotations, associations, self.model_.batch_from)
        else:
            bars = as_annotations(annotations, dataset.sample_ids, dataset.n_samples)
        markers = find_markers(dataset, labels, _MARKERS)
        return self._draw(
            "heat-map", {"heat_map": lay_out_heat_map(dataset, labels, markers, bars)}
        )

    def plot_map(
        self, views: Any, colour_by: Any = None, *, mask: Any = None, batch: Any = None
    ) -> "Figure":
        """The samples on the map of ``project``, coloured by their cluster.

        ``colour_by`` may be "confidence", "missing views", the name of an annotation of the files
        or the ``Dataset``, or a value for each sample.
        """
        check_matplotlib()
        prepared = self._prepared(views, mask, batch)
        dataset, (labels, confidence) = prepared.dataset, self.model_.predictor.label(prepared)
        annotations = dataset.annotations
        if colour_by is not None and not isinstance(colour_by, str):
            given = {(name := _name(colour_by, "value")): colour_by}
            annotations = as_annotations(given, dataset.sample_ids, dataset.n_samples)
            colour_by = name
        if not len(rows := np.flatnonzero(labels >= 0)):
            raise InputError("None of these samples has a view that the model uses.")
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MAP_SAMPLES])
        x, y = self.model_.project(prepared)[rows].T
        scatter = {
            "x": x,
            "y": y,
            "labels": labels[rows].tolist(),
            "confidence": confidence[rows].tolist(),
            "missing": [np.flatnonzero(~seen).tolist() for seen in prepared.mask[rows]],
            "annotations": {
                name: [None if pd.isna(values[row]) else values[row] for row in rows]
                for name, values in annotations.items()
                if name == colour_by or colour_by not in (None, *annotations)
            },
        }
        return self._draw("map", {"scatter": scatter, "dataset": dataset.summary()}, colour_by)

    def plot_shares(self) -> "Figure":
        """Each view's share, with its interval."""
        check_is_fitted(self, "model_")
        return self._draw("shares", {"contributions": self.model_.contributions})

    def annotate(
        self,
        data: Any,
        views: Any = None,
        *,
        mask: Any = None,
        batch: Any = None,
        key: str = "icer",
    ) -> Any:
        """Write the answers into an AnnData or a MuData, by sample ID, and return it.

        ``obs`` gets ``icer_cluster``, ``icer_confidence`` and with known labels ``icer_name``.
        ``obsm`` gets the embedding as ``X_icer`` and the map as ``X_icer_map``. ``key`` replaces
        "icer". The answers are those for ``views``, or without it for ``data`` itself.
        """
        check_annotatable(data)
        prepared = self._prepared(data if views is None else views, mask, batch)
        ids, n_samples = prepared.dataset.sample_ids, prepared.dataset.n_samples
        if ids is None and n_samples != data.n_obs:
            raise InputError(
                f"The views have {n_samples:,} rows and no IDs, and data has {data.n_obs:,}. Give "
                "the same samples in the same order, or data frames indexed by obs_names."
            )
        return annotate(data, self._place(prepared, ids or [*data.obs_names]), key)

    def save_annotated(
        self,
        views: Any,
        path: str | PathLike[str],
        *,
        mask: Any = None,
        batch: Any = None,
        key: str = "icer",
        **reading: Any,
    ) -> None:
        """Write the views, with what ``annotate`` adds, as a new .h5ad or .h5mu file.

        An AnnData, a MuData or a file of one is copied whole. Files take reading options.
        ``path`` must not be an input or a file of yours, and an earlier output is moved aside.
        """
        from icer_core.export.cell_files import annotate_copy, given_paths, opened_cells

        check_is_fitted(self, "model_")
        check_annotated_path(path, given_paths(views, reading), key)
        samples = views
        if as_paths(views):
            samples = read_new_samples(*as_paths(views), fitted=self.model_.layout, **reading)
        elif reading:
            raise InputError(f"{next(iter(reading))} is for files. Leave it out, or give paths.")
        dataset = (prepared := self._prepared(samples, mask, batch)).dataset
        placed = self._place(prepared, dataset.sample_ids or [*map(str, range(dataset.n_samples))])
        with opened_cells(views, reading) as cells, writing_annotated(path) as draft:
            if cells.files:
                annotate_copy(cells, placed, dataset, draft, key)
            else:
                write_annotated(placed, dataset, draft, key)

    def _place(self, prepared: Prepared, sample_ids: list[str]) -> Placed:
        model = self.model_
        points = model.predictor.embed(prepared), model.project(prepared)
        return Placed(sample_ids, *model.predictor.label(prepared), *points, model.cluster_names)

    def _draw(self, name: FigureName, found: dict[str, Any], by: str | None = None) -> "Figure":
        return draw_figure(
            name, found | {"cluster_names": self.model_.cluster_names, "needs_new_fit": []}, by
        )

    def _by_training_sample(self, annotations: Any) -> dict[str, Annotation]:
        check_is_fitted(self, "labels_", msg=NO_LABELS)
        return as_annotations(annotations, self.sample_ids_, len(self.labels_))


def _name(values: Any, default: str) -> str:
    name = getattr(values, "name", None)
    return name if name and isinstance(name, str) else default
