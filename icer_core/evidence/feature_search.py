"""Any feature of a data set, found by its name, and its values on the map."""

from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np

from icer_core.data.dataset import Dataset
from icer_core.data.matching import Layout
from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.evidence.features.markers import feature_values
from icer_core.evidence.features.values import Measured, ViewValues
from icer_core.preparation.prepared import Prepared
from icer_core.reports.figures import FeatureOnMap, FoundFeatures
from icer_core.reports.findings import Scatter

_MOST_SUGGESTED = 5


def search_features(data: Dataset | Layout, text: str, limit: int) -> FoundFeatures:
    """Those whose names hold the text, in any case: the exact name first, and then the shortest."""
    part = text.casefold()
    found = [(v, name) for v, _, name in _features(data) if part in name.casefold()]
    found.sort(key=lambda pair: (pair[1] != text, len(pair[1])))
    return {
        "features": [{"view": data.view_names[v], "feature": name} for v, name in found[:limit]],
        "more": len(found) > limit,
    }


def feature_on_map(
    source: Prepared | Measured, labels: np.ndarray, name: str, rows: np.ndarray
) -> FeatureOnMap:
    """``name`` is FEATURE or VIEW:FEATURE, and ``rows`` are the samples on the map."""
    dataset = source.dataset
    v, column, feature = _find(dataset, name)
    values = feature_values(source, v, np.array([column]), labels)[rows, 0]
    return {
        "view": dataset.view_names[v],
        "feature": feature,
        "is_logged": ViewValues(source, v).log_unit is not None,
        "values": [float(f"{x:.7g}") if np.isfinite(x) else None for x in values],
    }


def rows_on_map(dataset: Dataset, scatter: Scatter) -> np.ndarray:
    ids = dataset.sample_ids or map(str, range(dataset.n_samples))
    row_of = {sample_id: row for row, sample_id in enumerate(ids)}
    if lacking := [x for x in scatter["sample_ids"] if x not in row_of]:
        raise InputError(
            f"The data lacks {len(lacking):,} of the samples on the map, such as "
            f"{quoted(lacking[:1])}. Give the files that were fitted."
        )
    return np.array([row_of[sample_id] for sample_id in scatter["sample_ids"]])


def _features(data: Dataset | Layout) -> Iterator[tuple[int, int, str]]:
    """Each one's view, column and name. One with no name goes by its column."""
    widths = data.widths if isinstance(data, Layout) else [x.shape[1] for x in data.observed]
    for v, width in enumerate(widths):
        names = data.feature_names and data.feature_names[v]
        for column, name in enumerate(names or map(str, range(width))):
            yield v, column, name


def _find(dataset: Dataset, name: str) -> tuple[int, int, str]:
    """With its view before without, and in the same case before in any."""
    features = {f"{dataset.view_names[f[0]]}:{f[2]}": f for f in _features(dataset)}
    if name in features:
        return features[name]
    folded = name.casefold()
    found = [full for full, (_, _, own) in features.items() if own == name] or [
        full
        for full, (_, _, own) in features.items()
        if folded in (own.casefold(), full.casefold())
    ]
    if len(found) == 1:
        return features[found[0]]
    if found:
        raise InputError(f"Several features are called {name!r:.80}. Choose from {quoted(found)}.")
    names = {own.casefold(): own for _, _, own in features.values()}
    near = [own["feature"] for own in search_features(dataset, name, _MOST_SUGGESTED)["features"]]
    near = near or [names[x] for x in get_close_matches(folded[:80], names, _MOST_SUGGESTED)]
    remedy = "Choose from 'cluster', 'confidence', 'missing views', an annotation or a feature."
    if near:
        remedy += f" The nearest features are {quoted(dict.fromkeys(near))}."
    raise InputError(f"The map cannot be coloured by {name!r:.80}. {remedy}")
