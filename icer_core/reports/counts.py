"""The evidence for the number of clusters, and the clusterings at every number."""

from typing import Literal

from typing_extensions import TypedDict

_NOISES = {"gaussian": "Gaussian noise", "shuffled": "shuffled features"}


class Candidate(TypedDict):
    """The evidence for one number of clusters. What noise gives is there for the chosen
    number only, and only if no views agree. ``found_again`` is the mean ARI with searches of 70% of
    the samples, for the numbers whose choice turned on it. ``agreement`` is the log-odds per sample
    that its views belong together, given the clusters, if the views are related.
    """

    n_clusters: int
    modularity: float
    separation: float
    likelihood: float
    noise_modularity: float | None
    noise_likelihood: float | None
    found_again: float | None
    agreement: float | None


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


class Flow(TypedDict):
    """The samples of cluster ``source`` that lie in cluster ``target`` of the next resolution."""

    source: int
    target: int
    size: int


class Resolution(TypedDict):
    """One row of the tree, with an entry of ``sizes`` and ``stabilities`` for each cluster.

    ``order`` has the clusters from left to right, so that few ``flows`` cross. The last row has no
    flows.
    """

    n_clusters: int
    sizes: list[int]
    stabilities: list[float]
    order: list[int]
    flows: list[Flow]


class Consensus(TypedDict):
    """How often two samples share a cluster, among the ``n_refits`` refits that drew both.

    A row of the symmetric ``matrix`` stands for a few like samples of one cluster, and has an entry
    in ``clusters`` and ``sizes``. A cell is None if no refit drew such a pair. ``ambiguous`` is the
    fraction, of the pairs that were drawn twice or more, that were both together and apart.
    """

    n_refits: int
    clusters: list[int]
    sizes: list[int]
    matrix: list[list[float | None]]
    ambiguous: float


def against_noise(check: NoiseCheck) -> str:
    return (
        f"a modularity of {check['modularity']:.2f} and a likelihood of "
        f"{check['likelihood']:.2f}, against {check['noise_modularity']:.2f} and "
        f"{check['noise_likelihood']:.2f} in {_NOISES[check['noise']]}"
    )
