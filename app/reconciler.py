"""The gateway's background thread, which makes the world agree with the job table."""

import logging
import threading
import time
from typing import Self

from sqlalchemy.exc import SQLAlchemyError

from app.broker import celery_app, wake_workers
from app.settings import Settings
from app.store.attempts import expire_leases
from app.store.database import Database
from app.store.jobs import count_queued

log = logging.getLogger("icer.reconciler")


class Reconciler:
    """Takes jobs back from silent workers, and wakes workers for the jobs that are queued.

    All publishing happens here, so that no request waits for Redis.
    """

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._lease_seconds = settings.lease_seconds
        self._celery = celery_app(settings.broker_url) if settings.broker_url else None
        self._nudged = threading.Event()
        self._stopping = False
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
                        log.warning("Job %s: its worker stopped answering", job_id)
                n_queued = count_queued(self._database)
            except SQLAlchemyError as error:
                log.warning("The database does not answer: %s", error)
                reachable_since = None
            else:
                reachable_since = reachable_since or time.monotonic()
                self._wake(n_queued)
            self._nudged.wait(min(self._lease_seconds / 3, 2))
            self._nudged.clear()

    def _wake(self, n_queued: int) -> None:
        if self._celery is None or n_queued == 0:
            return
        try:
            wake_workers(self._celery, n_queued)
        except Exception as error:  # kombu wraps only some of the Redis client's errors
            log.warning("Cannot wake workers for %d queued job(s): %s", n_queued, error)
