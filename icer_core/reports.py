"""What a fit and a job report, as plain dicts that pass through JSON unchanged."""

from typing import Any, Literal, get_args

from typing_extensions import TypedDict

from icer_core.options import Kind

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
    """One view's Shapley value phi and share psi, with what is needed to judge them."""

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
    """The evidence for one number of clusters, and what noise of the same shape gives."""

    n_clusters: int
    modularity: float
    separation: float
    likelihood: float
    noise_modularity: float
    noise_likelihood: float


class Cluster(TypedDict):
    """``confidence`` is the mean over its samples."""

    cluster: int
    size: int
    stability: float
    confidence: float


class Marker(TypedDict):
    """A feature's mean in a cluster and in the rest. ``effect`` is their gap in SDs: Cohen's d."""

    cluster: int
    view: str
    feature: str
    effect: float
    mean: float
    others_mean: float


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
    """A random part of the samples on the two-dimensional map, each with its own shares."""

    sample_ids: list[str]
    x: list[float]
    y: list[float]
    labels: list[int]
    confidence: list[float]
    shares: list[list[float]]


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
    """All that a report shows. ``version``, ``device`` and ``options`` reproduce it."""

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
