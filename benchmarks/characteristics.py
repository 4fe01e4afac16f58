"""Whether the annotations' tests hold their level where counts are small, and rank by evidence.

python -m benchmarks.characteristics [DRAWS]
"""

import sys
from collections.abc import Callable

import numpy as np
from scipy import stats

from benchmarks.running import print_header, print_row
from icer_core.evidence.associations import associate

COHORTS = ((8, 6, 4), (60, 35, 5), (100, 60, 30, 8, 2))
ANNOTATIONS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "two even levels": lambda rng, n: rng.integers(2, size=n),
    "five levels, two rare": lambda rng, n: rng.choice(5, n, p=[0.5, 0.3, 0.16, 0.02, 0.02]),
    "a number": lambda rng, n: rng.normal(size=n),
    "a number, 95% zeros": lambda rng, n: rng.random(n) * (rng.random(n) < 0.05),
}


def usual_p_value(values: np.ndarray, labels: np.ndarray) -> float:
    """SciPy's chi-squared or Kruskal-Wallis test, whatever the counts."""
    if np.ptp(values) == 0:
        return 1.0
    if (values % 1).any():
        return stats.kruskal(*(values[labels == k] for k in np.unique(labels))).pvalue
    return stats.chi2_contingency(stats.contingency.crosstab(values, labels).count).pvalue


def level(sizes: tuple[int, ...], name: str, draws: int) -> list[str]:
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    drawn = [ANNOTATIONS[name](rng, len(labels)).astype(float) for _ in range(draws)]
    ours = np.array([associate({name: x}, labels)[0]["p_value"] for x in drawn])
    usual = np.array([usual_p_value(x, labels) for x in drawn])
    return [f"{np.mean(p < alpha):.1%}" for p in (ours, usual) for alpha in (0.05, 0.01)]


def ranking(draws: int) -> list[str]:
    """How often a real annotation comes first, beside ten of noise that 3 to 12 samples have."""
    rng, labels, first = np.random.default_rng(0), np.arange(120) % 3, []
    for _ in range(draws):
        annotations = {
            str(n): np.where(rng.permutation(120) < n, rng.integers(2, size=120), np.nan)
            for n in range(3, 13)
        }
        found = associate(annotations | {"real": rng.normal(labels / 2)}, labels)
        strongest = max(found, key=lambda association: association["strength"])
        first.append([x["annotation"] == "real" for x in (found[0], strongest)])
    return [f"{x:.0%}" for x in np.mean(first, axis=0)]


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if sys.argv[1:] else 400
    print_header("cluster sizes", "annotation", "p < 0.05", "p < 0.01", "usual, 0.05", "0.01")
    for cohort in COHORTS:
        for annotation in ANNOTATIONS:
            print_row(", ".join(map(str, cohort)), annotation, *level(cohort, annotation, n_draws))
    print_header("real one first, by evidence", "by strength")
    print_row(*ranking(n_draws // 4))
