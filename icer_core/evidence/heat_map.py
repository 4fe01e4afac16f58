"""What the heat map and the dot plot show: each view's markers, in a bounded number of samples."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from icer_core.data.dataset import Annotation, Dataset
from icer_core.evidence.colouring import FEWEST_ALIKE, for_colouring
from icer_core.evidence.features.markers import feature_values
from icer_core.evidence.features.values import Measured
from icer_core.preparation.prepared import Prepared
from icer_core.reports.features import HEAT_LIMIT, HeatMap, HeatMapView, Marker
from icer_core.reports.figures import Dots

_COLUMNS, _FEWEST_COLUMNS, _MOST_CLUSTERS = 400, 8, 50
_ROWS, _FEWEST_ROWS, _ROWS_PER_CLUSTER = 80, 3, 5
_SCALING_SAMPLES = 20_000
_FAINT = 0.2  # Cohen's bar for a small effect
_MANY_ZEROS = 0.1  # with fewer, nearly every dot for "detected" would be full


def lay_out_heat_map(
    source: Prepared | Measured,
    labels: np.ndarray,
    markers: Sequence[Marker],
    annotations: Mapping[str, Annotation],
) -> HeatMap | None:
    """None where there is no marker. The ``annotations`` become the bars on top."""
    dataset = source.dataset
    order = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))
    sizes = np.bincount(labels[order])
    clusters = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLUSTERS]).tolist()
    if not (markers := [marker for marker in markers if marker["cluster"] in clusters]):
        return None
    counts = np.maximum(sizes * _COLUMNS // sizes[clusters].sum(), _FEWEST_COLUMNS)
    shown = np.concatenate([order[labels[order] == k][: counts[k]] for k in clusters])
    # Within a cluster, the samples that lack the same views stand together.
    shown = shown[np.lexsort((*~dataset.mask[shown].T[::-1], labels[shown]))]
    rows = np.union1d(shown, order[:_SCALING_SAMPLES])
    drawn = np.full(len(labels), -1)
    drawn[rows] = labels[rows]

    marked = {marker["view"] for marker in markers}
    most = min(max(_ROWS // len(marked), _FEWEST_ROWS), _ROWS_PER_CLUSTER * len(clusters))
    views: list[HeatMapView] = []
    for v, view in enumerate(dataset.view_names):
        if chosen := _choose([marker for marker in markers if marker["view"] == view], most):
            features = [marker["feature"] for marker in chosen]
            names = dataset.feature_names and dataset.feature_names[v]
            columns = np.array([names.index(name) if names else int(name) for name in features])
            scores = _z_scores(feature_values(source, v, columns, drawn)[rows])
            cells = scores[np.searchsorted(rows, shown)].clip(-HEAT_LIMIT, HEAT_LIMIT)
            values = _rounded(cells.T, 1)  # all that a colour shows
            dots = _dots(scores, _as_read(dataset, v, columns)[rows], labels[rows], clusters)
            views.append({"name": view, "features": features, "values": values, "dots": dots})
    return {
        "n_samples": len(order),
        "n_clusters": int(np.count_nonzero(sizes)),
        "labels": labels[shown].tolist(),
        "views": views,
        "annotations": {name: for_colouring(x, shown) for name, x in annotations.items()},
    }


def _choose(markers: list[Marker], most: int) -> list[Marker]:
    """Each cluster's best, then each one's second, and so on, in the order of the clusters.

    Raised features come first, since a cluster is known by what it has. Faint ones are left out.
    """
    markers = sorted(markers, key=lambda marker: -abs(marker["effect"]))
    markers = [m for m in markers if abs(m["effect"]) >= _FAINT] or markers[:_FEWEST_ROWS]
    turns: dict[int, int] = {}
    distinct: dict[str, tuple[int, Marker]] = {}
    for marker in sorted(markers, key=lambda marker: marker["effect"] < 0):
        if marker["feature"] not in distinct:
            turn = turns[marker["cluster"]] = turns.get(marker["cluster"], 0) + 1
            distinct[marker["feature"]] = turn, marker
    ranked = sorted(distinct.values(), key=lambda pair: (pair[1]["effect"] < 0, pair[0]))
    return sorted((marker for _, marker in ranked[:most]), key=lambda marker: marker["cluster"])


def _z_scores(values: np.ndarray) -> np.ndarray:
    known = np.ma.masked_invalid(values.astype(float))
    scores = (known - known.mean(axis=0)) / np.maximum(known.std(axis=0).filled(1), 1e-300)
    return scores.filled(np.nan)


def _as_read(dataset: Dataset, v: int, columns: np.ndarray) -> np.ndarray:
    """Before any correction, which would move the zeros."""
    values = np.full((dataset.n_samples, len(columns)), np.nan, np.float32)
    some = dataset.observed[v][:, columns]
    values[dataset.mask[:, v]] = some if isinstance(some, np.ndarray) else some.toarray()
    return values


def _dots(scores: np.ndarray, as_read: np.ndarray, labels: np.ndarray, clusters: list[int]) -> Dots:
    """Zero is taken for not detected where no value is lower and many values are zero."""
    known = np.isfinite(scores)
    has_floor = not (as_read < 0).any() and (as_read[known] == 0).sum() > _MANY_ZEROS * known.sum()
    members = labels[:, None] == np.array(clusters)
    counts = known.T.astype(float) @ members
    counts[counts < FEWEST_ALIKE] = np.nan
    is_above = known & ((as_read if has_floor else scores) > 0)
    return {
        "clusters": clusters,
        "above": "zero" if has_floor else "mean",
        "means": _rounded(np.nan_to_num(scores).T @ members / counts, 2),
        "fractions": _rounded(is_above.T.astype(float) @ members / counts, 2),
    }


def _rounded(values: np.ndarray, digits: int) -> list[list[float | None]]:
    rows = (values.round(digits) + 0.0).tolist()  # the sum turns -0.0 into 0.0
    return [[None if math.isnan(x) else x for x in row] for row in rows]
