"""The files that a job leaves. They are stored before the job succeeds, and count only after."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load, save, save_file
from sqlalchemy import Row

from icer_app.store.blobs import Blobs
from icer_app.store.checksums import check_file, checked_content, checksum, with_checksum
from icer_app.store.errors import DamageError, NotFoundError, StateError, raising_os_errors
from icer_app.store.keys import ResultFile, result_key, stem_of
from icer_app.store.results import StoredFiles
from icer_app.store.sources import Source, source_of
from icer_core.evidence.verdict import with_ablation
from icer_core.export.stored_findings import upgrade_findings
from icer_core.reports.clusters import Ablation
from icer_core.reports.findings import FINDINGS_VERSION, Findings

Writers = Mapping[ResultFile, Callable[[Path], object]]

# Version 2 adds the (A, N) labels of the alternatives, and version 3 the (R, N) of the resolutions.
_EMBEDDING_FORMATS = [{"format": "icer-embedding", "version": version} for version in "123"]


def store_files(blobs: Blobs, stem: str, writers: Writers) -> StoredFiles:
    """Store what each writer leaves at the path that it is given."""
    n_bytes, checksums = 0, {}
    for file, write in writers.items():
        with blobs.scratch() as folder:
            write(path := folder / "file")
            n_bytes += path.stat().st_size
            checksums[str(file)] = checksum(path)
            blobs.put(result_key(stem, file), path)
    return {"n_bytes": n_bytes, "checksums": checksums}


def fetch_result(blobs: Blobs, job: Row, file: ResultFile) -> AbstractContextManager[Path]:
    """A succeeded job's file, which is that of the attempt that committed."""
    return fetch_source(blobs, source_of(job), file)


@contextmanager
def fetch_source(blobs: Blobs, source: Source, file: ResultFile) -> Iterator[Path]:
    try:
        with blobs.fetch(key := result_key(source["stem"], file)) as path:
            check_file(path, key, source["checksums"].get(file))
            yield path
    except FileNotFoundError:
        raise NotFoundError(
            f"The job's {file} is not in the storage. Unless the job was just deleted, restore "
            "the folder 'results' from a backup, or submit the job again."
        ) from None


def read_findings(blobs: Blobs, job: Row) -> Findings:
    """In today's format, with the job's name and parent, and with the ablation if it is made."""
    findings = findings_in(blobs, source_of(job))
    findings["name"] = job.name
    findings["parent"] = job.parent_id and str(job.parent_id)
    with suppress(DamageError, NotFoundError):  # the next request for it makes it anew
        return with_ablation(findings, _ablation_in(blobs, job.ablation_stem or stem_of(job)))
    return findings


def findings_in(blobs: Blobs, source: Source) -> Findings:
    """In today's format, with nothing that came later."""
    with fetch_source(blobs, source, "findings.json") as path:
        key = result_key(source["stem"], "findings.json")
        return upgrade_findings(_readable(path.read_bytes(), key))


def has_plain_labels(job: Row) -> bool:
    """No cluster of such a job has a name or is dropped, so its labels need no storage."""
    return job.kind == "fit" and not job.options.get("known_labels_from")


def read_cluster_names(blobs: Blobs, job: Row) -> list[str | None] | None:
    return None if has_plain_labels(job) else findings_in(blobs, source_of(job))["cluster_names"]


def read_ablation(blobs: Blobs, analysis: Row) -> list[Ablation]:
    return _ablation_in(blobs, stem_of(analysis))


def read_json(blobs: Blobs, job: Row, file: ResultFile) -> Any:
    with fetch_result(blobs, job, file) as path:
        return json.loads(path.read_bytes())


def save_ablation(ablation: list[Ablation], path: Path) -> None:
    text = json.dumps({"format_version": FINDINGS_VERSION, "ablation": ablation})
    path.write_bytes(with_checksum(text.encode()))


def save_labels(labels: np.ndarray, path: Path) -> None:
    path.write_bytes(with_checksum(save({"labels": labels.astype(np.int16)})))


def labels_in(blobs: Blobs, stem: str) -> np.ndarray:
    return load(_checked(blobs, result_key(stem, "labels.safetensors")))["labels"].astype(np.int64)


def save_refits(labels_without: Mapping[str, np.ndarray], path: Path) -> None:
    """The views' names go in one text, since a tensor may not have every name that a view may."""
    tensors = {str(v): labels.astype(np.int16) for v, labels in enumerate(labels_without.values())}
    path.write_bytes(save(tensors, {"views": json.dumps(list(labels_without))}))


def refits_in(blobs: Blobs, source: Source) -> dict[str, np.ndarray]:
    with (
        fetch_source(blobs, source, "refits.safetensors") as path,
        safe_open(path, framework="numpy") as file,
    ):
        views = json.loads(file.metadata()["views"])
        return {name: file.get_tensor(str(v)).astype(np.int64) for v, name in enumerate(views)}


def save_embedding(sample_ids: list[str], parts: Mapping[str, np.ndarray], path: Path) -> None:
    tensors = {"sample_ids": np.frombuffer(json.dumps(sample_ids).encode(), np.uint8)}
    tensors |= {name: np.ascontiguousarray(part) for name, part in parts.items()}
    path.touch()
    usual_mode = path.stat().st_mode  # save_file leaves a file that only this user can read
    with raising_os_errors():
        save_file(tensors, path, _EMBEDDING_FORMATS[-1])
    path.chmod(usual_mode)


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


def _ablation_in(blobs: Blobs, stem: str) -> list[Ablation]:
    key = result_key(stem, "ablation.json")
    return _readable(_checked(blobs, key), key)["ablation"]


def _checked(blobs: Blobs, key: str) -> bytes:
    """The content of a file that ends in its own checksum."""
    try:
        content = checked_content(blobs.read(key))
    except FileNotFoundError:
        raise NotFoundError(f"The file {key} is not in the storage. Ask again.") from None
    if content is None:
        raise DamageError(key)
    return content


def _readable(text: bytes, key: str) -> Any:
    try:
        stored = json.loads(text)
    except ValueError:
        raise DamageError(key) from None
    if stored["format_version"] > FINDINGS_VERSION:
        raise StateError(
            f"A later ICER wrote the job's findings in format {stored['format_version']}, and this "
            f"one reads up to format {FINDINGS_VERSION}. Upgrade the gateway and the workers."
        )
    return stored
