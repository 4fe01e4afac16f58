"""What a fit and a job report, as plain dicts that pass through JSON unchanged.

``export.stored_findings`` brings the findings of earlier releases to these types.
"""

from collections.abc import Sequence
from typing import Any, Literal, get_args

from typing_extensions import TypedDict

from icer_core.options import Kind

FINDINGS_VERSION = 3
HEAT_LIMIT = 2.5  # the largest z-score that the heat map tells apart

Check = Literal["related", "unrelated", "unchecked"]
# What the release that made a fit lacked, or did in a way that a reader must be told of
Outdated = Literal[
    "verdict",
    "alternatives",
    "ablation",
    "outliers",
    "heat_map",
    "map",
    "intervals",
    "codes",
    "stability",
    "survival",
    "batch",
    "adoption",
]

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
STATUSES = get_args(Status)
UNFINISHED, FINISHED = STATUSES[:2], STATUSES[2:]


class Progress(TypedDict):
    """Where a fit stands. ``imbalance`` is None until it is first evaluated."""

    stage: str
    epoch: int
    epochs: int
    fraction: float
    imbalance: float | None
    eta_seconds: float | None


class HistoryPoint(TypedDict):
    """One evaluation: I_psi, and psi and gamma in view order."""

    epoch: int
    imbalance: float
    shares: list[float]
    curriculum: list[float]
    losses: dict[str, float]


class ViewContribution(TypedDict):
    """One view's Shapley value phi and share psi, with what is needed to judge them.

    ``standard_error`` is that of phi over samples, and ``interval`` is where psi would lie in 95%
    of the fits with another seed.
    """

    name: str
    shapley: float
    share: float
    standard_error: float
    interval: list[float]
    cluster_shares: list[float]
    observed_fraction: float
    kind: Kind
    check: Check


class Candidate(TypedDict):
    """The evidence for one number of clusters. What noise gives is there for the chosen
    number only, and only if no views agree. ``found_again`` is the Jaccard index of the weakest
    cluster in a search of 70% of the samples, for the numbers whose choice turned on it.
    """

    n_clusters: int
    modularity: float
    separation: float
    likelihood: float
    noise_modularity: float | None
    noise_likelihood: float | None
    found_again: float | None


class CountChoice(TypedDict):
    """Why auto chose its number, and the ``other`` numbers that the data supports."""

    reason: str
    other: list[int]


class Cluster(TypedDict):
    """``confidence`` is the mean over its samples."""

    cluster: int
    size: int
    stability: float
    confidence: float


class ConfoundedBatch(TypedDict):
    """A batch whose effect cannot be told from a class, as it shares no two groups with the others.

    ``shift`` is how far the correction moved it, in standard deviations of the samples.
    """

    batch: str
    size: int
    shift: float


class NoiseCheck(TypedDict):
    """Clusters of the data, beside as many clusters of ``noise`` of the same shape."""

    noise: Literal["gaussian", "shuffled"]
    modularity: float
    noise_modularity: float
    likelihood: float
    noise_likelihood: float


class Comparison(TypedDict):
    """Two clusterings, on the ``n_samples`` that have a cluster in both.

    ``agreement`` is the ARI, and ``changed`` the fraction that change cluster under the best
    matching. ``cross_table`` counts the samples, with a row for each cluster of the first.
    """

    n_samples: int
    agreement: float
    changed: float
    cross_table: list[list[int]]


class AlternativeSummary(TypedDict):
    """Another clustering, which the option ``alternative`` adopts by its ``number``.

    ``score`` is the judge's, less that of the fit's answer, and ``agreement`` the ARI with that.
    ``cross_table`` has a row for each of the fit's clusters. ``views`` are those that it uses.
    """

    number: int
    score: float
    agreement: float
    shares: list[float]
    views: list[str]
    cross_table: list[list[int]]


class Ablation(TypedDict):
    """Of the samples that have another view, the fraction that change cluster in a refit without
    this one, and in a refit with all. They are None where there is no such sample.

    ``unlabelled`` is the fraction of all samples that have no other view.
    """

    view: str
    changed: float | None
    changed_by_chance: float | None
    unlabelled: float


class Marker(TypedDict):
    """A feature's mean in a cluster and in the rest, and the numbers of values behind them.

    ``effect`` is their gap in standard deviations, less what few values could give by chance.
    The numbers of values are None where the fit did not record them.
    """

    cluster: int
    view: str
    feature: str
    effect: float
    mean: float
    others_mean: float
    n_values: int | None
    others_n_values: int | None


class Concentration(TypedDict):
    """A cluster that comes almost wholly from a few ``levels`` of an annotation, or from one end of
    a number's range. The fractions are those of the cluster, and of the other samples, that are
    there. ``p_value`` is adjusted for the clusters and the levels that were tried.
    """

    cluster: int
    levels: list[str]
    fraction: float
    others_fraction: float
    p_value: float


