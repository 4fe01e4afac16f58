"""Edited results against whole fits: ``python -m benchmarks.edits PANEL STUDIES``."""

from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.running import fit_tuned, print_header, print_row, run_on_folders
from harness.cases import Arrays, load_case
from harness.generated import gaussian, gaussian_views, many_samples, own_grouping
from icer_core.devices import CPU
from icer_core.equations.partitions import best_jaccard, best_matching, cross_table
from icer_core.evidence.stability import measure_stability
from icer_core.experiments.missingness import mask_with_rates
from icer_core.model.editing import edit_fit
from icer_core.model.fitting import Fit
from icer_core.reports.edits import Edit

_PAIRS, _DRAWS, _REFITS = 3, range(2), 3


def _edit(parent: Fit, **fields: Any) -> Fit:
    return edit_fit(parent, Edit.parse(fields))


def _fit(arrays: Arrays, k: int, seed: int) -> Fit:
    """``fit_tuned`` takes K from the labels, and nothing else."""
    return fit_tuned(arrays._replace(labels=np.arange(len(arrays.labels)) % k), seed)


def _stability(fit: Fit) -> np.ndarray:
    found = measure_stability(fit.model, fit.prepared, fit.labels, fit.confidence, CPU, _REFITS)
    return np.array([cluster["stability"] for cluster in found.clusters])


def _shares(fit: Fit) -> np.ndarray:
    return np.array([view["share"] for view in fit.model.contributions])


def _table(arrays: Arrays, fit: Fit) -> np.ndarray:
    """The samples by true class and by cluster."""
    shape = arrays.n_clusters, fit.model.predictor.n_clusters
    return cross_table(arrays.labels.astype(int), fit.labels, shape)


def splits(panel: Path, studies: Path) -> None:
    """The pairs of types that a fit confuses most are merged, and split again.

    The ARI is on the merged cluster's samples of those two types.
    """
    print_header("study", "types", "samples", "the fit's ARI", "the split's", "its stability")
    for name in ("teaseq", "mosaic"):
        arrays = load_case(studies, name, 0, 0)
        parent = fit_tuned(arrays, 0)
        table = _table(arrays, parent)
        cluster_of = best_matching(table.T)
        confused = table[:, cluster_of] + table[:, cluster_of].T
        pairs = sorted(combinations(range(len(table)), 2), key=lambda pair: -confused[pair])
        for pair in pairs[:_PAIRS]:
            group = cluster_of[[*pair]]
            child = _edit(_edit(parent, merge=[group]), split={group.min(): 2})
            rows = np.isin(parent.labels, group) & np.isin(arrays.labels, pair)
            scores = [
                adjusted_rand_score(arrays.labels[rows], x.labels[rows]) for x in (parent, child)
            ]
            stability = _stability(child)[[group.min(), -1]].min()
            print_row(f"`{name}`", f"{pair[0]} and {pair[1]}", rows.sum(), *scores, stability)


def _wide(seed: int) -> Arrays:
    rng = np.random.default_rng([21, seed])
    views, labels = gaussian([200, 120, 80, 50], [200, 50, 20], 9, rng)
    return Arrays(views, mask_with_rates(len(labels), np.full(3, 0.3), rng), labels)


_BLOBS: dict[str, Callable[[int], Arrays]] = {
    "8 features": lambda seed: gaussian_views(n=320, k=4, seed=seed),
    "unequal sizes, up to 200 features": _wide,
}


def _merge_far(arrays: Arrays, seed: int) -> tuple[Fit, list[int]]:
    return _edit(_fit(arrays, 4, seed), merge=[[0, 3]]), [0]


def _merge_halves(arrays: Arrays, seed: int) -> tuple[Fit, list[int]]:
    parent = _fit(arrays, 5, seed)
    classes = _table(arrays, parent).argmax(axis=0)
    halves = np.flatnonzero(classes == np.bincount(classes).argmax())
    return _edit(parent, merge=[halves]), [halves.min()]


def _split_blob(arrays: Arrays, seed: int) -> tuple[Fit, list[int]]:
    return _edit(_fit(arrays, 4, seed), split={0: 2}), [0, 4]


def _split_two(arrays: Arrays, seed: int) -> tuple[Fit, list[int]]:
    parent = _fit(arrays, 3, seed)
    both = int(np.bincount(_table(arrays, parent).argmax(axis=1)).argmax())
    return _edit(parent, split={both: 2}), [both, 3]


