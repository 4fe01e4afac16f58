"""Every change in a job's state after it is queued.

    queued -claim-> running -succeed-> succeeded
       ^               |----fail-----> failed
       '--hand_back----|
       '--crash, or an expired lease: failed on the third

A claim raises the job's attempt number, and each later write names that number. A write from an
attempt that is over therefore matches no row: it changes nothing, and returns False.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, and_, case, delete, func, literal, select, update

from app.store.clock import now
from app.store.database import Database
from app.store.jobs import no_progress
from app.store.results import Result, insert_history, insert_result
from app.store.tables import datasets, history, jobs
from icer_core import __version__
from icer_core.reports import HistoryPoint, Progress

MAX_CRASHES = 3


@dataclass(frozen=True)
class Attempt:
    """One worker's right to train one job."""

    job_seq: int
    job_id: UUID
    number: int
    options: dict[str, Any]
    dataset_blob: str
    history_seq: int  # its points are numbered from the one after this


def claim(database: Database, worker: str, device: str, lease_seconds: float) -> Attempt | None:
    """Take the oldest queued job of the owner who has the fewest running.

    Among such owners, the one whose last claim is oldest goes first.
    """
    queued, other = jobs.alias("queued"), jobs.alias("other")
    same_owner = other.c.owner == queued.c.owner
    n_running = select(func.count()).where(same_owner, other.c.status == "running")
    last_claim = select(func.max(other.c.started_at)).where(same_owner)
    next_seq = (
        select(queued.c.seq)
        .where(queued.c.status == "queued")
        .order_by(
            n_running.scalar_subquery(), last_claim.scalar_subquery().nulls_first(), queued.c.seq
        )
        .limit(1)
        .with_for_update(skip_locked=True)
    )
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
        if (job := connection.execute(statement).one_or_none()) is None:
            return None
        connection.execute(delete(history).where(history.c.job_seq == job.seq))
        blob = connection.execute(select(datasets.c.blob).where(datasets.c.id == job.dataset_id))
        return Attempt(
            job.seq, job.id, job.attempt, job.options, blob.scalar_one(), job.history_seq
        )


def report(
    database: Database,
    attempt: Attempt,
    progress: Progress,
    points: Sequence[HistoryPoint],
    lease_seconds: float,
) -> bool:
    """Renew the lease and record the progress. ``points`` are all the attempt's so far."""
    with database.write() as connection:
        return _write(
            connection, attempt, points, progress=progress, lease_expires_at=now(lease_seconds)
        )


def succeed(
    database: Database,
    attempt: Attempt,
    progress: Progress,
    points: Sequence[HistoryPoint],
    result: Result,
) -> bool:
    """Commit the labels, the contributions and the status together."""
    done = {"stage": "done", "fraction": 1.0, "imbalance": result["imbalance"], "eta_seconds": 0.0}
    with database.write() as connection:
        held = _write(
            connection,
            attempt,
            points,
            status="succeeded",
            progress=progress | done,
            imbalance=result["imbalance"],
            scores=result["scores"],
            warnings=result["warnings"],
            lease_expires_at=None,
            finished_at=now(),
        )
        if held:
            insert_result(connection, attempt.job_seq, result)
        return held


def fail(
    database: Database,
    attempt: Attempt,
    progress: Progress,
    points: Sequence[HistoryPoint],
    error: str,
) -> bool:
    """End the job with an error that another attempt would only repeat."""
    with database.write() as connection:
        return _write(
            connection,
            attempt,
            points,
            status="failed",
            progress=progress | {"eta_seconds": None},
            # Postgres takes no NUL in text, and neither database takes a lone surrogate.
            error=error.replace("\0", "\\0").encode(errors="backslashreplace").decode(),
            lease_expires_at=None,
            finished_at=now(),
        )


def hand_back(database: Database, attempt: Attempt) -> bool:
    """Queue the job again through no fault of its own."""
    with database.write() as connection:
        return _write(
            connection,
            attempt,
            (),
            status="queued",
            progress=no_progress("queued"),
            lease_expires_at=None,
        )


def crash(database: Database, attempt: Attempt, cause: str) -> bool:
    """Count a crash against the job, then queue it again or fail it."""
    with database.write() as connection:
        return bool(_count_crash(connection, _held_by(attempt), cause))


def expire_leases(database: Database) -> list[UUID]:
    """Count a crash against each job whose worker has gone silent, and return their IDs."""
    # A locked row is being written by its worker, which may take long over a large result.
    silent = jobs.alias("silent")
    expired = (
        select(silent.c.seq)
        .where(silent.c.status == "running", silent.c.lease_expires_at < now())
        .with_for_update(skip_locked=True)
    )
    with database.write() as connection:
        return _count_crash(connection, jobs.c.seq.in_(expired), "its worker stopped answering")


def _held_by(attempt: Attempt) -> ColumnElement[bool]:
    return and_(
        jobs.c.seq == attempt.job_seq, jobs.c.attempt == attempt.number, jobs.c.status == "running"
    )


def _write(
    connection: Connection, attempt: Attempt, points: Sequence[HistoryPoint], **values: Any
) -> bool:
    """Update the job if the attempt still holds it, and add the points that it lacks.

    The row counts the stored points, so a call whose commit went unconfirmed can be repeated.
    """
    statement = update(jobs).where(_held_by(attempt)).values(values).returning(jobs.c.history_seq)
    if (last_seq := connection.execute(statement).scalar_one_or_none()) is None:
        return False
    if new := points[last_seq - attempt.history_seq :]:
        insert_history(connection, attempt.job_seq, last_seq + 1, new)
        connection.execute(
            update(jobs)
            .where(jobs.c.seq == attempt.job_seq)
            .values(history_seq=last_seq + len(new))
        )
    return True


def _count_crash(connection: Connection, which: ColumnElement[bool], cause: str) -> list[UUID]:
    last = jobs.c.crashes + 1 >= MAX_CRASHES
    error = (
        f"Training was cut short {MAX_CRASHES} times; the last time, {cause}. The usual reason is "
        "too little memory: check the worker's log, give it more, or send a smaller data set."
    )
    statement = (
        update(jobs)
        .where(which)
        .values(
            crashes=jobs.c.crashes + 1,
            status=case((last, "failed"), else_="queued"),
            error=case((last, error)),
            finished_at=case((last, now())),
            progress=case(
                (last, jobs.c.progress), else_=literal(no_progress("queued"), jobs.c.progress.type)
            ),
            lease_expires_at=None,
        )
        .returning(jobs.c.id)
    )
    return list(connection.execute(statement).scalars())
