"""A fit's answers in the ``obs`` and ``obsm`` of an AnnData or a MuData, or in a new such file."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from icer_core.data.parts import quoted
from icer_core.errors import InputError, warn_each

if TYPE_CHECKING:
    from icer_core.data.dataset import Dataset

_NOT_IN_HDF5 = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True, eq=False)
class Placed:
    """The arrays have a row for each of the ``sample_ids``."""

    sample_ids: Sequence[str]
    labels: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray
    projection: np.ndarray
    cluster_names: Sequence[str | None] | None = None


def check_annotatable(data: Any) -> None:
    if not all(hasattr(data, part) for part in ("obs", "obsm", "obs_names")):
        raise InputError(f"data is of type {type(data).__name__}. Give an AnnData or a MuData.")


def annotate(data: Any, placed: Placed, key: str) -> Any:
    """Write into ``data`` and into each of its modalities, by ID."""
    ids = pd.Index(placed.sample_ids)
    if data.obs_names.has_duplicates or not data.obs_names.isin(ids).any():
        raise InputError(
            f"The obs_names are {quoted(data.obs_names, 3)}. They must be distinct, and be sample "
            f"IDs such as {quoted(ids, 3)}."
        )
    _write_all(data, placed, key)
    if lacking := int(data.obs[f"{key}_cluster"].isna().sum()):
        message = (
            f"{lacking:,} of the {data.n_obs:,} samples have no cluster, so their rows are NaN. "
            f"Before scanpy.pp.neighbors, keep those where obs['{key}_cluster'].notna()."
        )
        warn_each([message], depth=1)
    return data


def write_annotated(placed: Placed, dataset: "Dataset | None", path: str | PathLike[str]) -> None:
    """As h5mu or h5ad, by the path's extension. ``dataset`` has the same samples in their order."""
    anndata, as_modalities = _package("anndata"), check_extension(path) == "h5mu"
    obs = pd.DataFrame(index=pd.Index([*map(_text, placed.sample_ids)], dtype=object))
    views = _views(anndata, dataset, obs.index) if dataset else {}
    for name, values in (dataset.annotations if dataset else {}).items():
        texts = isinstance(values, list) and pd.Categorical([x and _text(x) for x in values])
        obs[_free_key(name, obs)] = values if texts is False else texts
    for name, view in views.items():
        obs[_free_key(f"has_{name}", obs)] = obs.index.isin(view.obs_names)
    with warnings.catch_warnings(action="ignore"):  # of the packages' own coming changes
        if as_modalities:
            data = _package("mudata").MuData(views or {"icer": anndata.AnnData(obs=obs[[]])})
            data.obs = obs.loc[data.obs_names]
        else:
            data = _side_by_side(anndata, views, obs)
        _write_all(data, placed, "icer")
        data.write(path)


def check_extension(path: str | PathLike[str]) -> str:
    if (extension := Path(path).suffix[1:].lower()) not in ("h5ad", "h5mu"):
        raise InputError(f"The file is {str(path)!r}. End its name in .h5ad or .h5mu.")
    return extension


def _write_all(data: Any, placed: Placed, key: str) -> None:
    ids = pd.Index([*map(_text, placed.sample_ids)])
    clusters = range(len(placed.cluster_names or ()) or placed.labels.max() + 1)
    for part in (data, *getattr(data, "mod", {}).values()):
        rows = ids.get_indexer(part.obs_names)
        labels = np.where(rows < 0, -1, placed.labels[rows])
        part.obs[f"{key}_cluster"] = pd.Categorical.from_codes(labels, [*map(str, clusters)])
        if placed.cluster_names:
            names = [_text(name or f"cluster {k}") for k, name in enumerate(placed.cluster_names)]
            part.obs[f"{key}_name"] = pd.Categorical(np.array([*names, None], object)[labels])
        part.obs[f"{key}_confidence"] = np.where(labels < 0, np.nan, placed.confidence[rows])
        for name, values in ((f"X_{key}", placed.embedding), (f"X_{key}_map", placed.projection)):
            part.obsm[name] = np.where(labels[:, None] < 0, np.nan, values[rows]).astype(np.float32)


def _views(anndata: Any, dataset: "Dataset", ids: pd.Index) -> dict[str, Any]:
    from scipy import sparse

    views: dict[str, Any] = {}
    for v, (name, rows) in enumerate(zip(dataset.view_names, dataset.observed, strict=True)):
        named = dataset.feature_names and dataset.feature_names[v]
        features = [*map(_text, named or (f"{name}_{j}" for j in range(rows.shape[1])))]
        obs, var = (pd.DataFrame(index=x) for x in (ids[dataset.mask[:, v]], features))
        with warnings.catch_warnings(action="ignore"):  # of names that repeat
            values = rows if isinstance(rows, np.ndarray) else sparse.csr_matrix(rows)
            views[_free_key(name, views)] = anndata.AnnData(values, obs, var)
    return views


def _side_by_side(anndata: Any, views: Mapping[str, Any], obs: pd.DataFrame) -> Any:
    """A missing view is NaN, or if any view is sparse, 0."""
    from scipy import sparse

    if not views:
        return anndata.AnnData(obs=obs)
    is_sparse, blocks = any(sparse.issparse(view.X) for view in views.values()), []
    for view in views.values():
        rows = view.obs_names.get_indexer(obs.index)
        if is_sparse:
            empty = sparse.csr_matrix((1, view.n_vars), dtype=np.float32)
            blocks.append(sparse.vstack([sparse.csr_matrix(view.X), empty], "csr")[rows])
        else:
            blocks.append(np.where(rows[:, None] < 0, np.float32("nan"), view.X[rows]))
    var = pd.concat([view.var.assign(view=name) for name, view in views.items()])
    var.index = var.index.where(~var.index.duplicated(keep=False), var.view + ":" + var.index)
    values = sparse.hstack(blocks, "csr") if is_sparse else np.hstack(blocks)
    return anndata.AnnData(values, obs, var)


def _text(name: str) -> str:
    return _NOT_IN_HDF5.sub("\ufffd", name)


def _free_key(name: str, taken: Any) -> str:
    """In HDF5, a slash would make a path of it."""
    key = _text(name).replace("/", "_")
    while key in taken or key in ("", ".", "_index"):
        key += "_"
    return key


def _package(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"This file needs the {name} package. Install ICER with its extra: '.[anndata]'."
        ) from None
