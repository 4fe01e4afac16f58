"""Values as they were measured: ``python -m benchmarks.preparation PANEL STUDIES``."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestCentroid

from benchmarks.running import fit, print_header, print_row, run_on_folders, scores
from harness.cases import DRAWS, Arrays, load_case
from harness.measured import CASES, CLASSES
from icer_core import ICER

_AS_GIVEN = {"view_depths": "none", "view_gaps": "mean", "view_gap_marks": "none"}
_N_MARKERS = 60


def _ari(arrays: Arrays, seed: int, **options: Any) -> float:
    return scores(arrays, fit(arrays, random_state=seed, **options).labels_)[2]


def generated(panel: Path, studies: Path) -> None:
    print_header("case", "mean ARI", "least", "with depth kept and means for gaps")
    for title, case in CASES.items():
        views = [case.draw(np.random.default_rng([9, seed])) for seed in range(5)]
        draws = [Arrays([x], np.ones((len(x), 1), bool), CLASSES) for x in views]
        found = [_ari(arrays, seed) for seed, arrays in enumerate(draws)]
        plain = [_ari(arrays, seed, **_AS_GIVEN) for seed, arrays in enumerate(draws[:2])]
        print_row(title, np.mean(found), min(found), np.mean(plain))


def raw(panel: Path, studies: Path) -> None:
    print_header("study", "ARI when normalised", "as raw counts")
    for name in (path.stem for path in sorted(studies.glob("*-raw.npz"))):
        pair = name.removesuffix("-raw"), name
        found = [np.mean([_ari(load_case(studies, x, 0, d), d) for d in DRAWS]) for x in pair]
        print_row(f"`{pair[0]}`", *found)


def some_features(panel: Path, studies: Path) -> None:
    """How often a held-out third gets the label that all features of its first view give."""
    print_header("study", f"{_N_MARKERS} markers", "nearest centroid", "every other", "centroid")
    for name in ("teaseq", "mosaic", "patchseq", "stad", "brca", "cptac_ucec", "teaseq-raw"):
        arrays = load_case(studies, name, 0, 0)
        views = {str(v): pd.DataFrame(x).add_prefix("f") for v, x in enumerate(arrays.views)}
        fitted, seen = np.arange(len(arrays.labels)) % 3 > 0, arrays.mask[:, 0]
        known = {view: x[fitted] for view, x in views.items()}
        model, table = ICER(arrays.n_clusters).fit(known), views["0"]
        markers = model.markers(known, top=_N_MARKERS).query("view == '0'")
        in_turn = markers.feature.iloc[np.argsort(markers.groupby("cluster").cumcount())]
        new, found = table[~fitted & seen], []
        whole = model.predict({"0": new})
        for features in (in_turn.unique()[:_N_MARKERS], table.columns[::2]):
            values = table[features].fillna(table[features].mean())
            if name.endswith("-raw"):
                totals = values.sum(axis=1).clip(lower=1)
                values = np.log1p(values.div(totals / totals[seen].median(), axis=0))
            rival = NearestCentroid().fit(values[fitted & seen], model.labels_[seen[fitted]])
            answers = model.predict({"0": new[features]}), rival.predict(values[~fitted & seen])
            found += [np.mean(labels == whole) for labels in answers]
        print_row(f"`{name}`", *found)


if __name__ == "__main__":
    run_on_folders(__doc__, generated, raw, some_features)