# Each gives the child of a fit of four blobs, and its edited clusters.
_EDITS = {
    "merge two blobs": _merge_far,
    "split one blob": _split_blob,
    "merge the halves of a blob": _merge_halves,
    "split two blobs": _split_two,
}


def _in_whole_refits(arrays: Arrays, child: Fit) -> np.ndarray:
    """The Jaccard indices in plain fits of 70% of the samples, with the child's K."""
    n, k, runs = len(arrays.labels), child.model.predictor.n_clusters, []
    for seed in range(1, 1 + _REFITS):
        rows = np.random.default_rng(seed).permutation(n)[: round(0.7 * n)]
        again = _fit(arrays.take(rows), k, seed).labels
        runs.append(best_jaccard(cross_table(child.labels[rows], again, (k, k))))
    return np.mean(runs, axis=0)


def stability(panel: Path, studies: Path) -> None:
    """Of the edited clusters, and the least of the others. Each is a range over the draws."""
    print_header("blobs", "edit", "edited", "in whole refits", "others", "in whole refits")
    for title, draw in _BLOBS.items():
        for name, make in _EDITS.items():
            cells: list[list[float]] = [[], [], [], []]
            for seed in _DRAWS:
                child, edited = make(arrays := draw(seed), seed)
                for i, found in enumerate((_stability(child), _in_whole_refits(arrays, child))):
                    cells[i] += found[edited].tolist()
                    cells[i + 2].append(np.delete(found, edited).min())
            print_row(title, name, *(f"{min(x):.2f} to {max(x):.2f}" for x in cells))


def _graded(seed: int) -> Arrays:
    """Four blobs. One view tells all apart, one only two pairs, and one does so faintly."""
    rng, labels = np.random.default_rng([22, seed]), np.arange(400) % 4
    views = [
        gap * np.eye(4, 20)[groups] + rng.standard_normal((400, 20))
        for gap, groups in ((4, labels), (4, labels // 2), (2, labels))
    ]
    return Arrays(views, mask_with_rates(400, np.full(3, 0.1), rng), labels)


def shares(panel: Path, studies: Path) -> None:
    """An edit that leads to the clusters of a fit with another K, beside that fit.

    The gaps are the largest over the views. ``held`` counts the shares of the same edit under
    other seeds that lie in the interval.
    """

    def merged(arrays: Arrays, seed: int) -> Fit:
        parent = _fit(arrays, 4, seed)
        pairs = _table(arrays, parent).argmax(axis=0) // 2
        return _edit(parent, merge=[np.flatnonzero(pairs == j) for j in (0, 1)])

    def split(arrays: Arrays, seed: int) -> Fit:
        return _edit(_fit(arrays, 2, seed), split={0: 2, 1: 2})

    print_header("edit", "the parent's gap to the fit", "the child's", "half width", "held")
    for title, make, before, after in (("4 into 2", merged, 4, 2), ("2 into 4", split, 2, 4)):
        gaps, widths, held = [], [], []
        for draw in _DRAWS:
            arrays = _graded(draw)
            child, whole = make(arrays, 0), _shares(_fit(arrays, after, 0))
            gaps.append([abs(_shares(x) - whole).max() for x in (_fit(arrays, before, 0), child)])
            low, high = np.array([view["interval"] for view in child.model.contributions]).T
            others = np.array([_shares(make(arrays, seed)) for seed in (1, 2, 3)])
            widths.append((high - low).mean() / 2)
            held += [*((low <= others) & (others <= high)).flat]
        print_row(title, *np.mean(gaps, axis=0), np.mean(widths), f"{sum(held)} of {len(held)}")


def alternatives(panel: Path, studies: Path) -> None:
    """The samples that the edit's model labels otherwise than the alternative did."""
    print_header("data", "samples", "of each alternative")
    sets = {name: load_case(studies, name, 0, 0) for name in ("acc", "blca", "teaseq")}
    sets |= {"a view's own grouping": own_grouping(0)[0], "ten blobs": many_samples(10_000)}
    for title, arrays in sets.items():
        parent = fit_tuned(arrays, 0)
        differing = [
            str((_edit(parent, alternative=x["number"]).labels != x["labels"]).sum())
            for x in parent.alternatives or []
        ]
        print_row(title, len(arrays.labels), ", ".join(differing) or "it has none")


if __name__ == "__main__":
    run_on_folders(__doc__, splits, stability, shares, alternatives)
