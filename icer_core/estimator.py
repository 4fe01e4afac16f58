"""The scikit-learn estimator."""

import numbers
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from icer_core import cautions
from icer_core.agreement import check_views
from icer_core.checkpoints import Checkpoints
from icer_core.contributions import Contributions
from icer_core.dataset import Dataset, check_trainable
from icer_core.default_recipe import DefaultRecipe
from icer_core.devices import explain_out_of_memory, resolve_device
from icer_core.errors import IcerWarning, InputError
from icer_core.matching import match_views
from icer_core.options import Options
from icer_core.paper_recipe import PaperRecipe
from icer_core.preparation import fit_preparation
from icer_core.progress import Callback, Reporter
from icer_core.recipe import Recipe
from icer_core.reports import Check, ViewContribution
from icer_core.samples import Samples, choose_rows, observed_positions, prepare_samples
from icer_core.shapley import imbalance_index
from icer_core.training import train
from icer_core.validation import build_dataset

_CHUNK_ROWS = 8192
_LANDMARKS, _LANDMARKS_PER_CLUSTER = 10_000, 30


class ICER(ClusterMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Cluster samples that have only some of several views, and measure what each view adds.

    Parameters
    ----------
    n_clusters : The number of clusters, K.
    preset : ``"default"``, or ``"paper"`` for the published objective and schedule.
    random_state : The seed. On one CPU, the same seed gives the same labels.
    device : ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"cuda:N"``, for training.

    The other parameters are the training options of ``docs/method.md``. None stands for the
    preset's value.

    Attributes
    ----------
    labels_ : int, (N,). ``predict`` on the training data: -1 for a sample with no view.
    confidence_ : (N,). The fused probability of each label.
    contributions_ : (V,). The shares psi, in view order.
    view_contributions_ : For each view, its share with an interval, and what it takes to judge it.
    imbalance_ : I_psi.
    history_ : The evaluations during training. The last one is the one reported.
    n_clusters_, view_names_, device_, warnings_
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        preset: str = "default",
        random_state: int | np.random.RandomState | None = 0,
        device: str = "auto",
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
    ) -> None:
        self.n_clusters = n_clusters
        self.preset = preset
        self.random_state = random_state
        self.device = device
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

    @classmethod
    def from_options(cls, options: Options, device: str = "auto") -> Self:
        """The estimator that a job with these options trains."""
        return cls(**options.model_dump(exclude={"seed"}), random_state=options.seed, device=device)

    def fit(
        self,
        views: Any,
        y: Any = None,
        *,
        mask: Any = None,
        callback: Callback | None = None,
        checkpoints: Checkpoints | None = None,
    ) -> Self:
        """Learn the clusters.

        Parameters
        ----------
        views : A list or dict of (N, d_v) arrays, sparse matrices or data frames, or a ``Dataset``.
        y : Ignored.
        mask : (N, V), 1 where a sample has a view. Without it, an all-NaN row is a missing view.
        callback : Called with the progress and, after an evaluation, its history point.
        checkpoints : Where to save the state of a long fit, and to resume it from.
        """
        if np.ndim(y) == 2 and mask is None:
            raise InputError("The second argument is y, which is ignored. Write mask=mask.")
        options = self._options()
        device = resolve_device(str(self.device))
        dataset = _as_dataset(views, mask)
        check_trainable(dataset, options)
        rng = np.random.default_rng(options.seed)
        report = Reporter(options, callback)

        report("preparing")
        preparations = [
            fit_preparation(rows, options.view_kinds.get(name), np.random.default_rng(options.seed))
            for name, rows in zip(dataset.view_names, dataset.observed, strict=True)
        ]
        limit = dataset.n_samples
        if options.preset == "default":
            limit = max(_LANDMARKS, _LANDMARKS_PER_CLUSTER * options.n_clusters)
        rows = choose_rows(dataset.mask, limit, rng)
        samples = prepare_samples(dataset, preparations, rows, observed_positions(dataset))
        checks = check_views(*samples.on_host(), rng)
        with explain_out_of_memory(device), torch.enable_grad():
            recipe = _recipe(samples.to(device), options, checks)
            contributions = train(recipe, report, checkpoints)

        report("labelling")
        self.preparations_, self.network_ = preparations, recipe.network.cpu()
        self.view_names_, self.feature_names_ = dataset.view_names, dataset.feature_names
        self.n_clusters_, self.device_ = options.n_clusters, str(device)
        self.labels_, self.confidence_ = self._label(dataset)
        self.history_ = report.history
        self.contributions_ = contributions.shares
        self.imbalance_ = imbalance_index(self.contributions_)
        self.view_contributions_ = self._describe(dataset, contributions, checks, rng)
        names, left_out = dataset.view_names, options.preset == "default"
        self.warnings_ = [
            *dataset.warnings,
            *cautions.about_views(names, checks, samples.mask(), left_out),
            *cautions.about_labels(names, self.labels_, dataset.mask, options.n_clusters),
        ]
        for message in self.warnings_:
            warnings.warn(message, IcerWarning, stacklevel=2)
        return self

    def predict(self, views: Any, *, mask: Any = None) -> np.ndarray:
        """The cluster of each sample, or -1 for one with no view.

        ``views`` is as for ``fit``. A dict may leave views out.
        """
        return self._label(self._matched(views, mask))[0]

    @torch.no_grad()
    def transform(self, views: Any, *, mask: Any = None) -> np.ndarray:
        """The fused embedding of each sample, (N, d), or NaN for one with no view."""
        dataset = self._matched(views, mask)
        embedding = np.full((dataset.n_samples, self.network_.embedding_width), np.nan, np.float32)
        for rows, samples in self._chunks(dataset):
            embedding[rows] = self.network_.embed(samples.x, samples.present).numpy()
        return embedding

    def fit_predict(self, views: Any, y: Any = None, **arguments: Any) -> np.ndarray:
        """``fit``, then ``labels_``."""
        return self.fit(views, y, **arguments).labels_

    def fit_transform(
        self, views: Any, y: Any = None, *, mask: Any = None, **arguments: Any
    ) -> np.ndarray:
        """``fit``, then ``transform`` with the same mask."""
        return self.fit(views, y, mask=mask, **arguments).transform(views, mask=mask)

    def _matched(self, views: Any, mask: Any) -> Dataset:
        check_is_fitted(self, "labels_")
        widths = [len(preparation.fill) for preparation in self.preparations_]
        by_position = isinstance(views, list | tuple)
        return match_views(
            _as_dataset(views, mask), by_position, self.view_names_, widths, self.feature_names_
        )

    def _options(self) -> Options:
        given = self.get_params()
        del given["device"]
        seed = given.pop("random_state")
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31)
        return Options.parse({**given, "seed": int(seed)})

    def _chunks(self, dataset: Dataset) -> Iterator[tuple[np.ndarray, Samples]]:
        positions = observed_positions(dataset)
        usable = np.flatnonzero(dataset.mask.any(axis=1))
        for start in range(0, len(usable), _CHUNK_ROWS):
            rows = usable[start : start + _CHUNK_ROWS]
            yield rows, prepare_samples(dataset, self.preparations_, rows, positions)

    @torch.no_grad()
    def _label(self, dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
        labels = np.full(dataset.n_samples, -1, np.int64)
        confidence = np.zeros(dataset.n_samples, np.float32)
        for rows, samples in self._chunks(dataset):
            best = self.network_(samples.x, samples.present).max(dim=1)
            labels[rows], confidence[rows] = best.indices.numpy(), best.values.numpy()
        return labels, confidence

    def _describe(
        self,
        dataset: Dataset,
        contributions: Contributions,
        checks: list[Check],
        rng: np.random.Generator,
    ) -> list[ViewContribution]:
        errors, intervals = contributions.standard_errors(), contributions.intervals(rng)
        by_cluster = contributions.cluster_shares()
        return [
            {
                "name": name,
                "shapley": float(contributions.shapley[v]),
                "share": float(contributions.shares[v]),
                "standard_error": float(errors[v]),
                "interval": intervals[v].tolist(),
                "cluster_shares": by_cluster[:, v].tolist(),
                "observed_fraction": float(dataset.mask[:, v].mean()),
                "kind": self.preparations_[v].kind,
                "check": checks[v],
            }
            for v, name in enumerate(dataset.view_names)
        ]


def _recipe(samples: Samples, options: Options, checks: list[Check]) -> Recipe:
    if options.preset == "paper":
        return PaperRecipe(samples, options)
    trusted = np.array(checks) != "unrelated"
    rows = np.flatnonzero(samples.mask()[:, trusted].any(axis=1))
    if len(rows) < options.n_clusters:
        raise InputError(
            f"n_clusters is {options.n_clusters}, but only {len(rows)} samples have a view that "
            "agrees with the other views. Ask for fewer clusters."
        )
    return DefaultRecipe(samples[torch.from_numpy(rows).to(samples.x.device)], options, trusted)


def _as_dataset(views: Any, mask: Any) -> Dataset:
    if not isinstance(views, Dataset):
        return build_dataset(views, mask)
    if mask is not None:
        raise InputError("A Dataset carries its own mask. Leave mask out.")
    return views
