"""The tree of the clusterings at every K, after Zappia and Oshlack (2018).

Whole refits at each K would cost as many times the stability of one. So each subset of the samples
is learnt once and then swept for every K. ``benchmarks.counts`` checks that against whole refits.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import torch

from icer_core.devices import explain_out_of_memory
from icer_core.equations.partitions import best_jaccard, cross_table
from icer_core.evidence.stability.refits import FRACTION, mean_over_refits
from icer_core.model.counting import learns_what_views_share, rows_needed, start_sweep
from icer_core.model.fitted import Model
from icer_core.model.refit import bounded_rows, withhold_labels
from icer_core.model.steps import learn
from icer_core.model.task import Task
from icer_core.network.checkpoints import Journal
from icer_core.network.tuning import TUNING
from icer_core.preparation.prepared import Prepared
from icer_core.reports.counts import Flow, Resolution

_N_REFITS = 3  # the fewest that stability makes


def resolution_tree(
    model: Model,
    prepared: Prepared,
    labels: Mapping[int, np.ndarray],
    device: torch.device,
    measured: Mapping[int, Sequence[float]] = {},
    progress: Callable[[float], None] = lambda _: None,
) -> list[Resolution]:
    """``labels`` has each K's, and ``measured`` the stabilities that whole refits have given."""
    if not labels:
        return []
    with explain_out_of_memory(device):
        stabilities = {
            **_estimate_stabilities(model, prepared, labels, device, progress),
            **measured,
        }
    tree: list[Resolution] = []
    for k, own in labels.items():
        sizes, order = np.bincount(own[own >= 0], minlength=k), [*range(k)]
        if tree:
            above = tree[-1]
            before = labels[above["n_clusters"]].astype(np.int64)
            table = cross_table(before, own, (above["n_clusters"], k))
            above["flows"], order = _flows(table), _order_below(table[above["order"]])
        tree.append(
            {
                "n_clusters": k,
                "sizes": sizes.tolist(),
                "stabilities": [*map(float, stabilities[k])],
                "order": order,
                "flows": [],
            }
        )
    return tree


def _flows(table: np.ndarray) -> list[Flow]:
    return [
        {"source": source, "target": target, "size": int(table[source, target])}
        for source, target in np.argwhere(table).tolist()
    ]


def _order_below(table: np.ndarray) -> list[int]:
    """The columns, each at the mean place of its samples among the rows."""
    places = np.arange(len(table)) @ table / table.sum(axis=0).clip(1)
    return np.argsort(places, kind="stable").tolist()


def _estimate_stabilities(
    model: Model,
    prepared: Prepared,
    labels: Mapping[int, np.ndarray],
    device: torch.device,
    progress: Callable[[float], None],
) -> dict[int, list[float]]:
    """Each cluster's mean Jaccard index with its best match, as in ``stability``."""
    most, rng = max(labels), np.random.default_rng([model.options.seed, 12])
    rows = bounded_rows(prepared, labels[most], most, model.predictor.used, model.options.seed)
    n_drawn = int(np.clip(round(FRACTION * len(rows)), most, rows_needed(most)))
    runs: dict[int, list[np.ndarray]] = {k: [] for k in labels}
    for i in range(_N_REFITS):
        some = rng.permutation(rows)[:n_drawn]
        known = prepared.known_among(some)
        told = None if known is None else withhold_labels(known, rng)
        options = model.options.model_copy(update={"seed": int(rng.integers(2**32))})
        task = Task(prepared, options, model.view_choice, some, told, device, TUNING)
        scored = np.ones(len(some), bool) if told is None else told < 0
        for j, (k, again) in enumerate(_sweep_anew(task, [*labels], rng), 1):
            table = cross_table(labels[k][some][scored].astype(np.int64), again[scored], (k, k))
            runs[k].append(best_jaccard(table))
            progress((i + j / len(labels)) / _N_REFITS)
    return {k: mean_over_refits(x).tolist() for k, x in runs.items()}


@torch.no_grad()
def _sweep_anew(
    task: Task, counts: list[int], rng: np.random.Generator
) -> Iterator[tuple[int, np.ndarray]]:
    """The fit's own embedding has seen every sample, and would make its clusters look stabler."""
    learned = None
    if learns_what_views_share(task.options):
        learned = learn(task, Journal(task.options))
    sweep = start_sweep(task, learned, max(counts), rng)
    for k in counts:
        labels = sweep.cluster(k)
        if task.guidance is not None:
            labels = sweep.guided(labels, k, task.guidance)
        yield k, labels.cpu().numpy()
