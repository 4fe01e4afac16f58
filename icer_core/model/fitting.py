"""A whole fit: from a data set and options to a model, its labels and its warnings."""

from typing import NamedTuple

import numpy as np
import torch

from icer_core.answers.associations import about_batch_clusters
from icer_core.answers.imputation import ViewImputer, fit_imputers
from icer_core.answers.imputation_check import check_imputation
from icer_core.answers.novelty import fit_novelty
from icer_core.answers.projection import fit_map
from icer_core.answers.verdict import about_confounded
from icer_core.data.dataset import Dataset
from icer_core.data.groups import Groups, batches_of, known_in, with_batch_column
from icer_core.data.prepared import Prepared
from icer_core.data.trainable import check_trainable
from icer_core.devices import explain_out_of_memory
from icer_core.model import warnings
from icer_core.model.alternatives import Alternative, adopt, find_alternatives
from icer_core.model.batches import about_batches
from icer_core.model.clustering import Clustering, Task, find_clusters
from icer_core.model.counting import Count, count_clusters
from icer_core.model.fitted import Model
from icer_core.model.intervals import share_intervals
from icer_core.model.naming import about_known, name_clusters
from icer_core.model.preparing import prepare_views
from icer_core.model.view_choice import choose_views
from icer_core.options import Options
from icer_core.progress import Callback, Reporter
from icer_core.reports import ConfoundedBatch, ImputationError, ViewContribution
from icer_core.search.landmarks import choose_rows
from icer_core.search.structure import Structure
from icer_core.search.tuning import TUNING, Tuning
from icer_core.training.checkpoints import Checkpoints
from icer_core.training.samples import take_samples

_IMPUTER_ROWS = 4000


class Fit(NamedTuple):
    """``known`` marks the samples whose class the fit was told.

    ``searched`` says that the search saw these samples. Otherwise no ``alternatives`` are known.
    """

    model: Model
    prepared: Prepared
    device: str
    labels: np.ndarray
    confidence: np.ndarray
    alternatives: list[Alternative]
    warnings: list[str]
    known: np.ndarray
    confounded: list[ConfoundedBatch]
    searched: bool = False


def fit_model(
    dataset: Dataset,
    options: Options,
    device: torch.device,
    callback: Callback | None = None,
    checkpoints: Checkpoints | None = None,
    tuning: Tuning = TUNING,
    known: Groups | None = None,
) -> Fit:
    """``known`` are known labels that were not given as an annotation."""
    check_trainable(dataset, options, known)
    rng, report = np.random.default_rng([options.seed, 7]), Reporter(options, callback)
    dataset = with_batch_column(dataset, options.batch_from)
    groups, known = batches_of(dataset), known or known_in(dataset, options)

    report("preparing")
    prepared, batches = prepare_views(dataset, options, groups, known, tuning)
    with explain_out_of_memory(device):
        views = choose_views(prepared, options, device, tuning)
        if options.n_clusters == "auto" or options.alternative:
            report("choosing")
        if options.n_clusters == "auto":
            count = count_clusters(prepared, views, options, device)
        else:
            count = Count(options.n_clusters, [])
        task = Task(prepared, options, views, count.n_clusters, device, tuning)
        if options.alternative:
            found, alternatives = adopt(find_clusters(task), report, checkpoints)
        else:
            found = find_clusters(task, report, checkpoints)
            alternatives = find_alternatives(found)
        predictor, labels, rows, views = found.predictor, found.labels, found.rows, found.task.views
        drawing = fit_map(found.recipe.samples.views(), predictor.network.trust)
    predictor.network.cpu()
    imputers, errors = _imputers(prepared, count.n_clusters, labels, rng)
    model = Model(
        options=options,
        view_names=dataset.view_names,
        feature_names=dataset.feature_names,
        levels=dataset.levels,
        batch_from=dataset.batch_from,
        read_with=dataset.read_with,
        cluster_classes=known and name_clusters(labels, known, count.n_clusters),
        batches=batches,
        preparations=prepared.preparations,
        predictor=predictor,
        imputers=imputers,
        map=drawing,
        novelty=fit_novelty(prepared, rows, labels[rows], views.used, predictor.densities),
        contributions=_describe(found, rng),
        history=report.history,
        candidates=count.candidates,
        count_choice=count.choice,
        imputation_errors=errors,
    )
    fit = assess(model, prepared, device, (labels, found.confidence), known, count.structure)
    return fit._replace(alternatives=alternatives, searched=True)


def assess(
    model: Model,
    prepared: Prepared,
    device: torch.device,
    labelled: tuple[np.ndarray, np.ndarray],
    known: Groups | None,
    structure: Structure | None = None,
) -> Fit:
    """The warnings on the predictor's answer for these samples. ``structure`` is auto's."""
    dataset, options, k = prepared.dataset, model.options, model.predictor.n_clusters
    names, groups, views = dataset.view_names, batches_of(dataset), model.view_choice
    labels, confidence = labelled
    count = Count(k, model.candidates, model.count_choice, structure)
    confounded = model.confounded_batches(prepared, labels, device)
    messages = [
        *dataset.warnings,
        *warnings.about_views(names, views, dataset.mask, options),
        *warnings.about_unplaced(names, dataset.mask, views.used),
        *warnings.about_count(count, options.max_clusters),
        *warnings.about_labels(names, labels, dataset.mask, k),
        *(about_batches(dataset, groups, views.used) if groups else []),
        *about_confounded(confounded, dataset.batch_from),
        *about_batch_clusters(dataset, labels),
        *(about_known(known, labels, model.cluster_names or [None] * k) if known else []),
    ]
    told = known.codes >= 0 if known else np.zeros(dataset.n_samples, bool)
    return Fit(model, prepared, str(device), labels, confidence, [], messages, told, confounded)


def _imputers(
    prepared: Prepared, n_clusters: int, labels: np.ndarray, rng: np.random.Generator
) -> tuple[list[ViewImputer], list[ImputationError]]:
    rows = choose_rows(prepared.mask, _IMPUTER_ROWS, rng)
    members = np.eye(n_clusters, dtype=np.float32)[labels[rows]]
    members[labels[rows] < 0] = 1 / n_clusters
    originals = [p.filled(prepared.original(v, rows)) for v, p in enumerate(prepared.preparations)]
    parts = *take_samples(prepared, rows).on_host(), members, originals
    return fit_imputers(*parts), check_imputation(prepared.dataset.view_names, *parts)


def _describe(found: Clustering, rng: np.random.Generator) -> list[ViewContribution]:
    prepared, contributions = found.task.prepared, found.contributions
    errors, intervals = contributions.standard_errors(), share_intervals(found, rng)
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
            "check": found.task.views.checks[v],
        }
        for v, name in enumerate(prepared.dataset.view_names)
    ]
