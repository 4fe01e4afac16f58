"""A whole fit: from a data set and options to a model and its labels."""

from typing import NamedTuple

import numpy as np
import torch

from icer_core.data.corrected import with_corrections
from icer_core.data.dataset import Dataset
from icer_core.data.groups import Groups, known_in
from icer_core.data.trainable import check_trainable
from icer_core.devices import explain_out_of_memory
from icer_core.model.alternatives import Alternative, adopt, find_rivals, list_alternatives
from icer_core.model.counting import Count, count_clusters
from icer_core.model.fitted import Model
from icer_core.model.intervals import share_intervals
from icer_core.model.naming import name_clusters
from icer_core.model.predicting.calibration import fit_predictor
from icer_core.model.predicting.imputation import ViewImputer, fit_imputers, to_estimate
from icer_core.model.predicting.imputation_check import check_imputation
from icer_core.model.predicting.novelty import fit_novelty
from icer_core.model.predicting.predictor import Predictor
from icer_core.model.predicting.projection import fit_map
from icer_core.model.record import record_fit, record_reading
from icer_core.model.resolutions import fit_resolutions
from icer_core.model.steps import learn, refine, search
from icer_core.model.steps.found import Refined
from icer_core.model.task import Task, set_task
from icer_core.network.checkpoints import Checkpoints, Journal
from icer_core.network.samples import take_samples
from icer_core.network.tuning import TUNING, Tuning
from icer_core.options import Options
from icer_core.preparation.batches import Batches
from icer_core.preparation.landmarks import draw_rows
from icer_core.preparation.prepared import Prepared
from icer_core.preparation.preparing import prepare_views
from icer_core.preparation.recipe import with_removed
from icer_core.progress import Callback, Reporter
from icer_core.reports.views import ImputationError, ViewContribution
from icer_core.search.structure import Structure

_IMPUTER_ROWS, _MAP_ROWS = 4000, 10_000


class Fit(NamedTuple):
    """A model, some samples, and its labels for them.

    ``known`` are the classes that guide it. The ``alternatives`` are None unless the search saw
    these samples, and ``structure`` is None unless auto compared them with noise.
    """

    model: Model
    prepared: Prepared
    device: str
    labels: np.ndarray
    confidence: np.ndarray
    known: Groups | None = None
    alternatives: list[Alternative] | None = None
    structure: Structure | None = None


def fit_model(
    dataset: Dataset,
    options: Options,
    device: torch.device,
    callback: Callback | None = None,
    checkpoints: Checkpoints | None = None,
    tuning: Tuning = TUNING,
    known: Groups | None = None,
) -> Fit:
    """Prepare, learn, search and refine.

    ``known`` are known labels that were not given as an annotation.
    """
    check_trainable(dataset, options, known)
    dataset = with_corrections(dataset, options.batch_from, options.covariates_from)
    known, journal = known or known_in(dataset, options), Journal(options, callback, checkpoints)

    journal.report("preparing")
    prepared, batches = prepare_views(dataset, options, known)
    with explain_out_of_memory(device):
        task = set_task(prepared, options, device, tuning)

        learned = learn(task, journal)

        count = count_clusters(task, learned, journal.report)
        found = search(task, learned, count.n_clusters, journal)
        rivals = find_rivals(task, found)
        if options.alternative:
            task, learned, found, rivals = adopt(task, learned, found, rivals)

        refined = refine(task, learned, found, journal)

        journal.report("labelling")
        predictor = fit_predictor(task, refined)
        labelled = predictor.label(prepared, device)
        model = _keep(task, refined, predictor, labelled[0], count, batches, known, journal.report)
        alternatives = list_alternatives(rivals, labelled[0])
    return Fit(model, prepared, str(device), *labelled, known, alternatives, count.structure)


def _keep(
    task: Task,
    refined: Refined,
    predictor: Predictor,
    labels: np.ndarray,
    count: Count,
    batches: Batches | None,
    known: Groups | None,
    report: Reporter,
) -> Model:
    """With what a model needs to answer for new samples, when these are no longer at hand."""
    prepared, rows, dataset = task.prepared, task.rows, task.prepared.dataset
    rng = np.random.default_rng([task.options.seed, 7])
    contributions = _describe(task, refined, labels, batches, rng)
    imputers, errors = _imputers(prepared, count.n_clusters, labels, rng)
    samples = take_samples(prepared, rows[:_MAP_ROWS], predictor.used)
    return Model(
        options=task.options,
        view_names=dataset.view_names,
        feature_names=dataset.feature_names,
        levels=dataset.levels,
        batch_from=dataset.batch_from,
        read_with=record_reading(dataset),
        cluster_classes=known and name_clusters(labels, known, count.n_clusters),
        batches=batches,
        preparations=prepared.preparations,
        predictor=predictor,
        imputers=imputers,
        map=fit_map(samples, predictor.network.trust),
        novelty=fit_novelty(prepared, rows, labels[rows], predictor.used, predictor.densities),
        contributions=contributions,
        history=report.history,
        candidates=count.candidates,
        count_choice=count.choice,
        imputation_errors=errors,
        record=record_fit(task, count.n_clusters, known),
        resolutions=fit_resolutions(predictor, prepared, count.swept),
    )


def _imputers(
    prepared: Prepared, n_clusters: int, labels: np.ndarray, rng: np.random.Generator
) -> tuple[list[ViewImputer], list[ImputationError]]:
    rows = draw_rows(prepared, np.arange(prepared.mask.shape[1]), _IMPUTER_ROWS, rng)
    members = np.eye(n_clusters, dtype=np.float32)[labels[rows]]
    members[labels[rows] < 0] = 1 / n_clusters
    originals = [
        to_estimate(p, prepared.original(v, rows)) for v, p in enumerate(prepared.preparations)
    ]
    parts = *take_samples(prepared, rows).on_host(), members, originals
    return fit_imputers(*parts), check_imputation(prepared.dataset.view_names, *parts)


def _describe(
    task: Task,
    refined: Refined,
    labels: np.ndarray,
    batches: Batches | None,
    rng: np.random.Generator,
) -> list[ViewContribution]:
    prepared, contributions = task.prepared, refined.contributions
    errors, intervals = contributions.standard_errors(), share_intervals(task, refined, labels, rng)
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
            "recipe": with_removed(
                prepared.preparations[v].recipe, batches.removed_words(v) if batches else None
            ),
            "check": task.choice.checks[v],
        }
        for v, name in enumerate(prepared.dataset.view_names)
    ]
