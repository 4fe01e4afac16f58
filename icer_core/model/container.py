"""The safetensors file that holds a model. Nothing here needs torch, so the gateway may use it.

Its header has the format's version and, from version 2 on, the tensors' SHA-256. All that is no
array is JSON in the tensor ``text``. In every version the text has these at its top, if it has
them at all: ``contributions``, ``cluster_classes``, ``edited_names`` and ``edits``.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from icer_core.errors import InputError
from icer_core.reports.edits import Edit
from icer_core.version import __version__

_FORMAT = "icer-model"
VERSION = "3"


class Contents(NamedTuple):
    version: str
    text: dict[str, Any]
    tensors: dict[str, np.ndarray]


def write_contents(contents: Contents, path: str | PathLike[str]) -> None:
    tensors = {name: np.ascontiguousarray(x) for name, x in contents.tensors.items()}
    tensors["text"] = np.frombuffer(json.dumps(contents.text).encode(), np.uint8)
    header = {"format": _FORMAT, "version": contents.version, "written_by": __version__}
    header["sha256"] = _digest(tensors)
    Path(path).write_bytes(save(tensors, header))


@contextmanager
def reading_contents(path: str | PathLike[str]) -> Iterator[Contents]:
    """Whatever the block misses in them, or cannot use, is reported as damage to the file."""
    name = Path(path).name
    try:
        with safe_open(path, framework="numpy") as file:
            _check_header(name, header := file.metadata() or {})
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (no __iter__)
        if header["version"] != "1" and header["sha256"] != _digest(tensors):
            raise ValueError("its checksum differs")
        yield Contents(header["version"], json.loads(tensors.pop("text").tobytes()), tensors)
    except InputError:
        raise
    except (
        SafetensorError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"{name} is damaged, or is not an ICER model ({error!s:.120}). Save or download the "
            "model again."
        ) from None


def rename_model_file(source: str | PathLike[str], target: str | PathLike[str], edit: Edit) -> None:
    """Write the model with the names of an edit that has nothing else. It keeps its version."""
    with reading_contents(source) as contents:
        text = contents.text
        k = len(text["contributions"][0]["cluster_shares"])
        names = text.get("edited_names") or text.get("cluster_classes") or [None] * k
        origins = edit.origins(k, {})
        text["edited_names"] = edit.names_after(names, origins)
        text["edits"] = [*text.get("edits", []), edit.step(origins)]
    write_contents(contents, target)


def _digest(tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for key in sorted(tensors):
        digest.update(tensors[key].data)
    return digest.hexdigest()


def _check_header(name: str, header: dict[str, str]) -> None:
    if header.get("format") != _FORMAT:
        raise InputError(f"{name} is not an ICER model. Give the file that save or /model wrote.")
    if header["version"] not in ("1", "2", VERSION):
        raise InputError(
            f"{name} is a model of format {header['version']:.20}, written by ICER "
            f"{header['written_by']:.20}, and this is ICER {__version__}. Upgrade ICER."
        )
