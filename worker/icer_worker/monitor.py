"""One attempt: follow its training process, hold its lease and limits, record how it ends."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy.exc import OperationalError, SQLAlchemyError

from icer_app.settings import Settings
from icer_app.store import attempts
from icer_app.store.attempts import Attempt, PendingUpdate
from icer_app.store.blobs import Blobs
from icer_app.store.database import Database
from icer_app.store.erasure import prune_checkpoints
from icer_app.store.errors import StorageError, is_worth_waiting
from icer_app.store.installation import outdate_copies
from icer_app.store.jobs import no_progress
from icer_app.store.results import Result, StoredFiles
from icer_worker.backoff import growing_pauses
from icer_worker.training_process import Message, TrainingProcess

log = logging.getLogger("icer.worker")

Transition = Callable[[Database, Attempt, PendingUpdate], bool]
RETRY_SECONDS = 1.0
_TICK_SECONDS = 0.2  # between two checks of the limits, and the least between two reports
_MAX_REPORT_SECONDS = 1.0  # between two reports, and so until a cancel is noticed
_LOST = "is over: the job was cancelled or deleted, or its lease has passed to another worker"


@dataclass
class AttemptMonitor:
    attempt: Attempt
    child: TrainingProcess
    settings: Settings
    database: Database
    blobs: Blobs
    stopping: threading.Event
    failed: bool = field(default=False, init=False)
    _pending: PendingUpdate = field(default_factory=PendingUpdate, init=False)

    def run(self) -> str:
        """Train until the attempt is over, and say how it ended."""
        self.child.train(self.attempt)
        started = ticked = reported = time.monotonic()
        interval = min(self.settings.lease_seconds / 3, _MAX_REPORT_SECONDS)
        while not self.stopping.is_set():
            message = self.child.receive(_TICK_SECONDS)
            if message and (outcome := self._handle(message)):
                return outcome
            if (now := time.monotonic()) - ticked < _TICK_SECONDS:
                continue
            ticked = now
            if error := self._exceeded_limit(now - started):
                return self._fail(error)
            if self._pending != PendingUpdate() or now - reported >= interval:
                if not self._report():
                    return _LOST
                reported = now
        return self._end(attempts.hand_back, "is handed back")

    def _handle(self, message: Message) -> str | None:
        """Note a message, or end the attempt if it is the last."""
        match message:
            case {"type": "progress", "progress": progress, "point": point}:
                self._pending.progress = progress
                self._pending.points += [point] if point else []
            case {"type": "checkpoint", "key": key}:
                self._pending.checkpoint = key
            case {"type": "warning" | "stalled" as kind, "warning": warning}:
                log.warning("%s", warning)
                if kind == "stalled":
                    self._pending.progress = no_progress("waiting for storage")
            case {"type": "result", "result": result}:
                return self._succeed(result)
            case {"type": "error", "error": error}:
                if "traceback" in message:
                    log.error("Training met an error", extra={"exception": message["traceback"]})
                return self._fail(error)
            case {"type": "exit", "cause": cause}:
                return self._end(partial(attempts.crash, cause=cause), f"crashed: {cause}")
        return None

    def _exceeded_limit(self, seconds: float) -> str | None:
        if seconds > (max_seconds := self.settings.max_training_seconds):
            return (
                f"Training took longer than the limit of {max_seconds:g} seconds. Ask for fewer "
                "epochs, or raise ICER_MAX_TRAINING_SECONDS."
            )
        if (used := self.child.memory_bytes()) > self.settings.max_training_memory_bytes:
            return (
                f"Training took {used:,} bytes of memory, and the limit is "
                f"{self.settings.max_training_memory_bytes:,}. Send fewer samples or features, or "
                "raise ICER_MAX_TRAINING_MEMORY_BYTES."
            )
        return None

    def _report(self) -> bool:
        """False once the attempt has lost the job. Training goes on through an outage."""
        pending, lease = self._pending, self.settings.lease_seconds
        try:
            held = attempts.report(self.database, self.attempt, pending, lease)
        except OperationalError as error:
            log.warning("Cannot record progress: %s", error.orig)
            return True
        self._pending = PendingUpdate()
        if held and pending.checkpoint:
            prune_checkpoints(self.database, self.blobs, self.attempt.job_id)
        return held

    def _succeed(self, result: Result | StoredFiles) -> str:
        outdate = partial(outdate_copies, blobs=self.blobs, stem=self.attempt.stem)
        succeed = partial(attempts.succeed, result=result, before_commit=outdate)
        try:
            return self._end(succeed, "succeeded")
        except StorageError as error:
            return self._fail(f"The result could not be stored. {error}")
        # The ValueError is the JSON encoder's, which psycopg passes on.
        except (SQLAlchemyError, ValueError, OSError):
            log.exception("The database or the storage refuses the result")
            self._pending = PendingUpdate()
            return self._fail("The result could not be stored. The worker's log has the reason.")

    def _fail(self, error: str) -> str:
        self.failed = True
        return self._end(partial(attempts.fail, error=error), f"failed: {error}")

    def _end(self, transition: Transition, outcome: str) -> str:
        """Make the attempt's last write, and wait out an outage or a full disk to do so."""
        self.child.close()
        longest = self.settings.lease_seconds / 3  # the lease is renewed between the tries
        pauses = growing_pauses(longest)
        while True:
            try:
                return outcome if transition(self.database, self.attempt, self._pending) else _LOST
            except (OperationalError, OSError, StorageError) as error:
                if not is_worth_waiting(error):
                    raise
                log.warning("Cannot record the outcome yet: %s", getattr(error, "orig", error))
                pause = next(pauses) if isinstance(error, StorageError) else RETRY_SECONDS
            if self.stopping.is_set():
                return "is left for its lease to expire"
            if not self._report():  # there may be room for a lease, if not for a result
                return _LOST
            self.stopping.wait(min(pause, longest))
