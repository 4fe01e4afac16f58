"""How often refits put two samples in one cluster, after Monti et al. (2003)."""

import numpy as np

from icer_core.equations.partitions import cross_table
from icer_core.reports.counts import Consensus

_MOST_ROWS = 100
_FEWEST_IN_ROW = 3  # a few refits may never draw two given samples, but seldom miss two such rows
_PAIRED_SAMPLES = 1000  # their half a million pairs are plenty for one fraction


def consensus(labels: np.ndarray, refits: np.ndarray) -> Consensus:
    """Of samples in random order. ``refits`` is (R, n), with -1 for a sample that one left out.

    If there are more clusters than rows, the matrix has the largest.
    """
    refits, labels = refits[:, labels >= 0], labels[labels >= 0]
    row_of, clusters = _group_samples(labels, refits)
    together, drawn = np.zeros((2, len(clusters), len(clusters)))
    for again in refits:
        table = cross_table(row_of, again, (len(clusters), max(again.max(), 0) + 1))
        counts = table.sum(axis=1)
        together += table @ table.T - np.diag(counts)  # no sample is paired with itself
        drawn += np.outer(counts, counts) - np.diag(counts)
    fractions = (together / drawn.clip(1)).round(2).astype(object)
    fractions[drawn == 0] = None
    return {
        "n_refits": len(refits),
        "clusters": clusters,
        "sizes": np.bincount(row_of[row_of >= 0]).tolist(),
        "matrix": fractions.tolist(),
        "ambiguous": _ambiguous_fraction(refits[:, :_PAIRED_SAMPLES]),
    }


def _group_samples(labels: np.ndarray, refits: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Each sample's row of the matrix or -1, and each row's cluster."""
    sizes = np.bincount(labels)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_ROWS])
    shown = shown[sizes[shown] > 0]
    row_of, clusters = np.full(len(labels), -1), list[int]()
    for cluster in shown.tolist():
        members = np.flatnonzero(labels == cluster)
        due = 1 + (_MOST_ROWS - len(shown)) * len(members) // len(labels)
        n_rows = max(min(due, len(members) // _FEWEST_IN_ROW), 1)
        for some in np.array_split(members[_like_together(refits[:, members])], n_rows):
            row_of[some] = len(clusters)
            clusters.append(cluster)
    return row_of, clusters


def _like_together(refits: np.ndarray) -> np.ndarray:
    """An order of one cluster's samples, along the main axis of what the refits made of them.

    So the parts of a cluster that falls apart show as blocks. The usual samples come first.
    """
    columns = [np.zeros(refits.shape[1])]
    for again in refits:
        drawn = again >= 0
        for cluster in np.unique(again[drawn]):
            is_member = again == cluster
            columns.append(drawn * (is_member - is_member[drawn].mean()))
    points = np.column_stack(columns)
    along = points @ np.linalg.eigh(points.T @ points)[1][:, -1]
    return np.argsort(along if (along**3).sum() > 0 else -along, kind="stable")


def _ambiguous_fraction(refits: np.ndarray) -> float:
    """The proportion of ambiguous pairs of Senbabaoglu et al. (2014), for few refits."""
    together, drawn = np.zeros((2, refits.shape[1], refits.shape[1]), np.int16)
    for again in refits:
        both = np.triu(np.outer(again >= 0, again >= 0), 1)
        together += both & (again[:, None] == again)
        drawn += both
    return float(((together > 0) & (together < drawn)).sum() / max((drawn > 1).sum(), 1))
