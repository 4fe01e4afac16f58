"""What kind of file a path holds, by its first bytes, and the reader for that kind."""

import gzip
import tempfile
import zipfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from icer_core.errors import InputError
from icer_core.reading.context import Parts, Reading
from icer_core.reading.file import BINARY_SUFFIXES, File
from icer_core.reading.formats.guards import errors_reported_as

if TYPE_CHECKING:
    from icer_core.reading.arrays.variables import Variable
    from icer_core.reading.tables.table import Table

    Content = Table | Variable | Parts

_SIGNATURES = {
    "gzip": (b"\x1f\x8b",),
    "zip": (b"PK\x03\x04", b"PK\x05\x06"),
    "npy": (b"\x93NUMPY",),
    "matlab": (b"MATLAB 5.0", b"MATLAB 7.3"),
    "h5ad": (b"\x89HDF", b"MuData ("),
    "parquet": (b"PAR1",),
    "workbook": (b"\xd0\xcf\x11\xe0",),
}
_FOREIGN_FORMATS = {
    ".rds .rda .rdata": "R's own format. Save each view with write.csv",
    ".pkl .pickle .pt .pth .joblib": "a pickle, which is never loaded. Save the views with "
    "numpy.savez",
    ".tar .tgz .bz2 .xz .7z .zst": "an archive. Unpack it",
    ".mtx": "a Matrix Market file. Save it with scipy.sparse.save_npz, or as h5ad",
    ".json": "JSON. Save each view as a CSV table",
}


def read_file(file: File, reading: Reading, unzipped: bool = False) -> "list[Content]":
    kind = _kind(file)
    if kind != "gzip":
        return import_module(f"{__package__}.{kind}").read(file, reading)
    if unzipped:
        raise InputError(f"{file.name} was gzipped twice. Unpack it once.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        plain = replace(file, path=Path(folder, "plain"))
        with gzip.open(file.path) as source, plain.path.open("wb") as copy:
            while True:
                with errors_reported_as(file.damaged("a gzip file")):
                    block = source.read(2**22)
                if not block:
                    break
                reading.check_size(file.name, copy.tell() + len(block))
                copy.write(block)
        return read_file(plain, reading, unzipped=True)


def _kind(file: File) -> str:
    try:
        with file.path.open("rb") as stream:
            start = stream.read(16)
    except OSError as error:
        raise InputError(f"{file.name} cannot be read: {error.strerror}. Name a file.") from None
    if not start:
        raise InputError(f"{file.name} is empty. Save it again, and copy the whole file.")
    for suffixes, explanation in _FOREIGN_FORMATS.items():
        if file.suffix in suffixes.split():
            raise InputError(f"{file.name} is {explanation}.")
    kind = next((kind for kind, marks in _SIGNATURES.items() if start.startswith(marks)), None)
    if kind == "zip":
        return _zip_kind(file)
    if file.suffix == ".mat" and kind != "gzip":  # version 4 has no signature
        return "matlab"
    if kind is None and file.suffix in BINARY_SUFFIXES:
        raise InputError(file.damaged(BINARY_SUFFIXES[file.suffix]))
    return kind or "delimited"


def _zip_kind(file: File) -> str:
    expected = BINARY_SUFFIXES.get(file.suffix, "an npz or a workbook")
    with errors_reported_as(file.damaged(expected)), zipfile.ZipFile(file.path) as archive:
        members = archive.namelist()
    if "[Content_Types].xml" in members or "content.xml" in members:
        return "workbook"
    if members and not any(member.endswith(".npy") for member in members):
        raise InputError(
            f"{file.name} is a zip archive, not an npz. Unpack it, and give its files."
        )
    return "npz"
