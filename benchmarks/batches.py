"""Batch effects, real and planted: ``python -m benchmarks.batches PANEL STUDIES``."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.running import fit, print_header, print_row, run_on_folders, scores
from harness.cases import DRAWS, Arrays, load_case, load_set
from harness.generated import draw_batches, draw_covariate, with_batch_shifts, with_trend

_PANEL = {"tcga-brca": 0, "cub": 0.3, "handwritten": 0.3, "synthetic3d": 0.3}


def _ari(arrays: Arrays, seed: int, batch: Any = None, **given: Any) -> float:
    return scores(arrays, fit(arrays, batch=batch, random_state=seed, **given).labels_)[2]


def _study(studies: Path, name: str) -> tuple[Arrays, np.ndarray]:
    batch = pd.factorize(pd.read_csv(studies / f"{name}.csv")["batch"])[0]
    return load_set(studies, name), batch


def _sets(panel: Path, studies: Path) -> dict[str, Arrays]:
    sets = {name: load_set(studies, name) for name in ("acc", "cll", "teaseq")}
    return sets | {name: load_case(panel, name, rate, 0) for name, rate in _PANEL.items()}


def real(panel: Path, studies: Path) -> None:
    """With unequal mixes, two batches lose most of the commonest class, and two of the others."""
    asap, batch = _study(studies, "asap")
    commonest = asap.labels == np.bincount(asap.labels).argmax()
    rates = np.where(batch < 2, np.where(commonest, 0.1, 1), np.where(commonest, 1, 0.3))
    kept = np.flatnonzero(np.random.default_rng(0).random(len(batch)) < rates)
    sets = {"asap": (asap, batch), "asap, unequal mixes": (asap.take(kept), batch[kept])}
    print_header("study", "ARI", "with batch", "of each seed")
    for title, (arrays, own) in (sets | {"mosaic": _study(studies, "mosaic")}).items():
        plain, corrected = ([_ari(arrays, d, x) for d in DRAWS] for x in (None, own))
        each = ", ".join(f"{run:.2f}" for run in corrected)
        print_row(title, np.mean(plain), np.mean(corrected), each)


def planted(panel: Path, studies: Path) -> None:
    """With 2, 3 and 4 batches. Half of the samples go to their class's own batch."""
    print_header("data", "ARI", "with idle batches", "shifted", "shifted, with batch")
    rows = []
    for title, arrays in _sets(panel, studies).items():
        runs = []
        for seed in range(12) if len(arrays.labels) < 300 else DRAWS:
            batch = draw_batches(arrays.labels, 2 + seed % 3, 0.5, seed)
            shifted = with_batch_shifts(arrays, batch, seed)
            runs.append([_ari(x, seed, own) for x in (arrays, shifted) for own in (None, batch)])
        rows.append(np.mean(runs, axis=0))
        print_row(title, *rows[-1])
    print_row("**mean**", *np.mean(rows, axis=0))


def unseen(panel: Path, studies: Path) -> None:
    """Each batch in turn is labelled by a fit of the others."""
    sets = {name: _study(studies, name) for name in ("asap", "mosaic")}
    for title, arrays in _sets(panel, studies).items():
        batch = draw_batches(arrays.labels, 3, 0.3, 0)
        sets[f"{title}, shifted"] = with_batch_shifts(arrays, batch, 0), batch
    print_header("data", "ACC in a fit of all", "as a new batch", "with no batch at all", "flagged")
    for title, (arrays, batch) in sets.items():
        together, runs = fit(arrays, batch=batch).labels_, []
        for held in (batch == b for b in np.unique(batch)):
            old, new = (arrays.take(np.flatnonzero(x)) for x in (~held, held))
            model, plain = (fit(old, arrays.n_clusters, batch=x) for x in (batch[~held], None))
            given = {"views": new.views, "mask": new.mask, "batch": batch[held]}
            found = together[held], model.predict(**given), plain.predict(new.views, mask=new.mask)
            runs.append(
                [*(scores(new, x)[0] for x in found), model.outliers(**given).outlier.mean()]
            )
        print_row(title, *np.mean(runs, axis=0))


def _designs(arrays: Arrays, seed: int) -> dict[str, tuple[Arrays, dict[str, Any]]]:
    """By title, the data with its planted effects, and what the fit is told."""
    labels, rng = arrays.labels, np.random.default_rng(seed)
    site, plate = draw_batches(labels, 2, 0.3, seed), draw_batches(labels, 4, 0, seed + 100)
    designs: dict[str, tuple[Arrays, dict[str, Any]]] = {"clean": (arrays, {})}
    for title, own in (("crossed columns", plate), ("nested columns", 2 * site + plate % 2)):
        shifted = with_batch_shifts(with_batch_shifts(arrays, site, seed), own, seed + 100)
        designs[title] = shifted, {"batch": pd.DataFrame({"site": site, "plate": own})}
    apart, along = (draw_covariate(labels, follow, seed) for follow in (0, 0.7))
    gaps = np.where(rng.random(len(labels)) < 0.2, np.nan, apart)
    return designs | {
        "trend, not named": (with_trend(arrays, apart, seed, 0.5), {}),
        "trend": (with_trend(arrays, apart, seed, 0.5), {"covariates": apart}),
        "with gaps": (with_trend(arrays, apart, seed, 0.5), {"covariates": gaps}),
        "along the classes": (with_trend(arrays, along, seed, 0.5), {"covariates": along}),
        "along them, no effect": (arrays, {"covariates": draw_covariate(labels, 0.9, seed)}),
    }


def columns(panel: Path, studies: Path) -> None:
    """Two batch columns, and a covariate."""
    sets = {"acc": load_set(studies, "acc")}
    sets |= {name: load_case(panel, name, _PANEL[name], 0) for name in ("tcga-brca", "cub")}
    print_header("data", *_designs(sets["acc"], 0))
    for title, arrays in sets.items():
        runs = [
            [_ari(x, seed, **given) for x, given in _designs(arrays, seed).values()]
            for seed in range(2)
        ]
        print_row(title, *np.mean(runs, axis=0))


if __name__ == "__main__":
    run_on_folders(__doc__, real, planted, unseen, columns)
