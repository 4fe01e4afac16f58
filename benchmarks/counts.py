"""The number of clusters that auto chooses: ``python -m benchmarks.counts PANEL STUDIES``."""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.running import fit, print_header, print_row
from benchmarks.tuning_set import held_out_cases, tuning_cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panel", type=Path)
    parser.add_argument("studies", type=Path)
    parser.add_argument("--groups", nargs="+", default=["panel", "studies", "held-out"])
    arguments = parser.parse_args()
    groups = tuning_cases(arguments.panel, arguments.studies) | {"held-out": held_out_cases()}
    print_header("data", "true K", "chosen", "also sound", "cost in fits")
    pairs, seen = [], set()
    for title, draw in (case for group in arguments.groups for case in groups[group].items()):
        name, arrays = title.partition(", r =")[0], draw(0)
        if name in seen or arrays.n_clusters > 20:  # one rate of each, within auto's reach
            continue
        seen.add(name)
        started = time.process_time()
        model = fit(arrays, "auto")
        between = time.process_time()
        fit(arrays, model.n_clusters_)
        cost = (between - started) / (time.process_time() - between)
        other = ", ".join(map(str, model.count_choice_["other"] if model.count_choice_ else []))
        print_row(title, arrays.n_clusters, model.n_clusters_, other, f"{cost:.1f}")
        pairs.append((arrays.n_clusters, model.n_clusters_))
    true, chosen = np.transpose(pairs)
    exact, near = (true == chosen).sum(), (abs(true - chosen) <= true / 4).sum()
    print(f"\nExact on {exact} of {len(pairs)}, and within a quarter on {near}.")


if __name__ == "__main__":
    main()
