"""The number of clusters of a data set, and whether it has any."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icer_core.equations.assignment import as_members, largest_first
from icer_core.model.task import Task
from icer_core.network.networks import Network
from icer_core.network.samples import informative_samples, take_samples
from icer_core.options import Options
from icer_core.preparation.fingerprints import column_order
from icer_core.preparation.landmarks import choose_rows, draw_rows, with_known
from icer_core.preparation.prepared import Prepared
from icer_core.progress import Reporter
from icer_core.reports.counts import Candidate, CountChoice, NoiseCheck, against_noise
from icer_core.search.cluster_count import choose_cluster_count
from icer_core.search.structure import Structure, check_structure, shuffle_features
from icer_core.search.sweep import Sweep
from icer_core.search.views import Weights

_ROWS, _ROWS_PER_CLUSTER = 2000, 30  # fewer than the search sees, since each K pays for them
_FEWEST_MEMBERS = 5  # of a cluster on average, which bounds K in a small set

NO_STRUCTURE = (
    "No number of clusters fits much better than it would fit noise, so the least is used."
)


class Swept(NamedTuple):
    """The ``labels`` of the samples in ``rows``, for each number of clusters."""

    rows: np.ndarray
    labels: dict[int, np.ndarray]


class Count(NamedTuple):
    """All but ``n_clusters`` comes from auto. Views that agree need no ``structure``."""

    n_clusters: int
    candidates: list[Candidate]
    choice: CountChoice | None = None
    structure: Structure | None = None
    swept: Swept | None = None


@torch.no_grad()
def count_clusters(task: Task, learned: Network | None, report: Reporter) -> Count:
    """It has random numbers of its own, so that a fit with the K it chose gives the same labels."""
    options = task.options
    if options.n_clusters != "auto":
        return Count(options.n_clusters, [])
    report("choosing")
    rng = np.random.default_rng([options.seed, 2])
    some = _thinned(task, rng)
    most = int(np.clip(len(some.rows) // _FEWEST_MEMBERS, 2, options.max_clusters))
    sweep, labels = start_sweep(some, learned, most, rng), {}
    for k in range(2, most + 1):
        labels[k] = sweep.cluster(k)
        report("choosing")
    count = Count(*choose_cluster_count(sweep, labels, rng))

    if (known := some.guidance) is not None and task.prepared.known is not None:
        n_classes = int(task.prepared.known.max()) + 1
        count = _with_room_for(n_classes, count)
        labels = {k: sweep.guided(x, k, known) for k, x in labels.items() if k >= n_classes}
    else:
        labels = {k: _numbered_by_size(x, k) for k, x in labels.items()}
        if "related" not in task.choice.checks:
            count = _against_noise(task, count)
    return count._replace(swept=Swept(some.rows, {k: x.cpu().numpy() for k, x in labels.items()}))


def start_sweep(task: Task, learned: Network | None, most: int, rng: np.random.Generator) -> Sweep:
    """On the task's rows, for up to ``most`` clusters."""
    embedding = None
    if learned and learns_what_views_share(task.options):
        embedding = learned.embed(task.informative)
    return Sweep(task.informative, task.weights, most, rng, embedding)


def learns_what_views_share(options: Options) -> bool:
    """The paper's autoencoders only learn to copy their views, which a sweep has anyway."""
    return options.preset == "default" and options.pretrain_epochs > 0


def rows_needed(most_clusters: int) -> int:
    return max(_ROWS, _ROWS_PER_CLUSTER * most_clusters)


def _thinned(task: Task, rng: np.random.Generator) -> Task:
    """The task's own rows have the rare clusters that it sought out, and these a part of them."""
    limit = rows_needed(task.options.max_clusters)
    if len(task.rows) <= limit:
        return task
    rows = task.rows[choose_rows(task.samples.mask, limit, rng)]
    rows = with_known(task.prepared, task.views.numbers, rows, limit // 5, rng)
    return replace(task, rows=rows, known=task.prepared.known_among(rows))


def _numbered_by_size(labels: Tensor, k: int) -> Tensor:
    return largest_first(as_members(labels, k)).argsort()[labels]


def _with_room_for(n_classes: int, count: Count) -> Count:
    if count.n_clusters < n_classes:
        reason = (
            f"The known labels have {n_classes} classes. Without them, {count.n_clusters} would "
            "be chosen."
        )
        return Count(n_classes, count.candidates, {"reason": reason, "other": []})
    assert count.choice is not None
    other = [k for k in count.choice["other"] if k >= n_classes]
    return count._replace(choice={"reason": count.choice["reason"], "other": other})


def _against_noise(task: Task, count: Count) -> Count:
    k, candidates = count.n_clusters, count.candidates
    views, seed = task.views.numbers, task.options.seed
    structure = find_structure(task.prepared, views, task.weights, k, seed)
    chosen = candidates[k - 2]
    chosen["noise_modularity"], _, chosen["noise_likelihood"] = structure.noise
    if not structure.found and (check := noise_check_in(candidates)):
        reason = f"{NO_STRUCTURE} The best, {k}, has {against_noise(check)}."
        return Count(2, candidates, {"reason": reason, "other": []}, structure)
    return count._replace(structure=structure)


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
    some = prepared.dataset.take(rows)
    samples = take_samples(prepared, rows, views, device)
    samples = informative_samples(prepared, rows, views, samples)
    observed = [*some.observed]
    for v in views.tolist():
        order = column_order(observed[v])
        observed[v] = shuffle_features(observed[v][:, order], rng)[:, np.argsort(order)]
    noise = replace(some, observed=observed)
    places = np.arange(len(rows))
    shuffled = take_samples(Prepared(noise, prepared.preparations), places, views, device)
    return check_structure(samples, shuffled.take(places, samples.mask), weights, k, rng)
