"""The gateway's background thread, which makes the world agree with the job table."""

import logging
import threading
import time
from typing import Self

from celery import Celery
from sqlalchemy.exc import SQLAlchemyError

from icer_app.broker import wake_workers
from icer_app.settings import Settings
from icer_app.store.attempts import expire_leases
from icer_app.store.database import Database
from icer_app.store.jobs import count_claimable

log = logging.getLogger("icer.reconciler")


class Reconciler:
    """Takes jobs back from silent workers, and wakes workers for the jobs that they may claim.

    All publishing happens here, so that no request waits for Redis. ``broker_down`` says that the
    last round failed to.
    """

    def __init__(self, database: Database, celery: Celery | None, settings: Settings) -> None:
        self._database, self._celery = database, celery
        self._lease_seconds, self._max_running = settings.lease_seconds, settings.max_running_jobs
        self._nudged = threading.Event()
        self._stopping = self.broker_down = False
        self._thread = threading.Thread(target=self._run, name="reconciler")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self.nudge()
        self._thread.join()

    def nudge(self) -> None:
        """Run the next round now."""
        self._nudged.set()

    def _run(self) -> None:
        # No worker could renew its lease while the database was down, and it may have been down
        # until this thread started. So leases count only once it has answered for a whole one.
        reachable_since = None
        while not self._stopping:
            try:
                if reachable_since and time.monotonic() - reachable_since > self._lease_seconds:
                    for job_id in expire_leases(self._database):
                        log.warning("The job's worker stopped answering", extra={"job_id": job_id})
                n_queued = count_claimable(self._database, self._max_running)
            except SQLAlchemyError as error:
                log.warning("The database does not answer: %s", error)
                reachable_since = None
            else:
                reachable_since = reachable_since or time.monotonic()
                self._wake(n_queued)
            paused_at = time.time()
            self._nudged.wait(min(self._lease_seconds / 3, 2))
            self._nudged.clear()
            if time.time() - paused_at > self._lease_seconds:  # asleep, and so were its workers
                reachable_since = None

    def _wake(self, n_queued: int) -> None:
        if self._celery is None or n_queued == 0:
            self.broker_down = False
            return
        try:
            wake_workers(self._celery, n_queued)
            self.broker_down = False
        except Exception as error:  # kombu wraps only some of the Redis client's errors
            self.broker_down = True
            log.warning("Cannot wake workers for %d queued job(s): %s", n_queued, error)
