"""Inputs that are small but could cost much: ``python -m benchmarks.bounds``."""

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.running import print_header, print_row
from harness.generated import TINY, gaussian_views
from icer_core import ICER, IcerWarning
from icer_core.options import Options
from icer_core.result.in_memory import fit_result

_FITS: dict[str, tuple[int, dict[str, Any]]] = {
    "K = 1000": (3000, {"n_clusters": 1000}),
    "`batch_size=8192`": (9000, {"n_clusters": 3, "batch_size": 8192}),
    "the same, with the paper's preset": (
        9000,
        {"n_clusters": 3, "batch_size": 8192, "preset": "paper"},
    ),
}


def _job(n_samples: int, options: dict[str, Any]) -> tuple[float, float]:
    started = time.process_time()
    fit_result(gaussian_views(n_samples).dataset(), Options.parse(TINY | options), "cpu").findings()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return peak, time.process_time() - started


def _answer_seconds(width: int) -> list[float]:
    """For 300 new samples, with 100 values in each row of two views. A third lack the second."""
    rng, n = np.random.default_rng(0), 1300
    columns = (rng.integers(width // 3, size=(2, n, 100)) * 3 + np.arange(n)[:, None] % 3).reshape(
        2, -1
    )
    rows = np.repeat(np.arange(n), 100)
    views = [sparse.csr_array((np.ones(100 * n), (rows, x)), (n, width)) for x in columns]
    model = ICER(3, **TINY).fit([view[:1000] for view in views])  # type: ignore[arg-type]
    new, mask = [view[1000:] for view in views], np.arange(300)[:, None] >= [0, 100]
    seconds = []
    for answer in (model.predict, model.impute):
        runs = []
        for _ in range(3):
            started = time.process_time()
            answer(new, mask=mask)
            runs.append(time.process_time() - started)
        seconds.append(min(runs))
    return seconds


def main() -> None:
    warnings.simplefilter("ignore", IcerWarning)
    print_header("a job on three views of 8 features", "samples", "peak GiB", "CPU seconds")
    for title, (n_samples, options) in _FITS.items():
        with ProcessPoolExecutor(1) as pool:
            print_row(title, n_samples, *pool.submit(_job, n_samples, options).result())
    print_header("sparse views", "seconds at 20,000 features", "at 200,000", "ratio")
    narrow, wide = map(_answer_seconds, (20_000, 200_000))
    for name, less, more in zip(("predict", "impute"), narrow, wide, strict=True):
        print_row(f"`{name}`", less, more, more / less)


if __name__ == "__main__":
    main()
