"""The features that set each cluster apart from the other samples."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from icer_core.data.dataset import Dataset, Matrix
from icer_core.data.groups import batches_of
from icer_core.reports.features import Marker

_FEWEST_MEMBERS = 3
_FEW_VALUES = 10
_CHUNK_ENTRIES = 2**22


def find_markers(dataset: Dataset, labels: np.ndarray, top: int) -> list[Marker]:
    """For each cluster and view, the ``top`` features by the size of their effect.

    Where the data set has batches, their offsets are taken off first.
    """
    markers: list[Marker] = []
    batches = batches_of(dataset)
    for v, view in enumerate(dataset.view_names):
        names = (dataset.feature_names or [None] * (v + 1))[v]
        rows, own = dataset.observed[v], labels[dataset.mask[:, v]]
        batch = batches and batches.codes[dataset.mask[:, v]][own >= 0]
        if (own < 0).any():
            rows, own = rows[own >= 0], own[own >= 0]
        markers += _of_view(view, names, rows, own, batch, top)
    return sorted(markers, key=lambda marker: marker["cluster"])


def feature_values(dataset: Dataset, v: int, columns: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(N, len(columns)): features of view ``v`` as markers compare them, and NaN for a gap."""
    values = np.full((dataset.n_samples, len(columns)), np.nan, np.float32)
    some = dataset.observed[v][:, columns]
    values[dataset.mask[:, v]] = some if isinstance(some, np.ndarray) else some.toarray()
    if (batches := batches_of(dataset)) and (rows := dataset.mask[:, v] & (labels >= 0)).any():
        groups, batch = (
            np.unique(x[rows], return_inverse=True)[1] for x in (labels, batches.codes)
        )
        values[rows] -= _batch_offsets(values[rows], groups, batch)[batch]
    return values


def _of_view(
    view: str,
    names: list[str] | None,
    rows: Matrix,
    labels: np.ndarray,
    batch: np.ndarray | None,
    top: int,
) -> Iterator[Marker]:
    clusters, groups = np.unique(labels, return_inverse=True)
    if len(clusters) < 2:
        return
    if batch is not None:
        batch = np.unique(batch, return_inverse=True)[1]
    origin, moments = _moments(rows, groups, batch)
    total = moments.sum(axis=1)
    overall = total[2] / np.maximum(total[0], 1) - (total[1] / np.maximum(total[0], 1)) ** 2
    for g, cluster in enumerate(clusters):
        count, sums, squares = np.stack([moments[:, g], total - moments[:, g]], axis=1)
        means = sums / np.maximum(count, 1)
        effect = _effect(count, means, squares - sums * means, overall)
        effect[(count.min(axis=0) < _FEWEST_MEMBERS) | (overall <= 0)] = 0
        for j in np.argsort(-abs(effect), kind="stable")[: min(top, np.count_nonzero(effect))]:
            yield {
                "cluster": int(cluster),
                "view": view,
                "feature": names[j] if names else str(j),
                "effect": float(effect[j]),
                "mean": float(origin[j] + means[0, j]),
                "others_mean": float(origin[j] + means[1, j]),
                "n_values": int(count[0, j]),
                "others_n_values": int(count[1, j]),
            }


def _effect(
    count: np.ndarray, means: np.ndarray, squares: np.ndarray, overall: np.ndarray
) -> np.ndarray:
    """Cohen's d between the two rows, a cluster and the rest, less one standard error.

    The variances are unpooled, so that a small cluster's own spread counts. A few values can agree
    by chance, so their variance is drawn toward the feature's ``overall`` one. The floor keeps the
    effect finite for a feature that is constant on both sides.
    """
    doubt = 1 / (1 + (count / _FEW_VALUES) ** 3)
    variances = (1 - doubt) * squares / np.maximum(count - 1, 1) + doubt * overall
    d = (means[0] - means[1]) / np.sqrt(np.maximum(variances.mean(axis=0), overall / 100) + 1e-300)
    error = np.sqrt(((1 + d**2 / 4) / np.maximum(count, 1)).sum(axis=0))
    return np.sign(d) * np.maximum(abs(d) - error, 0)


def _batch_offsets(rows: Matrix, groups: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """(B, d): by least squares, with each value the sum of its group's part and its batch's.

    The ridge leaves to the group what could be either's.
    """
    table = _table(groups, batch)
    by_group, by_batch = (_moments(rows, x)[1] for x in (groups, batch))
    sizes, means = table.sum(axis=0), [x[1] / x[0].clip(1) for x in (by_group, by_batch)]
    gaps = (sizes[:, None] * means[1] - table.T @ means[0]) * (by_batch[0] > 0)
    explained = table.T @ (table / table.sum(axis=1, keepdims=True))
    offsets = np.linalg.solve(np.diag(sizes + 1) - explained, gaps)
    return offsets - sizes @ offsets / sizes.sum()


def _table(groups: np.ndarray, batch: np.ndarray) -> np.ndarray:
    return sparse.coo_array((np.ones(len(groups)), (groups, batch))).toarray()


def _moments(
    rows: Matrix, groups: np.ndarray, batch: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """An origin, and (3, G, d): each group's count, sum and sum of squares, measured from there.

    Empty cells do not count. The origin lies among the values, so that the squares stay precise.
    """
    dense = isinstance(rows, np.ndarray)
    origin = np.nan_to_num(np.fmax.reduce(rows, axis=0)) if dense else np.zeros(rows.shape[1])
    members = sparse.csc_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    moments = np.zeros((3, members.shape[0], rows.shape[1]))
    moments[0] = members.sum(axis=1)[:, None]
    offsets = np.empty(0) if batch is None else _batch_offsets(rows, groups, batch)
    step = max(1, _CHUNK_ENTRIES // rows.shape[1]) if dense else len(groups)
    for start in range(0, len(groups), step):
        chunk = slice(start, start + step)
        values = rows[chunk].astype(np.float64)
        if isinstance(values, np.ndarray):
            values -= origin if batch is None else origin + offsets[batch[chunk]]
            empty = np.isnan(values)
            values[empty] = 0
        else:
            empty = values.copy()
            empty.data, values.data = np.isnan(values.data), np.nan_to_num(values.data)
        for moment, terms in zip(moments, (-1.0 * empty, values, values * values), strict=True):
            sums = members[:, chunk] @ terms
            moment += sums if dense else sums.toarray()
    if batch is not None and not dense:  # the same subtraction, with no dense copy
        table, cells = _table(groups, batch), sparse.coo_array(values)
        cells.data = cells.data * offsets[batch[cells.row], cells.col]
        moments[1] -= table @ offsets
        moments[2] += table @ offsets**2 - 2 * (members @ cells).toarray()
    return origin, moments
