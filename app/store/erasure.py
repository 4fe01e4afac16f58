"""Removing rows, then their files. A file that outlives its row is an orphan for the sweep."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from uuid import UUID

from sqlalchemy import delete, exists, select
from sqlalchemy.exc import OperationalError

from app.store import keys
from app.store.blobs import Blobs
from app.store.clock import now
from app.store.database import Database
from app.store.datasets import lock_owner, no_dataset, select_dataset
from app.store.errors import NotFoundError, StateError, StorageError
from app.store.jobs import no_job
from app.store.tables import datasets, jobs
from icer_core.reports import UNFINISHED

log = logging.getLogger("icer.store")

_BATCH = 500
_unused = ~exists().where(jobs.c.dataset_id == datasets.c.id)


def erase_job(database: Database, blobs: Blobs, owner: str, job_id: UUID) -> None:
    """Whatever its state. A data set that came with a job goes with the last that uses it."""
    statement = delete(jobs).where(jobs.c.owner == owner, jobs.c.id == job_id)
    with database.write() as connection:
        lock_owner(connection, owner)
        if (job := connection.execute(statement.returning(jobs)).first()) is None:
            raise no_job(job_id)
        unneeded = datasets.c.id == job.dataset_id, ~datasets.c.kept, _unused
        dataset_deleted = connection.execute(delete(datasets).where(*unneeded)).rowcount
    if dataset_deleted:
        discard_dataset_file(blobs, job.dataset_id)
    prune_checkpoints(database, blobs, job_id)
    prune_results(database, blobs, job_id, range(1, job.attempt + 1))


def erase_dataset(database: Database, blobs: Blobs, owner: str, dataset_id: UUID) -> None:
    """Its finished jobs keep their results."""
    users = select(jobs).where(jobs.c.dataset_id == dataset_id, jobs.c.status.in_(UNFINISHED))
    with database.write() as connection:
        lock_owner(connection, owner)
        if connection.execute(select_dataset(owner, dataset_id)).first() is None:
            raise no_dataset(dataset_id)
        if job := connection.execute(users.limit(1)).first():
            called = f"{job.name!r} ({job.id})" if job.name else job.id
            raise StateError(f"Job {called} still needs the data set. Wait for it, or cancel it.")
        connection.execute(delete(datasets).where(datasets.c.id == dataset_id))
    discard_dataset_file(blobs, dataset_id)


def erase_old(database: Database, blobs: Blobs, seconds: float) -> Iterator[tuple[str, UUID]]:
    """Erase the jobs that ended that long ago, then the data sets that old which no job uses.

    Gives ("job", ID) or ("dataset", ID) as it goes.
    """
    old_jobs = select(jobs.c.owner, jobs.c.id).where(jobs.c.finished_at < now(-seconds))
    old = datasets.c.created_at < now(-seconds)
    old_sets = select(datasets.c.owner, datasets.c.id).where(old, _unused)
    for kind, query, erase in (("job", old_jobs, erase_job), ("dataset", old_sets, erase_dataset)):
        for owner, row_id in database.rows(query):
            with suppress(NotFoundError, StateError):  # another gateway, or a new job, came first
                erase(database, blobs, owner, row_id)
                yield kind, row_id


def discard_dataset_file(blobs: Blobs, dataset_id: UUID) -> None:
    """For a data set that is known to have no row."""
    with _deferring_to_sweep():
        blobs.delete(keys.dataset_key(dataset_id))


def prune_checkpoints(database: Database, blobs: Blobs, job_id: UUID) -> None:
    with _deferring_to_sweep():
        for key in _stale_checkpoints(database, blobs, f"{keys.CHECKPOINTS}{job_id}"):
            blobs.delete(key)


def prune_results(database: Database, blobs: Blobs, job_id: UUID, numbers: Collection[int]) -> None:
    """Remove the files of these attempts, unless one has succeeded or still may."""
    with _deferring_to_sweep():
        live = _live_attempts(database, [job_id])
        for number in numbers:
            for file in keys.RESULT_FILES if (job_id, number) not in live else ():
                blobs.delete(keys.result_key(job_id, number, file))


def find_orphans(database: Database, blobs: Blobs, min_age_seconds: float) -> Iterator[str]:
    """The keys of the files that no row points to.

    A young file is left out, since a data set's file is stored before its row.
    """
    yield from _stale_checkpoints(database, blobs, keys.CHECKPOINTS)
    old = (key for key, age in blobs.find(keys.DATASETS) if age > min_age_seconds)
    ours = filter(keys.id_in, old)
    while batch := {keys.id_in(key): key for key in islice(ours, _BATCH)}:
        rows = database.rows(select(datasets.c.id).where(datasets.c.id.in_(batch)))
        yield from (batch[unknown] for unknown in batch.keys() - {row.id for row in rows})
    old = (key for key, age in blobs.find(keys.RESULTS) if age > min_age_seconds)
    results = ((key, attempt) for key in old if (attempt := keys.attempt_in(key)))
    while files := dict(islice(results, _BATCH)):
        live = _live_attempts(database, {job_id for job_id, _ in files.values()})
        yield from (key for key, attempt in files.items() if attempt not in live)


def _stale_checkpoints(database: Database, blobs: Blobs, prefix: str) -> Iterator[str]:
    """Those that no attempt can resume from.

    One that is newer than its job's row is left out, since its worker may be about to record it.
    """
    for key, _ in list(blobs.find(prefix)):
        if job_id := keys.id_in(key):
            unfinished = (jobs.c.id == job_id, jobs.c.status.in_(UNFINISHED))
            rows = database.rows(select(jobs.c.checkpoint).where(*unfinished))
            if not rows or key < (rows[0].checkpoint or ""):
                yield key


def _live_attempts(database: Database, job_ids: Collection[UUID]) -> set[tuple[UUID, int]]:
    live = jobs.c.id.in_(job_ids), jobs.c.status.in_(("running", "succeeded"))
    query = select(jobs.c.id, jobs.c.attempt).where(*live)
    return {(job.id, job.attempt) for job in database.rows(query)}


@contextmanager
def _deferring_to_sweep() -> Iterator[None]:
    try:
        yield
    except (OSError, StorageError, OperationalError) as error:
        log.warning("A file is left for the next sweep: %s", error)
