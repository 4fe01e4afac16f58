"""How the clusters follow the annotations."""

from typing import Literal

from typing_extensions import TypedDict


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

    Of very many levels, the rare ones are counted together in a last entry. ``test`` names what
    gave the ``p_value``, if there was anything to test. By cluster, ``n_missing`` counts the
    samples with no value, and ``quartiles`` has a number's first and third. All three are None
    where the fit did not record them.
    """

    annotation: str
    kind: Literal["categorical", "numeric"]
    strength: float
    p_value: float
    n_samples: int
    by_cluster: dict[str, list[int]] | dict[str, list[float | None]]
    concentrated: list[Concentration]
    test: str | None
    n_missing: list[int] | None
    quartiles: list[list[float] | None] | None
