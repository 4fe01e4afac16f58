"""Removing rows, then their files. A file that outlives its row is an orphan for the sweep.

Deleting a job erases the result that it serves, and deleting a data set erases its file. Any other
result or data set goes only if it is not protected, since another database may need it. A result
that an unfinished job starts from is erased when that job ends.
"""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from uuid import UUID

from sqlalchemy import Row, delete, exists, select
from sqlalchemy.exc import OperationalError

from icer_app.store import keys
from icer_app.store.attempts import Attempt
from icer_app.store.blobs import Blobs
from icer_app.store.clock import now
from icer_app.store.database import Database
from icer_app.store.datasets import UNUSED, lock_owner, no_dataset, select_dataset
from icer_app.store.errors import NotFoundError, StateError, StorageError
from icer_app.store.events import announce
from icer_app.store.installation import protection
from icer_app.store.jobs import no_job
from icer_app.store.protection import Protection, ids_in
from icer_app.store.sources import Source, stems_in_use
from icer_app.store.tables import datasets, groups, jobs
from icer_core.reports.jobs import ANALYSES, UNFINISHED

log = logging.getLogger("icer.store")

_BATCH = 500


def erase_job(database: Database, blobs: Blobs, owner: str, job_id: UUID) -> None:
    """In any state, with its analyses. A group, or a data set that came with a job, goes last."""
    kept = _protection_if_known(database, blobs)
    statement = delete(jobs).where(jobs.c.owner == owner, jobs.c.id == job_id)
    with database.write() as connection:
        lock_owner(connection, owner)
        if (job := connection.execute(statement.returning(jobs)).first()) is None:
            raise no_job(job_id)
        about_it = jobs.c.parent_id == job_id, jobs.c.kind.in_(ANALYSES)
        analyses = connection.execute(delete(jobs).where(*about_it).returning(jobs)).all()
        announce(connection, [job, *analyses], "deleted")
        is_empty = ~exists().where(jobs.c.group_id == groups.c.id)
        connection.execute(delete(groups).where(groups.c.id == job.group_id, is_empty))
        unneeded = datasets.c.id == job.dataset_id, ~datasets.c.kept, UNUSED
        dataset_deleted = connection.execute(delete(datasets).where(*unneeded)).rowcount
    if kept is None:
        return
    prune_checkpoints(database, blobs, job_id)
    release_source(database, blobs, job.parent_id, job.source)
    with _deferring_to_sweep():
        for erased in (job, *analyses):
            _delete_files(database, blobs, erased, kept)
        if dataset_deleted:
            _delete_unprotected(blobs, [keys.dataset_key(job.dataset_id)], kept)


def erase_analysis(database: Database, blobs: Blobs, analysis: Row) -> None:
    """One whose answer is lost, to make way for another. Another request may have come first."""
    with suppress(NotFoundError):
        erase_job(database, blobs, analysis.owner, analysis.id)


def release_source(
    database: Database, blobs: Blobs, parent_id: UUID | None, source: Source | None
) -> None:
    """Call this once a job may have ended. If only it kept a deleted parent's files, they go.

    Like ``erase_job``, it looks after its own commit, so at least one of the two sees the other's.
    """
    if parent_id is None or source is None:
        return
    with _deferring_to_sweep():
        if source["stem"] not in _in_use(database, [parent_id]):
            _delete_result(blobs, source["stem"])


def erase_dataset(database: Database, blobs: Blobs, owner: str, dataset_id: UUID) -> None:
    """Its finished jobs keep their results."""
    _delete_dataset_row(database, owner, dataset_id)
    discard_dataset_file(blobs, dataset_id)


def erase_draft(database: Database, blobs: Blobs, owner: str, dataset_id: UUID) -> None:
    """Erase a data set unless it has a name or a job, in one statement, as a rename may race."""
    kept = protection(database, blobs)
    is_draft = datasets.c.id == dataset_id, datasets.c.name.is_(None), UNUSED
    with database.write() as connection:
        lock_owner(connection, owner)
        if connection.execute(select_dataset(owner, dataset_id)).first() is None:
            raise no_dataset(dataset_id)
        if not connection.execute(delete(datasets).where(*is_draft)).rowcount:
            raise StateError("The data set has a name or a job, so it is no draft and stays.")
    with _deferring_to_sweep():
        _delete_unprotected(blobs, [keys.dataset_key(dataset_id)], kept)


def erase_old_drafts(database: Database, blobs: Blobs, seconds: float) -> Iterator[UUID]:
    """Erase those that were posted as drafts that long ago, and have had no name and no job."""
    old = ~datasets.c.kept, UNUSED, datasets.c.created_at < now(-seconds)
    for owner, dataset_id in database.rows(select(datasets.c.owner, datasets.c.id).where(*old)):
        with suppress(NotFoundError, StateError):  # another gateway, a name or a job came first
            erase_draft(database, blobs, owner, dataset_id)
            yield dataset_id


def erase_old(database: Database, blobs: Blobs, seconds: float) -> Iterator[tuple[str, UUID]]:
    """Erase the jobs that ended that long ago, then the data sets that old which no job uses.

    Gives ("job", ID) or ("dataset", ID) as it goes.
    """
    old_jobs = select(jobs.c.owner, jobs.c.id).where(jobs.c.finished_at < now(-seconds))
    old = datasets.c.created_at < now(-seconds)
    old_sets = select(datasets.c.owner, datasets.c.id).where(old, UNUSED)
    for kind, query, erase in (("job", old_jobs, erase_job), ("dataset", old_sets, _erase_unused)):
        for owner, row_id in database.rows(query):
            with suppress(NotFoundError, StateError):  # another gateway, or a new job, came first
                erase(database, blobs, owner, row_id)
                yield kind, row_id


