"""Auto's choice and its resolutions: ``python -m benchmarks.counts PANEL STUDIES``."""

import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from benchmarks.running import fit, print_header, print_row, run_on_folders, scores
from benchmarks.tuning_set import STUDIES, held_out_cases
from harness.cases import Arrays, load_case, read_cases
from harness.generated import gaussian_views
from icer_core.data.validation import build_dataset
from icer_core.equations.partitions import best_jaccard, cross_table
from icer_core.model.fitting import fit_model
from icer_core.options import Options
from icer_core.reports.edits import Edit
from icer_core.result.in_memory import MemoryResult

_TREE_STUDIES = ("cll", "scgem", "nci60", "teaseq")
_TREE_CASES = {"tcga-brca": 0, "bbcsport": 0.3}
_TREE_COUNTS = (2, 6, 12)
_REFIT_SEEDS = range(100, 104)


def _choices(sets: Iterable[tuple[str, Arrays]]) -> np.ndarray:
    """Prints a row for each set, and gives its ARI, its best ARI and its cost."""
    rows = []
    for title, arrays in sets:
        started = time.process_time()
        model = fit(arrays, "auto")
        between = time.process_time()
        fit(arrays, model.n_clusters_)
        cost = (between - started) / (time.process_time() - between)
        ari = {k: scores(arrays, x.to_numpy())[2] for k, x in model.resolutions_.items()}
        chosen, best = model.n_clusters_, max(ari, key=lambda k: ari[k])
        print_row(title, arrays.n_clusters, chosen, ari[chosen], best, ari[best], f"{cost:.1f}")
        rows.append((ari[chosen], ari[best], cost))
    return np.array(rows)


def _print_groups(groups: dict[str, Iterable[tuple[str, Arrays]]]) -> None:
    def print_mean(title: str, rows: np.ndarray) -> None:
        chosen, best, cost = rows.mean(axis=0)
        print_row(f"**mean of the {len(rows)} {title}**", "", "", chosen, "", best, f"{cost:.1f}")

    fit(gaussian_views())  # the first fit of a process loads libraries, which is no cost of auto
    print_header("data", "true K", "chosen K", "ARI", "best K", "ARI", "cost in fits")
    found = []
    for title, sets in groups.items():
        found.append(_choices(sets))
        print_mean(title, found[-1])
    print_mean("together", np.concatenate(found))


def studies(panel: Path, studies: Path) -> None:
    """The cost is that of a whole fit with auto, over that of a fit with the K that it chose."""
    _print_groups(
        {
            title: [(f"`{name}`", load_case(studies, name, 0, 0)) for name in names]
            for title, names in STUDIES.items()
        }
    )


def others(panel: Path, studies: Path) -> None:
    """The panel's sets at their first rates, if auto reaches their K, and the held-out tables."""
    rates = {case.name: case.rate for case in reversed(read_cases(panel))}
    sets = ((name, load_case(panel, name, rates[name], 0)) for name in sorted(rates))
    _print_groups(
        {
            "of the panel": ((name, arrays) for name, arrays in sets if arrays.n_clusters <= 20),
            "held out": ((name, draw(0)) for name, draw in held_out_cases().items()),
        }
    )


def _in_whole_refits(arrays: Arrays, labels: np.ndarray, k: int) -> np.ndarray:
    """Each cluster's mean Jaccard index over fits of 70% of the samples."""
    runs = []
    for seed in _REFIT_SEEDS:
        rows = np.random.default_rng(seed).permutation(len(labels))[: round(0.7 * len(labels))]
        again = fit(arrays.take(rows), k, random_state=seed).labels_
        runs.append(best_jaccard(cross_table(labels[rows].astype(int), again, (k, k))))
    return np.ma.masked_invalid(runs).mean(axis=0).filled(0)


def tree(panel: Path, studies: Path) -> None:
    """The tree's stabilities, beside whole refits and ``stability`` after taking the resolution."""
    sets = {name: load_case(studies, name, 0, 0) for name in _TREE_STUDIES}
    sets |= {name: load_case(panel, name, rate, 0) for name, rate in _TREE_CASES.items()}
    titles = "in the tree", "in refits", "once taken"
    print_header("data", "K", *titles, "error against refits", "against once taken")
    rows = []
    for title, arrays in sets.items():
        dataset, options = build_dataset(arrays.views, arrays.mask), Options(n_clusters="auto")
        result = MemoryResult.of(fit_model(dataset, options, torch.device("cpu")))
        shown = {x["n_clusters"]: np.array(x["stabilities"]) for x in result.parts.resolution_tree}
        for k in (k for k in _TREE_COUNTS if k in shown and k != result.parts.n_clusters):
            child = result.edit_by(Edit.parse({"resolution": k}))
            taken = np.array([cluster["stability"] for cluster in child.parts.clusters])
            true = _in_whole_refits(arrays, child.fit.labels, k)
            errors = abs(shown[k] - true).mean(), abs(shown[k] - taken).mean()
            rows.append([shown[k].mean(), true.mean(), taken.mean(), *errors])
            print_row(title, k, *rows[-1])
    print_row("**mean**", "", *np.mean(rows, axis=0))


if __name__ == "__main__":
    run_on_folders(__doc__, studies, others, tree)
