"""Claim a job, follow its training process, record how it ends. Both modes run this code."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Self

from sqlalchemy.exc import OperationalError, SQLAlchemyError

from app.settings import Settings
from app.store import attempts
from app.store.attempts import Attempt
from app.store.blobs import Blobs
from app.store.database import Database
from app.store.jobs import no_progress
from icer_core.reports import HistoryPoint
from worker.training_process import Message, TrainingProcess

log = logging.getLogger("icer.worker")

_REPORT_SECONDS = 0.2  # the least time between two writes of progress
_RETRY_SECONDS = 1.0


class Supervisor:
    """Trains one job at a time, and keeps a spare child that has already loaded torch."""

    def __init__(self, settings: Settings, database: Database, blobs: Blobs) -> None:
        self.name = f"icer-{os.getpid()}@{socket.gethostname()}"
        self.stopping = threading.Event()  # once set, the job in hand goes back to the queue
        self._settings = settings
        self._database = database
        self._blobs = blobs

    def __enter__(self) -> Self:
        """Raises ``DeviceError``, before any job is claimed, if the device is absent."""
        self._spare = TrainingProcess(self._settings.device)
        try:
            log.info("Worker %s trains on %s", self.name, self._spare.wait_until_ready())
        except BaseException:
            self._spare.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._spare.close()

    def drain(self) -> None:
        """Train jobs until none is queued. On a fault, log it, pause and return."""
        try:
            while not self.stopping.is_set() and self._train_next():
                pass
        except OperationalError as error:
            log.warning("The database does not answer: %s", error.orig)
            self.stopping.wait(_RETRY_SECONDS)
        except Exception:
            log.exception("The worker met an error, and will try again")
            self.stopping.wait(_RETRY_SECONDS)

    def _train_next(self) -> bool:
        if not self._spare.alive:
            self._spare.close()
            self._spare = TrainingProcess(self._settings.device)
        # Waiting before the claim leaves the job to any worker that is ready sooner.
        device = self._spare.wait_until_ready()
        if self.stopping.is_set():
            return False
        attempt = attempts.claim(self._database, self.name, device, self._settings.lease_seconds)
        if attempt is None:
            return False
        log.info("Job %s: attempt %d started on %s", attempt.job_id, attempt.number, device)
        with closing(self._spare) as child:
            child.train(self._blobs.path(attempt.dataset_blob), attempt.options)
            self._spare = TrainingProcess(self._settings.device)
            outcome = self._follow(attempt, child)
        log.info("Job %s: attempt %d %s", attempt.job_id, attempt.number, outcome)
        return True

    def _follow(self, attempt: Attempt, child: TrainingProcess) -> str:
        """Record the child's messages until the attempt is over, and say how it ended."""
        database, lease = self._database, self._settings.lease_seconds
        progress = reported = no_progress("starting")
        points: list[HistoryPoint] = []
        reported_at = time.monotonic()
        message: Message | None = None
        while not self.stopping.is_set():
            message = child.receive(_REPORT_SECONDS)
            if message is not None:
                if message["type"] != "progress":
                    break
                progress = message["progress"]
                if message["point"] is not None:
                    points.append(message["point"])
            pause = lease / 3 if progress is reported else _REPORT_SECONDS
            if time.monotonic() - reported_at >= pause:
                try:
                    if not attempts.report(database, attempt, progress, points, lease):
                        return "lost its lease"
                    reported = progress
                except OperationalError as error:  # training goes on; the next report catches up
                    log.warning("Job %s: cannot record progress: %s", attempt.job_id, error.orig)
                reported_at = time.monotonic()

        fail = partial(attempts.fail, database, attempt, progress, points)
        match message:
            case {"type": "result", "result": result}:
                succeed = partial(attempts.succeed, database, attempt, progress, points, result)
                try:
                    return self._commit(succeed, "succeeded")
                except (SQLAlchemyError, ValueError):  # psycopg passes on the JSON encoder's
                    log.exception("Job %s: the database refuses the result", attempt.job_id)
                    error_text = "The result could not be stored. The worker's log has the reason."
                    return self._commit(partial(fail, error_text), "failed")
            case {"type": "error", "error": error_text}:
                return self._commit(partial(fail, error_text), f"failed: {error_text!r}")
            case {"type": "exit", "cause": cause}:
                crash = partial(attempts.crash, database, attempt, cause)
                return self._commit(crash, f"crashed: {cause}")
            case _:
                hand_back = partial(attempts.hand_back, database, attempt)
                return self._commit(hand_back, "was handed back")

    def _commit(self, transition: Callable[[], bool], outcome: str) -> str:
        """Make the attempt's last write, and wait out a database outage to do so."""
        while True:
            try:
                return outcome if transition() else "lost its lease"
            except OperationalError as error:
                log.warning("The worker cannot record the outcome yet: %s", error.orig)
                if self.stopping.wait(_RETRY_SECONDS):
                    return "was left for its lease to expire"
