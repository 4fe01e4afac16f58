"""Whether the differential table's p-values hold, in simulated cohorts.

python -m benchmarks.differential [after_clustering] [matching] [values] [scale]
"""

import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.cluster import KMeans

from benchmarks.running import print_header, print_row
from icer_core import ICER, IcerWarning
from icer_core.data.dataset import Annotation
from icer_core.data.rows import Matrix
from icer_core.data.validation import build_dataset
from icer_core.evidence.features.differential import differential
from icer_core.evidence.features.markers import find_markers
from icer_core.evidence.features.values import Measured
from icer_core.options import Options
from icer_core.preparation.preparing import prepare_views

N_REAL = 10  # the first features of each view
# The samples, the views, each view's noise features, a real one's gap, K, and the rate of gaps
COHORTS = {
    "two groups, K = 5": (200, 2, 40, 2.0, 5, 0.0),
    "the same, with a gap of 1": (200, 2, 40, 1.0, 5, 0.0),
    "10 noise features": (300, 2, 10, 1.5, 5, 0.0),
    "90 samples, 500 noise features": (90, 2, 500, 3.0, 5, 0.0),
    "three views, 30% missing": (200, 3, 40, 1.5, 5, 0.3),
    "two groups, K = 2": (200, 2, 40, 1.0, 2, 0.0),
    "no groups, K = 3": (200, 2, 40, 0.0, 3, 0.0),
}


def measured(
    *views: Matrix, covariate: np.ndarray | None = None, **batches: np.ndarray
) -> Measured:
    """With the recipes of a fit, but for no batch's correction, which only the clusters need."""
    dataset = build_dataset(list(views), None)
    preparations = prepare_views(dataset, Options(n_clusters=2), None)[0].preparations
    annotations: dict[str, Annotation] = {name: x.astype(float) for name, x in batches.items()}
    dataset = replace(dataset, annotations=annotations, batch_from=list(batches))
    if covariate is not None:
        annotations["x"] = covariate
        dataset = replace(dataset, covariates_from=["x"])
    return Measured(dataset, preparations)


def _percent(flags: pd.Series | np.ndarray | list) -> str:
    return f"{np.mean(flags):.1%}"


def after_clustering(draws: int = 3) -> None:
    """Whole fits. "Plain" is the t-test on the clusters that the features helped to form."""
    print_header("cohort", "noise, plain", "noise, p < 0.05", "worst draw", "real", "has a p-value")
    for title, (n, n_views, n_noise, gap, k, rate) in COHORTS.items():
        tables = []
        for seed in range(draws):
            rng = np.random.default_rng([seed, n, n_noise])
            signal = np.outer(rng.random(n) < 0.5, gap * (np.arange(N_REAL + n_noise) < N_REAL))
            views = [signal + rng.normal(size=signal.shape) for _ in range(n_views)]
            mask = rng.random((n, n_views)) >= rate
            mask[~mask.any(axis=1), 0] = True
            with warnings.catch_warnings(action="ignore", category=IcerWarning):
                model = ICER(k, random_state=seed).fit(views, mask=mask)
                tables.append(model.differential(views, mask=mask).assign(draw=seed))
        table = pd.concat(tables)
        is_real = (table.feature.astype(int) < N_REAL) & (gap > 0)
        noise, found = table[~is_real], table.p_value < 0.05
        plain = 2 * stats.t.sf(noise.statistic.abs(), noise.n_values + noise.others_n_values - 2)
        worst = (noise.p_value < 0.05).groupby(noise.draw).mean().max()
        real = _percent(found[is_real]) if gap else ""
        rates = _percent(plain < 0.05), _percent(found[~is_real]), f"{worst:.1%}"
        print_row(title, *rates, real, _percent(table.p_value.notna()))


def matching(draws: int = 100) -> None:
    """A refit's clusters are matched to the real ones, which have seen the view. That could bias a
    test most where one or two noise features make every cut. k-means stands in for the fit.
    """
    print_header("noise features", "gap", "K", "against the rest", "against a cluster")
    for n_noise, gap, k in ((1, 4, 5), (2, 4, 10), (2, 1.5, 5), (1, 0, 3)):
        rng, found = np.random.default_rng(k), []
        for _ in range(draws):
            first, second = rng.normal(size=(2, 200, 1 + n_noise))
            first[100:, 0] += gap
            second[100:, 0] += gap
            labels, refit = (
                KMeans(k, n_init=1, random_state=0).fit_predict(x)
                for x in (np.hstack([first, second]), second)
            )
            source = measured(first)
            without = {source.dataset.view_names[0]: refit}
            tables = (differential(source, labels, without, None, x).table for x in (None, 0))
            found.append([(x.p_value[x.feature != "0"] < 0.05).mean() for x in tables])
        print_row(n_noise, str(gap), k, *map(_percent, np.transpose(found)))


