"""The scikit-learn estimator."""

import numbers
from collections.abc import Mapping, Sequence
from copy import copy
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from icer_core.devices import resolve_device
from icer_core.errors import InputError, warn_each
from icer_core.estimator.judging import Judging
from icer_core.estimator.per_sample import as_known, with_batch
from icer_core.estimator.presenting import Presenting
from icer_core.estimator.scikit_learn import ScikitLearnOutput
from icer_core.export import declarations as declared
from icer_core.export.frames import table_frame
from icer_core.export.methods import with_methods
from icer_core.inputs import as_dataset, goes_by_position
from icer_core.model.editing import rename
from icer_core.model.fitted import Model
from icer_core.model.fitting import Fit, fit_model
from icer_core.model.model_file import load_model, save_model
from icer_core.options import Options
from icer_core.progress import Callback
from icer_core.reading.file import as_paths
from icer_core.reports.cohorts import APPLIED_IS_NOT_EDITED, Reproduction
from icer_core.reports.edits import Edit, last_change
from icer_core.reports.features import Signature
from icer_core.result import repeating
from icer_core.result.applied import as_cohort
from icer_core.result.in_memory import MemoryResult, result_for
from icer_core.result.manifest import manifest_of
from icer_core.result.recalling import as_stored, check_same_data, guided, in_order, stored_rows
from icer_core.result.signatures import predict_by_signature


