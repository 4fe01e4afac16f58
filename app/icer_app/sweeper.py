"""The gateway's slow background thread, which applies the retention and removes orphans."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import OperationalError

from icer_app.settings import Settings
from icer_app.store import installation
from icer_app.store.blobs import Blobs
from icer_app.store.database import Database
from icer_app.store.erasure import erase_old, erase_old_drafts, find_orphans
from icer_app.store.errors import UnerasableError
from icer_app.store.events import forget_old_events
from icer_app.store.usage import measure_old_files
from icer_app.store.workers import forget_dead_workers

log = logging.getLogger("icer.sweeper")

_LONGEST_PAUSE_SECONDS = 600
_DRAFT_SECONDS = 86_400  # a page that is still open after that reads its files again
_REBIND_SECONDS = 30  # workers wait while a failed write leaves the storage unbound


def sweep(database: Database, blobs: Blobs, settings: Settings) -> Iterator[None]:
    """One sweep, which yields after each removal so that it can be stopped."""
    installation.bind(database, blobs)
    with suppress(OperationalError):  # on a full disk, the removals below may make room for these
        forget_dead_workers(database)
        forget_old_events(database)
    blobs.sweep_scratch(settings.orphan_seconds)
    for dataset_id in erase_old_drafts(database, blobs, _DRAFT_SECONDS):
        log.info("Erased an abandoned draft", extra={"dataset_id": dataset_id})
        yield
    days = settings.retention_days
    for kind, row_id in erase_old(database, blobs, days * 86_400) if days else ():
        log.info("Erased, as ICER_RETENTION_DAYS has passed", extra={f"{kind}_id": row_id})
        yield
    kept = installation.check_bound(database, blobs)
    for key in find_orphans(database, blobs, settings.orphan_seconds):
        if kept.covers(key):
            continue
        latest = installation.check_bound(database, blobs)
        if (latest.protected, latest.results) != (kept.protected, kept.results):
            return  # the two were bound anew during the sweep
        try:
            blobs.delete(key)
            log.info("Removed the orphaned file %s", key)
        except UnerasableError as error:  # a hold on one file must not keep all the others
            log.error("%s", error)
        yield
    yield from measure_old_files(database, blobs)
    yield from blobs.sweep_remains(settings.orphan_seconds)


@contextmanager
def sweeping(database: Database, blobs: Blobs, settings: Settings) -> Iterator[None]:
    retention = (settings.retention_days or float("inf")) * 86_400
    pause = min(_LONGEST_PAUSE_SECONDS, settings.orphan_seconds, max(retention, 1))
    stopping = threading.Event()

    def run() -> None:
        due = time.monotonic()
        while not stopping.is_set():
            try:
                if time.monotonic() < due:
                    installation.bind(database, blobs)
                else:
                    for _ in sweep(database, blobs, settings):
                        if stopping.is_set():
                            return
                    due = time.monotonic() + pause
            except Exception as error:
                log.warning("The sweeper met an error, and will try again: %s", error)
            stopping.wait(min(pause, _REBIND_SECONDS))

    thread = threading.Thread(target=run, name="sweeper")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
