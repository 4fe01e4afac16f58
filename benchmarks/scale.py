"""Time and memory as the samples grow: ``python -m benchmarks.scale``."""

import argparse
import cProfile
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from benchmarks.running import fit, print_header, print_row, scores
from harness.generated import many_samples, rare_among_many
from icer_core.model import fitting

_HOST_STEPS = (
    fitting.prepare_views,
    fitting.draw_rows,
    fitting.take_samples,
    fitting._imputers,
    fitting.fit_novelty,
)


def _measure(n_samples: int, device: str) -> tuple[float, float, float]:
    """Seconds, the process's peak memory in GiB, and ACC."""
    fit(many_samples(200), device=device)  # warms up
    arrays = many_samples(n_samples)
    started = time.perf_counter()
    labels = fit(arrays, device=device).labels_
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return seconds, peak, scores(arrays, labels)[0]


def _rare_cluster(seed: int, device: str) -> float:
    """F1 for a cluster of 50 among 200,000."""
    arrays = rare_among_many(200_000, 50, seed)
    labels, rare = fit(arrays, device=device, random_state=seed).labels_, arrays.labels == 10
    hits, sizes = (np.bincount(x, minlength=11) for x in (labels[rare], labels))
    return float((2 * hits / (sizes + 50)).max())


def _on_the_host(n_samples: int) -> float:
    """The fraction of a fit that is spent in NumPy, SciPy and scikit-learn, which no GPU speeds."""
    arrays = many_samples(n_samples)
    with cProfile.Profile() as profile:
        fit(arrays, device="cpu")
    seconds = {stats.code: stats.totaltime for stats in profile.getstats()}
    return sum(seconds[step.__code__] for step in _HOST_STEPS) / seconds[fitting.fit_model.__code__]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, nargs="+", default=[20_000, 200_000, 1_000_000])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rare", action="store_true", help="seek a rare cluster instead")
    parser.add_argument("--host", action="store_true", help="profile what cannot run on a GPU")
    arguments = parser.parse_args()
    if arguments.host:
        print_header("samples", "fraction on the host")
        for n_samples in arguments.samples:
            print_row(f"{n_samples:,}", _on_the_host(n_samples))
        return
    if arguments.rare:
        print_header("seed", "F1")
        for seed in range(4):
            print_row(seed, _rare_cluster(seed, arguments.device))
        return
    print_header("samples", "seconds", "peak GiB, with the input", "ACC")
    for n_samples in arguments.samples:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, peak, acc = process.submit(_measure, n_samples, arguments.device).result()
        print_row(f"{n_samples:,}", f"{seconds:.1f}", f"{peak:.2f}", acc)


if __name__ == "__main__":
    main()
