"""Sets whose views share only the class: ``python -m benchmarks.images FOLDER``.

The folder holds the training files of Fashion-MNIST or of MNIST. ``--peers`` needs imml.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.peers import PEERS
from benchmarks.running import fit, print_header, print_row, scores
from harness.cases import DRAWS
from harness.images import read_images, three_images, turned_and_noisy

_PEER_SAMPLES = 3000  # their kernels hold a number for each pair of samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", action="store_true", help="on a part of the first draw")
    arguments = parser.parse_args()
    images = read_images(arguments.folder)
    sets = {"three images": three_images, "turned and noisy": turned_and_noisy}
    if arguments.peers:
        print_header(f"ACC on {_PEER_SAMPLES:,} samples", "ICER", *PEERS)
        for title, build in sets.items():
            arrays = build(*images, 0, _PEER_SAMPLES)
            found = [fit(arrays).labels_, *(peer(arrays, 0) for peer in PEERS.values())]
            print_row(title, *(scores(arrays, labels)[0] for labels in found))
        return
    print_header("ACC", "the default", "of each draw", "with no learning")
    for title, build in sets.items():
        runs = []
        for draw in DRAWS:
            arrays = build(*images, draw)
            without = fit(arrays, random_state=draw, pretrain_epochs=0, early_stopping=True)
            runs.append(
                [scores(arrays, x.labels_)[0] for x in (fit(arrays, random_state=draw), without)]
            )
        ours, plain = np.mean(runs, axis=0)
        print_row(title, ours, ", ".join(f"{run[0]:.2f}" for run in runs), plain)


if __name__ == "__main__":
    main()
