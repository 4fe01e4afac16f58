"""What a fit reports, as plain dicts that pass through JSON unchanged."""

from typing import Literal

from typing_extensions import TypedDict

from icer_core.options import Kind

Check = Literal["related", "unrelated", "unchecked"]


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
