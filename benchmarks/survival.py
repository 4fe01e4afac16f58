"""Whether the survival statistics hold what they claim, in simulated cohorts.

python -m benchmarks.survival [DRAWS]
"""

import sys

import numpy as np

from icer_core.data.survival_columns import FollowUp
from icer_core.evidence.survival import compare_survival
from icer_core.reports.survival import Survival, SurvivalColumns

COHORTS = ((20, 20), (50, 40), (100, 60, 30, 10))
# Many clusters are tiny in these, as when K is far too large.
FRAGMENTED = {
    "30, 20 and 14 of 1 to 5": (30, 20, *(1, 2, 3, 4, 5) * 2, 1, 2, 2, 3),
    "40, 40 and 2 of 2": (40, 40, 2, 2),
    "20, 12, 10, 10 and 5 of 5 to 9": (20, 12, 10, 10, 5, 6, 7, 8, 9),
    "9 of 10": (10,) * 9,
}
RATIO, PER_YEAR, SHAPE = 2.0, 0.04, 1.5


def simulate(sizes: tuple[int, ...], rng: np.random.Generator, differ: bool) -> Survival:
    """Weibull times in whole days, about 40% of them censored.

    If the clusters ``differ``, all but the first have twice its hazard, and are also older.
    """
    labels = np.repeat(np.arange(len(sizes)), sizes)
    others = (labels > 0) & differ
    age = rng.normal(5 * others, 10)
    hazard = np.exp(np.log(RATIO) * others + PER_YEAR * age * differ)
    death = 1000 * (rng.exponential(size=len(labels)) / hazard) ** (1 / SHAPE)
    end = rng.uniform(0, 2000, len(labels))
    follow_up = FollowUp(
        np.ceil(np.minimum(death, end)),
        1.0 * (death < end),
        {"age": age} if differ else {},
        {"time": "days", "times": ["days"], "event": "died", "covariates": ["age"] * differ},
    )
    return compare_survival(follow_up, labels, reference=0)


def measure(sizes: tuple[int, ...], draws: int) -> str:
    rng = np.random.default_rng(0)
    alike = [simulate(sizes, rng, differ=False) for _ in range(draws)]
    p_values = np.array([found["p_value"] for found in alike], float)
    curves = [curve for found in alike for curve in found["curves"]]
    at_800 = [(c, np.searchsorted(c["time"], 800, "right") - 1) for c in curves]
    bands = [[c["low"][i] or 0, c["high"][i] or 0] for c, i in at_800 if i >= 0]
    medians = [[x or np.inf for x in curve["median_interval"]] for curve in curves]
    unlike = [simulate(sizes, rng, differ=True) for _ in range(draws)]
    ratios = [r for found in unlike for r in found["hazard_ratios"] if r["hazard_ratio"]]
    fractions = [
        np.mean(p_values < 0.05),
        np.mean(p_values < 0.01),
        _covered([[r["low"], r["high"]] for r in ratios], RATIO),
        _covered(bands, np.exp(-(0.8**SHAPE))),
        _covered(medians, 1000 * np.log(2) ** (1 / SHAPE)),
    ]
    typical = np.median(np.array([r["hazard_ratio"] for r in ratios], float))
    cells = [", ".join(map(str, sizes)), *(f"{x:.1%}" for x in fractions), f"{typical:.2f}"]
    return f"| {' | '.join(cells)} |"


def measure_fragmented(sizes: tuple[int, ...], draws: int, end: float) -> list[float]:
    """How often the test and the ratios reject by chance, and the test with a real effect.

    The effect is a hazard four times as high in the first cluster. Follow-up lasts up to ``end``.
    """
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)

    def draw(hazard: np.ndarray) -> Survival:
        death = 1000 * (rng.exponential(size=len(labels)) / hazard) ** (1 / SHAPE)
        left = rng.uniform(0, end, len(labels))
        columns = SurvivalColumns(time="days", times=["days"], event="died", covariates=[])
        time = np.ceil(np.minimum(death, left))
        return compare_survival(FollowUp(time, 1.0 * (death < left), {}, columns), labels)

    alike = [draw(np.ones(len(labels))) for _ in range(draws)]
    unlike = [draw(np.where(labels == 0, 4.0, 1.0)) for _ in range(draws // 4)]
    tests = np.array([found["p_value"] for found in alike], float)
    ratios = np.array([r["p_value"] for found in alike for r in found["hazard_ratios"]], float)
    ratios = ratios[~np.isnan(ratios)]
    power = np.mean(np.array([found["p_value"] for found in unlike], float) < 0.05)
    by_chance = [float(np.mean(p < level)) for p in (tests, ratios) for level in (0.05, 0.01)]
    return [*by_chance, float(power)]


def measure_proportionality(sizes: tuple[int, ...], draws: int) -> list[float]:
    """How often the clusters' test rejects with a constant ratio of 2, and with curves that cross.

    There, the first cluster's Weibull shape is half that of the others.
    """
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    columns = SurvivalColumns(time="days", times=["days"], event="died", covariates=[])

    def p_value(hazard: np.ndarray | float, shape: np.ndarray | float) -> float:
        death = 1000 * (rng.exponential(size=len(labels)) / hazard) ** (1 / shape)
        end = rng.uniform(0, 3000, len(labels))
        follow_up = FollowUp(np.ceil(np.minimum(death, end)), 1.0 * (death < end), {}, columns)
        tests = compare_survival(follow_up, labels)["proportionality"]
        return tests[0]["p_value"] if tests else np.nan

    constant = np.array([p_value(np.where(labels, RATIO, 1), SHAPE) for _ in range(draws)])
    crossing = np.array([p_value(1, np.where(labels, SHAPE, SHAPE / 2)) for _ in range(draws // 4)])
    return [float(np.mean(x)) for x in (constant < 0.05, constant < 0.01, crossing < 0.05)]


def _covered(intervals: list, truth: float) -> float:
    low, high = np.array(intervals, float).T
    return float(np.mean((low <= truth) & (truth <= high)))


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if sys.argv[1:] else 1000
    print(
        "| cluster sizes | p < 0.05 | p < 0.01 | ratio covered | curve covered | median covered "
        "| median ratio |\n|---|---|---|---|---|---|---|"
    )
    for cohort in COHORTS:
        print(measure(cohort, n_draws), flush=True)
    print(
        "\n| cluster sizes | events | test, p < 0.05 | p < 0.01 | ratios, p < 0.05 | p < 0.01 "
        "| effect found |\n|---|---|---|---|---|---|---|"
    )
    for title, sizes in FRAGMENTED.items():
        for events, longest in (("57%", 2000), ("30%", 1000)):
            cells = [f"{x:.1%}" for x in measure_fragmented(sizes, n_draws * 2 // 5, longest)]
            print(f"| {title} | {events} | {' | '.join(cells)} |", flush=True)
    print("\n| cluster sizes | constant, p < 0.05 | p < 0.01 | crossing found |\n|---|---|---|---|")
    for cohort in COHORTS:
        cells = [f"{x:.1%}" for x in measure_proportionality(cohort, n_draws * 2 // 5)]
        print(f"| {', '.join(map(str, cohort))} | {' | '.join(cells)} |", flush=True)
