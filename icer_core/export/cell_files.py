"""A user's own AnnData and MuData, copied whole, with a fit's answers added to the copy."""

import re
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from icer_core.data.dataset import Dataset
from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError, warn_each
from icer_core.export.annotated import (
    Placed,
    check_extension,
    described,
    free_key,
    outdated_columns,
    package,
    views_as_anndata,
)
from icer_core.export.joined_cells import aligned, reindexed, write_joined
from icer_core.reading.context import Reading
from icer_core.reading.file import File, as_paths
from icer_core.reading.formats import hdf5
from icer_core.reading.formats.guards import errors_reported_as, gunzipped
from icer_core.reading.gathering import is_cells, list_files
from icer_core.reading.options import ReadOptions
from icer_core.reading.reader import read_dataset
from icer_core.reading.stacking import batch_key


@dataclass(frozen=True)
class CellFile:
    """``obs`` has the table of each of its groups: "/", and in a MuData "/mod/NAME" too.

    ``source`` is what the reader calls it, the usual name first.
    """

    path: Path
    source: tuple[str, ...]
    obs: dict[str, pd.DataFrame]

    @property
    def name(self) -> str:
        return self.source[0]

    @property
    def extension(self) -> str:
        return "h5mu" if len(self.obs) > 1 else "h5ad"


@dataclass(frozen=True)
class GivenCells:
    """``has_others`` is whether other inputs came with the files, and ``matching`` has the reading
    options that bear on IDs."""

    files: list[CellFile]
    has_others: bool
    matching: dict[str, Any]


def given_paths(data: Any, reading: Mapping[str, Any]) -> list[Path]:
    """The files and folders that are read, with the file behind a backed AnnData or MuData."""
    paths = [*as_paths(reading.get("annotations")), *as_paths(reading.get("sample_map"))]
    for given in _by_name(data).values():
        paths += [Path(given.filename)] if is_cells(given) and given.isbacked else as_paths(given)
    return paths


@contextmanager
def opened_cells(data: Any, reading: Mapping[str, Any]) -> Iterator[GivenCells]:
    """Each AnnData and MuData among the views as a plain file, also from a zip or from memory."""
    options = {name: value for name, value in reading.items() if name in ReadOptions.model_fields}
    reader, given = Reading(ReadOptions.parse(options), None), _by_name(data)
    paths = [path for own in given.values() if not is_cells(own) for path in as_paths(own)]
    n_inputs = sum(is_cells(own) or not as_paths(own) for own in given.values())
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        found: list[tuple[File, tuple[str, ...]]] = []
        for name, own in given.items():
            if is_cells(own):
                _write_object(own, path := scratch / f"object-{len(found)}")
                found.append((File(path, name), (name,)))
        roles: Any = {None: paths, "annotations": as_paths(reading.get("annotations"))}
        for file, role in list_files(roles, scratch, reader):
            n_inputs += 1
            if not role and not reader.of(*file.aliases).ignores(*file.aliases):
                found.append((stack.enter_context(gunzipped(file, reader)), file.aliases))
        files = [CellFile(f.path, source, obs) for f, source in found if (obs := _read_obs(f))]
        matching = {name: reading[name] for name in ("sample_map", "match_ids") if name in reading}
        yield GivenCells(files, n_inputs > len(files), matching)


