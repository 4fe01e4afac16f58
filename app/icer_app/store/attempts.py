"""Every change in a job's state after it is queued.

    queued -claim-> running -succeed-> succeeded
     | ^               |----fail-----> failed
     | '--hand_back----|
     | '--crash--------| or an expired lease: failed on the third
     '-----------------'---cancel----> cancelled

A claim raises the job's attempt number, and each later write names that number. A write from an
attempt that is over therefore matches no row: it changes nothing, and returns False.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, cast
from uuid import UUID

from sqlalchemy import Connection, Row, select, update

from icer_app.store.clock import now
from icer_app.store.database import Database, advisory_lock
from icer_app.store.durations import record_duration
from icer_app.store.errors import StateError
from icer_app.store.events import ANNOUNCED, announce
from icer_app.store.jobs import no_job, no_progress
from icer_app.store.keys import new_stem
from icer_app.store.queue import next_claim
from icer_app.store.results import Result, StoredFiles, insert_result, record_history
from icer_app.store.sources import Source
from icer_app.store.tables import datasets, jobs
from icer_core import __version__
from icer_core.reports.jobs import RESULT_KINDS, UNFINISHED, HistoryPoint, Kind, Progress, Status

MAX_CRASHES = 3


@dataclass(frozen=True)
class Attempt:
    """One worker's right to train one job."""

    job_seq: int
    job_id: UUID
    number: int
    stem: str  # of the names of its files
    options: dict[str, Any]
    dataset_id: UUID
    checkpoint: str | None
    dataset_checksum: str | None = None
    kind: Kind = "fit"
    parent_id: UUID | None = None
    source: Source | None = None
    question: dict[str, Any] | None = None


@dataclass
class PendingUpdate:
    """What an attempt has yet to record. Recording it twice does no harm.

    A checkpoint commits with the points before it, which a fit resumed from it will not repeat.
    """

    progress: Progress | None = None
    points: list[HistoryPoint] = field(default_factory=list)
    checkpoint: str | None = None


def claim(
    database: Database,
    worker: str,
    device: str,
    lease_seconds: float,
    max_running: int | None = None,
) -> Attempt | None:
    """Take the next job of an owner who has fewer than ``max_running`` running."""
    next_seq = next_claim(max_running).with_for_update(skip_locked=True)
    statement = (
        update(jobs)
        .where(jobs.c.seq == next_seq.scalar_subquery())
        .values(
            status="running",
            attempt=jobs.c.attempt + 1,
            worker=worker,
            device=device,
            version=__version__,
            progress=no_progress("starting"),
            started_at=now(),
            lease_expires_at=now(lease_seconds),
        )
        .returning(jobs)
    )
    with database.write() as connection:
        if max_running is not None:  # or two claims could each see room for one more
            advisory_lock(connection, "claim")
        if (job := connection.execute(statement).one_or_none()) is None:
            return None
        announce(connection, [job])
        record_duration(connection, "wait", "claimed", job.started_at - job.queued_at)
        checksum = connection.scalar(
            select(datasets.c.checksum).where(datasets.c.id == job.dataset_id)
        )
        return Attempt(
            job_seq=job.seq,
            job_id=job.id,
            number=job.attempt,
            stem=new_stem(job.id, job.attempt, job.dataset_id),
            options=job.options,
            dataset_id=job.dataset_id,
            checkpoint=job.checkpoint,
            dataset_checksum=checksum,
            kind=job.kind,
            parent_id=job.parent_id,
            source=job.source,
            question=job.question,
        )


def report(
    database: Database, attempt: Attempt, pending: PendingUpdate, lease_seconds: float
) -> bool:
    """Renew the lease and record the update."""
    with database.write() as connection:
        return _renew_lease(connection, attempt, pending, lease_seconds) is not None


def succeed(
    database: Database,
    attempt: Attempt,
    pending: PendingUpdate,
    result: Result | StoredFiles,
    before_commit: Callable[[Connection], None] | None = None,
) -> bool:
    """Commit the name of the files and the status together, with any labels and contributions."""
    summary: dict[str, Any] = {key: value for key, value in result.items() if key in jobs.c}
    summary["file_stem"] = attempt.stem
    imbalance = summary.get("imbalance")
    done = {"stage": "done", "fraction": 1.0, "imbalance": imbalance, "eta_seconds": 0.0}
    with database.write() as connection:
        if job := _renew_lease(connection, attempt, pending):
            if job.kind in RESULT_KINDS:
                insert_result(connection, job.seq, cast(Result, result))
            _finish(connection, job, "succeeded", progress=job.progress | done, **summary)
            if before_commit:
                before_commit(connection)
        return job is not None


