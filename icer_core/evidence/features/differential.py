"""Every feature of every view between clusters, with p-values that hold after clustering.

A feature that helped to form the clusters always looks significant. So it must also differ, in the
same direction, between the clusters of a refit that never saw its view. Its p-value is the larger
of the two, and the refit's alone keeps that valid.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from icer_core.data.parts import quoted
from icer_core.equations.partitions import cross_table
from icer_core.errors import InputError
from icer_core.evidence.features.contrasts import Contrasts, against_the_rest, compare, in_turns
from icer_core.evidence.features.counterparts import find_counterparts
from icer_core.evidence.features.values import Measured, ViewValues
from icer_core.preparation.prepared import Prepared
from icer_core.reports.features import DifferentialRow

NO_OTHER_VIEW = "no other view"
NOT_FOUND = "not found without this view"
CONFOUNDED = "confounded with a batch"
TOO_FEW = "too few values"
_EXPLANATIONS = {
    NO_OTHER_VIEW: (
        "There are no p-values for {}. "
        "A feature can only be tested against clusters that other views of the same samples give, "
        "since those that formed the clusters always look significant. Rank by the statistic."
    ),
    NOT_FOUND: (
        "A large or missing p-value says little for {}. The other views do not clearly find this "
        "difference. It may still be real, and seen by this view alone."
    ),
    CONFOUNDED: (
        "There are no p-values for {}. "
        "The two sides hardly share a batch, or a covariate's range, so their effects cannot be "
        "told apart, and the effects shown may be technical."
    ),
}


class Differential(NamedTuple):
    """``table`` has the columns of ``DifferentialRow``. ``notes`` explain its ``note``."""

    table: pd.DataFrame
    notes: list[str]


class _Refitted(NamedTuple):
    """The test of one contrast in the refit. Its p-values are NaN where there is none."""

    statistic: np.ndarray | float = np.nan
    p_values: np.ndarray | float = np.nan
    n_tested: np.ndarray | int = 0
    agreement: float = np.nan
    note: str | None = None


def differential(
    source: Prepared | Measured,
    labels: np.ndarray,
    labels_without: Mapping[str, np.ndarray],
    cluster: int | None = None,
    against: int | None = None,
) -> Differential:
    """Of one ``cluster`` or of each, beside the cluster ``against`` or else all the others.

    ``labels_without`` has, by view, the labels of a refit that never saw it, numbered anyhow.
    """
    if not (labels >= 0).any():
        raise InputError("None of these samples has a cluster, so there is nothing to compare.")
    clusters = np.arange(max(labels.max(), 1) + 1) if cluster is None else np.array([cluster])
    clusters = clusters[clusters != against]
    parts = []
    for v in range(len(source.preparations)):
        view = ViewValues(source, v)
        for some in in_turns(clusters, view):
            parts += _of_view(view, labels, labels_without.get(view.name), some, against)
    table = pd.concat(sorted(parts, key=lambda part: part.cluster.iloc[0]), ignore_index=True)
    return Differential(table, _notes(table))


def _of_view(
    view: ViewValues,
    labels: np.ndarray,
    refit: np.ndarray | None,
    clusters: np.ndarray,
    against: int | None,
) -> list[pd.DataFrame]:
    n_clusters = max(labels.max(), clusters.max(), against or 0) + 1
    signs = against_the_rest(clusters, n_clusters)
    if against is not None:
        signs = np.maximum(signs, 0) - (np.arange(n_clusters) == against)
    found = compare(view, labels, signs)
    statistics, plain = found.t_test()
    effects, frames = _effects(view, found), []
    for c, again in enumerate(_in_refit(view, labels, refit, clusters, against, n_clusters)):
        p_values = np.maximum(plain[c], again.p_values)
        p_values[statistics[c] * again.statistic < 0] = 1
        note = again.note
        if found.confounded[c] and found.enough[c].any():
            note, p_values = CONFOUNDED, np.full(view.n_features, np.nan)
        notes = np.full(view.n_features, note, object)
        notes[np.isnan(p_values)] = note or TOO_FEW
        notes[~found.enough[c]] = TOO_FEW
        columns = {
            "cluster": int(clusters[c]),
            "against": against,
            "view": view.name,
            "feature": view.features,
            "effect": effects[c],
            "effect_kind": "difference" if view.log_unit is None else "log2 fold change",
            "mean": found.own_means[0, c],
            "others_mean": found.own_means[1, c],
            "detected": found.detected[0, c],
            "others_detected": found.detected[1, c],
            "n_values": found.counts[0, c].astype(int),
            "others_n_values": found.counts[1, c].astype(int),
            "statistic": statistics[c],
            "p_value": p_values,
            "q_value": _q_values(p_values),
            "n_tested": np.where(np.isnan(p_values), 0, again.n_tested),
            "refit_agreement": again.agreement,
            "note": notes,
        }
        frame = pd.DataFrame(columns)[list(DifferentialRow.__annotations__)]
        frames.append(frame.sort_values("statistic", ascending=False, kind="stable"))
    return frames


def _effects(view: ViewValues, found: Contrasts) -> np.ndarray:
    """In a fold change, one unit shared by all of a side's samples keeps a mean of 0 finite."""
    if view.log_unit is None:
        return found.own_means[0] - found.own_means[1]
    means = found.own_means + view.log_unit / np.maximum(found.counts.min(axis=0), 1)
    return np.log2(means[0] / means[1])


def _in_refit(
    view: ViewValues,
    labels: np.ndarray,
    refit: np.ndarray | None,
    clusters: np.ndarray,
    against: int | None,
    n_clusters: int,
) -> list[_Refitted]:
    if refit is None or not ((refit >= 0) & (labels >= 0))[view.samples].any():
        return [_Refitted(note=NO_OTHER_VIEW)] * len(clusters)
    refit = np.where(labels >= 0, refit, -1).astype(np.int64)
    table = cross_table(labels.astype(np.int64), refit, (n_clusters, refit.max() + 1))
    matches = (find_counterparts(table, cluster, against) for cluster in clusters)
    matched = {c: match for c, match in enumerate(matches) if match}
    tests = [_Refitted(note=NOT_FOUND)] * len(clusters)
    if not matched:
        return tests
    found = compare(view, refit, np.array([match.signs for match in matched.values()]))
    statistics, p_values = found.t_test()
    for i, (c, match) in enumerate(matched.items()):
        if found.confounded[i] and found.enough[i].any():
            tests[c] = _Refitted(agreement=match.agreement, note=CONFOUNDED)
        else:
            n_tested = found.counts[:, i].sum(axis=0).astype(int)
            adjusted, note = match.adjust(p_values[i]), None if match.found else NOT_FOUND
            tests[c] = _Refitted(statistics[i], adjusted, n_tested, match.agreement, note)
    return tests


def _q_values(p_values: np.ndarray) -> np.ndarray:
    q_values, tested = p_values.copy(), ~np.isnan(p_values)
    if tested.any():
        q_values[tested] = stats.false_discovery_control(p_values[tested])
    return q_values


def _notes(table: pd.DataFrame) -> list[str]:
    lacking = table[["note", "view", "cluster"]].drop_duplicates()
    notes = []
    for note, explanation in _EXPLANATIONS.items():
        by_view = lacking[lacking.note == note].groupby("view", sort=False).cluster
        places = [f"{view!r:.60} in cluster(s) {quoted(own.tolist(), 8)}" for view, own in by_view]
        if places:
            notes.append(explanation.format("; ".join(places)))
    return notes
