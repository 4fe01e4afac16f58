"""The constants, halved and doubled: ``python -m benchmarks.constants PANEL STUDIES``."""

import argparse
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.running import fit_tuned, print_header, print_row
from benchmarks.tuning_set import score, tuning_cases
from icer_core.search.tuning import TUNING, Tuning

_CASES = ("tcga-brca, r = 0", "acc", "cll", "150 of handwritten", "100 of bbcsport")
# These cases are too small for the first two, and the others change no label.
_NOT_VARIED = ("landmarks", "rare_samples", "alternative_margin", "use_shares")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panel", type=Path)
    parser.add_argument("studies", type=Path)
    values = {name: x for name, x in asdict(TUNING).items() if name not in _NOT_VARIED}
    parser.add_argument("--names", nargs="+", choices=values, default=list(values))
    arguments = parser.parse_args()
    groups = tuning_cases(arguments.panel, arguments.studies).values()
    cases = {title: draw(0) for group in groups for title, draw in group.items() if title in _CASES}

    def run(tuning: Tuning) -> tuple[list[np.ndarray], np.ndarray]:
        labels = [fit_tuned(arrays, 0, tuning).labels for arrays in cases.values()]
        return labels, np.array([score(*c, x) for c, x in zip(cases.items(), labels, strict=True)])

    labels, base = run(TUNING)
    print_header("constant", "value", "halved", "doubled", "largest change in a case", "ARI")
    for name in arguments.names:
        value = values[name]
        half = value // 2 if isinstance(value, int) else value / 2
        variants: list[dict[str, Any]] = [{name: half}, {name: 2 * value}]
        runs = [run(replace(TUNING, **variant)) for variant in variants]
        changes = np.array([found - base for _, found in runs])
        alike = [
            adjusted_rand_score(*pair) for x, _ in runs for pair in zip(labels, x, strict=True)
        ]
        means = (f"{change:+.3f}" for change in changes.mean(axis=1))
        print_row(f"`{name}`", f"{value:g}", *means, abs(changes).max(), np.mean(alike))


if __name__ == "__main__":
    main()
