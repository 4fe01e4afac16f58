"""The features that set each cluster apart from the other samples."""

from collections.abc import Iterator

import numpy as np

from icer_core.evidence.features.adjusting import fit_offsets
from icer_core.evidence.features.contrasts import against_the_rest, compare, in_turns
from icer_core.evidence.features.values import Measured, ViewValues
from icer_core.preparation.prepared import Prepared
from icer_core.reports.features import Marker


def find_markers(source: Prepared | Measured, labels: np.ndarray, top: int) -> list[Marker]:
    """For each cluster and view, the ``top`` features by the size of their effect.

    Depth, batches and covariates are allowed for.
    """
    views = (ViewValues(source, v) for v in range(len(source.preparations)))
    markers = [marker for view in views for marker in _of_view(view, labels, top)]
    return sorted(markers, key=lambda marker: marker["cluster"])


def feature_values(
    source: Prepared | Measured, v: int, columns: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """(N, len(columns)): features of view ``v`` as markers compare them, and NaN for a gap.

    So counts are in logs. A sample with the label -1 has no value.
    """
    view = ViewValues(source, v)
    places = np.flatnonzero(labels[view.samples] >= 0)
    rows, some = view.samples[places], view.columns(places, columns)
    if view.design is not None and len(rows):
        block = slice(None), np.nan_to_num(some), np.isnan(some)
        offsets = fit_offsets([block], len(columns), labels[rows], view.design[places])
        some -= view.design[places] @ offsets.effects
    values = np.full((len(labels), len(columns)), np.nan, np.float32)
    values[rows] = some
    return values


def _of_view(view: ViewValues, labels: np.ndarray, top: int) -> Iterator[Marker]:
    clusters = np.setdiff1d(labels[view.samples], [-1])
    if len(clusters) < 2:
        return
    for some in in_turns(clusters, view):
        found = compare(view, labels, against_the_rest(some, labels.max() + 1))
        for c, effects in enumerate(found.effect_sizes()):
            order = np.argsort(-abs(effects), kind="stable")
            for j in order[: min(top, np.count_nonzero(effects))]:
                yield {
                    "cluster": int(some[c]),
                    "view": view.name,
                    "feature": view.features[j],
                    "effect": float(effects[j]),
                    "mean": float(found.own_means[0, c, j]),
                    "others_mean": float(found.own_means[1, c, j]),
                    "n_values": int(found.counts[0, c, j]),
                    "others_n_values": int(found.counts[1, c, j]),
                }
