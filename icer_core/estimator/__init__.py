"""The scikit-learn estimator."""

import numbers
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from icer_core.data.groups import Groups, known_in
from icer_core.data.matching import match_views
from icer_core.data.trainable import check_known
from icer_core.devices import resolve_device
from icer_core.errors import InputError, warn_each
from icer_core.estimator.per_sample import as_known, with_batch
from icer_core.estimator.presenting import NO_LABELS, Presenting
from icer_core.estimator.scikit_learn import ScikitLearnOutput
from icer_core.evidence.ablation import ablate
from icer_core.evidence.comparison import compare_labels
from icer_core.evidence.markers import find_markers
from icer_core.evidence.stability import describe_clusters
from icer_core.evidence.structure import confounded_batches
from icer_core.evidence.verdict import about_stability, write_verdict
from icer_core.evidence.warnings import about_fit, about_imputation, about_units, about_unplaced
from icer_core.export.declarations import (
    ABLATION,
    CLUSTERS,
    OUTLIERS,
    PREDICTION,
    PROJECTION,
    SAMPLE_CONTRIBUTIONS,
    check_view,
)
from icer_core.export.frames import as_frames, by_sample, table_frame
from icer_core.export.report import render_report
from icer_core.inputs import as_dataset, goes_by_position
from icer_core.model.fitted import Model
from icer_core.model.fitting import Fit, fit_model
from icer_core.model.model_file import load_model, save_model
from icer_core.model.refit import rows_to_refit
from icer_core.options import Options
from icer_core.preparation.prepared import Prepared
from icer_core.progress import Callback
from icer_core.reports.clusters import Comparison
from icer_core.reports.features import Marker
from icer_core.result.findings import explain, gather_evidence