def annotate_copy(
    cells: GivenCells, placed: Placed, dataset: Dataset | None, path: Path, key: str
) -> None:
    """``dataset`` is what was read from the files, or None where a job was fitted to them."""
    rows = [_find_rows(file, placed, dataset, cells.matching) for file in cells.files]
    views, about = {}, pd.DataFrame(index=placed.index)
    if dataset:
        views = _other_views(cells, dataset, placed.index) if cells.has_others else {}
        about = _other_columns(cells, dataset, placed.index)
    first, extension = cells.files[0], check_extension(path)
    if (
        len(cells.files) == 1
        and first.extension == extension
        and (extension == "h5ad" or not views)
    ):
        shutil.copyfile(first.path, path)
        row_of = rows[0]
    else:
        renamed = [
            (file.name, file.path, _as_sample_ids(own, placed))
            for file, own in zip(cells.files, rows, strict=True)
        ]
        write_joined(renamed, views, dataset.view_names if dataset else [], path)
        row_of, views = pd.Series(np.arange(len(placed.index)), placed.index), {}
    with h5py.File(path, "r+") as root:
        is_again = f"{key}_cluster" in root["obs"]
        for name in _groups(root):
            _add_answers(root[name], placed, _rows_in(root[name], row_of), key)
        own = _rows_in(root, row_of)
        _add_others(root, about, views, own, placed.index)
    messages = placed.warnings(own, key)
    if is_again:
        messages.append(
            f"The input has {key}_cluster already, and the new file has this fit's in its place. "
            "To keep both, set key, or --prefix."
        )
    if dataset and (n_absent := len(placed.index) - len(np.unique(own[own >= 0]))):
        messages.append(
            f"{n_absent:,} samples are only in the other files, and so not in the new one. An "
            ".h5mu file holds each view with its own samples."
        )
    warn_each(messages, depth=1)


def _by_name(data: Any) -> dict[str, Any]:
    if isinstance(data, Mapping):
        return {str(name): own for name, own in data.items()}
    given = data if isinstance(data, list | tuple) else [data]
    return {f"view_{v}": own for v, own in enumerate(given)}


def _write_object(data: Any, path: Path) -> None:
    """Writing turns an object's texts into categories, so a copy is written."""
    with warnings.catch_warnings(action="ignore"):  # of the packages' own coming changes
        if not hasattr(data, "mod"):
            data.to_memory(copy=True).write_h5ad(path)
        elif data.isbacked:
            data.copy(path).file.close()
        else:
            data.copy().write_h5mu(path)


def _groups(root: h5py.File) -> list[str]:
    return ["/", *(f"/mod/{name}" for name in root.get("mod", ()))]


def _read_obs(file: File) -> dict[str, pd.DataFrame]:
    """Nothing, unless it is an AnnData or a MuData."""
    if file.path.is_file() and not h5py.is_hdf5(file.path):
        return {}
    read = package("anndata").io.read_elem
    with errors_reported_as(file.damaged("an h5ad or h5mu file")), h5py.File(file.path) as root:
        if not isinstance(root.get("obs"), h5py.Group):
            return {}
        hdf5.decoded_size(root, file)  # refuses links, through which a copy would write elsewhere
        return {name: read(root[name]["obs"]) for name in _groups(root)}


def _find_rows(
    file: CellFile, placed: Placed, dataset: Dataset | None, matching: dict[str, Any]
) -> pd.Series:
    """By each of its IDs, which the reader may have renamed, the row in ``placed`` or -1."""
    names = pd.Index(np.concatenate([obs.index.astype(str) for obs in file.obs.values()]))
    if any(obs.index.has_duplicates for obs in file.obs.values()):
        raise InputError(f"{file.name!r} repeats obs_names. Call obs_names_make_unique() first.")
    names = names.unique()
    rows = placed.rows_of(names)
    for batch in _batch_names(file, dataset):  # an ID of several stacked files ends in its file's
        renamed = placed.rows_of(names + f"_{batch}")
        rows = np.where(renamed < 0, rows, renamed)
    if (rows < 0).any() and (dataset or matching):
        rows = np.where(rows < 0, _matched_by_reader(file.name, names, placed, matching), rows)
    if (rows < 0).all():
        raise InputError(
            f"The obs_names of {file.name!r} are {quoted(names, 3)}. They must be sample IDs such "
            f"as {quoted(placed.sample_ids, 3)}."
        )
    return pd.Series(rows, names)


def _batch_names(file: CellFile, dataset: Dataset | None) -> list[str]:
    """What the reader may have called its batch: as the model knows it, or else after the file."""
    batches = dataset.read_with.get("batches", {}) if dataset else {}
    parts = (Part(file.name, None, [*obs.index], source=file.source) for obs in file.obs.values())
    names = [batches[key] for key in map(batch_key, parts) if key in batches]
    return names if file.name in batches.values() else [*names, file.name]