class Association(TypedDict):
    """``strength`` runs from 0 to 1. ``by_cluster`` has counts for each level, or the medians.

    Of very many levels, the rare ones are counted together in a last entry.
    """

    annotation: str
    kind: Literal["categorical", "numeric"]
    strength: float
    p_value: float
    n_samples: int
    by_cluster: dict[str, list[int]] | dict[str, list[float | None]]
    concentrated: list[Concentration]


class ImputationError(TypedDict):
    """Root mean squared errors on held-out rows: ours, the column mean's and ten neighbours'.

    They are None where no held-out sample has both this view and another.
    """

    view: str
    n_rows: int
    error: float | None
    mean_error: float | None
    neighbours_error: float | None


class Scatter(TypedDict):
    """A random part of the samples on the two-dimensional map, each with its own shares.

    ``missing`` has the numbers of the views that each sample lacks, if the fit recorded them.
    ``unlabelled`` has the IDs of some samples that have no cluster, and so no place on the map.
    """

    sample_ids: list[str]
    x: list[float]
    y: list[float]
    labels: list[int]
    confidence: list[float]
    shares: list[list[float]]
    missing: list[list[int]] | None
    annotations: dict[str, list[float | None] | list[str | None]]
    unlabelled: list[str]


class HeatMapView(TypedDict):
    """``values`` has a row of z-scores for each feature, with None for a gap."""

    name: str
    features: list[str]
    values: list[list[float | None]]


class HeatMap(TypedDict):
    """A column for each of ``labels``: all or a random part of the ``n_samples``, by cluster."""

    n_samples: int
    n_clusters: int
    labels: list[int]
    views: list[HeatMapView]
    annotations: dict[str, list[float | None] | list[str | None]]


class SurvivalColumns(TypedDict):
    """The names of the annotations. ``time`` may be two, with a comma between."""

    time: str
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
    ``too_few`` samples to judge.
    """

    hazard_ratio: float | None
    low: float | None
    high: float | None
    p_value: float | None
    too_few: bool


class ClusterRatio(HazardRatio):
    """A cluster's hazard over that of the reference cluster, adjusted for the covariates."""

    cluster: int


class CovariateRatio(HazardRatio):
    """For a ``level`` against the ``reference``, or with neither, for one unit of a number."""

    covariate: str
    level: str | None
    reference: str | None


class Hazards(TypedDict):
    """``notes`` say what was left out, and what is not to be trusted."""

    reference: int | None
    hazard_ratios: list[ClusterRatio]
    covariate_ratios: list[CovariateRatio]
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


class Scores(TypedDict):
    """Agreement with the true labels, on the samples whose class the fit was not told."""

    acc: float
    nmi: float
    ari: float


class ViewSummary(TypedDict):
    name: str
    n_features: int
    n_observed: int


class DatasetSummary(TypedDict):
    n_samples: int
    views: list[ViewSummary]


class Findings(TypedDict):
    """All that a report shows. ``version``, ``device`` and ``options`` reproduce it.

    ``structure`` is false where noise would give clusters as clear. ``ablation`` is empty until
    it has been asked for. ``batch_from`` is the annotation that was corrected for, and ``n_known``
    counts the known labels. ``survival_hint`` has columns that look like survival, where none were
    named. ``name`` is that of a job on a service.

    ``noise_check`` has the figures, where a comparison with noise found no structure.
    ``format_version`` is the format that they were stored in. ``needs_new_fit`` is empty unless an
    earlier release made the fit, and what that release did not record is None.
    """

    format_version: int
    version: str
    device: str
    options: dict[str, Any]
    dataset: DatasetSummary
    n_clusters: int
    candidates: list[Candidate]
    clusters: list[Cluster]
    contributions: list[ViewContribution]
    imbalance: float
    history: list[HistoryPoint]
    markers: list[Marker]
    associations: list[Association]
    imputation_errors: list[ImputationError]
    scatter: Scatter
    scores: Scores | None
    warnings: list[str]
    verdict: str | None
    structure: bool | None
    noise_check: NoiseCheck | None
    confounded_batches: list[ConfoundedBatch]
    count_choice: CountChoice | None
    alternatives: list[AlternativeSummary] | None
    ablation: list[Ablation]
    cluster_names: list[str | None] | None
    batch_from: str | None
    known_labels_from: str | None
    n_known: int
    heat_map: HeatMap | None
    survival: Survival | None
    survival_hint: SurvivalColumns | None
    name: str | None
    needs_new_fit: list[Outdated]


def cluster_title(cluster: int, names: Sequence[str | None] | None) -> str:
    """Its number, and its name if it has one."""
    return f"{cluster} ({names[cluster]})" if names and names[cluster] else str(cluster)


def log_rank_text(p_value: float) -> str:
    return "log-rank p < 1e-16" if p_value < 1e-16 else f"log-rank p = {p_value:.2g}"
