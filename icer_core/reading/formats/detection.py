"""What kind of file a path holds, by its first bytes, and the reader for that kind."""

import zipfile
from importlib import import_module
from typing import TYPE_CHECKING

from icer_core.errors import InputError
from icer_core.reading.context import Parts, Reading
from icer_core.reading.file import BINARY_SUFFIXES, File
from icer_core.reading.formats.guards import OPENERS, errors_reported_as, gunzipped

if TYPE_CHECKING:
    from icer_core.reading.arrays.variables import Variable
    from icer_core.reading.tables.table import Table

    Content = Table | Variable | Parts

_SIGNATURES = {
    "compressed": tuple(OPENERS),
    "zip": (b"PK\x03\x04", b"PK\x05\x06"),
    "npy": (b"\x93NUMPY",),
    "matlab": (b"MATLAB 5.0", b"MATLAB 7.3"),
    "h5ad": (b"\x89HDF", b"MuData ("),
    "matrix_market": (b"%%MatrixMarket",),
    "parquet": (b"PAR1",),
    "workbook": (b"\xd0\xcf\x11\xe0",),
}
TABLE_FORMATS = ("delimited", "workbook", "parquet")
_FOREIGN_FORMATS = {
    ".rds .rda .rdata": "R's own format. Save each view with write.csv",
    ".pkl .pickle .pt .pth .joblib": "a pickle, which is never loaded. Save the views with "
    "numpy.savez",
    ".tar .tgz .7z .zst": "an archive other than zip. Unpack it",
    ".json": "JSON. Save each view as a CSV table",
}


def unpacked(file: File, reading: Reading) -> tuple[File, str]:
    """The file or a plain copy of it, and its format."""
    if (kind := _kind(file)) == "compressed":
        file = reading.temporary.enter_context(gunzipped(file, reading))
        kind = _kind(file)
    if kind in ("compressed", "archive"):
        raise InputError(f"{file.name} was packed twice. Unpack it once.")
    return file, kind


def read_file(file: File, kind: str, reading: Reading) -> "list[Content]":
    reading.entry["format"] = kind
    return import_module(f"{__package__}.{kind}").read(file, reading)


def is_archive(file: File) -> bool:
    """Whether it is a zip of other files, and no npz or workbook."""
    return zipfile.is_zipfile(file.path) and _kind(file) == "archive"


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
    if file.suffix == ".mat" and kind != "compressed":  # version 4 has no signature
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
    is_npz = file.suffix != ".zip" and any(member.endswith(".npy") for member in members)
    return "npz" if is_npz or (not members and file.suffix != ".zip") else "archive"
