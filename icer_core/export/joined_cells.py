"""Several AnnData and MuData as one file, with all that they hold.

Parts with the same features and other samples are stacked. The stacks are an h5mu's modalities, or
lie side by side in an h5ad. An entry that several parts hold with other values is kept for each, as
``PART:KEY``.
"""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import h5py
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy import sparse

from icer_core.errors import InputError
from icer_core.export.annotated import check_extension, free_key, package

_SLOTS = ("obsm", "obsp", "varm", "varp", "uns")


def write_joined(
    files: Sequence[tuple[str, Path, pd.Series]],
    others: Mapping[str, Any],
    view_names: Sequence[str],
    path: Path,
) -> None:
    """Each file comes with its name and its rows' sample IDs. ``others`` are further AnnData."""
    with warnings.catch_warnings(action="ignore"):  # of repeated names and of coming changes
        parts: list[tuple[str, str, Any]] = []
        shared: dict[str, Any] = {}
        for name, source, ids in files:
            modalities, top = _load(name, source, ids)
            parts += [(name, modality, data) for modality, data in modalities.items()]
            if top is not None:
                shared[name] = top
        try:
            stacks = _stacked(parts, view_names)
            for name, data in others.items():
                stacks[free_key(name, stacks)] = data
            top = _join(shared, "obs") if shared else None
            if check_extension(path) == "h5mu":
                _write_modalities(stacks, top, path)
            else:
                _write_side_by_side(stacks, top, path)
        except (ValueError, TypeError, NotImplementedError) as error:
            raise InputError(
                f"These files cannot be joined in one ({error!s:.200}). Annotate each by itself, "
                "into a file of its own kind."
            ) from None


