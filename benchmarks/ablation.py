"""The default on the panel, less one part at a time: ``python -m benchmarks.ablation FOLDER``."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.running import fit, print_header, print_row, scores
from harness.cases import DRAWS, load_case, read_cases

_VARIANTS: list[dict[str, Any]] = [
    {"vacl": False},
    {"lambda_ccl": 0},
    {"pretrain_epochs": 1},
    {"lambda_c": 0},
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print_header("options", "ACC", "I_psi")
    for options in _VARIANTS:
        runs = []
        for case in read_cases(folder):
            for draw in DRAWS:
                arrays = load_case(folder, case.name, case.rate, draw)
                model = fit(arrays, random_state=draw, **options)
                runs.append([scores(arrays, model.labels_)[0], model.imbalance_])
        print_row(", ".join(f"`{k}={v}`" for k, v in options.items()), *np.mean(runs, axis=0))


if __name__ == "__main__":
    main()
