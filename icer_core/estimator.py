"""The scikit-learn estimator."""

import numbers
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from icer_core.checkpoints import Checkpoints
from icer_core.contributions import Contributions
from icer_core.dataset import Dataset, check_trainable
from icer_core.devices import explain_out_of_memory, resolve_device
from icer_core.errors import IcerWarning, InputError
from icer_core.options import Options
from icer_core.paper_recipe import PaperRecipe
from icer_core.preparation import fit_preparation
from icer_core.progress import Callback, Reporter
from icer_core.reports import Check, ViewContribution
from icer_core.samples import Samples, choose_rows, observed_positions, prepare_samples
from icer_core.shapley import imbalance_index
from icer_core.training import train
from icer_core.validation import build_dataset

_CHUNK_ROWS = 8192


class ICER(ClusterMixin, BaseEstimator):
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
        if np.ndim(y) == 2 and mask is None:
            raise InputError("The second argument is y, which is ignored. Write mask=mask.")
        options = self._options()
        device = resolve_device(str(self.device))
        dataset = _as_dataset(views, mask)
        check_trainable(dataset, options)
        rng = np.random.default_rng(options.seed)
        report = Reporter(options, callback)

        report("preparing")
        self.preparations_ = [
            fit_preparation(rows, options.view_kinds.get(name), rng)
            for name, rows in zip(dataset.view_names, dataset.observed, strict=True)
        ]
        rows = choose_rows(dataset.mask, dataset.n_samples, rng)
        samples = prepare_samples(dataset, self.preparations_, rows, observed_positions(dataset))
        with explain_out_of_memory(device), torch.enable_grad():
            recipe = PaperRecipe(samples.to(device), options)
            contributions = train(recipe, report, checkpoints)

        report("labelling")
        self.network_ = recipe.network.cpu()
        self.view_names_ = dataset.view_names
        self.labels_, self.confidence_ = self._label(dataset)
        self.n_clusters_ = options.n_clusters
        self.device_ = str(device)
        self.history_ = report.history
        self.contributions_ = contributions.shares
        self.imbalance_ = imbalance_index(self.contributions_)
        checks: list[Check] = ["unchecked"] * len(dataset.view_names)
        self.view_contributions_ = self._describe(dataset, contributions, checks, rng)
        self.warnings_ = list(dataset.warnings)
        for message in self.warnings_:
            warnings.warn(message, IcerWarning, stacklevel=2)
        return self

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


def _as_dataset(views: Any, mask: Any) -> Dataset:
    if not isinstance(views, Dataset):
        return build_dataset(views, mask)
    if mask is not None:
        raise InputError("A Dataset carries its own mask. Leave mask out.")
    return views