def _matched_by_reader(
    name: str, names: pd.Index, placed: Placed, matching: dict[str, Any]
) -> np.ndarray:
    """Each list of IDs stands in for a view of its row numbers, and the reader joins the two."""
    sides = {f"{name} answers": placed.index, name: names}
    stand_ins = {
        side: package("anndata").AnnData(
            np.arange(len(ids), dtype=float)[:, None],
            pd.DataFrame(index=ids),
            pd.DataFrame(index=[side]),
        )
        for side, ids in sides.items()
    }
    joined = read_dataset(stand_ins, **matching)
    both = joined.mask[:, 0] & joined.mask[:, 1]
    theirs, ours = (joined.observed[v][both[joined.mask[:, v]], 0].astype(int) for v in (0, 1))
    rows = np.full(len(names), -1)
    rows[ours] = theirs
    return rows


def _as_sample_ids(rows: pd.Series, placed: Placed) -> pd.Series:
    """The ID of each row in a joined file. One that has no answers keeps its own."""
    return pd.Series(np.where(rows < 0, rows.index, placed.index[rows]), rows.index)


def _other_views(cells: GivenCells, dataset: Dataset, ids: pd.Index) -> dict[str, Any]:
    """Those that came from no AnnData or MuData."""
    read, features, entries = package("anndata").io.read_elem, set(), set()
    for file in cells.files:
        with h5py.File(file.path) as root:
            for group in (root[name] for name in file.obs):
                for key in filter(group.__contains__, ("var", "raw/var")):
                    features.update(read(group[key]).index)
                entries.update([file.name, group.name.split("/")[-1], *group.get("obsm", ())])
    return {
        name: view
        for name, view in views_as_anndata(dataset, ids).items()
        if view.n_obs and name not in entries and not features.issuperset(view.var_names)
    }


def _other_columns(cells: GivenCells, dataset: Dataset, ids: pd.Index) -> pd.DataFrame:
    """``has_VIEW``, and the annotations that did not come from an AnnData or a MuData."""
    about = described(dataset, ids)
    own = {column for file in cells.files for obs in file.obs.values() for column in obs}
    # The reader numbers the columns of one name whose values differ, as in "n_counts (2)".
    return about.loc[:, [re.sub(r" \(\d+\)$", "", name) not in own for name in about]]


def _rows_in(group: h5py.Group, row_of: pd.Series) -> np.ndarray:
    obs = group["obs"]
    names = package("anndata").io.read_elem(obs[obs.attrs["_index"]])
    return row_of.reindex(pd.Index(names).astype(str), fill_value=-1).to_numpy()


def _add_answers(group: h5py.Group, placed: Placed, rows: np.ndarray, key: str) -> None:
    obs, obsm = group["obs"], _slot(group, "obsm")
    columns = placed.obs(rows, key)
    if f"X_{key}" in obsm:
        for name in outdated_columns(obs, columns, key):
            del obs[name]
    _set_columns(obs, columns)
    for name, points in placed.obsm(rows, key).items():
        package("anndata").io.write_elem(obsm, name, points)


def _add_others(
    root: h5py.File, about: pd.DataFrame, views: Mapping[str, Any], rows: np.ndarray, ids: pd.Index
) -> None:
    """What came from other files: columns go into ``obs``, and views into ``obsm``."""
    obs, own = root["obs"], ids[rows].where(rows >= 0)
    columns = reindexed(about[[name for name in about if name not in obs]], own)
    _set_columns(obs, {name: column.values for name, column in columns.items()})
    write = package("anndata").io.write_elem
    for name, view in views.items():
        write(_slot(root, "obsm"), name, aligned(view.X, view.obs_names, own))
        uns = _slot(root, "uns")
        write(uns, free_key(f"{name}_features", list(uns)), view.var_names.to_numpy())


def _slot(group: h5py.Group, name: str) -> h5py.Group:
    if name not in group:
        package("anndata").io.write_elem(group, name, {})
    return group[name]


def _set_columns(obs: h5py.Group, columns: Mapping[str, Any]) -> None:
    for name, values in columns.items():
        package("anndata").io.write_elem(obs, name, values)
    order = [name for name in dict.fromkeys([*obs.attrs["column-order"], *columns]) if name in obs]
    obs.attrs["column-order"] = np.array(order, h5py.string_dtype())
