"""The variables of a MATLAB file, with cells and structs opened."""

import struct
import warnings
import zlib
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from icer_core.errors import InputError
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.context import Reading
from icer_core.reading.file import File
from icer_core.reading.formats import hdf5
from icer_core.reading.formats.guards import checked_sparse, errors_reported_as
from icer_core.reading.tables.table import Table, table_of_frame

# On import the library sets this option of pandas for the whole process. pandas 3 has it on
# anyway, and warns at each mention of it.
with (
    warnings.catch_warnings(action="ignore"),
    pd.option_context("future.infer_string", pd.get_option("future.infer_string")),
):
    import matio

_HEADER_BYTES = 128
_COMPRESSED = 15


def read(file: File, reading: Reading) -> list[Variable | Table]:
    with errors_reported_as(file.damaged("a MATLAB file")):
        reading.check_size(file.name, _declared_size(file))
        loaded = matio.load_from_mat(file.path, spmatrix=False)
        return [
            content
            for name, value in loaded.items()
            if not name.startswith("__")
            for content in _open(name, value, None, file, reading)
        ]


def _declared_size(file: File) -> int:
    with file.path.open("rb") as stream:
        header = stream.read(_HEADER_BYTES)
        if header.startswith(b"# Created by Octave"):
            raise InputError(f"{file.name} is in Octave's text format. Save it with save -v7.")
        if h5py.is_hdf5(file.path):
            with h5py.File(file.path) as root:
                return hdf5.decoded_size(root, file)
        if 0 in header[:4]:  # version 4, which has no compression
            return int(sum(4 * np.prod(shape) for shape, _ in matio.whosmat(file.path).values()))
        # The library lists a cell's own shape but not its contents, whose size is in its tag.
        tag = struct.Struct("<II" if header.endswith(b"IM") else ">II")
        total = 0
        while start := stream.read(tag.size):
            kind, n_bytes = tag.unpack(start)
            end = stream.tell() + n_bytes
            if kind == _COMPRESSED:
                inner_tag = zlib.decompressobj().decompress(stream.read(1024), tag.size)
                _, n_bytes = tag.unpack(inner_tag)
            total += n_bytes
            stream.seek(end)
        return total


def _open(
    name: str, value: Any, cell: str | None, file: File, reading: Reading
) -> Iterator[Variable | Table]:
    if isinstance(value, pd.DataFrame):
        yield table_of_frame(name, f"{name!r} in {file.name}", value, reading.of(name))
    elif isinstance(value, np.ndarray) and value.dtype.names:
        for field in value.dtype.names:
            content = value[field].item() if value.size == 1 else value[field]
            yield from (item.within(name) for item in _open(field, content, cell, file, reading))
    elif _is_cell_array(value) and not (value.size and all(map(_is_entry, value.flat))):
        for i, member in enumerate(value.ravel(order="F"), start=1):
            yield from _open(f"{name}_{i}", member, name, file, reading)
    else:
        yield Variable(name, _as_array(name, value, file, reading), file, cell, from_matlab=True)


def _as_array(name: str, value: Any, file: File, reading: Reading) -> Any:
    if isinstance(value, pd.Categorical):
        return np.asarray(value, dtype=object)
    if sparse.issparse(value):
        reading.count_bytes(f"{name!r} in {file.name}", 12 * value.nnz)
        return checked_sparse(value, file, reading)
    if not isinstance(value, np.ndarray):
        return np.empty(0)
    if _is_cell_array(value):
        entries = [member.item() if member.size else None for member in value.flat]
        numeric = not any(isinstance(entry, str) for entry in entries)
        return np.array(entries, float if numeric else object).reshape(value.shape)
    reading.count_bytes(f"{name!r} in {file.name}", 4 * value.size)
    # The rows of a char matrix are padded to one length.
    return np.strings.rstrip(value) if value.dtype.kind == "U" else value


def _is_cell_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object


def _is_entry(member: Any) -> bool:
    """Whether a cell holds one number or one text, so that the cell array is a plain list."""
    return isinstance(member, np.ndarray) and member.size <= 1 and member.dtype.kind in "biufUT"
