"""The peak memory of a whole job, with its findings: ``python -m benchmarks.memory``."""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.running import print_header, print_row
from icer_core.data.dataset import Dataset
from icer_core.data.rows import Matrix
from icer_core.options import Options
from icer_core.result.in_memory import fit_result

_CLUSTERS, _BLOCK_ENTRIES = 5, 2**22


class Shape(NamedTuple):
    """Of each of two views. ``density`` is the share of a sparse one's entries that are stored."""

    n_samples: int
    n_features: int
    kind: str
    density: float = 1.0


SHAPES = {
    "wide": Shape(1000, 100_000, "continuous"),
    "counts": Shape(5000, 20_000, "counts"),
    "gaps": Shape(10_000, 4000, "gaps"),
    "long": Shape(200_000, 500, "continuous"),
    "sparse": Shape(20_000, 30_000, "counts", 0.05),
}


def _block(shape: Shape, means: np.ndarray, rng: np.random.Generator) -> Matrix:
    noise = rng.standard_normal(means.shape, np.float32)
    if shape.kind == "continuous":
        return means + noise
    if shape.kind == "gaps":
        return np.where(means + noise < -2, np.nan, 25 + means + noise)
    if shape.density == 1:
        return np.floor(np.exp(2 + means + noise + rng.normal(0, 0.4, (len(means), 1))))
    limit = np.quantile(means[0] + noise[0], 1 - shape.density)
    return sparse.csr_array(np.ceil((means + noise - limit).clip(0)), dtype=np.float32)


def _view(shape: Shape, labels: np.ndarray, rng: np.random.Generator) -> Matrix:
    means = rng.normal(0, 0.2, (_CLUSTERS, shape.n_features)) + rng.normal(0, 1, shape.n_features)
    step, means = _BLOCK_ENTRIES // shape.n_features, means.astype(np.float32)
    parts = [slice(start, start + step) for start in range(0, len(labels), step)]
    if shape.density < 1:
        return sparse.vstack([_block(shape, means[labels[x]], rng) for x in parts], format="csr")
    view = np.empty((len(labels), shape.n_features), np.float32)
    for part in parts:
        view[part] = _block(shape, means[labels[part]], rng)
    return view


def _n_bytes(view: Matrix) -> int:
    parts = [view] if isinstance(view, np.ndarray) else [view.data, view.indices, view.indptr]
    return sum(part.nbytes for part in parts)


def _measure(shape: Shape) -> tuple[float, float, float]:
    """GiB of data, the process's peak in GiB, and seconds."""
    rng = np.random.default_rng(0)
    labels = rng.integers(_CLUSTERS, size=shape.n_samples)
    views = [_view(shape, labels, rng) for _ in range(2)]
    started = time.process_time()
    dataset = Dataset(["a", "b"], views, np.ones((len(labels), 2), bool))
    result = fit_result(dataset, Options(n_clusters=_CLUSTERS), "cpu")
    result.findings()
    with TemporaryDirectory() as folder:
        result.save_model(Path(folder, "model"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return sum(map(_n_bytes, views)) / 2**30, peak, time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--samples", type=float, default=1, help="a factor on their number")
    parser.add_argument("--features", type=float, default=1, help="the same")
    given = parser.parse_args()
    print_header("two views of", "GiB of data", "peak GiB", "1 + 3 times the data", "seconds")
    for name in given.shapes:
        n, d, kind, density = SHAPES[name]
        shape = Shape(round(n * given.samples), round(d * given.features), kind, density)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            size, peak, seconds = process.submit(_measure, shape).result()
        title = f"{shape.n_samples:,} by {shape.n_features:,}, {name}"
        print_row(title, f"{size:.2f}", f"{peak:.2f}", f"{1 + 3 * size:.2f}", f"{seconds:.0f}")


if __name__ == "__main__":
    main()
