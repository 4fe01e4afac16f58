"""Whether each cluster comes back when a part of the samples is clustered from scratch."""

import math
from collections.abc import Callable

import numpy as np
import torch

from icer_core.devices import explain_out_of_memory
from icer_core.equations.partitions import best_jaccard, cross_table
from icer_core.model.fitted import Model
from icer_core.model.refit import hastened, refit, rows_to_refit
from icer_core.model.task import Task
from icer_core.network.tuning import TUNING
from icer_core.preparation.prepared import Prepared
from icer_core.reports.clusters import Cluster

_FRACTION = 0.7
_TOLD = 0.6  # of each known class: enough to guide a refit, and the rest is enough to score it

Refit = Callable[[np.ndarray, np.ndarray | None, int], np.ndarray]


def describe_clusters(
    model: Model,
    prepared: Prepared,
    labels: np.ndarray,
    confidence: np.ndarray,
    device: torch.device,
    n_refits: int | None = None,
) -> list[Cluster]:
    """Among these samples, as the model labelled them. The refits use the fit's views."""
    k, rows = model.predictor.n_clusters, rows_to_refit(model, prepared, labels, "Stability")

    def again(some: np.ndarray, told: np.ndarray | None, seed: int) -> np.ndarray:
        options = model.options.model_copy(update={"n_clusters": k, "seed": seed})
        task = Task(prepared, options, model.view_choice, rows[some], told, device, TUNING)
        return refit(hastened(task), labels[rows[some]])

    with explain_out_of_memory(device):
        known, seed = prepared.known_among(rows), model.options.seed
        stability = cluster_stability(again, labels[rows], known, k, seed, n_refits)
    sizes, sure = (np.bincount(labels + 1, x, k + 1)[1:] for x in (None, confidence))
    return [
        {
            "cluster": j,
            "size": int(sizes[j]),
            "stability": float(stability[j]),
            "confidence": float(sure[j] / max(sizes[j], 1)),
        }
        for j in range(k)
    ]


def cluster_stability(
    refit: Refit,
    labels: np.ndarray,
    known: np.ndarray | None,
    n_clusters: int,
    seed: int,
    n_refits: int | None = None,
) -> np.ndarray:
    """(K,): each cluster's mean Jaccard index with its best match, after Hennig (2007).

    ``refit`` takes some rows, the classes that it is told and a seed, and labels those rows. It is
    scored only on the samples whose ``known`` class it was not told.
    """
    k, n, rng = n_clusters, len(labels), np.random.default_rng([seed, 3])
    runs: list[np.ndarray] = []
    while len(runs) < (n_refits or _refits_needed(n, runs)):
        rows = rng.permutation(n)[: max(round(_FRACTION * n), k)]
        told = None if known is None else withhold_labels(known[rows], rng)
        again = refit(rows, told, int(rng.integers(2**32)))
        scored = labels[rows] if told is None else np.where(told < 0, labels[rows], -1)
        runs.append(best_jaccard(cross_table(scored, again, (k, k))))
    return np.ma.masked_invalid(runs).mean(axis=0).filled(0)


def withhold_labels(known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The ``known`` classes, with a random part of each set to -1. A class keeps at least one."""
    told = known.copy()
    for name in np.unique(known[known >= 0]):
        members = rng.permutation(np.flatnonzero(known == name))
        told[members[math.ceil(_TOLD * len(members)) :]] = -1
    return told


def _refits_needed(n: int, runs: list[np.ndarray]) -> int:
    """In a small set a refit is cheap, and a few samples can tip it to another answer."""
    found = np.ma.masked_invalid(runs)
    if len(runs) < 3 or found.min() > 0.99:
        return 3
    if n < (250 if found.std(axis=0).mean() > 0.05 else 120):
        return 12
    return 5 if n < 1000 else 3
