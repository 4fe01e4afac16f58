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
from icer_core.data.preparation import fit_preparation
from icer_core.data.prepared import Prepared
from icer_core.devices import explain_out_of_memory, seeded_generator
from icer_core.errors import InputError
from icer_core.model import warnings
from icer_core.model.alternatives import Alternative, find_alternatives
from icer_core.model.fitted import Model
from icer_core.model.view_choice import ViewChoice, choose_views
from icer_core.options import Options
from icer_core.progress import Callback, Reporter
from icer_core.reports import Check, ImputationError, ViewContribution
from icer_core.search.cluster_count import (
    Choice,
    choose_cluster_count,
    rows_needed,
    shuffle_features,
)
from icer_core.search.landmarks import choose_rows, rare_rows
from icer_core.search.partition import as_members
from icer_core.search.tuning import TUNING, Tuning
from icer_core.training.checkpoints import Checkpoints
from icer_core.training.contributions import Contributions
from icer_core.training.default_recipe import DefaultRecipe
from icer_core.training.loop import train
from icer_core.training.paper_recipe import PaperRecipe
from icer_core.training.recipe import Recipe
from icer_core.training.samples import informative_mask, take_samples

_LANDMARKS_PER_CLUSTER = 30
_IMPUTER_ROWS = 4000


class Fit(NamedTuple):
    model: Model
    prepared: Prepared
    device: str
    labels: np.ndarray
    confidence: np.ndarray
    alternatives: list[Alternative]
    warnings: list[str]


def fit_model(
    dataset: Dataset,
    options: Options,
    device: torch.device,
    callback: Callback | None = None,
    checkpoints: Checkpoints | None = None,
    tuning: Tuning = TUNING,
) -> Fit:
    check_trainable(dataset, options)
    rng, report = np.random.default_rng(options.seed), Reporter(options, callback)

    report("preparing")
    preparations = [
        fit_preparation(rows, options.view_kinds.get(name), np.random.default_rng(options.seed))
        for name, rows in zip(dataset.view_names, dataset.observed, strict=True)
    ]
    prepared = Prepared(dataset, preparations)
    with explain_out_of_memory(device), torch.enable_grad():
        views = choose_views(prepared, options, device, tuning)
        if options.n_clusters == "auto":
            report("choosing")
            count = _choose_count(prepared, views, options, device)
        else:
            count = Choice(options.n_clusters, [])
        rows = _training_rows(prepared, views, options, count.n_clusters, device, tuning, rng)
        recipe = _recipe(prepared, rows, views, options, count.n_clusters, device, tuning)
        contributions = train(recipe, views.used, report, checkpoints)

        report("labelling")
        predictor, embedding, clusters = _predictor(recipe, views.used)
        labels, confidence = predictor.label(prepared)
        alternatives = []
        if isinstance(recipe, DefaultRecipe):
            alternatives = find_alternatives(recipe, prepared, views, rows, labels)
    predictor.network.cpu()
    imputers, errors = _imputers(prepared, count.n_clusters, labels, rng)
    model = Model(
        options=options,
        view_names=dataset.view_names,
        feature_names=dataset.feature_names,
        preparations=preparations,
        predictor=predictor,
        imputers=imputers,
        projection=fit_projection(embedding, clusters),
        contributions=_describe(prepared, contributions, views.checks, rng),
        history=report.history,
        candidates=count.candidates,
        imputation_errors=errors,
    )
    names = dataset.view_names
    messages = [
        *dataset.warnings,
        *warnings.about_views(names, views, dataset.mask, options),
        *warnings.about_unplaced(names, dataset.mask, views.used),
        *warnings.about_choice(count, options.max_clusters),
        *warnings.about_labels(names, labels, dataset.mask, count.n_clusters),
    ]
    return Fit(model, prepared, str(device), labels, confidence, alternatives, messages)