class ICER(
    Presenting,
    ScikitLearnOutput,
    ClusterMixin,
    TransformerMixin,
    BaseEstimator,
    auto_wrap_output_keys=None,
):  # type: ignore[call-arg]
    """Cluster samples that have only some of several views, and measure what each view adds.

    Parameters
    ----------
    n_clusters : The number of clusters, K, or ``"auto"`` to choose it from the data.
    preset : ``"default"``, or ``"paper"`` for the published objective and schedule.
    random_state : The seed. On one CPU, the same seed gives the same labels.
    device : ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``, for training.

    The other parameters are the training options of ``docs/method.md``. None stands for the
    preset's value.

    Attributes
    ----------
    labels_ : int, (N,). ``predict`` on the training data: -1 for a sample with no view in use.
    confidence_ : (N,). The probability of each sample's label, as ``predict_proba`` gives it.
    cluster_names_ : For each cluster, the known class that it stands for, or None.
    contributions_ : (V,). The shares psi, in view order.
    view_contributions_ : For each view, its share with an interval, and what it takes to judge it.
    imbalance_ : I_psi.
    alternatives_ : Up to three other clusterings that the data supports, the best first. Each is a
        dict of ``labels``, ``score`` less that of ``labels_``, ``agreement`` (ARI), ``shares``,
        ``views``, ``cross_table`` and the ``number`` by which ``alternative`` adopts it.
    history_ : The evaluations during training. The last one is the one reported.
    candidates_ : With ``"auto"``, the evidence for each number of clusters.
    count_choice_ : With ``"auto"``, the ``reason`` for the number, and ``other`` sound numbers.
    imputation_errors_ : For each view, the error of ``impute`` on held-out rows, beside two rivals.
    sample_ids_ : The IDs that go with ``labels_``, or None where samples go by their row number.
    n_clusters_, view_names_, feature_names_, device_, warnings_

    Notes
    -----
    Methods that take ``views`` take them as ``fit`` does. Named views may be any subset of the
    model's, and are matched by name, as are their features. A ``batch`` that the fit did not
    see is estimated from the samples given for it. The methods that scikit-learn defines give
    arrays, and the others give data frames.
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        preset: str = "default",
        random_state: int | np.random.RandomState | None = 0,
        device: str = "auto",
        max_clusters: int | None = None,
        pretrain_epochs: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        lambda_ccl: float | None = None,
        lambda_c: float | None = None,
        vacl: bool | None = None,
        curriculum_fraction: float | None = None,
        target: str | None = None,
        contribution_solver: str | None = None,
        view_kinds: Mapping[str, str] | None = None,
        view_weights: Mapping[str, float] | None = None,
        early_stopping: bool | None = None,
        alternative: int | None = None,
        top_features: int | Mapping[str, int] | None = None,
        batch_from: str | None = None,
        known_labels_from: str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.preset = preset
        self.random_state = random_state
        self.device = device
        self.max_clusters = max_clusters
        self.pretrain_epochs = pretrain_epochs
        self.epochs = epochs
        self.steps_per_epoch = steps_per_epoch
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.lambda_ccl = lambda_ccl
        self.lambda_c = lambda_c
        self.vacl = vacl
        self.curriculum_fraction = curriculum_fraction
        self.target = target
        self.contribution_solver = contribution_solver
        self.view_kinds = view_kinds
        self.view_weights = view_weights
        self.early_stopping = early_stopping
        self.alternative = alternative
        self.top_features = top_features
        self.batch_from = batch_from
        self.known_labels_from = known_labels_from

    @classmethod
    def from_options(cls, options: Options, device: str = "auto") -> Self:
        """The estimator that a job with these options trains."""
        parameters = options.model_dump(include={*cls._get_param_names()})
        return cls(**parameters, random_state=options.seed, device=device)

    def fit(
        self,
        views: Any,
        y: Any = None,
        *,
        mask: Any = None,
        batch: Any = None,
        known_labels: Any = None,
        layer: str | Mapping[str, str] | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Learn the clusters.

        Parameters
        ----------
        views : A list or dict of (N, d_v) arrays, sparse matrices or data frames; a data frame
            whose columns have the levels view and feature; an AnnData or MuData; a ``Dataset``; or
            the path or paths of files that ``read_dataset`` takes.
        y : Ignored.
        mask : (N, V), 1 where a sample has a view. Without it, an all-NaN row is a missing view.
        batch : Each sample's batch, whose effect is removed: an array in sample order, or a series
            indexed by sample ID.
        known_labels : In the same form, the class of some samples, and -1, None, NaN or "Unknown"
            for others.
        layer : The layer or ``obsm`` entry of an AnnData to take in place of X, or one by view.
        callback : Called with the progress and, after an evaluation, its history point.
        """
        if mask is None and np.asarray(y).ndim == 2:
            raise InputError("The second argument is y, which is ignored. Write mask=mask.")
        options, device = self._options(), resolve_device(str(self.device))
        dataset = as_dataset(views, mask, view_kinds=options.view_kinds, layer=layer)
        for name, given in (("batch", batch), ("known_labels", known_labels)):
            if given is not None and getattr(options, f"{name}_from") is not None:
                raise InputError(f"Both {name} and {name}_from are given. Leave one out.")
        dataset, known = with_batch(dataset, batch), as_known(dataset, known_labels)
        fit = fit_model(dataset, options, device, callback, known=known)
        self._adopt(fit.model)
        self.labels_, self.confidence_ = fit.labels, fit.confidence
        confounded = confounded_batches(fit.model, fit.prepared, fit.labels, device)
        self.warnings_ = about_fit(fit, confounded)
        self.alternatives_, self._known = (
            fit.alternatives,
            known or known_in(dataset, options),
        )
        self.sample_ids_, self.device_ = dataset.sample_ids, str(device)
        warn_each(self.warnings_)
        return self

    def fit_predict(self, views: Any, y: Any = None, **arguments: Any) -> np.ndarray:
        """``fit``, then ``labels_``."""
        return self.fit(views, y, **arguments).labels_

    def fit_transform(
        self, views: Any, y: Any = None, *, mask: Any = None, batch: Any = None, **arguments: Any
    ) -> Any:
        """``fit``, then ``transform`` with the same mask and batches."""
        given = {"mask": mask, "batch": batch}
        return self.fit(views, y, **given, **arguments).transform(views, **given)

    def predict(self, views: Any, *, mask: Any = None, batch: Any = None) -> np.ndarray:
        """The cluster of each sample, or -1 for one with no view."""
        prepared = self._prepared(views, mask, batch)
        return self.model_.predictor.label(prepared)[0]

    def predict_proba(self, views: Any, *, mask: Any = None, batch: Any = None) -> np.ndarray:
        """(N, K): each sample's probability of each cluster, or NaN for one with no view."""
        prepared = self._prepared(views, mask, batch)
        return self.model_.predictor.probabilities(prepared)

    def transform(self, views: Any, *, mask: Any = None, batch: Any = None) -> Any:
        """(N, d): the embedding, which no label shaped, or NaN for a sample with no view."""
        prepared = self._prepared(views, mask, batch)
        index = views.index if isinstance(views, pd.DataFrame) else prepared.dataset.sample_ids
        return self._as_output(self.model_.predictor.embed(prepared), index)

    def predict_frame(self, views: Any, *, mask: Any = None, batch: Any = None) -> pd.DataFrame:
        """Each sample's ``label`` and ``confidence``, by sample ID."""
        prepared = self._prepared(views, mask, batch)
        labels, confidence = self.model_.predictor.label(prepared)
        ids = prepared.dataset.sample_ids
        return as_frames(PREDICTION.shape, ids, labels=labels, confidence=confidence)

    def project(self, views: Any, *, mask: Any = None, batch: Any = None) -> pd.DataFrame:
        """Each sample's ``x`` and ``y`` on a map that is drawn without the labels."""
        prepared = self._prepared(views, mask, batch)
        points = self.model_.project(prepared)
        return as_frames(PROJECTION.shape, prepared.dataset.sample_ids, projection=points)

    def outliers(self, views: Any, *, mask: Any = None, batch: Any = None) -> pd.DataFrame:
        """Whether each sample lies outside every cluster, as its ``distance`` of over 1 says."""
        prepared = self._prepared(views, mask, batch)
        distance = self.model_.check_current("Finding outliers").distances(prepared)
        ids = prepared.dataset.sample_ids
        return as_frames(OUTLIERS.shape, ids, outliers=distance > 1, distances=distance)

    def sample_contributions(
        self, views: Any, *, mask: Any = None, batch: Any = None
    ) -> pd.DataFrame:
        """Each view's share in the label of each sample. A row sums to 1."""
        prepared = self._prepared(views, mask, batch)
        ids, shares = prepared.dataset.sample_ids, self.model_.predictor.sample_shares(prepared)
        return as_frames(SAMPLE_CONTRIBUTIONS.shape, ids, shares=shares, views=self.view_names_)

    def impute(
        self, views: Any, *, mask: Any = None, batch: Any = None, view: str | None = None
    ) -> dict[str, pd.DataFrame]:
        """Every view, or only ``view``, in its own units, with estimates for what is missing.

        A sample with no view stays NaN. It warns where estimates are no better than the mean.
        """
        prepared, names = self._prepared(views, mask, batch), self.view_names_
        check_view(view, names, for_csv=False, option="view")
        wanted = np.array([view in (None, name) for name in names])
        warn_each(about_imputation(self.imputation_errors_, wanted & (~prepared.mask).any(axis=0)))
        ids, features = prepared.dataset.sample_ids, self.feature_names_ or [None] * len(names)
        return {
            names[v]: by_sample(ids, self.model_.impute(prepared, v), features[v])
            for v in np.flatnonzero(wanted).tolist()
        }

    def markers(
        self, views: Any, *, mask: Any = None, batch: Any = None, top: int = 10
    ) -> pd.DataFrame:
        """For each cluster and view, the ``top`` features that set it apart among these samples."""
        _check_count("top", top, "features to list")
        prepared = self._prepared(views, mask, batch)
        markers = find_markers(prepared.dataset, self.model_.predictor.label(prepared)[0], top)
        return pd.DataFrame(markers, columns=list(Marker.__annotations__))

    def stability(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        known_labels: Any = None,
        refits: int | None = None,
    ) -> pd.Series:
        """How well each cluster returns when 70% of the samples are clustered anew, from 0 to 1.

        It makes 3 to 12 ``refits`` unless told, and warns of clusters that are unstable or too
        small to judge. A refit is scored only on samples whose known label it was not told.
        """
        _check_count("refits", 1 if refits is None else refits, "refits")
        prepared = self._prepared(views, mask, batch)
        self._guide(prepared, known_labels)
        labelled, device = self.model_.predictor.label(prepared), resolve_device(str(self.device))
        clusters = describe_clusters(self.model_, prepared, *labelled, device, refits)
        warn_each(about_stability(clusters, self.model_.cluster_names))
        return table_frame(CLUSTERS, clusters)["stability"]

    def ablation(
        self, views: Any, *, mask: Any = None, batch: Any = None, known_labels: Any = None
    ) -> pd.DataFrame:
        """By view, the fraction of the samples that change cluster in a whole refit without it.

        ``changed`` counts those that have another view, and ``changed_by_chance`` is the same for a
        refit with all views and another seed. ``unlabelled`` is the fraction with no other view.
        """
        prepared = self._prepared(views, mask, batch)
        self._guide(prepared, known_labels)
        found = ablate(self.model_, prepared, resolve_device(str(self.device)))
        return table_frame(ABLATION, found)

    def verdict(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        known_labels: Any = None,
        ablation: bool = False,
    ) -> str:
        """Which clusters hold, which view they depend on and what to check next, in plain words.

        With ``ablation`` it refits without each view, and otherwise it goes by the shares.
        """
        fit = self._assess(views, mask, batch, known_labels)
        fit.model.check_current("A verdict")
        evidence = gather_evidence(fit)
        if ablation:
            evidence["ablation"] = ablate(fit.model, fit.prepared, resolve_device(fit.device))
        return write_verdict(evidence)

    def save_report(
        self,
        path: str | PathLike[str],
        views: Any,
        *,
        with_samples: bool = False,
        mask: Any = None,
        batch: Any = None,
        known_labels: Any = None,
        ablation: bool = False,
    ) -> None:
        """Write a job's report on these samples, as one HTML file that needs no server.

        It holds the samples' IDs and single samples' annotations only ``with_samples``. With
        ``ablation`` it also refits without each view.
        """
        if not isinstance(path, str | PathLike):
            raise InputError("The path comes first. Write save_report('report.html', views).")
        outcome = explain(self._assess(views, mask, batch, known_labels))
        findings = outcome.with_ablation() if ablation else outcome.findings
        Path(path).write_bytes(render_report(findings, with_samples).encode())

    def compare(self, other: "ICER") -> Comparison:
        """``labels_`` beside those of another fit, on the samples that both have.

        It is a dict of ``n_samples``, ``agreement`` (ARI), ``changed`` and the ``cross_table``.
        """
        for fitted in (self, other):
            check_is_fitted(fitted, "labels_", msg=NO_LABELS)
        first, second = (pd.Series(fit.labels_, fit.sample_ids_) for fit in (self, other))
        return compare_labels(first, second, (self.n_clusters_, other.n_clusters_))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one safetensors file, without the training samples or their labels."""
        check_is_fitted(self, "model_")
        save_model(self.model_, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """The model that ``save`` or the service wrote. Loading runs no code from the file."""
        model = load_model(path)
        estimator = cls.from_options(model.options)
        estimator._adopt(model)
        return estimator

    def _adopt(self, model: Model) -> None:
        self.model_, self.n_clusters_ = model, model.predictor.n_clusters
        self.view_names_, self.feature_names_ = model.view_names, model.feature_names
        self.view_contributions_, self.history_ = model.contributions, model.history
        self.contributions_ = np.array([view["share"] for view in model.contributions])
        self.imbalance_ = model.imbalance
        self.candidates_, self.imputation_errors_ = model.candidates, model.imputation_errors
        self.count_choice_ = model.count_choice
        self.cluster_names_ = model.cluster_classes or [None] * self.n_clusters_
        self.n_features_in_ = sum(model.layout.widths)

    def _prepared(self, views: Any, mask: Any, batch: Any) -> Prepared:
        prepared, messages = self._prepare(views, mask, batch)
        warn_each(messages, depth=1)
        return prepared

    def _prepare(self, views: Any, mask: Any, batch: Any) -> tuple[Prepared, list[str]]:
        check_is_fitted(self, "model_")
        model = self.model_
        given = with_batch(as_dataset(views, mask, model.layout), batch)
        matched = match_views(given, goes_by_position(views), model.layout)
        prepared, about_batches = model.prepare(matched)
        unplaced = about_unplaced(self.view_names_, prepared.mask, model.predictor.used)
        unlike = model.novelty.warnings(prepared) if model.novelty else about_units(prepared)
        return prepared, [*matched.warnings, *about_batches, *unlike, *unplaced]

    def _assess(self, views: Any, mask: Any, batch: Any, known_labels: Any) -> Fit:
        """These samples as if they had just been fitted, with the warnings on them."""
        prepared, messages = self._prepare(views, mask, batch)
        warn_each(messages, depth=1)
        known, labelled = self._guide(prepared, known_labels), self.model_.predictor.label(prepared)
        rows_to_refit(self.model_, prepared, labelled[0], "A verdict")  # refuses too few samples
        alternatives = self.alternatives_ if self._were_fitted(labelled[0]) else None
        device = str(resolve_device(str(self.device)))
        return Fit(self.model_, prepared, device, *labelled, known, alternatives)

    def _guide(self, prepared: Prepared, known_labels: Any) -> Groups | None:
        """Give ``prepared`` the known labels that guided the fit, since a refit needs them too."""
        model, dataset = self.model_, prepared.dataset
        column = model.options.known_labels_from
        if known_labels is None and column in dataset.annotations:
            known_labels = dataset.annotations[column]
        if known := as_known(dataset, known_labels):
            check_known(known, model.options.model_copy(update={"n_clusters": self.n_clusters_}))
        elif model.cluster_classes is not None:
            if not self._were_fitted(model.predictor.label(prepared)[0]):
                raise InputError(
                    "Known labels guided this fit, so its refits need them too. Give known_labels, "
                    "or the annotations that hold them."
                )
            known = self._known
        prepared.known = known.codes if known else None
        return known

    def _were_fitted(self, labels: np.ndarray) -> bool:
        return np.array_equal(labels, getattr(self, "labels_", ()))

    def _options(self) -> Options:
        given = self.get_params()
        del given["device"]
        seed = given.pop("random_state")
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31)
        return Options.parse({**given, "seed": int(seed)})


def _check_count(name: str, value: Any, what: str) -> None:
    if not isinstance(value, numbers.Integral) or value < 1:
        raise InputError(f"{name} is {value!r}. Give the number of {what}, at least 1.")
