"""The evidence for the number of clusters."""

from typing import Literal

from typing_extensions import TypedDict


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


class NoiseCheck(TypedDict):
    """Clusters of the data, beside as many clusters of ``noise`` of the same shape."""

    noise: Literal["gaussian", "shuffled"]
    modularity: float
    noise_modularity: float
    likelihood: float
    noise_likelihood: float
