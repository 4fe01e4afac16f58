"""What is reported about the clusters, and about others beside them."""

from collections.abc import Sequence

from typing_extensions import TypedDict


class Cluster(TypedDict):
    """``confidence`` is the mean over its samples.

    ``stability`` is None only where a model was applied to new samples, which refits nothing.
    """

    cluster: int
    size: int
    stability: float | None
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


class Scores(TypedDict):
    """Agreement with the true labels, on the samples whose class the fit was not told."""

    acc: float
    nmi: float
    ari: float


def cluster_title(cluster: int, names: Sequence[str | None] | None) -> str:
    """Its number, and its name if it has one."""
    return f"{cluster} ({names[cluster]})" if names and names[cluster] else str(cluster)