def reindexed(table: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    """In which booleans and whole numbers stay what they are, also beside the new rows' gaps."""
    if not index.isin(table.index).all():
        exact = [name for name, dtype in table.dtypes.items() if dtype.kind in "biu"]
        table = table.assign(**table[exact].convert_dtypes())
    return _writable(table if table.index.equals(index) else table.reindex(index))


def _writable(table: pd.DataFrame) -> pd.DataFrame:
    """HDF5 takes text with gaps, or a mix of text and numbers, only as categories."""
    table = table.copy()
    for name, column in list(table.items()):
        if column.dtype.name not in ("object", "str"):  # str is what pandas 3 gives text
            continue
        if infer_dtype(column) == "boolean":
            table[name] = column.astype("boolean")
        elif column.hasnans or infer_dtype(column) != "string":
            table[name] = column.map(str, na_action="ignore").astype("category")
    return table


def _load(name: str, path: Path, ids: pd.Series) -> tuple[dict[str, Any], Any]:
    """Its AnnData by name, and what a MuData holds beside them as an AnnData with no X."""
    anndata = package("anndata")
    with h5py.File(path) as root:
        if "mod" not in root:
            modalities, top = {name: anndata.read_h5ad(path)}, None
        else:
            read = anndata.io.read_elem
            order = dict.fromkeys([*root["mod"].attrs.get("mod-order", []), *root["mod"]])
            modalities = {own: read(root["mod"][own]) for own in order if own in root["mod"]}
            slots = {slot: read(root[slot]) for slot in ("obs", "var", *_SLOTS) if slot in root}
            top = anndata.AnnData(**slots)
            for own in modalities:  # MuData's record of which rows each modality has
                top.obsm.pop(own, None)
                top.varm.pop(own, None)
    for data in (*modalities.values(), top):
        if data is not None:
            data.obs_names = pd.Index(ids[data.obs_names].to_numpy(), name=data.obs_names.name)
    return modalities, top


def _stacked(parts: Sequence[tuple[str, str, Any]], view_names: Sequence[str]) -> dict[str, Any]:
    """From each part's file, name and data. A stack is called as its view is, if that is known."""
    groups: list[list[tuple[str, str, Any]]] = []
    for part in parts:
        for group in groups:
            if all(file != part[0] and _stacks_on(data, part[2]) for file, _, data in group):
                group.append(part)
                break
        else:
            groups.append([part])
    stacks: dict[str, Any] = {}
    for group in groups:
        names = [name for _, name, _ in group]
        common = [view for view in view_names if all(view in name for name in names)]
        name = max(common, key=len) if common and len(set(names)) > 1 else names[0]
        stacks[free_key(name, stacks)] = _join({file: data for file, _, data in group}, "obs")
    return stacks


def _stacks_on(first: Any, second: Any) -> bool:
    n_shared = first.var_names.isin(second.var_names).sum()
    is_alike = 2 * n_shared > max(first.n_vars, second.n_vars)
    return is_alike and not first.obs_names.isin(second.obs_names).any()


def _join(parts: Mapping[str, Any], axis: Literal["obs", "var"]) -> Any:
    """Along this axis. A gap is NaN, or in a sparse matrix 0."""
    if len(parts) == 1:
        return next(iter(parts.values()))
    anndata, other = package("anndata"), "var" if axis == "obs" else "obs"
    if any(data.raw is not None for data in parts.values()):
        for data in parts.values():
            if data.raw is None:  # or the others' would be dropped
                data.raw = data
    joined = anndata.concat(list(parts.values()), axis=axis, join="outer", pairwise=True)
    indices = [getattr(data, f"{other}_names") for data in parts.values()]
    if not all(index.equals(indices[0]) for index in indices):  # concat has sorted them
        order = indices[0].append(indices[1:]).unique()
        joined = (joined[order] if other == "obs" else joined[:, order]).copy()
    setattr(joined, axis, _writable(getattr(joined, axis)))
    matrices = getattr(joined, f"{axis}m")
    for key in [key for key, value in matrices.items() if isinstance(value, pd.DataFrame)]:
        matrices[key] = _writable(matrices[key])
    _add_entries(joined, parts, other)
    joined.uns = _merged({name: data.uns for name, data in parts.items()})
    return joined


def _add_entries(joined: Any, parts: Mapping[str, Any], axis: str) -> None:
    """Give ``joined`` the parts' table, matrices and graphs of this axis, aligned by name."""
    index = getattr(joined, f"{axis}_names")
    tables = {name: reindexed(getattr(data, axis), index) for name, data in parts.items()}
    columns = _merged({name: dict(table.items()) for name, table in tables.items()})
    table = getattr(joined, axis)
    for name, column in columns.items():
        if name not in table or not table[name].equals(column):
            table[free_key(name, table)] = column.values
    for slot in (f"{axis}m", f"{axis}p"):
        entries = {
            name: {
                key: aligned(value, getattr(data, f"{axis}_names"), index, slot.endswith("p"))
                for key, value in getattr(data, slot).items()
            }
            for name, data in parts.items()
        }
        for key, value in _merged(entries).items():
            getattr(joined, slot)[free_key(key, getattr(joined, slot))] = value


def aligned(value: Any, own: pd.Index, index: pd.Index, is_graph: bool = False) -> Any:
    """With its rows, which are those of ``own``, in the order of ``index``."""
    if isinstance(value, pd.DataFrame):
        return reindexed(value, index)
    if own.equals(index):
        return value
    rows = own.get_indexer(index)
    if is_graph or sparse.issparse(value):
        seen = np.flatnonzero(rows >= 0)
        ones = np.ones(len(seen), value.dtype)
        moving = sparse.csr_matrix((ones, (seen, rows[seen])), (len(index), len(own)))
        return moving @ value @ moving.T if is_graph else moving @ value
    if (rows >= 0).all():
        return value[rows]
    aligned = value[rows].astype(np.result_type(value, np.float32))
    aligned[rows < 0] = np.nan
    return aligned


def _merged(by_part: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """An entry keeps its key if the parts that have it agree."""
    merged = {}
    for key in dict.fromkeys(key for entries in by_part.values() for key in entries):
        held = {name: entries[key] for name, entries in by_part.items() if key in entries}
        first, *rest = held.values()
        if isinstance(first, pd.Series) and (column := _one_column([first, *rest])) is not None:
            merged[key] = column
        elif all(_are_equal(first, value) for value in rest):
            merged[key] = first
        else:
            merged |= {f"{free_key(name, ())}:{key}": value for name, value in held.items()}
    return merged


def _one_column(columns: Sequence[pd.Series]) -> pd.Series | None:
    """What any of them knows, or None if they disagree on a row."""
    whole, *rest = columns
    for column in rest:
        both = (whole.notna() & column.notna()).to_numpy()
        if whole[both].tolist() != column[both].tolist():
            return None
        if (whole.isna() & column.notna()).any():
            dtype = "category" if whole.dtype.kind == "O" else whole.dtype
            if whole.dtype.kind != column.dtype.kind:
                return None
            whole = whole.astype(object).where(whole.notna(), column.astype(object)).astype(dtype)
    return whole


def _are_equal(first: Any, second: Any) -> bool:
    if type(first) is not type(second):
        return False
    if isinstance(first, Mapping):
        return first.keys() == second.keys() and all(_are_equal(first[k], second[k]) for k in first)
    if isinstance(first, pd.DataFrame | pd.Series):
        return first.equals(second)
    if sparse.issparse(first):
        return first.shape == second.shape and (first != second).nnz == 0
    return np.array_equal(first, second)


def _write_side_by_side(stacks: Mapping[str, Any], top: Any, path: Path) -> None:
    data = _join(stacks, "var")
    if top is not None:
        if len(top.obs_names) == data.n_obs and top.obs_names.isin(data.obs_names).all():
            data = data[top.obs_names].copy()
        for axis in ("obs", "var"):
            _add_entries(data, {"mudata": top}, axis)
        for key, value in top.uns.items():
            data.uns[free_key(key, data.uns)] = value
    if len(stacks) > 1:
        views = np.repeat(list(stacks), [part.n_vars for part in stacks.values()]).astype(object)
        data.var[free_key("view", data.var)] = pd.Categorical(views)
        repeated = data.var_names.duplicated(keep=False)
        data.var_names = data.var_names.where(~repeated, views + ":" + data.var_names)
    data.write_h5ad(path)


def _write_modalities(stacks: Mapping[str, Any], top: Any, path: Path) -> None:
    data = package("mudata").MuData(dict(stacks))
    data.obs, data.var = data.obs[[]], data.var[[]]  # without its copies of the modalities' columns
    if top is not None:
        for axis in ("obs", "var"):
            _add_entries(data, {"mudata": top}, axis)
        data.uns = top.uns
    data.write_h5mu(path)
