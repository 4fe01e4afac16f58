"""Generated data sets with known clusters. Those of ``HARD_CASES`` are each hard in one way."""

from collections.abc import Callable, Sequence

import numpy as np

from harness.cases import Arrays, blank_and_shuffle
from icer_core.experiments.missingness import draw_mask, mask_with_rates

TINY = {"pretrain_epochs": 4, "epochs": 10, "steps_per_epoch": 3}


def gaussian_views(
    n: int = 240,
    n_views: int = 3,
    k: int = 3,
    width: int = 8,
    rate: float = 0.3,
    spread: float = 0.5,
    seed: int = 0,
) -> Arrays:
    """Clusters of equal size. Masked rows keep their values."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n) % k
    views = [
        rng.normal(size=(k, width))[labels] + spread * rng.normal(size=(n, width))
        for _ in range(n_views)
    ]
    return Arrays(views, mask_with_rates(n, np.full(n_views, rate), rng), labels)


def three_blobs(n_samples: int = 60, gaps: bool = True, apart: float = 10) -> dict[str, np.ndarray]:
    """The arrays of an npz with two views of three clusters, which by default lie far apart."""
    rng = np.random.default_rng(0)
    labels = np.arange(n_samples) % 3
    views = [apart * np.eye(3, d)[labels] + rng.normal(size=(n_samples, d)) for d in (4, 6)]
    mask = np.ones((n_samples, 2), dtype=bool)
    mask[:6, 0] = mask[-3:, 1] = not gaps
    return {"view_0": views[0], "view_1": views[1], "mask": mask, "labels": labels}


def four_corners() -> tuple[list[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """Three views of a square's corners, and the two equally good ways to halve them."""
    rng, halves = np.random.default_rng(0), np.divmod(np.arange(300) % 4, 2)
    return [5 * np.column_stack(halves) + rng.normal(size=(300, 2)) for _ in range(3)], halves


