"""An answer with a row per sample, written as JSON, CSV or npz a batch of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic_core import to_json

from icer_core.export.csv_text import csv_text

Format = Literal["json", "csv", "npz"]

_BATCH_CELLS = 2**18


@dataclass(frozen=True)
class Answer:
    """The same answer in the shape that suits each format.

    Attributes
    ----------
    tree : For JSON, dicts and lists with arrays among their leaves.
    columns, blocks : For CSV, the headings after ``sample_id``, and the arrays that fill them.
    arrays : For npz, if it differs from ``tree``, which then is flat.
    """

    sample_ids: list[str]
    tree: dict[str, Any]
    columns: list[str]
    blocks: list[np.ndarray]
    arrays: dict[str, Any] | None = None


def write_answer(answer: Answer, format: Format, warnings: list[str], path: Path) -> None:
    common = {"sample_ids": answer.sample_ids, "warnings": warnings}
    with path.open("wb") as file:
        if format == "json":
            file.writelines(_json(answer.tree | common))
        elif format == "csv":
            file.writelines(text.encode() for text in _csv(answer))
        else:
            members = (answer.arrays or answer.tree) | common
            arrays = {k: np.array(x, str) if isinstance(x, list) else x for k, x in members.items()}
            np.savez(file, allow_pickle=False, **arrays)


def _json(node: Any) -> Iterator[bytes]:
    if isinstance(node, dict):
        for i, (key, value) in enumerate(node.items()):
            yield (b"," if i else b"{") + to_json(key) + b":"
            yield from _json(value)
        yield b"}"
    elif isinstance(node, np.ndarray):
        for i, rows in enumerate(_batches(len(node), node[0].size)):
            yield (b"," if i else b"[") + to_json(_listed(node[rows]), inf_nan_mode="null")[1:-1]
        yield b"]"
    elif isinstance(node, list) and node and isinstance(node[0], dict):
        for i, value in enumerate(node):
            yield b"," if i else b"["
            yield from _json(value)
        yield b"]"
    else:
        yield to_json(node, inf_nan_mode="null")


def _csv(answer: Answer) -> Iterator[str]:
    yield csv_text([["sample_id", *answer.columns]])
    blocks = [block.reshape(len(block), -1) for block in answer.blocks]
    for rows in _batches(len(answer.sample_ids), len(answer.columns)):
        lines = zip(answer.sample_ids[rows], *(_listed(b[rows]) for b in blocks), strict=True)
        yield csv_text([name, *(x for part in parts for x in part)] for name, *parts in lines)


def _batches(n_rows: int, width: int) -> Iterator[slice]:
    size = max(_BATCH_CELLS // width, 1)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def _listed(values: np.ndarray) -> list[Any]:
    """By way of its shortest text, a float32 0.1 stays 0.1 and is not 0.10000000149."""
    import pyarrow as pa  # the gateway imports this module too, and has no need of it

    if values.dtype == np.float32:
        widened = pa.array(values.ravel()).cast(pa.string()).cast(pa.float64())
        values = widened.to_numpy().reshape(values.shape)
    return values.tolist()
