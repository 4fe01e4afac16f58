"""Claim queued jobs and see each through. Both modes run this code."""

import logging
import os
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from typing import Self

from sqlalchemy.exc import OperationalError
from structlog.contextvars import bound_contextvars

from icer_app.settings import Settings, SetupError
from icer_app.store import attempts, installation, workers
from icer_app.store.blobs import Blobs
from icer_app.store.database import Database
from icer_app.store.erasure import discard_uncommitted, prune_checkpoints, release_source
from icer_app.store.errors import RefusedError, StorageError
from icer_app.store.jobs import any_queued
from icer_worker.monitor import RETRY_SECONDS, AttemptMonitor
from icer_worker.training_process import TrainingProcess

log = logging.getLogger("icer.worker")

_POLL_SECONDS = 0.05
_SLOW_POLL_SECONDS = 5  # beside a broker, so that jobs also run while it is down


class Supervisor:
    """Trains one job at a time, each in a new child. A child waits ready while it is idle."""

    def __init__(self, settings: Settings, database: Database, blobs: Blobs) -> None:
        # A container that restarts has the same process ID and host name.
        self.name = f"icer-{os.getpid()}-{secrets.token_hex(2)}@{socket.gethostname()}"
        self.stopping = threading.Event()  # once set, the job in hand goes back to the queue
        self._settings, self._database, self._blobs = settings, database, blobs
        self._training = threading.Lock()
        self._last_failed = False

    def __enter__(self) -> Self:
        """Raises before any job is claimed, if the storage is wrong or the device is absent."""
        self._bound = installation.bind(self._database, self._blobs, worker=True)
        with ExitStack() as stack:
            self._child = TrainingProcess(self._settings)
            stack.callback(lambda: self._child.close())
            self._beat()
            stack.callback(self._sign_off)
            pause = min(self._settings.lease_seconds / 3, 5)
            stack.enter_context(_repeating(self._beat, pause, threading.Event()))
            self._stack = stack.pop_all()
        log.info("The worker trains on %s", self._child.device, extra={"worker": self.name})
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def polling(self) -> AbstractContextManager[None]:
        """Look for work in a thread. On exit, the job in hand is handed back."""
        pause = _SLOW_POLL_SECONDS if self._settings.broker_url else _POLL_SECONDS
        return _repeating(self.drain, pause, self.stopping)

    def drain(self) -> None:
        """Train jobs until none is queued. On a fault, log it, pause and return."""
        try:
            with self._training:
                while not self.stopping.is_set() and self._train_next():
                    pass
        except OperationalError as error:
            log.warning("The database does not answer: %s", error.orig)
            self.stopping.wait(RETRY_SECONDS)
        except Exception:
            log.exception("The worker met an error, and will try again")
            self.stopping.wait(RETRY_SECONDS)

    def _beat(self) -> None:
        """Tell the gateway, through the database, that this worker is alive, busy or idle."""
        device, lease = self._child.device, self._settings.lease_seconds
        try:
            workers.record_heartbeat(self._database, self.name, device, lease)
        except OperationalError as error:
            log.warning("The database does not answer: %s", error.orig, extra={"worker": self.name})

    def _sign_off(self) -> None:
        with suppress(OperationalError):  # then it counts as dead once its lease is over
            workers.remove_worker(self._database, self.name)

    def _may_claim(self) -> bool:
        """While the storage is down the last answer stands, and a claimed job waits for it.

        But once a job has failed, a storage that refuses must not fail all the others too.
        """
        reason: object = "No gateway has yet bound this storage to the database."
        try:
            with suppress(OSError, StorageError):
                self._bound = installation.bind(self._database, self._blobs, worker=True)
        except SetupError as error:
            self._bound, reason = False, error
        refusal = self._refusal() if self._last_failed else None
        if refusal or not self._bound:
            log.error("The worker takes no job. %s", refusal or reason, extra={"worker": self.name})
            self.stopping.wait(self._settings.lease_seconds / 3)
        return self._bound and not refusal

    def _refusal(self) -> RefusedError | None:
        try:
            self._blobs.check()
        except (OSError, StorageError) as error:
            return error if isinstance(error, RefusedError) else None
        return None

    def _train_next(self) -> bool:
        settings, database, blobs = self._settings, self._database, self._blobs
        if not self._child.waiting:
            self._child.close()
            self._child = TrainingProcess(settings)
        if not (any_queued(database, settings.max_running_jobs) and self._may_claim()):
            return False
        child = self._child
        attempt = attempts.claim(
            database, self.name, child.device, settings.lease_seconds, settings.max_running_jobs
        )
        if attempt is None:
            return False
        with bound_contextvars(job_id=attempt.job_id, attempt=attempt.number, worker=self.name):
            start = "a checkpoint" if attempt.checkpoint else "the beginning"
            log.info("The attempt starts from %s, on %s", start, child.device)
            monitor = AttemptMonitor(attempt, child, settings, database, blobs, self.stopping)
            with closing(child):
                outcome = monitor.run()
            log.info("The attempt %s", outcome)
            self._last_failed = monitor.failed
            prune_checkpoints(database, blobs, attempt.job_id)
            discard_uncommitted(database, blobs, attempt)
            release_source(database, blobs, attempt.parent_id, attempt.source)
            blobs.sweep_scratch(settings.orphan_seconds)  # with a bucket, no gateway sees it
        return True


@contextmanager
def _repeating(work: Callable[[], None], pause: float, stop: threading.Event) -> Iterator[None]:
    """Do ``work`` again and again in a thread, until the block ends or ``stop`` is set."""

    def repeat() -> None:
        while not stop.wait(pause):
            work()

    thread = threading.Thread(target=repeat, name=work.__name__)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