def fail(database: Database, attempt: Attempt, pending: PendingUpdate, error: str) -> bool:
    """End the job with an error that another attempt would only repeat."""
    # Postgres takes no NUL in text, and neither database takes a lone surrogate.
    error = error.replace("\0", "\\0").encode(errors="backslashreplace").decode()
    with database.write() as connection:
        if job := _renew_lease(connection, attempt, pending):
            _finish(connection, job, "failed", error=error)
        return job is not None


def hand_back(database: Database, attempt: Attempt, pending: PendingUpdate) -> bool:
    """Queue the job again through no fault of its own."""
    with database.write() as connection:
        if job := _renew_lease(connection, attempt, pending):
            _requeue(connection, job, "handed_back")
        return job is not None


def crash(database: Database, attempt: Attempt, pending: PendingUpdate, cause: str) -> bool:
    """Count a crash against the job, then queue it again or fail it."""
    with database.write() as connection:
        if job := _renew_lease(connection, attempt, pending):
            _count_crash(connection, job, cause)
        return job is not None


def expire_leases(database: Database) -> Iterator[UUID]:
    """Count a crash against each job whose worker has gone silent, and give their IDs."""
    # A locked row is being written by its worker, which may take long over a large result.
    expired = jobs.c.status == "running", jobs.c.lease_expires_at < now()
    silent = select(jobs).where(*expired).limit(1).with_for_update(skip_locked=True)
    while True:
        with database.write() as connection:
            if (job := connection.execute(silent).one_or_none()) is None:
                return
            _count_crash(connection, job, "its worker stopped answering")
        yield job.id


def cancel(database: Database, owner: str, job_id: UUID, note: str | None = None) -> None:
    """End the job now, with a ``note`` for its warnings. Its worker finds out as it reports."""
    query = select(jobs).where(jobs.c.owner == owner, jobs.c.id == job_id).with_for_update()
    with database.write() as connection:
        if (job := connection.execute(query).one_or_none()) is None:
            raise no_job(job_id)
        if job.status in UNFINISHED:
            _finish(connection, job, "cancelled", warnings=job.warnings + ([note] if note else []))
        elif job.status != "cancelled":
            raise StateError(f"The job has already {job.status}. To erase it, DELETE it.")


def _renew_lease(
    connection: Connection, attempt: Attempt, pending: PendingUpdate, lease_seconds: float = 0
) -> Row | None:
    """Lock the job and record the update, if the attempt still has the job."""
    values = {"progress": pending.progress, "checkpoint": pending.checkpoint}
    fence = jobs.c.seq == attempt.job_seq, jobs.c.attempt == attempt.number
    statement = (
        update(jobs)
        .where(*fence, jobs.c.status == "running")
        .values({name: value for name, value in values.items() if value is not None})
        .values(lease_expires_at=now(lease_seconds))
        .returning(jobs)
    )
    job = connection.execute(statement).one_or_none()
    if job is not None and pending.points:
        record_history(connection, job.seq, pending.points)
    return job


def _count_crash(connection: Connection, job: Row, cause: str) -> None:
    crashes = job.crashes + 1
    if crashes < MAX_CRASHES:
        _requeue(connection, job, "crashed", crashes=crashes)
        return
    error = (
        f"Training was cut short {MAX_CRASHES} times; the last time, {cause}. The usual reason is "
        "too little memory: check the worker's log, give it more, or send a smaller data set."
    )
    _finish(connection, job, "failed", outcome="crashed", crashes=crashes, error=error)


def _requeue(connection: Connection, job: Row, outcome: str, **values: Any) -> None:
    queued = {"status": "queued", "progress": no_progress("queued"), "queued_at": now()}
    statement = update(jobs).where(jobs.c.seq == job.seq).values(queued | values)
    statement = statement.values(lease_expires_at=None)
    requeued = connection.execute(statement.returning(*ANNOUNCED, jobs.c.queued_at)).one()
    announce(connection, [requeued])
    record_duration(connection, "attempt", outcome, requeued.queued_at - job.started_at)


def _finish(
    connection: Connection, job: Row, status: Status, outcome: str | None = None, **values: Any
) -> None:
    ended = {"status": status, "progress": job.progress | {"eta_seconds": None}}
    statement = update(jobs).where(jobs.c.seq == job.seq).values(ended | values)
    statement = statement.values(lease_expires_at=None, checkpoint=None, finished_at=now())
    finished = connection.execute(statement.returning(*ANNOUNCED, jobs.c.finished_at)).one()
    announce(connection, [finished])
    finished_at = finished.finished_at
    if job.status == "running":
        record_duration(connection, "attempt", outcome or status, finished_at - job.started_at)
    record_duration(connection, "job", status, finished_at - job.created_at)
