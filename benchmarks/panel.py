"""The default on the 14 cases, beside the best peer: ``python -m benchmarks.panel FOLDER``."""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.peers import nemo
from benchmarks.running import fit, print_header, print_row, scores
from harness.cases import DRAWS, load_case, read_cases

_BEHIND = 0.01


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--nemo", action="store_true", help="time NEMO too; needs imml")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    cases = read_cases(arguments.folder)
    fit(load_case(arguments.folder, *cases[0][:2], 0), device=arguments.device)  # warms up

    columns = ["ACC", "NMI", "ARI", "I_psi", "seconds", "peer ACC"]
    print_header("case", *columns, *["NEMO seconds"] * arguments.nemo, "best peer")
    rows = []
    for case in cases:
        runs = []
        for draw in DRAWS:
            arrays = load_case(arguments.folder, case.name, case.rate, draw)
            started = time.perf_counter()
            model = fit(arrays, random_state=draw, device=arguments.device)
            seconds = time.perf_counter() - started
            runs.append(
                [*scores(arrays, model.labels_), model.imbalance_, seconds, case.peer_score]
            )
            if arguments.nemo:
                started = time.perf_counter()
                nemo(arrays, draw)
                runs[-1].append(time.perf_counter() - started)
        rows.append(np.mean(runs, axis=0))
        print_row(f"{case.name}, r = {case.rate:g}", *rows[-1], case.best_peer)
    print_row("**mean**", *np.mean(rows, axis=0), "")
    behind = sum(row[0] < case.peer_score - _BEHIND for row, case in zip(rows, cases, strict=True))
    print(f"\nMore than {_BEHIND} behind the best peer on {behind} of {len(cases)} cases.")


if __name__ == "__main__":
    main()
