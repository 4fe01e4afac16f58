"""Generated data sets with known clusters. Those of ``HARD_CASES`` are each hard in one way."""

from collections.abc import Callable, Sequence

import numpy as np

from harness.cases import Arrays, blank_and_shuffle
from icer_core.experiments.missingness import mask_with_rates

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
}
