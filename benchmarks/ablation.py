"""The default less one part at a time: ``python -m benchmarks.ablation PANEL STUDIES``."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.running import fit, fit_tuned, print_header, print_row, scores
from benchmarks.tuning_set import STUDIES, Cases, score, tuning_cases
from harness.cases import DRAWS, load_case
from icer_core.network.tuning import TUNING

_VARIANTS: dict[str, dict[str, Any]] = {
    "the default": {},
    "no learning": {"pretrain_epochs": 0, "early_stopping": True},
    "no moving target": {"tuning": replace(TUNING, moving_epochs=0)},
    "no VACL": {"vacl": False},
    "shares held equal": {"tuning": replace(TUNING, use_shares=False), "vacl": False},
    "no L_ccl": {"lambda_ccl": 0},
    "no gap in the score": {"tuning": replace(TUNING, near_gap_weight=0, far_gap_weight=0)},
}
_MOST_SAMPLES = 1000


def parts(panel: Path, studies: Path, variants: list[str]) -> None:
    """On the studies and the panel's cases of at most 1,000 samples, with three seeds."""
    names = [name for part in STUDIES.values() for name in part]
    groups: dict[str, Cases] = {
        "studies (ARI)": {name: partial(load_case, studies, name, 0) for name in names},
        "panel (ACC)": tuning_cases(panel, studies)["panel"],
    }
    print_header("", *groups)
    for variant in variants:
        means = []
        for cases in groups.values():
            draws = ((title, draw(seed), seed) for title, draw in cases.items() for seed in DRAWS)
            small = (draw for draw in draws if len(draw[1].labels) <= _MOST_SAMPLES)
            found = [score(t, a, fit_tuned(a, s, **_VARIANTS[variant]).labels) for t, a, s in small]
            means.append(np.mean(found))
        print_row(variant, *means)


def weak_views(panel: Path) -> None:
    """New samples that have only the view that was missing most often."""
    cases = [("cub", 0.3), ("synthetic3d", 0.3), ("bbcsport", 0.3)]
    print_header("", *(name for name, _ in cases))
    for variant in ("the default", "no VACL", "no L_ccl"):
        runs = np.zeros((len(cases), len(DRAWS)))
        for (c, case), draw in ((case, draw) for case in enumerate(cases) for draw in DRAWS):
            arrays = load_case(panel, *case, draw)
            rows, v = np.arange(len(arrays.labels)), arrays.mask.sum(axis=0).argmin()
            held = (rows % 2 == 0) & arrays.mask[:, v]
            model = fit(arrays.take(rows[~held]), random_state=draw, **_VARIANTS[variant])
            new = arrays.take(rows[held])
            runs[c, draw] = scores(new, model.predict({f"view_{v}": new.views[v]}))[0]
        print_row(variant, *runs.mean(axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panel", type=Path)
    parser.add_argument("studies", type=Path)
    parser.add_argument("--variants", nargs="+", choices=_VARIANTS, default=list(_VARIANTS))
    parser.add_argument("--weak-views", action="store_true", help="test on new samples instead")
    arguments = parser.parse_args()
    if arguments.weak_views:
        weak_views(arguments.panel)
    else:
        parts(arguments.panel, arguments.studies, arguments.variants)


if __name__ == "__main__":
    main()
