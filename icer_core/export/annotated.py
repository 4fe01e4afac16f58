"""A fit's answers in the ``obs`` and ``obsm`` of an AnnData or a MuData, or in a new such file."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from icer_core.data.parts import quoted
from icer_core.errors import InputError, warn_each
from icer_core.export.declarations import is_dropped
from icer_core.export.outputs import AnyPath, check_output, writing

if TYPE_CHECKING:
    from icer_core.data.dataset import Annotation, Dataset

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

    @cached_property
    def index(self) -> pd.Index:
        """The IDs as HDF5 can hold them."""
        return pd.Index([*map(_text, self.sample_ids)], dtype=object)

    def rows_of(self, ids: Any) -> np.ndarray:
        """-1 for a sample that is not among these."""
        return self.index.get_indexer(ids)

    def obs(self, rows: np.ndarray, key: str) -> dict[str, Any]:
        labels = self._labels(rows)
        clusters = range(len(self.cluster_names or ()) or self.labels.max() + 1)
        columns = {f"{key}_cluster": pd.Categorical.from_codes(labels, [*map(str, clusters)])}
        if self.cluster_names:
            names = [_text(name or f"cluster {k}") for k, name in enumerate(self.cluster_names)]
            columns[f"{key}_name"] = pd.Categorical(np.array([*names, None], object)[labels])
        if is_dropped(self.labels, self.confidence).any():
            columns[f"{key}_dropped"] = (labels < 0) & self._placed(rows)
        return columns | {f"{key}_confidence": np.where(labels < 0, np.nan, self.confidence[rows])}

    def obsm(self, rows: np.ndarray, key: str) -> dict[str, np.ndarray]:
        """A dropped sample keeps its place."""
        placed = self._placed(rows)[:, None]
        points = {f"X_{key}": self.embedding, f"X_{key}_map": self.projection}
        return {
            name: np.where(placed, values[rows], np.nan).astype(np.float32)
            for name, values in points.items()
        }

    def warnings(self, rows: np.ndarray, key: str) -> list[str]:
        if not (lacking := int((~self._placed(rows)).sum())):
            return []
        return [
            f"{lacking:,} of the {len(rows):,} samples have no cluster, so their rows are NaN. "
            f"Before scanpy.pp.neighbors, keep those where obs['{key}_cluster'].notna()."
        ]

    def _placed(self, rows: np.ndarray) -> np.ndarray:
        dropped = is_dropped(self.labels, self.confidence)
        return (rows >= 0) & ((self.labels >= 0) | dropped)[rows]

    def _labels(self, rows: np.ndarray) -> np.ndarray:
        return np.where(rows < 0, -1, self.labels[rows])


def check_annotatable(data: Any) -> None:
    if not all(hasattr(data, part) for part in ("obs", "obsm", "obs_names")):
        raise InputError(f"data is of type {type(data).__name__}. Give an AnnData or a MuData.")
    if any(part.is_view and part.isbacked for part in _parts(data)):
        remedy = "Read the file without backed" if hasattr(data, "mod") else "Call .to_memory()"
        raise InputError(
            f"data is a subset of a backed file, which cannot take new keys. {remedy} first, or "
            "annotate the whole and then take the subset."
        )
    if hasattr(data, "mod") and data.is_view:  # a subset of an AnnData copies itself
        raise InputError(
            "data is a subset of a MuData, whose modalities cannot take new keys. Annotate a copy, "
            "as in mdata[rows].copy(), or annotate the whole and then take the subset."
        )


def annotate(data: Any, placed: Placed, key: str) -> Any:
    """Write into ``data`` and into each of its modalities, by ID."""
    if data.obs_names.has_duplicates or (placed.rows_of(data.obs_names) < 0).all():
        raise InputError(
            f"The obs_names are {quoted(data.obs_names, 3)}. They must be distinct, and be sample "
            f"IDs such as {quoted(placed.sample_ids, 3)}."
        )
    _write_all(data, placed, key)
    warn_each(placed.warnings(placed.rows_of(data.obs_names), key), depth=1)
    return data


def outdated_columns(obs: Any, columns: Mapping[str, Any], key: str) -> list[str]:
    """Those that an earlier result wrote in ``obs``, and that these ``columns`` do not replace."""
    optional = f"{key}_name", f"{key}_dropped"
    return [name for name in optional if name in obs and name not in columns]


def write_annotated(
    placed: Placed, dataset: "Dataset | None", path: Path, key: str = "icer"
) -> None:
    """As h5mu or h5ad, by the path's extension. ``dataset`` has the same samples in their order."""
    anndata, as_modalities = package("anndata"), check_extension(path) == "h5mu"
    views = views_as_anndata(dataset, placed.index) if dataset else {}
    obs = described(dataset, placed.index) if dataset else pd.DataFrame(index=placed.index)
    with warnings.catch_warnings(action="ignore"):  # of the packages' own coming changes
        if as_modalities:
            data = package("mudata").MuData(views or {"icer": anndata.AnnData(obs=obs[[]])})
            data.obs = obs.loc[data.obs_names]
        else:
            data = _side_by_side(anndata, views, obs)
        _write_all(data, placed, key)
        data.write(path)


