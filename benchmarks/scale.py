"""Time and memory as the samples grow: ``python -m benchmarks.scale``."""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from benchmarks.running import fit, print_header, print_row, scores
from harness.cases import Arrays
from harness.generated import gaussian
from icer_core.experiments.missingness import draw_mask


def _draw(n_samples: int) -> Arrays:
    rng = np.random.default_rng(0)
    views, labels = gaussian([n_samples // 10] * 10, [100] * 3, 8, rng)
    return Arrays(views, draw_mask(n_samples, 3, 0.3, "paper", rng), labels)


def _measure(n_samples: int, device: str) -> tuple[float, float, float]:
    """Seconds, the process's peak memory in GiB, and ACC."""
    fit(_draw(200), device=device)  # warms up
    arrays = _draw(n_samples)
    started = time.perf_counter()
    labels = fit(arrays, device=device).labels_
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return seconds, peak, scores(arrays, labels)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, nargs="+", default=[20_000, 200_000, 1_000_000])
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    print_header("samples", "seconds", "peak GiB, with the input", "ACC")
    for n_samples in arguments.samples:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, peak, acc = process.submit(_measure, n_samples, arguments.device).result()
        print_row(f"{n_samples:,}", f"{seconds:.1f}", f"{peak:.2f}", acc)


if __name__ == "__main__":
    main()
