"""The number of clusters of a data set, and whether it has any."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from icer_core.model.task import Task
from icer_core.network.samples import Samples, informative_samples, take_samples
from icer_core.preparation.fingerprints import column_order
from icer_core.preparation.landmarks import draw_rows
from icer_core.preparation.prepared import Prepared
from icer_core.progress import Reporter
from icer_core.reports.counts import Candidate, CountChoice, NoiseCheck, against_noise
from icer_core.search.cluster_count import choose_cluster_count, rows_needed
from icer_core.search.structure import Structure, check_structure, shuffle_features
from icer_core.search.views import Weights

NO_STRUCTURE = (
    "No number of clusters fits much better than it would fit noise, so the least is used."
)


class Count(NamedTuple):
    """All but ``n_clusters`` is the evidence of auto. Views that agree need no ``structure``."""

    n_clusters: int
    candidates: list[Candidate]
    choice: CountChoice | None = None
    structure: Structure | None = None


def count_clusters(task: Task, report: Reporter) -> Count:
    """It has random numbers of its own, so that a fit with the K it chose gives the same labels."""
    prepared, options, views, weights = (
        task.prepared,
        task.options,
        task.views.numbers,
        task.weights,
    )
    if options.n_clusters != "auto":
        return Count(options.n_clusters, [])
    report("choosing")
    rng = np.random.default_rng([options.seed, 2])
    rows = draw_rows(prepared, views, rows_needed(options.max_clusters), rng)
    samples = _samples(prepared, rows, views, task.device)
    k, candidates, choice = choose_cluster_count(samples, weights, options.max_clusters, rng)
    if prepared.known is not None and k < (n_classes := int(prepared.known.max()) + 1):
        reason = (
            f"The known labels have {n_classes} classes. Without them, {k} would be chosen. "
            + choice["reason"]
        )
        return Count(n_classes, candidates, {"reason": reason, "other": []})
    if "related" in task.choice.checks or prepared.known is not None:
        return Count(k, candidates, choice)
    structure = find_structure(prepared, views, weights, k, options.seed)
    chosen = candidates[k - 2]
    chosen["noise_modularity"], _, chosen["noise_likelihood"] = structure.noise
    if not structure.found and (check := noise_check_in(candidates)):
        reason = f"{NO_STRUCTURE} The best, {k}, has {against_noise(check)}."
        return Count(2, candidates, {"reason": reason, "other": []}, structure)
    return Count(k, candidates, choice, structure)


def noise_check_in(candidates: list[Candidate]) -> NoiseCheck | None:
    """The figures of the number that was compared with noise, if one was."""
    for candidate in candidates:
        modularity, likelihood = candidate["noise_modularity"], candidate["noise_likelihood"]
        if modularity is not None and likelihood is not None:
            return {
                "noise": "gaussian",
                "modularity": candidate["modularity"],
                "noise_modularity": modularity,
                "likelihood": candidate["likelihood"],
                "noise_likelihood": likelihood,
            }
    return None


def find_structure(
    prepared: Prepared, views: np.ndarray, weights: Weights, k: int, seed: int
) -> Structure:
    """In the ``views`` with these numbers."""
    rng, device = np.random.default_rng([seed, 6]), weights.values.device
    rows = draw_rows(prepared, views, max(1000, 10 * k), rng)
    some, samples = prepared.dataset.take(rows), _samples(prepared, rows, views, device)
    observed = [*some.observed]
    for v in views.tolist():
        order = column_order(observed[v])
        observed[v] = shuffle_features(observed[v][:, order], rng)[:, np.argsort(order)]
    noise = replace(some, observed=observed)
    places = np.arange(len(rows))
    shuffled = take_samples(Prepared(noise, prepared.preparations), places, views, device)
    return check_structure(samples, shuffled.take(places, samples.mask), weights, k, rng)


def _samples(
    prepared: Prepared, rows: np.ndarray, views: np.ndarray, device: torch.device
) -> Samples:
    return informative_samples(prepared, rows, views, take_samples(prepared, rows, views, device))
