"""The gateway's slow background thread, which applies the retention and removes orphans."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from app.settings import Settings
from app.store.blobs import Blobs
from app.store.database import Database
from app.store.erasure import erase_old, remove_orphans
from app.store.workers import forget_dead_workers

log = logging.getLogger("icer.sweeper")

_LONGEST_PAUSE_SECONDS = 600


@contextmanager
def sweeping(database: Database, blobs: Blobs, settings: Settings) -> Iterator[None]:
    retention = settings.retention_days and settings.retention_days * 86_400
    pause = min(_LONGEST_PAUSE_SECONDS, settings.orphan_seconds, max(retention or float("inf"), 1))
    stopping = threading.Event()

    def steps() -> Iterator[None]:
        forget_dead_workers(database)
        for kind, row_id in erase_old(database, blobs, retention) if retention else ():
            log.info("Erased, as ICER_RETENTION_DAYS has passed", extra={f"{kind}_id": row_id})
            yield
        for key in remove_orphans(database, blobs, settings.orphan_seconds):
            log.info("Removed the orphaned file %s", key)
            yield

    def run() -> None:
        while not stopping.is_set():
            try:
                for _ in steps():
                    if stopping.is_set():
                        return
            except Exception as error:
                log.warning("The sweep stopped short, and will run again: %s", error)
            stopping.wait(pause)

    thread = threading.Thread(target=run, name="sweeper")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
