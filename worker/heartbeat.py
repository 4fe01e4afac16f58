"""Tells the gateway, through the database, that this worker is alive, whether busy or idle."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import OperationalError

from app.store import workers
from app.store.database import Database

log = logging.getLogger("icer.worker")


@contextmanager
def sending_heartbeats(
    database: Database, name: str, device: str, lease_seconds: float
) -> Iterator[None]:
    stopping = threading.Event()

    def beat() -> None:
        try:
            workers.record_heartbeat(database, name, device, lease_seconds)
        except OperationalError as error:
            log.warning("The database does not answer: %s", error.orig, extra={"worker": name})

    def run() -> None:
        while not stopping.wait(min(lease_seconds / 3, 5)):
            beat()

    beat()
    thread = threading.Thread(target=run, name="heartbeat")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
        with suppress(OperationalError):  # then it counts as dead once its lease is over
            workers.remove_worker(database, name)
