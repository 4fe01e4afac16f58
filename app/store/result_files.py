"""The files that a fit leaves. They are stored before the job succeeds, and count only after."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save
from sqlalchemy import Row

from app.store.blobs import Blobs
from app.store.checksums import check_file, checked_content, with_checksum
from app.store.errors import DamageError, NotFoundError, StateError
from app.store.keys import ResultFile, result_key, stem_of
from icer_core.evidence.verdict import with_ablation
from icer_core.export.stored_findings import upgrade_findings
from icer_core.reports.clusters import Ablation
from icer_core.reports.findings import FINDINGS_VERSION, Findings

# Version 2 adds the (A, N) labels of the alternatives.
_EMBEDDING_FORMATS = [{"format": "icer-embedding", "version": version} for version in "12"]


@contextmanager
def fetch_result(blobs: Blobs, job: Row, file: ResultFile) -> Iterator[Path]:
    """A succeeded job's file, which is that of the attempt that committed."""
    try:
        with blobs.fetch(key := result_key(stem_of(job), file)) as path:
            check_file(path, key, (job.checksums or {}).get(file))
            yield path
    except FileNotFoundError:
        raise NotFoundError(
            f"The job's {file} is not in the storage. Unless the job was just deleted, restore "
            "the folder 'results' from a backup, or submit the job again."
        ) from None


def read_findings(blobs: Blobs, job: Row) -> Findings:
    """In today's format, with the job's name and with the ablation if that has been made."""
    with fetch_result(blobs, job, "findings.json") as path:
        findings = upgrade_findings(_readable(path.read_bytes(), job, "findings.json"))
    findings["name"] = job.name
    if (later := _stored_ablation(blobs, job)) is None:  # the next request for it makes it anew
        return findings
    return with_ablation(findings, _readable(later, job, "ablation.json")["ablation"])


def read_cluster_names(blobs: Blobs, job: Row) -> list[str | None] | None:
    """Only a fit with known labels has them, so no other needs the storage."""
    if job.options.get("known_labels_from"):
        return read_findings(blobs, job)["cluster_names"]
    return None


def store_ablation(blobs: Blobs, job: Row, ablation: list[Ablation]) -> None:
    """One that another gateway has stored meanwhile stays, since it may have been served."""
    if _stored_ablation(blobs, job) is not None:
        return
    text = json.dumps({"format_version": FINDINGS_VERSION, "ablation": ablation})
    blobs.write(_ablation_key(job), lambda path: path.write_bytes(with_checksum(text.encode())))


def save_embedding(
    sample_ids: list[str],
    embedding: np.ndarray,
    projection: np.ndarray,
    alternatives: np.ndarray,
    path: Path,
) -> None:
    text = np.frombuffer(json.dumps(sample_ids).encode(), np.uint8)
    tensors = {"sample_ids": text, "embedding": embedding, "projection": projection}
    tensors["alternatives"] = alternatives
    path.write_bytes(save(tensors, _EMBEDDING_FORMATS[-1]))  # save_file hides a full disk's errno


def load_embedding(path: Path, part: str) -> tuple[list[str], np.ndarray]:
    """The sample IDs, and a row for each."""
    return json.loads(load_part(path, "sample_ids").tobytes()), load_part(path, part)


def load_part(path: Path, part: str) -> np.ndarray:
    with safe_open(path, framework="numpy") as file:
        if file.metadata() not in _EMBEDDING_FORMATS:
            raise StateError(
                f"The stored embedding is {file.metadata()}, and this gateway reads up to "
                f"{_EMBEDDING_FORMATS[-1]}. Upgrade the gateway."
            )
        return file.get_tensor(part)


def _ablation_key(job: Row) -> str:
    return result_key(stem_of(job), "ablation.json")


def _stored_ablation(blobs: Blobs, job: Row) -> bytes | None:
    """None if it is missing or damaged."""
    try:
        return checked_content(blobs.read(_ablation_key(job)))
    except FileNotFoundError:
        return None


def _readable(text: bytes, job: Row, file: ResultFile) -> Any:
    try:
        stored = json.loads(text)
    except ValueError:
        raise DamageError(result_key(stem_of(job), file)) from None
    if stored["format_version"] > FINDINGS_VERSION:
        raise StateError(
            f"ICER {job.version} wrote the job's findings in format {stored['format_version']}, "
            f"and this gateway reads up to format {FINDINGS_VERSION}. Upgrade the gateway."
        )
    return stored
