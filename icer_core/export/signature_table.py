"""A signature as one table: its features, their weights, and what each size of panel gets."""

from collections.abc import Sequence
from typing import Any

from icer_core.reports.clusters import cluster_title
from icer_core.reports.features import Signature

_FIGURES = ("accuracy", "low", "high", "balanced_accuracy")


def signature_rows(
    signature: Signature, names: Sequence[str | None] | None = None
) -> list[list[Any]]:
    """The headings, and a row for each feature with its weight for each cluster.

    Where a panel that ends with this feature was tried, the row has its figures. The weights are
    those of the whole panel.
    """
    rule = signature["rule"]
    figures: dict[int, Any] = {size["n_features"]: size for size in signature["sizes"]}
    titles = [f"weight in cluster {cluster_title(k, names)}" for k in rule["clusters"]]
    rows: list[list[Any]] = [["n_features", "view", "feature", *_FIGURES, *titles]]
    weights = zip(*rule["weights"], strict=True)
    for n, (feature, own) in enumerate(zip(signature["features"], weights, strict=True), 1):
        tried = [figures[n][key] if n in figures else None for key in _FIGURES]
        rows.append([n, signature["view"], feature, *tried, *own])
    return rows