def values(width: int = 2000) -> None:
    """The test alone, on given clusters. All but a tenth of the features are noise."""
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [100, 85, 15])
    n, signal = len(labels), np.outer(labels == 1, np.arange(width) < width // 10)

    def following(count: int, share: float) -> np.ndarray:
        return np.where(rng.random(n) < share, labels, rng.integers(count, size=n))

    def shifts(batch: np.ndarray, size: float = 3) -> np.ndarray:
        return rng.normal(0, size, (batch.max() + 1, width))[batch]

    def normal() -> np.ndarray:
        return 0.7 * signal + rng.normal(size=(n, width))

    def counts(level: float, more: np.ndarray | float = 0) -> np.ndarray:
        depth = rng.normal(0.5 * (labels == 1), 0.4)[:, None]
        logs = rng.normal(level, 1, width) + depth + normal() * 0.7 + more
        return rng.poisson(np.exp(logs))

    def with_gaps(rows: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        return np.where(gaps, np.nan, rows)

    plate, site, plex = following(3, 0.7), following(4, 0.3), following(20, 0.1)
    pairs, age = rng.permutation(n) // 2, rng.normal(labels)
    ageing = np.outer(age, rng.normal(size=width))
    cases: dict[str, Callable[[], Measured]] = {
        "normal": lambda: measured(normal()),
        "the small cluster three times as wide": lambda: measured(
            normal() * np.where(labels == 2, 3, 1)[:, None]
        ),
        "mutations, 3% of samples": lambda: measured(rng.random((n, width)) < 0.03 + 0.15 * signal),
        "counts, one cluster deeper": lambda: measured(counts(4)),
        "sparse counts, one cluster deeper": lambda: measured(counts(-3)),
        "unequal loading, real ones far apart": lambda: measured(
            normal() + 2 * signal + rng.normal(25, 2, width) + rng.normal(0, 2, (n, 1))
        ),
        "plates that follow the clusters": lambda: measured(normal() + shifts(plate), plate=plate),
        "the same, with counts": lambda: measured(counts(4, shifts(plate, 0.7)), plate=plate),
        "the same, with sparse counts": lambda: measured(
            counts(-3, shifts(plate, 0.7)), plate=plate
        ),
        "plate, site and age, 30% gaps": lambda: measured(
            with_gaps(
                normal() + shifts(plate) + shifts(site) + ageing, rng.random((n, width)) < 0.3
            ),
            covariate=age,
            plate=plate,
            site=site,
        ),
        "20 batches, each lacking 30% of features": lambda: measured(
            with_gaps(normal() + shifts(plex), shifts(plex, 1) > 0.52), plex=plex
        ),
        "100 pairs": lambda: measured(normal() + shifts(pairs), pair=pairs),
    }
    print_header(
        "values", "p < 0.05", "worst cluster", "p < 0.001", "real found", "false among q < 0.05"
    )
    for title, make in cases.items():
        source = make()
        table = differential(source, labels, {source.dataset.view_names[0]: labels}).table
        is_real = table.feature.astype(int) < width // 10
        noise, called = table[~is_real], (table.q_value < 0.05) & (table.cluster == 1)
        worst = (noise.p_value < 0.05).groupby(noise.cluster).mean().max()
        rates = (
            _percent(noise.p_value < 0.05),
            f"{worst:.1%}",
            f"{(noise.p_value < 1e-3).mean():.2%}",
        )
        found = _percent(table.p_value[is_real & (table.cluster == 1)] < 0.05)
        print_row(title, *rates, found, f"{(called & ~is_real).sum()} of {called.sum()}")


def scale() -> None:
    """CPU time and the peak of new memory, refits aside, with 8 clusters and 6 batches."""
    rng = np.random.default_rng(0)
    counts = sparse.random_array((20_000, 20_000), density=0.03, format="csr", rng=rng, dtype="f")
    counts.data = np.ceil(3 * counts.data**3)
    print_header("view", "MiB", "markers, s", "MiB", "differential, s", "MiB")
    for title, rows in (
        ("1,000 x 20,000, dense", rng.standard_normal((1000, 20_000), np.float32)),
        ("20,000 x 20,000, 3% stored", counts),
    ):
        labels = rng.integers(8, size=int(rows.shape[0]))
        source = measured(rows, plate=rng.integers(6, size=len(labels)))
        without = {
            source.dataset.view_names[0]: np.where(np.arange(len(labels)) < 5000, labels, -1)
        }
        size = (
            rows.nbytes if isinstance(rows, np.ndarray) else rows.data.nbytes + rows.indices.nbytes
        )
        costs = (
            _cost(find_markers, source, labels, 20),
            _cost(differential, source, labels, without),
        )
        print_row(title, size // 2**20, *costs[0], *costs[1])


def _cost(call: Callable[..., object], *arguments: object) -> tuple[str, int]:
    tracemalloc.start()
    start = time.process_time()
    call(*arguments)
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.1f}", peak // 2**20


if __name__ == "__main__":
    for table in (after_clustering, matching, values, scale):
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table()
