"""What a fit and a job report, as plain dicts that pass through JSON unchanged.

Findings of format 1 lack the keys that are not required.
"""

from typing import Any, Literal, NotRequired, get_args

from typing_extensions import TypedDict

from icer_core.options import Kind

FINDINGS_VERSION = 2

Check = Literal["related", "unrelated", "unchecked"]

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
    number only, and only if no views agree.
    """

    n_clusters: int
    modularity: float
    separation: float
    likelihood: float
    noise_modularity: float | None
    noise_likelihood: float | None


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
    """

    cluster: int
    view: str
    feature: str
    effect: float
    mean: float
    others_mean: float
    n_values: NotRequired[int]
    others_n_values: NotRequired[int]


class Association(TypedDict):
    """``strength`` runs from 0 to 1. ``by_cluster`` has counts for each level, or the medians."""

    annotation: str
    kind: Literal["categorical", "numeric"]
    strength: float
    p_value: float
    n_samples: int
    by_cluster: dict[str, list[int]] | dict[str, list[float | None]]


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

    ``missing`` has the numbers of the views that each sample lacks.
    """

    sample_ids: list[str]
    x: list[float]
    y: list[float]
    labels: list[int]
    confidence: list[float]
    shares: list[list[float]]
    missing: NotRequired[list[list[int]]]
    annotations: NotRequired[dict[str, list[float | None] | list[str | None]]]


class Scores(TypedDict):
    """Agreement with the true labels."""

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
    it has been asked for.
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
    verdict: NotRequired[str]
    structure: NotRequired[bool]
    count_choice: NotRequired[CountChoice | None]
    alternatives: NotRequired[list[AlternativeSummary]]
    ablation: NotRequired[list[Ablation]]
