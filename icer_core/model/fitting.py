"""A whole fit: from a data set and options to a model, its labels and its warnings."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from icer_core.answers.confidence import fit_densities
from icer_core.answers.imputation import ViewImputer, fit_imputers
from icer_core.answers.imputation_check import check_imputation
from icer_core.answers.predictor import Predictor
from icer_core.answers.projection import fit_projection
from icer_core.data.dataset import Dataset, check_trainable
from icer_core.data.preparation import Preparation, fit_preparation
from icer_core.data.prepared import Prepared
from icer_core.devices import explain_out_of_memory
from icer_core.errors import InputError
from icer_core.model import warnings
from icer_core.model.fitted import Model
from icer_core.options import Options
from icer_core.progress import Callback, Reporter
from icer_core.reports import Check, ImputationError, ViewContribution
from icer_core.search.agreement import check_views
from icer_core.search.cluster_count import (
    Choice,
    choose_cluster_count,
    rows_needed,
    shuffle_features,
)
from icer_core.training.checkpoints import Checkpoints
from icer_core.training.contributions import Contributions
from icer_core.training.default_recipe import DefaultRecipe
from icer_core.training.loop import train
from icer_core.training.paper_recipe import PaperRecipe
from icer_core.training.recipe import Recipe
from icer_core.training.samples import (
    Samples,
    choose_rows,
    informative_mask,
    take_samples,
)

_LANDMARKS, _LANDMARKS_PER_CLUSTER = 10_000, 30
_IMPUTER_ROWS = 4000


class Fit(NamedTuple):
    model: Model
    prepared: Prepared
    device: str
    labels: np.ndarray
    confidence: np.ndarray
    warnings: list[str]


def fit_model(
    dataset: Dataset,
    options: Options,
    device: torch.device,
    callback: Callback | None,
    checkpoints: Checkpoints | None,
) -> Fit:
    check_trainable(dataset, options)
    rng = np.random.default_rng(options.seed)
    report = Reporter(options, callback)

    report("preparing")
    preparations = [
        fit_preparation(rows, options.view_kinds.get(name), np.random.default_rng(options.seed))
        for name, rows in zip(dataset.view_names, dataset.observed, strict=True)
    ]
    prepared, limit = Prepared(dataset, preparations), dataset.n_samples
    if options.preset == "default":
        limit = max(_LANDMARKS, _LANDMARKS_PER_CLUSTER * options.most_clusters)
    rows = choose_rows(dataset.mask, limit, rng)
    samples = take_samples(prepared, rows)
    checks = check_views(*samples.on_host(), rng)
    trusted = (np.array(checks) != "unrelated") | (options.preset == "paper")
    informative = informative_mask(samples, preparations, trusted)
    if options.n_clusters == "auto":
        report("choosing")
        some = np.flatnonzero(informative.any(axis=1))[: rows_needed(options.max_clusters)]
        choice = _choose(prepared, rows[some], informative[some], options)
    else:
        choice = Choice(options.n_clusters, [])
    with explain_out_of_memory(device), torch.enable_grad():
        recipe = _recipe(samples.to(device), options, choice.n_clusters, trusted, informative)
        contributions = train(recipe, report, checkpoints)

    report("labelling")
    sizes = recipe.cluster_sizes().cpu() if options.target == "corrected" else None
    network = recipe.network.cpu()
    with torch.no_grad():
        embedding = network.embed(samples.x, samples.present).numpy()
        clusters = network(samples.x, samples.present).argmax(dim=1).numpy()
    members = np.eye(choice.n_clusters, dtype=np.float32)[clusters]
    predictor = Predictor(preparations, network, sizes, fit_densities(*samples.on_host(), members))
    labels, confidence = predictor.label(prepared)
    imputers, errors = _imputers(prepared, choice.n_clusters, labels, rng)
    model = Model(
        options=options,
        view_names=dataset.view_names,
        feature_names=dataset.feature_names,
        predictor=predictor,
        imputers=imputers,
        projection=fit_projection(embedding, clusters),
        contributions=_describe(dataset, preparations, contributions, checks, rng),
        history=report.history,
        candidates=choice.candidates,
        imputation_errors=errors,
    )
    names, left_out = dataset.view_names, options.preset == "default"
    messages = [
        *dataset.warnings,
        *warnings.about_views(names, checks, samples.mask(), left_out),
        *warnings.about_choice(choice, options.max_clusters),
        *warnings.about_labels(names, labels, dataset.mask, choice.n_clusters),
    ]
    return Fit(model, prepared, str(device), labels, confidence, messages)


def _choose(
    prepared: Prepared, rows: np.ndarray, informative: np.ndarray, options: Options
) -> Choice:
    """It has random numbers of its own, so that a fit with the K it chose gives the same labels."""
    rng, used = np.random.default_rng([options.seed, 2]), np.flatnonzero(informative.any(axis=0))
    some = prepared.dataset.take(rows)
    noise = replace(some, observed=[shuffle_features(view, rng) for view in some.observed])
    real = take_samples(prepared, rows).on_host()[0]
    shuffled = take_samples(Prepared(noise, prepared.preparations), np.arange(len(rows)))
    views, noise_views = ([x[v] for v in used] for x in (real, shuffled.on_host()[0]))
    return choose_cluster_count(views, noise_views, informative[:, used], options.max_clusters, rng)


def _recipe(
    samples: Samples,
    options: Options,
    n_clusters: int,
    trusted: np.ndarray,
    informative: np.ndarray,
) -> Recipe:
    if options.preset == "paper":
        return PaperRecipe(samples, options, n_clusters)
    rows = np.flatnonzero(informative.any(axis=1))
    if len(rows) < n_clusters:
        raise InputError(
            f"n_clusters is {n_clusters}, but only {len(rows)} samples have a view that "
            "agrees with the other views. Ask for fewer clusters."
        )
    usable = samples[torch.from_numpy(rows).to(samples.x.device)]
    return DefaultRecipe(usable, options, n_clusters, trusted, informative[rows])


def _imputers(
    prepared: Prepared, n_clusters: int, labels: np.ndarray, rng: np.random.Generator
) -> tuple[list[ViewImputer], list[ImputationError]]:
    rows = choose_rows(prepared.mask, _IMPUTER_ROWS, rng)
    members = np.eye(n_clusters, dtype=np.float32)[labels[rows]]
    originals = [p.filled(prepared.original(v, rows)) for v, p in enumerate(prepared.preparations)]
    parts = *take_samples(prepared, rows).on_host(), members, originals
    return fit_imputers(*parts), check_imputation(prepared.dataset.view_names, *parts)


def _describe(
    dataset: Dataset,
    preparations: list[Preparation],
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
            "kind": preparations[v].kind,
            "check": checks[v],
        }
        for v, name in enumerate(dataset.view_names)
    ]
