"""The default beside the peers on sets outside the panel: ``python -m benchmarks.unseen FILE...``.

A labelled file keeps its own gaps, and one that has none loses 30%. It needs imml.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.peers import PEERS
from benchmarks.running import fit, print_header, print_row, scores
from benchmarks.tuning_set import Cases, held_out_cases
from harness.cases import DRAWS, Arrays, blank_and_shuffle
from harness.generated import HARD_CASES
from icer_core import read_dataset
from icer_core.experiments.missingness import draw_mask


def _from_file(path: Path, seed: int) -> Arrays:
    dataset = read_dataset(path)
    assert dataset.labels is not None, f"{path} has no labels"
    views, mask = [], dataset.mask
    for rows, seen in zip(dataset.observed, mask.T, strict=True):
        views.append(np.zeros((len(mask), rows.shape[1]), np.float32))
        views[-1][seen] = sparse.csr_array(rows).toarray()
    if mask.all():
        mask = draw_mask(len(mask), len(views), 0.3, "paper", np.random.default_rng(seed))
    return blank_and_shuffle(views, mask, dataset.labels, seed)


def _accuracies(arrays: Arrays, seed: int) -> list[float]:
    found = [scores(arrays, fit(arrays, random_state=seed).labels_)[0]]
    for peer in PEERS.values():
        try:
            found.append(scores(arrays, peer(arrays, seed))[0])
        except (ValueError, np.linalg.LinAlgError):  # NEMO needs each pair to share a view
            found.append(np.nan)
    return found


def _compare(cases: Cases) -> None:
    print_header("data", "ACC", "best peer's ACC", "best peer")
    rows = []
    for title, draw in cases.items():
        ours, *peers = np.mean([_accuracies(draw(seed), seed) for seed in DRAWS], axis=0)
        rows.append([ours, np.nanmax(peers)])
        print_row(title, *rows[-1], list(PEERS)[np.nanargmax(peers)])
    print_row("**mean**", *np.mean(rows, axis=0), "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="none: the generated hard cases")
    parser.add_argument("--held-out", action="store_true", help="the cases kept out of tuning")
    arguments = parser.parse_args()
    files: Cases = {path.stem: partial(_from_file, path) for path in arguments.files}
    _compare(held_out_cases() if arguments.held_out else files or HARD_CASES)


if __name__ == "__main__":
    main()