def check_extension(path: AnyPath) -> str:
    if (extension := Path(path).suffix[1:].lower()) not in ("h5ad", "h5mu"):
        raise InputError(f"The file is {str(path)!r}. End its name in .h5ad or .h5mu.")
    return extension


def check_annotated_path(path: AnyPath, inputs: Iterable[AnyPath], key: str) -> None:
    check_extension(path)
    if not key or "/" in key or key != _text(key):
        raise InputError(f"The keys cannot start with {key!r:.60}. Give a name without a slash.")
    check_output(Path(path), inputs, _is_annotated)


def writing_annotated(path: AnyPath) -> AbstractContextManager[Path]:
    return writing(Path(path), _is_annotated)


def _is_annotated(path: Path) -> bool:
    import h5py

    try:
        with h5py.File(path) as root:
            keys = [name[2:-4] for name in root["obsm"] if re.fullmatch("X_.+_map", name)]
            return any(f"{key}_cluster" in root["obs"] for key in keys)
    except (OSError, KeyError, TypeError):  # no HDF5, or no AnnData
        return False


def _parts(data: Any) -> list[Any]:
    return [data, *getattr(data, "mod", {}).values()]


def _write_all(data: Any, placed: Placed, key: str) -> None:
    for part in _parts(data):
        rows = placed.rows_of(part.obs_names)
        columns = placed.obs(rows, key)
        if f"X_{key}" in part.obsm and (outdated := outdated_columns(part.obs, columns, key)):
            part.obs = part.obs.drop(columns=outdated)
        for name, column in columns.items():
            part.obs[name] = column
        for name, points in placed.obsm(rows, key).items():
            part.obsm[name] = points


def described(dataset: "Dataset", ids: pd.Index) -> pd.DataFrame:
    """The annotations, and ``has_VIEW`` for each view."""
    columns: dict[str, Any] = {}
    for name, values in dataset.annotations.items():
        columns[free_key(name, columns)] = _as_column(values)
    for name, seen in zip(dataset.view_names, dataset.mask.T, strict=True):
        columns[free_key(f"has_{name}", columns)] = seen
    return pd.DataFrame(columns, ids)


def _as_column(values: "Annotation") -> Any:
    """A data set holds booleans as text."""
    if isinstance(values, np.ndarray):
        return values
    levels = {value.lower() for value in set(values) if value is not None}
    if not levels or not levels <= {"true", "false"}:
        return pd.Categorical([value and _text(value) for value in values])
    flags = [None if value is None else value.lower() == "true" for value in values]
    return pd.array(flags, "boolean") if None in flags else np.array(flags)


def views_as_anndata(dataset: "Dataset", ids: pd.Index) -> dict[str, Any]:
    from scipy import sparse

    anndata = package("anndata")
    views: dict[str, Any] = {}
    for v, (name, rows) in enumerate(zip(dataset.view_names, dataset.observed, strict=True)):
        named = dataset.feature_names and dataset.feature_names[v]
        features = [*map(_text, named or (f"{name}_{j}" for j in range(rows.shape[1])))]
        obs, var = (pd.DataFrame(index=x) for x in (ids[dataset.mask[:, v]], features))
        with warnings.catch_warnings(action="ignore"):  # of names that repeat
            values = rows if isinstance(rows, np.ndarray) else sparse.csr_matrix(rows)
            views[free_key(name, views)] = anndata.AnnData(values, obs, var)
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
            empty = np.full((1, view.n_vars), np.nan, np.float32)
            blocks.append(np.vstack([view.X, empty])[rows])
    var = pd.concat([view.var.assign(view=name) for name, view in views.items()])
    var.index = var.index.where(~var.index.duplicated(keep=False), var.view + ":" + var.index)
    values = sparse.hstack(blocks, "csr") if is_sparse else np.hstack(blocks)
    return anndata.AnnData(values, obs, var)


def _text(name: str) -> str:
    return _NOT_IN_HDF5.sub("\ufffd", name)


def free_key(name: str, taken: Any) -> str:
    """In HDF5, a slash would make a path of it."""
    key = _text(name).replace("/", "_")
    while key in taken or key in ("", ".", "_index"):
        key += "_"
    return key


def package(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"This file needs the {name} package. Install ICER with its extra: '.[anndata]'."
        ) from None
