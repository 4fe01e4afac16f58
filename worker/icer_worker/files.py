"""The files that an attempt reads and stores. It waits out an outage of the storage."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from icer_app.store.attempts import Attempt
from icer_app.store.blobs import Blobs
from icer_app.store.checksums import check_file, checked_content, with_checksum
from icer_app.store.errors import (
    DamageError,
    NotFoundError,
    RefusedError,
    StorageError,
    is_disk_full,
)
from icer_app.store.keys import checkpoint_key, dataset_key
from icer_app.store.result_files import (
    Writers,
    fetch_source,
    findings_in,
    labels_in,
    load_part,
    refits_in,
    store_files,
)
from icer_app.store.results import StoredFiles
from icer_app.store.sources import Source
from icer_core import IcerError
from icer_core.data.canonical import load_dataset
from icer_core.data.dataset import Dataset
from icer_core.reports.findings import Findings
from icer_worker.backoff import growing_pauses

T = TypeVar("T")
Send = Callable[..., None]

_MOST_REFUSALS = 3  # credentials that are being renewed can be refused for a moment


@dataclass(frozen=True)
class AttemptFiles:
    attempt: Attempt
    blobs: Blobs
    send: Send

    def dataset(self) -> Dataset:
        def read() -> Dataset:
            with self.blobs.fetch(key := dataset_key(self.attempt.dataset_id)) as path:
                check_file(path, key, self.attempt.dataset_checksum)
                return load_dataset(path)

        try:
            return _with_retries(self.send, read)
        except FileNotFoundError:
            raise IcerError(
                "The worker cannot find the job's data set. Give the gateway and every worker the "
                "same ICER_STORAGE_URL, or the same folder as ICER_DATA_DIR, then submit the job "
                "again."
            ) from None

    def parent_answers(self) -> tuple[Findings, np.ndarray, np.ndarray | None]:
        """Its findings, its (N,) labels, and the (A, N) labels of any alternatives."""

        def read() -> tuple[Findings, np.ndarray, np.ndarray | None]:
            findings = findings_in(self.blobs, self._source)
            labels = labels_in(self.blobs, self._source["stem"])
            if not findings["alternatives"]:
                return findings, labels, None
            with fetch_source(self.blobs, self._source, "embedding.safetensors") as path:
                return findings, labels, load_part(path, "alternatives")

        return _with_retries(self.send, read)

    @contextmanager
    def parent_model(self) -> Iterator[Path]:
        def fetch() -> Path:
            return stack.enter_context(fetch_source(self.blobs, self._source, "model.safetensors"))

        with ExitStack() as stack:
            yield _with_retries(self.send, fetch)

    def earlier_refits(self) -> dict[str, np.ndarray] | None:
        """Those of another analysis of the same result, if they are still there."""
        if (earlier := self._source.get("earlier")) is None:
            return None
        try:
            return _with_retries(self.send, refits_in, self.blobs, earlier)
        except (DamageError, NotFoundError):
            return None

    def store(self, writers: Writers) -> StoredFiles:
        return _with_retries(self.send, store_files, self.blobs, self.attempt.stem, writers)

    @property
    def _source(self) -> Source:
        assert self.attempt.source, "only a fit has no parent"
        return self.attempt.source


class StoredCheckpoints:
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


def _with_retries(send: Send, transfer: Callable[..., T], *arguments: object) -> T:
    """Wait out an outage or a full disk, for as long as the job's time limit allows."""
    n_refusals, pauses = 0, growing_pauses()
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
            time.sleep(next(pauses))
