"""The methods of ``ICER`` that judge its clusters, and say what sets them apart."""

import numbers
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from icer_core.errors import InputError, warn_each
from icer_core.evidence.comparison import Labelling, compare_labels
from icer_core.evidence.verdict import about_stability
from icer_core.export.declarations import CLUSTERS, MARKERS
from icer_core.export.frames import table_frame
from icer_core.model.fitted import Model
from icer_core.model.refit import rows_to_refit
from icer_core.reports.clusters import Comparison
from icer_core.reports.cohorts import Reproduction
from icer_core.reports.features import PANEL_SIZE, Signature
from icer_core.result.in_memory import MemoryResult

NO_LABELS = "This %(name)s has no labels_. Fit it first: a saved model does not keep them."


class Judging:
    """A part of ``ICER``, which sets these attributes as it fits."""

    model_: Model
    labels_: np.ndarray
    sample_ids_: list[str] | None
    _reproduction: list[Reproduction]

    if TYPE_CHECKING:

        def _result(self, views: Any, mask: Any, batch: Any, covariates: Any) -> MemoryResult: ...

        def _for_refits(self, result: MemoryResult, known_labels: Any) -> MemoryResult: ...

    def markers(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        top: int = 10,
    ) -> pd.DataFrame:
        """For each cluster and view, the ``top`` features that set it apart among these samples."""
        _check_count("top", top, "features to list")
        parts = self._result(views, mask, batch, covariates).parts
        return table_frame(MARKERS, parts.top_markers(top), parts.cluster_names)

    def differential(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        known_labels: Any = None,
        cluster: int | None = None,
        against: int | None = None,
    ) -> pd.DataFrame:
        """Every feature of every view, for each cluster or one, beside the rest or one ``against``.

        A row has the ``effect`` in the view's own units, the means, and a ``p_value`` and a
        ``q_value`` that hold after clustering, since they take a refit that never saw the view.
        Where there can be no such test, they are NaN and ``note`` says why.
        """
        result = self._result(views, mask, batch, covariates)
        return self._for_refits(result, known_labels).differential(cluster, against)

    def signature(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        view: str | None = None,
        n_features: int = PANEL_SIZE,
    ) -> Signature:
        """A small panel of one view's ``features``, by default of that with the largest share.

        Its ``accuracy`` is how often it gives the model's label on held-out samples, and ``sizes``
        has the same for smaller panels. ``predict`` takes it as ``signature``.
        """
        return self._result(views, mask, batch, covariates).signature(view, n_features)

    def stability(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        known_labels: Any = None,
        refits: int | None = None,
    ) -> pd.Series:
        """How well each cluster returns when 70% of the samples are clustered anew, from 0 to 1.

        It makes 3 to 12 ``refits`` unless told, and warns of clusters that are unstable or too
        small to judge. A refit is scored only on samples whose known label it was not told.
        """
        _check_count("refits", 1 if refits is None else refits, "refits")
        parts = self._for_refits(self._result(views, mask, batch, covariates), known_labels).parts
        clusters = parts.stability_after(refits).clusters
        warn_each(about_stability(clusters, parts.cluster_names))
        return table_frame(CLUSTERS, clusters)["stability"]

    def ablation(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        known_labels: Any = None,
    ) -> pd.DataFrame:
        """By view, the fraction of the samples that change cluster in a whole refit without it.

        ``changed`` counts those that have another view, and ``changed_by_chance`` is the same for a
        refit with all views and another seed. ``unlabelled`` is the fraction with no other view.
        """
        result = self._result(views, mask, batch, covariates)
        return self._for_refits(result, known_labels).ablation()

    def verdict(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        known_labels: Any = None,
        ablation: bool = False,
    ) -> str:
        """Which clusters hold, which view they depend on and what to check next, in plain words.

        With ``ablation`` it refits without each view, and otherwise it goes by the shares.
        """
        result = self._result(views, mask, batch, covariates)
        if not self._reproduction:
            self.model_.check_current("A verdict")
        return self._to_judge(result, known_labels, ablation).verdict()

    def save_report(
        self,
        path: str | PathLike[str],
        views: Any,
        *,
        with_samples: bool = False,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        known_labels: Any = None,
        ablation: bool = False,
    ) -> None:
        """Write a job's report on these samples, as one HTML file that needs no server.

        It holds the samples' IDs and single samples' annotations only ``with_samples``. With
        ``ablation`` it also refits without each view.
        """
        if not isinstance(path, str | PathLike):
            raise InputError("The path comes first. Write save_report('report.html', views).")
        result = self._result(views, mask, batch, covariates)
        self._to_judge(result, known_labels, ablation).save_report(path, with_samples)

    def compare(self, other: "Judging") -> Comparison:
        """``labels_`` beside those of another fit, on the samples that both have.

        It is a dict of ``n_samples``, ``agreement`` (ARI), ``changed`` and the ``cross_table``.
        """
        return compare_labels(self.labelling(), other.labelling())

    def labelling(self) -> Labelling:
        """``labels_`` with their IDs, in the form in which any two results are compared."""
        check_is_fitted(self, "labels_", msg=NO_LABELS)
        ids = self.sample_ids_ or [str(row) for row in range(len(self.labels_))]
        return Labelling(ids, self.labels_, self.model_.predictor.n_clusters)

    def _to_judge(self, result: MemoryResult, known_labels: Any, ablation: bool) -> MemoryResult:
        result = self._for_refits(result, known_labels)
        if not self._reproduction:  # there may be too few samples for the refits
            rows_to_refit(result.model, result.prepared, result.fit.labels, "A verdict")
        if ablation:
            result.ablation()
        return result


def _check_count(name: str, value: Any, what: str) -> None:
    if not isinstance(value, numbers.Integral) or value < 1:
        raise InputError(f"{name} is {value!r}. Give the number of {what}, at least 1.")