class ICER(
    Judging,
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
    labels_ : int, (N,). ``predict`` on the training data: -1 for a sample with no view in use,
        and for one that an edit dropped.
    confidence_ : (N,). The probability of each sample's label, as ``predict_proba`` gives it.
    cluster_names_ : For each cluster, the name that an edit gave it or its known class, or None.
    contributions_ : (V,). The shares psi, in view order.
    view_contributions_ : For each view, its share with an interval, and what it takes to judge it.
    imbalance_ : I_psi.
    alternatives_ : Up to three other clusterings that the data supports, the best first. Each is a
        dict of ``labels``, ``score`` less that of ``labels_``, ``agreement`` (ARI), ``shares``,
        ``views``, ``cross_table`` and the ``number`` by which ``alternative`` adopts it.
    history_ : The evaluations during training. The last one is the one reported.
    candidates_ : With ``"auto"``, the evidence for each number of clusters.
    count_choice_ : With ``"auto"``, the ``reason`` for the number, and ``other`` sound numbers.
    resolutions_ : With ``"auto"``, a data frame of labels with a column for each K that was tried.
    edits_, parent_ : The steps of ``edit`` that led to it, and the estimator of the last one.
    reproduction_ : After ``apply``, a data frame that says whether each cluster is found again.
    manifest_ : All that ``repeat`` takes to run it again, with a paragraph of ``methods``.
    plan_ : After a fit on files, every decision by which they were read.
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
        batch_from: str | list[str] | None = None,
        known_labels_from: str | None = None,
        view_transforms: str | Mapping[str, str] | None = None,
        view_depths: str | Mapping[str, str] | None = None,
        view_gaps: str | Mapping[str, str] | None = None,
        view_gap_marks: float | str | Mapping[str, float | str] | None = None,
        covariates_from: str | list[str] | None = None,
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
        self.view_transforms = view_transforms
        self.view_depths = view_depths
        self.view_gaps = view_gaps
        self.view_gap_marks = view_gap_marks
        self.covariates_from = covariates_from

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
        covariates: Any = None,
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
            indexed by sample ID. A data frame gives several columns, such as a plate and a site.
        covariates : In the same forms, numbers whose effect is removed, such as an age.
        known_labels : As an array or a series, the class of some samples, and -1, None, NaN or
            "Unknown" for others.
        layer : The layer or ``obsm`` entry of an AnnData to take in place of X, or one by view.
        callback : Called with the progress and, after an evaluation, its history point.
        """
        if mask is None and np.asarray(y).ndim == 2:
            raise InputError("The second argument is y, which is ignored. Write mask=mask.")
        options, device = self._options(), resolve_device(str(self.device))
        dataset = as_dataset(views, mask, view_kinds=options.view_kinds, layer=layer)
        per_sample = {"batch": batch, "covariates": covariates, "known_labels": known_labels}
        for name, given in per_sample.items():
            if given is not None and getattr(options, f"{name}_from") is not None:
                raise InputError(f"Both {name} and {name}_from are given. Leave one out.")
        dataset, known = with_batch(dataset, batch, covariates), as_known(dataset, known_labels)
        self._keep(MemoryResult.of(fit_model(dataset, options, device, callback, known=known)))
        warn_each(self.warnings_)
        return self

    def fit_predict(self, views: Any, y: Any = None, **arguments: Any) -> np.ndarray:
        """``fit``, then ``labels_``."""
        return self.fit(views, y, **arguments).labels_

    def fit_transform(self, views: Any, y: Any = None, **arguments: Any) -> Any:
        """``fit``, then ``transform`` with the same mask, batches and covariates."""
        given = {name: arguments.get(name) for name in ("mask", "batch", "covariates")}
        return self.fit(views, y, **arguments).transform(views, **given)

    def predict(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        signature: Signature | None = None,
    ) -> np.ndarray:
        """The cluster of each sample, or -1 for one with no view or in a dropped cluster.

        With a ``signature``, its own classifier answers from the features of its panel alone.
        """
        if signature is not None:
            labels = self.predict_frame(views, mask=mask, signature=signature)["label"]
            return labels.to_numpy(copy=True)  # or pandas 3 would make it read-only
        return self._result(views, mask, batch, covariates).fit.labels

    def predict_proba(
        self, views: Any, *, mask: Any = None, batch: Any = None, covariates: Any = None
    ) -> np.ndarray:
        """(N, K): each sample's probability of each cluster, or NaN for one with label -1."""
        result = self._result(views, mask, batch, covariates)
        return result.model.predictor.probabilities(result.prepared)

    def transform(
        self, views: Any, *, mask: Any = None, batch: Any = None, covariates: Any = None
    ) -> Any:
        """(N, d): the embedding, which no label shaped, or NaN for a sample with no view."""
        result = self._result(views, mask, batch, covariates)
        index = views.index if isinstance(views, pd.DataFrame) else result.dataset.sample_ids
        return self._as_output(result.model.predictor.embed(result.prepared), index)

    def predict_frame(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        signature: Signature | None = None,
    ) -> pd.DataFrame:
        """Each sample's ``label`` from ``predict`` and its ``confidence``, by sample ID.

        Clusters with names add the column ``name``, and an edit that drops some adds ``dropped``.
        """
        if signature is not None:
            check_is_fitted(self, "model_")
            return predict_by_signature(signature, views, mask, {}, self.model_.cluster_names)
        return self._result(views, mask, batch, covariates).labels()

    def project(
        self, views: Any, *, mask: Any = None, batch: Any = None, covariates: Any = None
    ) -> pd.DataFrame:
        """Each sample's ``x`` and ``y`` on a map that is drawn without the labels."""
        return self._result(views, mask, batch, covariates).projection()

    def outliers(
        self, views: Any, *, mask: Any = None, batch: Any = None, covariates: Any = None
    ) -> pd.DataFrame:
        """Whether each sample lies outside every cluster, as its ``distance`` of over 1 says."""
        return self._result(views, mask, batch, covariates).outliers()

    def sample_contributions(
        self, views: Any, *, mask: Any = None, batch: Any = None, covariates: Any = None
    ) -> pd.DataFrame:
        """Each view's share in the label of each sample. A row sums to 1."""
        return self._result(views, mask, batch, covariates).sample_contributions()

    def impute(
        self,
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        view: str | None = None,
    ) -> dict[str, pd.DataFrame]:
        """Every view, or only ``view``, in its own units, with estimates for what is missing.

        A sample with no view stays NaN. It warns where estimates are no better than the mean.
        """
        return self._result(views, mask, batch, covariates).ask(declared.IMPUTATION, view=view)

    def edit(
        self,
        views: Any = None,
        *,
        resolution: int | None = None,
        alternative: int | None = None,
        merge: Sequence[Sequence[int]] | None = None,
        split: Mapping[int, int | str] | None = None,
        drop: Sequence[int] | None = None,
        names: Mapping[int, str | None] | None = None,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        known_labels: Any = None,
        callback: Callback | None = None,
    ) -> Self:
        """A new fitted estimator with these changes. This one stays as it is.

        The numbers are those of this one's clusters. The new clusters are numbered from 0 in the
        same order, and the further parts of a split come last.

        Parameters
        ----------
        views : The samples that were fitted, as for ``fit``. Names alone need none.
        resolution, alternative : Take this column of ``resolutions_``, or this alternative. Either
            stands alone in an edit.
        merge : Groups of clusters, each of which becomes one, as in ``[[0, 1]]``.
        split : By cluster, its number of parts or ``"auto"``. Its samples are looked at afresh.
        drop : Clusters whose samples get the label -1, here and in ``predict``.
        names : By cluster, its name.
        """
        check_is_fitted(self, "model_")
        changes = {"merge": merge, "split": split, "drop": drop, "names": names}
        edit = Edit.parse({"resolution": resolution, "alternative": alternative, **changes})
        child = copy(self)
        if edit.only_names:
            edit.check([0] * self.n_clusters_, (), ())  # for names, the sizes play no part
            child._adopt(rename(self.model_, edit))
            child.manifest_ = with_methods(self.manifest_, edits=child.edits_)
            child._set_reproduction(self._reproduction)
        elif self._reproduction:
            raise InputError(APPLIED_IS_NOT_EDITED)
        elif views is None:
            raise InputError("Only names need no samples. Give the views that were fitted too.")
        else:
            given = self._result(views, mask, batch, covariates)
            parent = MemoryResult.of(self._as_fitted(given, known_labels), callback=callback)
            child._keep(parent.edit_by(edit))
            warn_each(x for x in child.warnings_ if x not in getattr(self, "warnings_", ()))
        child.parent_ = self
        return child

    def apply(
        self, views: Any, *, mask: Any = None, batch: Any = None, covariates: Any = None
    ) -> Self:
        """A new estimator with this model, whose ``labels_`` are those of ``predict`` on a cohort.

        Nothing is trained, and the cohort may lack views and features. ``reproduction_`` says
        which clusters are found again there. Methods such as ``survival`` and ``save_report`` then
        speak of the cohort.
        """
        applied = copy(self)
        applied._keep(as_cohort(self._result(views, mask, batch, covariates)))
        applied.parent_ = self
        return applied

    @classmethod
    def repeat(
        cls,
        manifest: Mapping[str, Any] | str | PathLike[str],
        views: Any,
        *,
        mask: Any = None,
        batch: Any = None,
        covariates: Any = None,
        known_labels: Any = None,
        layer: str | Mapping[str, str] | None = None,
        device: str = "auto",
    ) -> Self:
        """Run a ``manifest_``, or the path of its JSON, again: the fit, the edits and any cohort.

        ``views`` are all of its files or their folders, which are known by their checksums, or else
        the data as ``fit`` got it. Other data is refused, and other labels get a warning.
        """
        recorded, cohort = repeating.parse_manifest(manifest), dict[str, Any]()
        options = Options.parse(recorded["options"])
        if as_paths(views) and mask is None and layer is None:
            dataset, cohort = repeating.read_again(recorded, as_paths(views))
        else:
            dataset = as_dataset(views, mask, view_kinds=options.view_kinds, layer=layer)
        dataset, known = with_batch(dataset, batch, covariates), as_known(dataset, known_labels)
        result, differences = repeating.repeat(recorded, dataset, cohort, device, known=known)
        estimator = cls.from_options(options, device)
        estimator._keep(result)
        warn_each([*estimator.warnings_, *differences])
        return estimator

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

    def _keep(self, result: MemoryResult) -> None:
        """The model, and what it says of the samples. The samples themselves are not kept."""
        fit = result.fit
        self._adopt(fit.model)
        self.labels_, self.confidence_ = fit.labels, fit.confidence
        self.sample_ids_, self.device_ = result.dataset.sample_ids, result.parts.device
        self.alternatives_, self._known = fit.alternatives or [], fit.known
        self.warnings_, self.resolutions_ = result.parts.fit_warnings, result.resolutions()
        self.manifest_ = result.manifest()
        self._set_reproduction(result.parts.reproduction)

    def _set_reproduction(self, records: list[Reproduction]) -> None:
        self._reproduction = records
        table = table_frame(declared.REPRODUCTION, records, self.model_.cluster_names)
        self.reproduction_: Any = table if records else None

    def _adopt(self, model: Model) -> None:
        self.model_, self.n_clusters_ = model, model.predictor.n_clusters
        self.view_names_, self.feature_names_ = model.view_names, model.feature_names
        self.view_contributions_, self.history_ = model.contributions, model.history
        self.contributions_ = np.array([view["share"] for view in model.contributions])
        self.imbalance_ = model.imbalance
        self.candidates_, self.imputation_errors_ = model.candidates, model.imputation_errors
        self.count_choice_ = None if last_change(model.edits) else model.count_choice
        self.edits_, self.plan_ = model.edits, model.read_with.get("plan")
        self.parent_: ICER | None = None
        self.cluster_names_ = model.names or [None] * self.n_clusters_
        self.manifest_ = manifest_of(model)
        self._set_reproduction([])
        self.n_features_in_ = sum(model.layout.widths)

    def _result(self, views: Any, mask: Any, batch: Any, covariates: Any) -> MemoryResult:
        check_is_fitted(self, "model_")
        given = with_batch(as_dataset(views, mask, self.model_.layout), batch, covariates)
        result = result_for(self.model_, given, str(self.device), goes_by_position(views))
        warn_each(result.notices, depth=1)
        return result

    def _for_refits(self, result: MemoryResult, known_labels: Any) -> MemoryResult:
        """With the known labels, and for the fitted samples with what only the fit could see."""
        if self._reproduction:
            is_own = np.array_equal(result.fit.labels, self.labels_)
            return as_cohort(result, {"reproduction": self._reproduction} if is_own else {})
        fit, known, given = result.fit, as_known(result.dataset, known_labels), {}
        if np.array_equal(fit.labels, getattr(self, "labels_", ())):
            if not last_change(self.edits_):
                fit = fit._replace(alternatives=self.alternatives_)
            known = known or self._known
            given["fit_warnings"] = self.warnings_
        return MemoryResult.of(guided(fit, known), given, notices=result.notices)

    def _as_fitted(self, given: MemoryResult, known_labels: Any) -> Fit:
        """With the stored labels in the order of the ``given`` samples, unless it was loaded."""
        fit, known = given.fit, as_known(given.dataset, known_labels)
        if hasattr(self, "labels_"):
            rows = stored_rows(given.labelling(), self.labelling())
            fit = as_stored(fit, self.labels_[rows], in_order(self.alternatives_, rows))
            if known is None and self._known:
                known = self._known._replace(codes=self._known.codes[rows])
        check_same_data(fit)
        return guided(fit, known)

    def _options(self) -> Options:
        given = self.get_params()
        del given["device"]
        seed = given.pop("random_state")
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31)
        return Options.parse({**given, "seed": int(seed)})
