"""Cells in an HDF5 file: AnnData, MuData, Cell Ranger's matrix or loom."""

from functools import partial
from typing import Any

import h5py
from scipy import sparse

from icer_core.errors import InputError
from icer_core.reading.cells import Cells, as_parts, counts_as_parts
from icer_core.reading.context import Parts, Reading
from icer_core.reading.file import File
from icer_core.reading.formats import hdf5
from icer_core.reading.formats.guards import checked_sparse, errors_reported_as

# These are counted against the limit only if they are read.
_ON_DEMAND = frozenset({"layers", "raw", "obsm", "obsp", "varm", "varp", "uns", "obsmap", "varmap"})


def read(file: File, reading: Reading) -> list[Parts]:
    with errors_reported_as(file.damaged("an h5ad or h5mu file")), h5py.File(file.path) as root:
        reading.count_bytes(file.name, hdf5.decoded_size(root, file, _ON_DEMAND))
        if "obs" in root and "mod" in root:
            order = [*root["mod"].attrs.get("mod-order", []), *root["mod"]]
            names = [name for name in dict.fromkeys(order) if name in root["mod"]]
            modalities = {name: partial(_cells, root["mod"][name], file, reading) for name in names}
            return [as_parts(modalities, _element(root["obs"], file), reading)]
        if "obs" in root:
            return [as_parts({file.stem: partial(_cells, root, file, reading)}, None, reading)]
        if "row_attrs" in root:
            return [_loom(root, file, reading)]
        # Before its version 3, Cell Ranger wrote a group for each genome.
        groups = [g for g in root.values() if isinstance(g, h5py.Group) and "barcodes" in g]
        if not groups:
            raise InputError(
                f"{file.name} is an HDF5 file, but neither AnnData nor MuData, nor from Cell "
                "Ranger. Save it as h5ad, h5mu or npz, or from MATLAB."
            )
        names = [file.stem] if len(groups) == 1 else [group.name.strip("/") for group in groups]
        return [_cell_ranger(n, g, file, reading) for n, g in zip(names, groups, strict=True)]


def _element(element: Any, file: File) -> Any:
    try:
        from anndata.io import read_elem
    except ImportError:
        raise InputError(
            f"{file.name} needs the anndata package. Install ICER with its extra: '.[anndata]'."
        ) from None
    return read_elem(element)


def _cells(group: h5py.Group, file: File, reading: Reading) -> Cells:
    def load(key: str) -> Any:
        if key != "X":
            reading.count_bytes(f"{key} of {file.name}", hdf5.decoded_size(group[key], file))
        return checked_sparse(_element(group[key], file), file, reading)

    keys = [key for key in ("X", "raw/X") if key in group]
    keys += [f"{kind}/{name}" for kind in ("layers", "obsm") for name in group.get(kind, [])]
    return Cells(_element(group["obs"], file), _element(group["var"], file), keys, load)


def _cell_ranger(name: str, group: h5py.Group, file: File, reading: Reading) -> Parts:
    n_features, n_cells = group["shape"][:]
    arrays = tuple(group[key][:] for key in ("data", "indices", "indptr"))
    matrix = checked_sparse(sparse.csr_array(arrays, shape=(n_cells, n_features)), file, reading)
    keys = ("features/id", "genes"), ("features/name", "gene_names"), ("features/feature_type",)
    ids, symbols, types = (_texts(group, *own) for own in keys)
    return counts_as_parts(name, matrix, _texts(group, "barcodes"), ids, symbols, types, reading)


def _loom(root: h5py.File, file: File, reading: Reading) -> Parts:
    cells = _texts(root["col_attrs"], "CellID", "obs_names")
    ids, symbols = (_texts(root["row_attrs"], *k) for k in (["Accession"], ["Gene", "var_names"]))
    return counts_as_parts(
        file.stem, root["matrix"][:].T, cells, ids or symbols, symbols, None, reading
    )


def _texts(group: h5py.Group, *keys: str) -> Any:
    """The first of these lists that the group has, or None."""
    return next((group[key].asstr("utf-8")[:].tolist() for key in keys if key in group), None)
