"""The files that a fit leaves. They are stored before the job succeeds, and count only after."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save
from sqlalchemy import Row

from app.store.blobs import Blobs
from app.store.errors import NotFoundError, StateError
from app.store.keys import ResultFile, result_key
from icer_core.reports import Findings

_FINDINGS_VERSION = 1
_EMBEDDING_FORMAT = {"format": "icer-embedding", "version": "1"}


@contextmanager
def fetch_result(blobs: Blobs, job: Row, file: ResultFile) -> Iterator[Path]:
    """A succeeded job's file, which is that of the attempt that committed."""
    try:
        with blobs.fetch(result_key(job.id, job.attempt, file)) as path:
            yield path
    except FileNotFoundError:
        raise NotFoundError(
            f"The job's {file} is not in the storage. Unless the job was just deleted, restore "
            "the folder 'results' from a backup, or submit the job again."
        ) from None


def read_findings(blobs: Blobs, job: Row) -> Findings:
    with fetch_result(blobs, job, "findings.json") as path:
        findings = json.loads(path.read_bytes())
    if findings["format_version"] != _FINDINGS_VERSION:
        raise StateError(
            f"ICER {job.version} wrote the job's findings in format {findings['format_version']}, "
            f"and this gateway reads format {_FINDINGS_VERSION}. Upgrade the gateway."
        )
    return findings


def save_embedding(
    sample_ids: list[str], embedding: np.ndarray, projection: np.ndarray, path: Path
) -> None:
    text = np.frombuffer(json.dumps(sample_ids).encode(), np.uint8)
    tensors = {"sample_ids": text, "embedding": embedding, "projection": projection}
    path.write_bytes(save(tensors, _EMBEDDING_FORMAT))  # save_file hides a full disk's errno


def load_embedding(path: Path, part: str) -> tuple[list[str], np.ndarray]:
    """The sample IDs, and a row for each."""
    with safe_open(path, framework="numpy") as file:
        if file.metadata() != _EMBEDDING_FORMAT:
            raise StateError(
                f"The stored embedding is {file.metadata()}, and this gateway reads "
                f"{_EMBEDDING_FORMAT}. Upgrade the gateway."
            )
        return json.loads(file.get_tensor("sample_ids").tobytes()), file.get_tensor(part)
