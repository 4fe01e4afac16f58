"""The libraries that a user could pick instead, run as for ``peers.csv``. They need imml."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler, normalize

from harness.cases import Arrays


def concat_kmeans(arrays: Arrays, seed: int) -> np.ndarray:
    views = [np.nan_to_num(view) / np.sqrt(view.shape[1]) for view in _z_scores(arrays, False)]
    return KMeans(arrays.n_clusters, n_init=10, random_state=seed).fit_predict(np.hstack(views))


def nemo(arrays: Arrays, seed: int, unit_rows: bool = False) -> np.ndarray:
    return _from_imml("NEMO", arrays, seed, unit_rows)


def eeimvc(arrays: Arrays, seed: int) -> np.ndarray:
    return _from_imml("EEIMVC", arrays, seed, unit_rows=True)


def _from_imml(name: str, arrays: Arrays, seed: int, unit_rows: bool) -> np.ndarray:
    import imml.cluster  # here, so that the other benchmarks run without it

    frames = [pd.DataFrame(view) for view in _z_scores(arrays, unit_rows)]
    with warnings.catch_warnings(action="ignore"):
        model = getattr(imml.cluster, name)(n_clusters=arrays.n_clusters, random_state=seed)
        return np.asarray(model.fit_predict(frames))


def _z_scores(arrays: Arrays, unit_rows: bool) -> list[np.ndarray]:
    views = []
    for view, seen in zip(arrays.views, arrays.mask.T, strict=True):
        rows = StandardScaler().fit_transform(view[seen].astype(np.float64))
        views.append(np.full(view.shape, np.nan))
        views[-1][seen] = normalize(rows) if unit_rows else rows
    return views


PEERS: dict[str, Callable[[Arrays, int], np.ndarray]] = {
    "concat-kmeans": concat_kmeans,
    "nemo": nemo,
    "nemo-unit-rows": partial(nemo, unit_rows=True),
    "eeimvc": eeimvc,
}
