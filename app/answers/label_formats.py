"""A job's labels as JSON, CSV or npz, a batch of rows at a time."""

import json
import tempfile
import zipfile
from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib import format as npy

from app.store.database import Database
from app.store.results import longest_sample_id, read_labels
from icer_core.export.csv_text import csv_text

_COLUMNS = {"labels": "label", "sample_ids": "sample_id", "confidence": "confidence"}


def as_json(database: Database, job_seq: int, n_samples: int) -> Iterator[str]:
    for i, (key, column) in enumerate(_COLUMNS.items()):
        yield f'{"]," if i else "{"}"{key}":['
        for j, rows in enumerate(read_labels(database, job_seq, n_samples, column)):
            values = json.dumps([value for (value,) in rows], separators=(",", ":"))
            yield ("," if j else "") + values[1:-1]
    yield "]}"


def as_csv(database: Database, job_seq: int, n_samples: int) -> Iterator[str]:
    yield "sample_id,label,confidence\r\n"
    for rows in read_labels(database, job_seq, n_samples, "sample_id", "label", "confidence"):
        yield csv_text(rows)


def as_npz(database: Database, job_seq: int, n_samples: int) -> Iterator[bytes]:
    width = max(longest_sample_id(database, job_seq), 1)
    dtypes = {"labels": "<i8", "sample_ids": f"<U{width}", "confidence": "<f4"}
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for key, column in _COLUMNS.items():
                with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    header = {"descr": dtypes[key], "fortran_order": False, "shape": (n_samples,)}
                    npy.write_array_header_1_0(member, header)
                    for rows in read_labels(database, job_seq, n_samples, column):
                        member.write(np.array([value for (value,) in rows], dtypes[key]).tobytes())
        file.seek(0)
        while block := file.read(2**20):
            yield block


WRITERS: dict[str, Callable[[Database, int, int], Iterator[str | bytes]]] = {
    "json": as_json,
    "csv": as_csv,
    "npz": as_npz,
}