def discard_dataset_file(blobs: Blobs, dataset_id: UUID) -> None:
    """For a data set that is known to have no row."""
    with _deferring_to_sweep():
        blobs.delete(keys.dataset_key(dataset_id))


def discard_result(blobs: Blobs, stem: str) -> None:
    """For files that are known to have no row."""
    with _deferring_to_sweep():
        _delete_result(blobs, stem)


def prune_checkpoints(database: Database, blobs: Blobs, job_id: UUID) -> None:
    with _deferring_to_sweep():
        for key in _stale_checkpoints(database, blobs, f"{keys.CHECKPOINTS}{job_id}"):
            blobs.delete(key)


def discard_uncommitted(database: Database, blobs: Blobs, attempt: Attempt) -> None:
    """Remove the result of an attempt that is over, unless it has succeeded or still may."""
    with _deferring_to_sweep():
        for job in database.rows(select(jobs).where(jobs.c.id == attempt.job_id)):
            is_current = job.status == "running" and job.attempt == attempt.number
            if is_current or job.file_stem == attempt.stem:
                return
        _delete_result(blobs, attempt.stem)


def find_orphans(database: Database, blobs: Blobs, min_age_seconds: float) -> Iterator[str]:
    """The keys of the files that no row points to.

    A young file is left out, since a data set's file is stored before its row.
    """
    yield from _stale_checkpoints(database, blobs, keys.CHECKPOINTS)
    old = (key for key, age in blobs.find_with_deleted(keys.DATASETS) if age > min_age_seconds)
    ours = filter(keys.id_in, old)
    while batch := {keys.id_in(key): key for key in islice(ours, _BATCH)}:
        rows = database.rows(select(datasets.c.id).where(datasets.c.id.in_(batch)))
        yield from (batch[unknown] for unknown in batch.keys() - {row.id for row in rows})
    old = (key for key, age in blobs.find_with_deleted(keys.RESULTS) if age > min_age_seconds)
    results = filter(keys.stem_in, old)
    while files := list(islice(results, _BATCH)):
        # The running jobs come first, or one that succeeds between the two would be in neither.
        at_work = jobs.c.id.in_(job_ids := ids_in(files)), jobs.c.status == "running"
        running = {job.id for job in database.rows(select(jobs.c.id).where(*at_work))}
        in_use = _in_use(database, job_ids)
        for key in files:
            if keys.stem_in(key) not in in_use and keys.id_in(key) not in running:
                yield key


def _delete_dataset_row(database: Database, owner: str, dataset_id: UUID) -> None:
    users = select(jobs).where(jobs.c.dataset_id == dataset_id, jobs.c.status.in_(UNFINISHED))
    with database.write() as connection:
        lock_owner(connection, owner)
        if connection.execute(select_dataset(owner, dataset_id)).first() is None:
            raise no_dataset(dataset_id)
        if job := connection.execute(users.limit(1)).first():
            called = f"{job.name!r} ({job.id})" if job.name else job.id
            raise StateError(f"Job {called} still needs the data set. Wait for it, or cancel it.")
        connection.execute(delete(datasets).where(datasets.c.id == dataset_id))


def _erase_unused(database: Database, blobs: Blobs, owner: str, dataset_id: UUID) -> None:
    """No job of this database uses the data set, but one of another may."""
    kept = protection(database, blobs)
    _delete_dataset_row(database, owner, dataset_id)
    with _deferring_to_sweep():
        _delete_unprotected(blobs, [keys.dataset_key(dataset_id)], kept)


def _protection_if_known(database: Database, blobs: Blobs) -> Protection | None:
    """None while the storage is down, which must not keep a row from being deleted."""
    with _deferring_to_sweep():
        return protection(database, blobs)
    return None


def _in_use(database: Database, job_ids: Collection[UUID]) -> set[str]:
    with database.read() as connection:
        return stems_in_use(connection, job_ids)


def _delete_files(database: Database, blobs: Blobs, job: Row, kept: Protection) -> None:
    """Those of a job whose row is gone."""
    in_use = _in_use(database, [job.id])
    if job.status == "succeeded" and keys.stem_of(job) not in in_use:
        _delete_result(blobs, keys.stem_of(job))
    found = [key for key, _ in blobs.find(f"{keys.RESULTS}{job.id}") if keys.stem_in(key)]
    _delete_unprotected(blobs, [key for key in found if keys.stem_in(key) not in in_use], kept)


def _delete_result(blobs: Blobs, stem: str) -> None:
    for file in keys.RESULT_FILES:
        blobs.delete(keys.result_key(stem, file))


def _delete_unprotected(blobs: Blobs, files: Collection[str], kept: Protection) -> None:
    for key in files:
        if kept.covers(key):
            log.warning(
                "The file %s is kept, since another copy of the database may need it. To have it "
                "removed, run `icer adopt --sweep`",
                key,
            )
        else:
            blobs.delete(key)


def _stale_checkpoints(database: Database, blobs: Blobs, prefix: str) -> Iterator[str]:
    """Those that no attempt can resume from.

    One that is newer than its job's row is left out, since its worker may be about to record it.
    """
    for key, _ in list(blobs.find_with_deleted(prefix)):
        if job_id := keys.id_in(key):
            unfinished = (jobs.c.id == job_id, jobs.c.status.in_(UNFINISHED))
            rows = database.rows(select(jobs.c.checkpoint).where(*unfinished))
            if not rows or key < (rows[0].checkpoint or ""):
                yield key


@contextmanager
def _deferring_to_sweep() -> Iterator[None]:
    try:
        yield
    except (OSError, StorageError, OperationalError) as error:
        log.warning("A file is left for the next sweep: %s", error)
