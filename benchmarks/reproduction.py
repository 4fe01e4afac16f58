"""How often a cluster is said to reproduce where it should not, and where it should.

python -m benchmarks.reproduction [COHORTS]

Each row fits one model to 200 samples, and applies it to new cohorts of 100 (25 by default).
"""

import sys
import warnings
from collections.abc import Callable

import numpy as np
from scipy import sparse

from benchmarks.running import print_header, print_row
from icer_core import ICER, IcerWarning

Rng = np.random.Generator
Draw = Callable[[int, Rng], list[np.ndarray]]


def groups(k: int, widths: tuple[int, ...], gap: float, seed: int = 0, factors: int = 0) -> Draw:
    """Centres that lie ``gap`` apart in each view. All views share any ``factors``."""
    fixed = np.random.default_rng(seed)
    centres = [fixed.normal(size=(k, d)) * gap / (2 * d) ** 0.5 for d in widths]
    loadings = [fixed.normal(size=(factors, d)) * 0.5 for d in widths]

    def draw(n: int, rng: Rng) -> list[np.ndarray]:
        labels, scores = rng.integers(k, size=n), rng.normal(size=(n, factors))
        return [
            own[labels] + scores @ loading + rng.normal(size=(n, own.shape[1]))
            for own, loading in zip(centres, loadings, strict=True)
        ]

    return draw


def as_counts(draw: Draw) -> Draw:
    return lambda n, rng: [rng.poisson(np.exp(x - 2.5)).astype(float) for x in draw(n, rng)]


def shuffled(draw: Draw) -> Draw:
    return lambda n, rng: [rng.permuted(x, axis=0) for x in draw(n, rng)]


def misnamed(draw: Draw) -> Draw:
    """The groups are there, but each feature has another's name."""
    return lambda n, rng: [rng.permutation(x, axis=1) for x in draw(n, rng)]


def with_levels(draw: Draw) -> Draw:
    """All of a sample's features rise with its first one, so its group shows in its level too."""
    return lambda n, rng: [x + x[:, :1] / 2 for x in draw(n, rng)]


def _with_gaps(views: list[np.ndarray], rng: Rng) -> tuple[list, np.ndarray]:
    """A third of the samples lack one of several views. Counts are given as sparse."""
    mask = np.ones((len(views[0]), len(views)), bool)
    if len(views) > 1:
        lacking = np.flatnonzero(rng.random(len(mask)) < 1 / 3)
        mask[lacking, rng.integers(len(views), size=len(lacking))] = False
    return [sparse.csr_array(x) if x.min() == 0 else x for x in views], mask


def measure(fitted: Draw, k: int, cohorts: dict[str, Draw], n_cohorts: int) -> None:
    rng = np.random.default_rng(1)
    views, mask = _with_gaps(fitted(200, rng), rng)
    model = ICER(k).fit(views, mask=mask)
    for title, draw in cohorts.items():
        tables = []
        for _ in range(n_cohorts):
            views, mask = _with_gaps(draw(100, rng), rng)
            tables.append(model.apply(views, mask=mask).reproduction_.dropna(subset="p_value"))
        p_values = np.concatenate([table.p_value for table in tables])
        found = np.concatenate([table.reproduces for table in tables]).astype(bool)
        print_row(title, len(p_values), f"{(p_values <= 0.05).mean():.1%}", f"{found.mean():.1%}")


def main(n_cohorts: int) -> None:
    few = max(n_cohorts // 4, 1)  # where power is measured, a coarser figure will do
    clear, faint = groups(3, (30, 50), 6), groups(3, (30, 50), 3.5)
    narrow, counts = groups(3, (6,), 6), as_counts(groups(3, (300, 200), 20))
    two, noise = groups(2, (30, 50), 8), groups(1, (30, 50), 0)
    gradient = groups(1, (30, 50), 0, factors=2)
    print_header("cohort", "clusters tested", "p <= 0.05", "said to reproduce")
    nulls = {
        "each feature shuffled": shuffled(clear),
        "the features' names shuffled": misnamed(clear),
        "no groups, and correlated features": groups(1, (30, 50), 0, seed=5, factors=3),
    }
    measure(clear, 3, nulls, n_cohorts)
    levelled = with_levels(clear)
    measure(levelled, 3, {"names shuffled, with overall levels": misnamed(levelled)}, n_cohorts)
    measure(narrow, 3, {"one view of 6 features, shuffled": shuffled(narrow)}, n_cohorts)
    measure(counts, 3, {"sparse counts, shuffled": shuffled(counts)}, n_cohorts)
    measure(noise, 3, {"fitted to noise, and more noise": noise}, n_cohorts)
    measure(two, 4, {"two groups that were cut into four": two}, n_cohorts)
    for title, draw in (
        ("the same three groups, 6 apart", clear),
        ("the same, 3.5 apart", faint),
        ("the same, in one view of 6 features", narrow),
        ("the same, in sparse counts", counts),
        ("the same gradients, with no groups", gradient),
    ):
        measure(draw, 3, {title: draw}, few)


if __name__ == "__main__":
    warnings.simplefilter("ignore", IcerWarning)
    main(int(sys.argv[1]) if sys.argv[1:] else 25)
