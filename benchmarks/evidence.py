"""The evidence beside whole refits: ``python -m benchmarks.evidence PANEL STUDIES``."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from benchmarks.running import fit, print_header, print_row, run_tables
from harness.cases import Arrays
from harness.generated import draw_batches, draw_known, with_batch_shifts
from icer_core.equations.partitions import (
    best_jaccard,
    best_matching,
    changed_fraction,
    cross_table,
)
from icer_core.options import Options
from icer_core.result.in_memory import fit_result

Sets = dict[str, Arrays]
Given = Mapping[str, dict[str, Any]]  # by data set, the arguments that have a value per sample


def _refits(arrays: Arrays) -> range:
    """Their seeds, which no answer of the fit with seed 0 uses."""
    return range(100, 112 if len(arrays.labels) < 700 else 106)


def stability(sets: Sets, preset: str, given: Given | None = None) -> None:
    """Beside each cluster's mean Jaccard index over whole fits of 70% of the samples."""
    print_header("data", "stability", "in refits", "mean error of a cluster")
    errors = []
    for title, arrays in sets.items():
        own, runs = given[title] if given else {}, []
        model, n, k = fit(arrays, preset=preset, **own), len(arrays.labels), arrays.n_clusters
        for seed in _refits(arrays):
            rows = np.random.default_rng(seed).permutation(n)[: round(0.7 * n)]
            some = {name: values[rows] for name, values in own.items()}
            again = fit(arrays.take(rows), k, preset=preset, random_state=seed, **some).labels_
            runs.append(best_jaccard(cross_table(model.labels_[rows], again, (k, k))))
        said, true = (
            model.stability(arrays.views, mask=arrays.mask, **own),
            np.nanmean(runs, axis=0),
        )
        errors.append(np.nanmean(abs(said - true)))  # known labels can leave a cluster empty
        print_row(title, np.nanmean(said), np.nanmean(true), errors[-1])
    print_row("**mean**", "", "", np.mean(errors))


def probabilities(sets: Sets, preset: str) -> None:
    """How many of the samples with a confidence of 0.8 to 0.9 keep their cluster in refits."""
    print_header("data", "samples", "keep it with another seed", "in 80% of the samples")
    totals = np.zeros((2, 2))
    for title, arrays in sets.items():
        model, n, k = fit(arrays, preset=preset), len(arrays.labels), arrays.n_clusters
        doubtful, counts = (model.confidence_ >= 0.8) & (model.confidence_ < 0.9), np.zeros((2, 2))
        for own, fraction in zip(counts, (1, 0.8), strict=True):
            for seed in _refits(arrays)[:4]:
                rows = np.random.default_rng(seed).permutation(n)[: round(fraction * n)]
                again = fit(arrays.take(rows), k, preset=preset, random_state=seed).labels_
                matched = best_matching(cross_table(model.labels_[rows], again, (k, k)))[again]
                own += (matched == model.labels_[rows])[doubtful[rows]].sum(), doubtful[rows].sum()
        print_row(title, doubtful.sum(), *(counts[:, 0] / counts[:, 1].clip(1)))
        totals += counts
    print_row("**all**", "", *(totals[:, 0] / totals[:, 1].clip(1)))


def intervals(sets: Sets, preset: str, given: Given | None = None) -> None:
    """Each of the fits with other seeds gives its interval, and the others' shares test it."""
    print_header("data", "held", "width", "of the refits' central 95%")
    rows = []
    for title, arrays in sets.items():
        own = given[title] if given else {}
        models = [fit(arrays, preset=preset, random_state=seed, **own) for seed in _refits(arrays)]
        shares = np.array([model.contributions_ for model in models])
        ends = np.array([[view["interval"] for view in m.view_contributions_] for m in models])
        held = (ends[:, None, :, 0] <= shares) & (shares <= ends[:, None, :, 1])
        # So few refits would understate the central range, so it is that of a normal distribution.
        central = 2 * 1.96 * shares.std(axis=0, ddof=1).mean()
        rows.append([held[~np.eye(len(models), dtype=bool)].mean(), np.diff(ends).mean(), central])
        print_row(title, *rows[-1])
    print_row("**mean**", *np.mean(rows, axis=0))


def ablation(sets: Sets, preset: str) -> None:
    """Beside one more fit, on a data set that lacks the view."""
    print_header("data", "`changed`, by view", "in a refit", "by chance", "mean error")
    pairs: list[tuple[float, float]] = []
    for title, arrays in sets.items():
        model, k, true = fit(arrays, preset=preset), arrays.n_clusters, []
        said = model.ablation(arrays.views, mask=arrays.mask)
        for v in range(len(arrays.views)):
            views, mask = arrays.views[:v] + arrays.views[v + 1 :], np.delete(arrays.mask, v, 1)
            rows = np.flatnonzero(mask.any(axis=1))
            rest = Arrays(views, mask, arrays.labels).take(rows)
            again = fit(rest, k, preset=preset, random_state=100).labels_
            true.append(changed_fraction(cross_table(model.labels_[rows], again, (k, k))))
        pairs += zip(said.changed, true, strict=True)
        listed = (", ".join(f"{x:.2f}" for x in values) for values in (said.changed, true))
        print_row(title, *listed, said.changed_by_chance.mean(), abs(said.changed - true).mean())
    rank = f"rank agreement {spearmanr(pairs).statistic:.2f}"
    print_row("**all views**", rank, "", "", abs(np.diff(pairs)).mean())


def guided(sets: Sets, preset: str) -> None:
    """Stability and the intervals with a tenth of the labels known, and with three batches."""
    known = {title: {"known_labels": draw_known(x.labels, 0.1, 0)} for title, x in sets.items()}
    batches = {title: {"batch": draw_batches(x.labels, 3, 0.5, 0)} for title, x in sets.items()}
    shifted = {t: with_batch_shifts(x, batches[t]["batch"], 0) for t, x in sets.items()}
    for data, given in ((sets, known), (shifted, batches)):
        stability(data, preset, given)
        intervals(data, preset, given)


def cost(sets: Sets, preset: str) -> None:
    print_header("data", "seconds for `fit`", "a job, in fits")
    fit(next(iter(sets.values())), preset=preset)  # the first fit loads libraries
    for title, arrays in sets.items():
        started = time.process_time()
        fit(arrays, preset=preset)
        between = time.process_time()
        fit_result(
            arrays.dataset(), Options.parse({"n_clusters": arrays.n_clusters, "preset": preset})
        ).findings()
        ratio = (time.process_time() - between) / (between - started)
        print_row(title, f"{between - started:.1f}", f"{ratio:.2f}")


if __name__ == "__main__":
    run_tables(__doc__, stability, probabilities, intervals, ablation, guided, cost)
