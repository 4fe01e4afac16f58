"""From a stored data set to a job's result. This loads torch, so only the child imports it."""

import itertools
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from app.store.attempts import Attempt
from app.store.blobs import Blobs
from app.store.checksums import check_file, checked_content, checksum, with_checksum
from app.store.errors import RefusedError, StorageError, is_disk_full
from app.store.keys import ResultFile, checkpoint_key, dataset_key, result_key
from app.store.result_files import save_embedding
from app.store.results import Result
from icer_core import IcerError
from icer_core.data.canonical import load_dataset
from icer_core.data.dataset import Dataset
from icer_core.options import Options
from icer_core.result.in_memory import fit_result

T = TypeVar("T")
Send = Callable[..., None]
Write = Callable[[Path], object]

_RETRY_SECONDS = 2
_MOST_REFUSALS = 3  # credentials that are being renewed can be refused for a moment


def fit_job(
    attempt: Attempt, device: str, blobs: Blobs, checkpoint_seconds: float, send: Send
) -> Result:
    try:
        dataset = _with_retries(send, _read_dataset, blobs, attempt)
    except FileNotFoundError:
        raise IcerError(
            "The worker cannot find the job's data set. Give the gateway and every worker the "
            "same ICER_STORAGE_URL, or the same folder as ICER_DATA_DIR, then submit the job again."
        ) from None
    outcome = fit_result(
        dataset,
        Options.parse(attempt.options),
        device,
        lambda progress, point: send("progress", progress=progress, point=point),
        _StoredCheckpoints(attempt, blobs, checkpoint_seconds, send),
    )
    findings = outcome.findings()
    by_sample = outcome.per_sample().values()
    writers: dict[ResultFile, Write] = {
        "model.safetensors": outcome.save_model,
        "embedding.safetensors": partial(save_embedding, outcome.sample_ids, *by_sample),
        "findings.json": lambda path: path.write_text(json.dumps(findings, allow_nan=False)),
    }
    stored = {
        file: _with_retries(send, _store, blobs, result_key(attempt.stem, file), write)
        for file, write in writers.items()
    }
    return {
        "sample_ids": outcome.sample_ids,
        "labels": outcome.fit.labels.tolist(),
        "confidence": outcome.fit.confidence.astype(float).round(6).tolist(),
        "n_clusters": findings["n_clusters"],
        "contributions": findings["contributions"],
        "imbalance": findings["imbalance"],
        "scores": findings["scores"],
        "warnings": findings["warnings"],
        "n_bytes": sum(size for size, _ in stored.values()),
        "checksums": {file: digest for file, (_, digest) in stored.items()},
    }


class _StoredCheckpoints:
    """Each checkpoint is a new file, which counts once the supervisor has recorded its key."""

    def __init__(self, attempt: Attempt, blobs: Blobs, seconds: float, send: Send) -> None:
        self._attempt, self._blobs, self._seconds, self._send = attempt, blobs, seconds, send
        self._numbers = itertools.count(1)
        self._saved_at = time.monotonic()

    def load(self) -> bytes | None:
        if (key := self._attempt.checkpoint) is None:
            return None
        try:
            state = checked_content(_with_retries(self._send, self._blobs.read, key))
        except FileNotFoundError:
            state = None
        if state is None:
            self._send("warning", warning=f"The fit starts over, since it cannot use {key}")
        return state

    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= self._seconds

    def save(self, state: bytes) -> None:
        key = checkpoint_key(self._attempt.stem, next(self._numbers))
        try:
            self._blobs.write(key, lambda path: path.write_bytes(with_checksum(state)))
        except (OSError, StorageError) as error:
            self._send("warning", warning=f"Training goes on with no new checkpoint: {error}")
        else:
            self._send("checkpoint", key=key)
        self._saved_at = time.monotonic()


def _read_dataset(blobs: Blobs, attempt: Attempt) -> Dataset:
    with blobs.fetch(key := dataset_key(attempt.dataset_id)) as path:
        check_file(path, key, attempt.dataset_checksum)
        return load_dataset(path)


def _store(blobs: Blobs, key: str, write: Write) -> tuple[int, str]:
    """The file's size and checksum."""
    with blobs.scratch() as folder:
        write(path := folder / "file")
        facts = path.stat().st_size, checksum(path)
        blobs.put(key, path)
    return facts


def _with_retries(send: Send, transfer: Callable[..., T], *arguments: object) -> T:
    """Wait out an outage or a full disk, for as long as the job's time limit allows."""
    n_refusals = 0
    while True:
        try:
            return transfer(*arguments)
        except (OSError, StorageError) as error:
            n_refusals += isinstance(error, RefusedError)
            if n_refusals == _MOST_REFUSALS or (
                isinstance(error, OSError) and not is_disk_full(error)
            ):
                raise
            send("stalled", warning=f"The job waits for the storage: {error}")
            time.sleep(_RETRY_SECONDS)