def _choose_count(
    prepared: Prepared, views: ViewChoice, options: Options, device: torch.device
) -> Choice:
    """It has random numbers of its own, so that a fit with the K it chose gives the same labels."""
    rng, used = np.random.default_rng([options.seed, 2]), views.used
    rows = choose_rows(prepared.mask[:, used], rows_needed(options.max_clusters), rng)
    some = prepared.dataset.take(rows)
    noise = replace(some, observed=[shuffle_features(view, rng) for view in some.observed])
    shuffled = take_samples(Prepared(noise, prepared.preparations), np.arange(len(rows)), used)
    informative = informative_mask(prepared, rows, used)
    return choose_cluster_count(
        take_samples(prepared, rows, used).to(device).views(informative),
        shuffled.to(device).views(informative),
        views.weights(used, device).values,
        options.max_clusters,
        seeded_generator(rng, device),
    )


def _training_rows(
    prepared: Prepared,
    views: ViewChoice,
    options: Options,
    n_clusters: int,
    device: torch.device,
    tuning: Tuning,
    rng: np.random.Generator,
) -> np.ndarray:
    """In random order. The paper's preset takes all, and the default a bounded number."""
    mask = prepared.mask[:, views.used]
    if (n_usable := int(mask.any(axis=1).sum())) < n_clusters:
        raise InputError(
            f"n_clusters is {n_clusters}, but only {n_usable} samples have a view that "
            "agrees with the other views. Ask for fewer clusters, or set view_weights."
        )
    limit = max(tuning.landmarks, _LANDMARKS_PER_CLUSTER * n_clusters)
    rows = choose_rows(mask, n_usable if options.preset == "paper" else limit, rng)
    if len(rows) == n_usable:
        return rows
    rare = rare_rows(prepared, views.used, rows, seeded_generator(rng, device), tuning)
    return rng.permutation(np.concatenate([rows, rare]))


def _recipe(
    prepared: Prepared,
    rows: np.ndarray,
    views: ViewChoice,
    options: Options,
    n_clusters: int,
    device: torch.device,
    tuning: Tuning,
) -> Recipe:
    samples = take_samples(prepared, rows, views.used).to(device)
    weights = views.weights(views.used, device)
    if options.preset == "paper":
        return PaperRecipe(samples, options, n_clusters, weights.values)
    informative = informative_mask(prepared, rows, views.used)
    return DefaultRecipe(samples, options, n_clusters, weights, informative, tuning)


@torch.no_grad()
def _predictor(recipe: Recipe, used: np.ndarray) -> tuple[Predictor, np.ndarray, np.ndarray]:
    """With the embedding and the labels of the training samples."""
    network, samples, sizes = recipe.network, recipe.samples, recipe.correction()
    labels = network(samples.x, samples.present).argmax(dim=1)
    densities = fit_densities(samples.views(), as_members(labels, recipe.n_clusters))
    predictor = Predictor(used, network, None if sizes is None else sizes.cpu(), densities)
    return predictor, network.embed(samples.x, samples.present).cpu().numpy(), labels.cpu().numpy()


def _imputers(
    prepared: Prepared, n_clusters: int, labels: np.ndarray, rng: np.random.Generator
) -> tuple[list[ViewImputer], list[ImputationError]]:
    rows = choose_rows(prepared.mask, _IMPUTER_ROWS, rng)
    members = np.eye(n_clusters, dtype=np.float32)[labels[rows]]
    members[labels[rows] < 0] = 1 / n_clusters
    originals = [p.filled(prepared.original(v, rows)) for v, p in enumerate(prepared.preparations)]
    parts = *take_samples(prepared, rows).on_host(), members, originals
    return fit_imputers(*parts), check_imputation(prepared.dataset.view_names, *parts)


def _describe(
    prepared: Prepared,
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
            "observed_fraction": float(prepared.mask[:, v].mean()),
            "kind": prepared.preparations[v].kind,
            "check": checks[v],
        }
        for v, name in enumerate(prepared.dataset.view_names)
    ]
