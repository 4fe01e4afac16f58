"""Survival by cluster."""

from typing_extensions import TypedDict


class AskedColumns(TypedDict):
    """The names of the annotations. ``time`` may be two, as a list or in the short form a,b."""

    time: str | list[str]
    event: str
    covariates: list[str]


class SurvivalColumns(TypedDict):
    """The names of the annotations. ``times`` has one or two, which ``time`` joins for display."""

    time: str
    times: list[str]
    event: str
    covariates: list[str]


class SurvivalCurve(TypedDict):
    """A cluster's Kaplan-Meier estimate at each ``time``, with its 95% interval.

    A large cluster has only some of its times, and ``censored`` counts from the time before.
    ``numbers_at_risk`` go with the ``risk_times``. A median that is not reached is None.
    A cluster with ``too_few`` samples has no part in the test.
    """

    cluster: int
    n_samples: int
    n_events: int
    median: float | None
    median_interval: list[float | None]
    time: list[float]
    survival: list[float]
    low: list[float | None]
    high: list[float | None]
    at_risk: list[int]
    censored: list[int]
    numbers_at_risk: list[int]
    too_few: bool


class HazardRatio(TypedDict):
    """With Wald's 95% interval and test. All are None where there is no finite estimate, or
    ``too_few`` samples to judge. A small ``proportional_p_value`` says that the ratio changes
    with time.
    """

    hazard_ratio: float | None
    low: float | None
    high: float | None
    p_value: float | None
    too_few: bool
    proportional_p_value: float | None


class ClusterRatio(HazardRatio):
    """A cluster's hazard over that of the reference cluster, adjusted for the covariates."""

    cluster: int


class CovariateRatio(HazardRatio):
    """For a ``level`` against the ``reference``, or with neither, for one unit of a number."""

    covariate: str
    level: str | None
    reference: str | None


class Proportionality(TypedDict):
    """Grambsch and Therneau's test that a covariate's hazard ratios stay the same over time.

    With no ``covariate``, it is for the ratios of all clusters together.
    """

    covariate: str | None
    statistic: float
    degrees_of_freedom: int
    p_value: float


class Hazards(TypedDict):
    """``notes`` say what was left out, and what is not to be trusted."""

    reference: int | None
    hazard_ratios: list[ClusterRatio]
    covariate_ratios: list[CovariateRatio]
    proportionality: list[Proportionality]
    notes: list[str]


class Survival(Hazards):
    """``statistic`` and ``p_value`` are the log-rank test's over the clusters that are large
    enough, with no covariate. They are None where there is nothing to compare.
    """

    columns: SurvivalColumns
    n_samples: int
    n_events: int
    statistic: float | None
    degrees_of_freedom: int
    p_value: float | None
    risk_times: list[float]
    curves: list[SurvivalCurve]


def log_rank_text(p_value: float) -> str:
    return "log-rank p < 1e-16" if p_value < 1e-16 else f"log-rank p = {p_value:.2g}"
