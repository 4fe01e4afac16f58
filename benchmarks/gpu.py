"""The CUDA tests, and fits on the GPU beside the CPU: ``python -m benchmarks.gpu``.

It needs no data. With ``--simulated`` it needs no GPU either, and counts what one would do.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.running import fit, print_header, print_row, scores
from harness.cases import Arrays
from harness.generated import gaussian_views, many_samples
from icer_core.devices import resolve_device
from icer_core.errors import DeviceError

_TESTS = Path(__file__).parents[1] / "tests/icer_core/test_cuda.py"
_SMALL: dict[str, Callable[[], Arrays]] = {
    "220 samples, 3 views": lambda: gaussian_views(220, width=40, spread=3),
    "100 samples, 5 views": lambda: gaussian_views(100, n_views=5, k=2, width=40, spread=3),
}
_LARGE: dict[str, Callable[[], Arrays]] = {
    "2,000 samples, 6 views": lambda: gaussian_views(2000, 6, k=10, width=60, spread=3),
    "1,600 samples, K = 100": lambda: gaussian_views(1600, k=100, width=60, spread=1.5),
    "20,000 samples": lambda: many_samples(20_000),
    "200,000 samples": lambda: many_samples(200_000),
}


def _timed(arrays: Arrays, **options: Any) -> tuple[float, np.ndarray]:
    started = time.perf_counter()
    labels = fit(arrays, **options).labels_
    return time.perf_counter() - started, labels


def compare(device: str) -> None:
    for name in ("cpu", device):
        fit(gaussian_views(), device=name)  # loads the libraries and the kernels
    columns = "CPU seconds", "GPU seconds", "times as fast", "ACC on the CPU", "on the GPU"
    print_header("case", "preset", *columns, "ARI between them")
    cases = [(title, draw, "default") for title, draw in (_SMALL | _LARGE).items()]
    for title, draw, preset in [*cases, (*cases[0][:2], "paper")]:
        arrays = draw()
        seconds, labels = zip(
            *(_timed(arrays, device=name, preset=preset) for name in ("cpu", device)), strict=True
        )
        accuracies = (scores(arrays, x)[0] for x in labels)
        ratio, alike = seconds[0] / seconds[1], adjusted_rand_score(*labels)
        print_row(title, preset, *seconds, ratio, *accuracies, alike)


def count() -> None:
    from harness.simulated_gpu import simulated_gpu  # it changes torch for the whole process

    print_header("case", "operations", "waits", "ARI with the CPU's labels")
    for title, draw in _SMALL.items():
        with simulated_gpu() as counts:
            labels = fit(draw(), device="cuda").labels_
        alike = adjusted_rand_score(labels, fit(draw(), device="cpu").labels_)
        print_row(title, f"{counts.operations.total():,}", counts.waits.total(), alike)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--simulated", action="store_true")
    arguments = parser.parse_args()
    if arguments.simulated:
        count()
        return
    try:
        resolve_device(arguments.device)
    except DeviceError as error:
        sys.exit(str(error))
    tests = subprocess.run([sys.executable, "-m", "pytest", "-q", _TESTS], check=False)
    compare(arguments.device)
    sys.exit(tests.returncode)


if __name__ == "__main__":
    main()
