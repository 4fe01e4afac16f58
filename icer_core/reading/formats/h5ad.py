"""An AnnData file as one view, or a MuData file as a view per modality."""

from dataclasses import replace
from typing import Any

import h5py

from icer_core.data.frames import series_part
from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError
from icer_core.reading.context import Parts, Reading
from icer_core.reading.file import File
from icer_core.reading.formats import hdf5
from icer_core.reading.formats.guards import checked_sparse, errors_reported_as

_UNREAD = frozenset({"layers", "raw", "obsm", "obsp", "varm", "varp", "uns", "obsmap", "varmap"})


def read(file: File, reading: Reading) -> list[Parts]:
    found = Parts()
    with errors_reported_as(file.damaged("an h5ad or h5mu file")), h5py.File(file.path) as root:
        reading.count_bytes(file.name, hdf5.decoded_size(root, file, _UNREAD))
        if "obs" not in root:
            raise InputError(
                f"{file.name} is an HDF5 file, but neither AnnData nor MuData. Save it as h5ad, "
                "h5mu or npz, or from MATLAB."
            )
        groups = {file.stem: root}
        if "mod" in root:
            order = [*root["mod"].attrs.get("mod-order", []), *root["mod"]]
            groups = {name: root["mod"][name] for name in order if name in root["mod"]}
            shared = _element(root["obs"], file)
            copies = [c for c in shared.columns if c.partition(":")[0] in groups]
            _add_columns(shared.drop(columns=copies), found, reading)
        for name, group in groups.items():
            if reading.keeps_view(name):
                obs = _element(group["obs"], file)
                found.views.append(_view(name, group, obs, file, reading))
                _add_columns(obs, found, reading)
    return [found]


def _element(element: Any, file: File) -> Any:
    try:
        from anndata.io import read_elem
    except ImportError:
        raise InputError(
            f"{file.name} needs the anndata package. Install ICER with its extra: '.[anndata]'."
        ) from None
    return read_elem(element)


def _view(name: str, group: h5py.Group, obs: Any, file: File, reading: Reading) -> Part:
    matrix = _element(group["X"], file) if "X" in group else None
    if matrix is None:
        raise InputError(f"{name!r} in {file.name} has no X. Put the values to cluster in X.")
    matrix = checked_sparse(matrix, file, reading)
    features = list(map(str, _element(group["var"], file).index))
    if matrix.shape != (len(obs), len(features)):
        raise ValueError("X does not fit obs and var")
    if layers := list(group.get("layers", [])):
        reading.notes.append(f"View {name!r} is X. Its layers {quoted(layers)} were ignored.")
    return Part(name, matrix, features=features, **_index(obs))


def _index(obs: Any) -> dict[str, Any]:
    ids = list(map(str, obs.index.tolist()))
    return {"ids": ids, "default_ids": ids[:1] == ["0"] and ids == list(map(str, range(len(ids))))}


def _add_columns(obs: Any, found: Parts, reading: Reading) -> None:
    index = _index(obs)
    for column in obs.columns:
        if not reading.ignores(column):
            part = series_part(column, obs[column].reset_index(drop=True))
            found.add_column(replace(part, **index), reading)
