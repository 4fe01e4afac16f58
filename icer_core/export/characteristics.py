"""The table of characteristics: each annotation by cluster, as a paper prints it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from icer_core.reports.annotations import Association
from icer_core.reports.clusters import cluster_title

_DIGITS = 3


def characteristics(
    associations: Sequence[Association], names: Sequence[str | None] | None = None
) -> list[list[Any]]:
    """The headings, and then a row for each level or number, and one for the missing values.

    A percentage is of the cluster's samples that have a value. An annotation's first row has its
    test. A cell is empty where there is no value, or where a report has hidden it.
    """
    n_clusters = max((len(x) for a in associations for x in a["by_cluster"].values()), default=0)
    titles = [f"cluster {cluster_title(k, names)}" for k in range(n_clusters)]
    table: list[list[Any]] = [["annotation", "level", *titles, "test", "p_value"]]
    for association in associations:
        tested = association["test"] or association["n_missing"] is None
        test = [association["test"], association["p_value"] if tested else None]
        for level, cells in _rows(association):
            table.append([association["annotation"], level, *cells, *test])
            test = [None, None]
    return table


def _rows(association: Mapping[str, Any]) -> Iterator[tuple[str, list[str]]]:
    by_cluster, quartiles = association["by_cluster"], association["quartiles"]
    if association["kind"] == "numeric":
        medians = by_cluster["median"]
        cells = map(_median, medians, quartiles or [None] * len(medians))
        yield "median (quartiles)" if quartiles else "median", [*cells]
    else:
        totals = [sum(filter(None, counts)) for counts in zip(*by_cluster.values(), strict=True)]
        for level, counts in by_cluster.items():
            yield level, [*map(_count, counts, totals)]
    if association["n_missing"] is not None:
        yield "(missing)", ["" if n is None else str(n) for n in association["n_missing"]]


def _count(count: int | None, total: int) -> str:
    if count is None:
        return ""
    return f"{count} ({count / total:.1%})" if total else "0"


def _median(median: float | None, quartiles: list[float] | None) -> str:
    if median is None:
        return ""
    if quartiles is None:
        return _number(median, median)
    low, high = quartiles
    scale = min(max(abs(low), abs(high)), 10 * (high - low)) or median
    return f"{_number(median, scale)} ({_number(low, scale)} to {_number(high, scale)})"


def _number(value: float, scale: float) -> str:
    """To three digits of the ``scale``, and with the whole part in full."""
    decimals = _DIGITS - 1 - math.floor(math.log10(abs(scale))) if scale else 0
    return f"{round(value, max(decimals, 0)):z.15g}"