def gaussian(
    sizes: Sequence[int], widths: Sequence[int], gap: float, rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """Clusters of unit variance whose centres lie about ``gap`` apart in each view."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    views = []
    for width in widths:
        centres = rng.standard_normal((len(sizes), width), np.float32) * gap / (2 * width) ** 0.5
        view = rng.standard_normal((len(labels), width), np.float32)
        view += centres[labels]
        views.append(view)
    return views, labels


def _with_rates(
    sizes: Sequence[int], widths: Sequence[int], gap: float, rates: Sequence[float]
) -> Callable[[int], Arrays]:
    def draw(seed: int) -> Arrays:
        rng = np.random.default_rng([7, seed])
        views, labels = gaussian(sizes, widths, gap, rng)
        mask = mask_with_rates(len(labels), np.array(rates), rng)
        return blank_and_shuffle(views, mask, labels, seed)

    return draw


def _gaps_by_cluster(seed: int) -> Arrays:
    """Each of three clusters mostly lacks its own view, and the fourth lacks any."""
    rng = np.random.default_rng([7, seed])
    views, labels = gaussian([250] * 4, [20] * 3, 4, rng)
    mask = rng.random((len(labels), 3)) > np.where(labels[:, None] == np.arange(3), 0.9, 0.15)
    mask[~mask.any(axis=1), 0] = True
    return blank_and_shuffle(views, mask, labels, seed)


def _no_complete_sample(seed: int) -> Arrays:
    """Half of the samples have two of the three views, and the others have one."""
    rng = np.random.default_rng([7, seed])
    views, labels = gaussian([200] * 5, [20] * 3, 4.5, rng)
    patterns = rng.integers(1, 7, len(labels))
    return blank_and_shuffle(views, patterns[:, None] >> np.arange(3) & 1 > 0, labels, seed)


def _rings(seed: int) -> Arrays:
    """Two concentric rings, at another angle in each view, which no plane separates."""
    rng = np.random.default_rng([7, seed])
    labels = np.arange(1000) % 2
    views = []
    for angles in rng.uniform(0, 2 * np.pi, (3, len(labels))):
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        views.append(circle * (1 + labels[:, None]) + rng.normal(0, 0.1, circle.shape))
    mask = mask_with_rates(len(labels), np.full(3, 0.3), rng)
    return blank_and_shuffle(views, mask, labels, seed)


def _centres(count: int, width: int, gap: float, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal((count, width)) * gap / (2 * width) ** 0.5


def _finish(views: list[np.ndarray], labels: np.ndarray, rates: list[float], seed: int) -> Arrays:
    mask = mask_with_rates(len(labels), np.array(rates), np.random.default_rng([8, seed]))
    return blank_and_shuffle(views, mask, labels, seed)


def _along_a_gradient(
    sizes: list[int], merged: int, gap: float, slope: float
) -> Callable[[int], Arrays]:
    """Two views that share a smooth level. The second sees ``merged`` clusters as one."""

    def draw(seed: int) -> Arrays:
        rng, labels = np.random.default_rng([7, seed]), np.repeat(np.arange(len(sizes)), sizes)
        level = rng.standard_normal((len(labels), 1))
        views = [
            _centres(len(sizes), width, gap, rng)[groups]
            + rng.standard_normal((len(labels), width))
            + level * rng.standard_normal(width) * slope / width**0.5
            for groups, width in ((labels, 30), (labels // merged, 150))
        ]
        return _finish(views, labels, [0.25, 0.25], seed)

    return draw


def _cohort(seed: int) -> Arrays:
    """Few patients, with factors of each assay's own, and a sparse table of mutations."""
    rng, labels = np.random.default_rng([7, seed]), np.repeat(np.arange(3), [50, 40, 30])
    n = len(labels)
    views = [
        _centres(3, width, gap, rng)[labels]
        + rng.standard_normal((n, width)) * rng.lognormal(0, 0.3, (n, 1))
        + 0.22 * rng.standard_normal((n, 4)) @ rng.standard_normal((4, width))
        for width, gap in ((300, 9), (150, 6), (40, 3))
    ]
    rates = (0.04 + 0.3 * (np.arange(60) == labels[:, None])) * rng.lognormal(0, 0.8, (n, 1))
    return _finish([*views, rng.random((n, 60)) < rates], labels, [0.15, 0.2, 0.5, 0.05], seed)


def _one_strong_view(seed: int) -> Arrays:
    """Three weak views, each mostly given to factors of its own, outnumber the one that knows."""
    rng, labels = np.random.default_rng([7, seed]), np.arange(600) % 5
    views = [
        _centres(5, 20, gap, rng)[labels]
        + rng.standard_normal((600, 20))
        + rng.standard_normal((600, 3)) @ _centres(3, 20, own, rng)
        for gap, own in ((5.5, 0), (1.5, 5), (1.5, 5), (1.5, 5))
    ]
    return _finish(views, labels, [0.1, 0.2, 0.2, 0.2], seed)


def two_factors(seed: int, n: int = 400) -> Arrays:
    """Four clusters. Two views know one factor, and the third knows the other."""
    rng, labels = np.random.default_rng([7, seed]), np.arange(n) % 4
    views = [
        _centres(2, 20, 8, rng)[groups] + rng.standard_normal((n, 20))
        for groups in (labels // 2, labels // 2, labels % 2)
    ]
    return _finish(views, labels, [0, 0, 0], seed)


def class_among_styles(seed: int, n: int = 600) -> Arrays:
    """Four classes. Each view has styles of its own that lie further apart, and each pair of class
    and style has a place of its own, as the ways to write a digit have.
    """
    rng, labels = np.random.default_rng([7, seed]), np.arange(n) % 4
    views = []
    for styles in rng.integers(5, size=(3, n)):
        places = _centres(5, 30, 10, rng)[styles] + _centres(20, 30, 6, rng)[4 * styles + labels]
        views.append(places + rng.standard_normal((n, 30)))
    return _finish(views, labels, [0.1] * 3, seed)


def own_grouping(seed: int, n: int = 300) -> tuple[Arrays, np.ndarray]:
    """Three views that share three clusters, and the clearer grouping that only the first has."""
    rng, labels, own = np.random.default_rng([7, seed]), np.arange(n) % 3, np.arange(n) // 3 % 3
    views = [_centres(3, 20, gap, rng)[labels] + rng.standard_normal((n, 20)) for gap in (2, 4, 4)]
    views[0] += _centres(3, 20, 6, rng)[own]
    return Arrays(views, np.ones((n, 3), bool), labels), own


def many_samples(n_samples: int, seed: int = 0) -> Arrays:
    """Ten equal clusters in three views of 100 features at r = 0.3."""
    rng = np.random.default_rng(seed)
    views, labels = gaussian([n_samples // 10] * 10, [100] * 3, 8, rng)
    return Arrays(views, draw_mask(len(labels), 3, 0.3, "paper", rng), labels)


def rare_among_many(n_samples: int, n_rare: int, seed: int = 0) -> Arrays:
    """The same with a rare eleventh cluster, and noise twice as wide as the centres' spread."""
    rng = np.random.default_rng([14, seed])
    views, labels = gaussian([(n_samples - n_rare) // 10] * 10 + [n_rare], [100] * 3, 50**0.5, rng)
    return Arrays(views, draw_mask(len(labels), 3, 0.3, "paper", rng), labels)


def draw_batches(labels: np.ndarray, count: int, follow: float, seed: int) -> np.ndarray:
    """The fraction ``follow`` of the samples goes to its class's batch, and the rest anywhere."""
    rng, n = np.random.default_rng([9, seed]), len(labels)
    return np.where(rng.random(n) < follow, labels % count, rng.integers(count, size=n))


def with_batch_shifts(arrays: Arrays, batch: np.ndarray, seed: int, size: float = 1) -> Arrays:
    """Each batch moves each feature by a normal amount, of ``size`` standard deviations."""
    rng, views = np.random.default_rng([10, seed]), []
    for view, seen in zip(arrays.views, arrays.mask.T, strict=True):
        spread = np.ma.masked_invalid(view[seen]).std(axis=0).filled(0)
        views.append(
            view + (size * spread * rng.normal(size=(batch.max() + 1, len(spread))))[batch]
        )
    return arrays._replace(views=views)


def draw_covariate(labels: np.ndarray, follow: float, seed: int) -> np.ndarray:
    """Standard values, whose correlation with the class's number is about ``follow``."""
    noise = np.random.default_rng([15, seed]).normal(size=len(labels))
    return follow * (labels - labels.mean()) / labels.std() + (1 - follow**2) ** 0.5 * noise


def with_trend(arrays: Arrays, covariate: np.ndarray, seed: int, size: float = 1) -> Arrays:
    """Each feature has a normal slope, of ``size`` standard deviations for a unit of it."""
    rng, views = np.random.default_rng([16, seed]), []
    for view, seen in zip(arrays.views, arrays.mask.T, strict=True):
        spread = np.ma.masked_invalid(view[seen]).std(axis=0).filled(0)
        views.append(view + np.outer(covariate, size * spread * rng.normal(size=len(spread))))
    return arrays._replace(views=views)


def draw_known(labels: np.ndarray, fraction: float, seed: int, wrong: float = 0) -> np.ndarray:
    """A random fraction of the labels, of which the fraction ``wrong`` name another class."""
    rng, known, k = np.random.default_rng([11, seed]), np.full(len(labels), -1), labels.max() + 1
    rows = rng.permutation(np.flatnonzero(labels >= 0))[: round(fraction * (labels >= 0).sum())]
    known[rows], changed = labels[rows], rows[: round(wrong * len(rows))]
    known[changed] = (known[changed] + rng.integers(1, k, len(changed))) % k
    return known


_UNEQUAL = [1200, 400, 100, 50, 25]
HARD_CASES: dict[str, Callable[[int], Arrays]] = {
    "sizes 1200 to 25, far apart": _with_rates(_UNEQUAL, [20] * 3, 8, [0.3] * 3),
    "sizes 1200 to 25, touching": _with_rates(_UNEQUAL, [20] * 3, 4.5, [0.3] * 3),
    "60 samples, 20,000 features": _with_rates([20] * 3, [20_000] * 2, 20, [0.2] * 2),
    "a view 95% missing": _with_rates([250] * 4, [20] * 3, 4, [0.1, 0.2, 0.95]),
    "gaps depend on the cluster": _gaps_by_cluster,
    "no complete sample": _no_complete_sample,
    "faint clusters, half missing": _with_rates([300] * 3, [30] * 3, 2.5, [0.5] * 3),
    "concentric rings": _rings,
    "types that only one view resolves": _along_a_gradient([300, 250, 200, 120, 80, 50], 2, 7, 1.5),
    "a strong gradient in all views": _along_a_gradient([300, 200, 100], 1, 5.5, 4),
    "a cohort of 120 with mutations": _cohort,
    "one strong view among weak ones": _one_strong_view,
}
