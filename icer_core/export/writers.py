"""Rows as CSV, and an answer about samples as JSON, CSV or npz, a batch of rows at a time."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal

import numpy as np
from numpy.lib import format as npy
from pydantic_core import to_json

Format = Literal["json", "csv", "npz"]
Rows = Iterable[Iterable[Any]]

_BATCH_CELLS = 2**18
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


@dataclass(frozen=True)
class Stream:
    """A vector that is never in memory as a whole. It can stand in for an array."""

    dtype: str
    length: int
    batches: Iterator[list[Any]]


@dataclass(frozen=True)
class Payload:
    """The same answer in the shape that suits each format. Its iterators can be read only once.

    Attributes
    ----------
    tree : For JSON, dicts and lists with arrays among their leaves.
    headings, batches : For CSV, the first row, and the other rows in batches.
    arrays : For npz, if it differs from ``tree``, which otherwise is flat.
    """

    tree: dict[str, Any]
    headings: list[str]
    batches: Iterator[Rows]
    arrays: dict[str, Any] | None = None


def write_payload(payload: Payload, format: Format, file: BinaryIO) -> None:
    if format == "npz":
        _write_npz(payload.arrays or payload.tree, file)
    else:
        file.writelines(text_chunks(payload, format))


def text_chunks(payload: Payload, format: Literal["json", "csv"]) -> Iterator[bytes]:
    if format == "json":
        yield from _json(payload.tree)
    else:
        yield csv_text([payload.headings]).encode()
        yield from (csv_text(rows).encode() for rows in payload.batches)


def row_batches(sample_ids: list[str], arrays: Iterable[np.ndarray]) -> Iterator[Rows]:
    """Each sample's ID, followed by its value or its row in each of the arrays."""
    blocks = [array.reshape(len(array), -1) for array in arrays]
    for rows in _slices(len(sample_ids), sum(block.shape[1] for block in blocks)):
        lines = zip(sample_ids[rows], *(_as_list(b[rows]) for b in blocks), strict=True)
        yield ([name, *(x for part in parts for x in part)] for name, *parts in lines)


def _json(node: Any) -> Iterator[bytes]:
    if isinstance(node, dict):
        for i, (key, value) in enumerate(node.items()):
            yield (b"," if i else b"{") + to_json(key) + b":"
            yield from _json(value)
        yield b"}"
    elif isinstance(node, Stream):
        yield from _json_list(node.batches)
    elif isinstance(node, np.ndarray):
        yield from _json_list(_as_list(node[rows]) for rows in _slices(len(node), node[0].size))
    elif isinstance(node, list) and node and isinstance(node[0], dict):
        for i, value in enumerate(node):
            yield b"," if i else b"["
            yield from _json(value)
        yield b"]"
    else:
        yield to_json(node, inf_nan_mode="null")


def _json_list(batches: Iterable[list[Any]]) -> Iterator[bytes]:
    for i, batch in enumerate(batches):
        yield (b"," if i else b"[") + to_json(batch, inf_nan_mode="null")[1:-1]
    yield b"]"


def _write_npz(members: dict[str, Any], file: BinaryIO) -> None:
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        for key, values in members.items():
            if isinstance(values, list):
                values = np.array([text or "" for text in values], str)
            # Text and integers shrink to a fraction. Floats would only take longer.
            is_float = np.dtype(values.dtype).kind == "f"
            archive.compression = zipfile.ZIP_STORED if is_float else zipfile.ZIP_DEFLATED
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                if isinstance(values, Stream):
                    header = {"descr": values.dtype, "shape": (values.length,)}
                    npy.write_array_header_1_0(member, header | {"fortran_order": False})
                    member.writelines(np.array(b, values.dtype).tobytes() for b in values.batches)
                else:
                    npy.write_array(member, values, allow_pickle=False)


def _slices(n_rows: int, width: int) -> Iterator[slice]:
    size = max(_BATCH_CELLS // width, 1)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def _as_list(values: np.ndarray) -> list[Any]:
    """By way of its shortest text, a float32 0.1 stays 0.1 and is not 0.10000000149."""
    import pyarrow as pa  # the gateway imports this module too, and has no need of it

    if values.dtype == np.float32:
        widened = pa.array(values.ravel()).cast(pa.string()).cast(pa.float64())
        values = widened.to_numpy().reshape(values.shape)
    return values.tolist()


def csv_text(rows: Rows) -> str:
    """None and NaN give an empty cell, and a user's name stays text in a spreadsheet."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def unescaped(text: str) -> str:
    """A cell of ``csv_text`` as it was given."""
    return text[1:] if text[:1] == "'" and _cell(text[1:]) == text else text


def _cell(value: object) -> object:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    return value if value == value else None
