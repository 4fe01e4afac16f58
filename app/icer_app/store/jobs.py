"""Adding jobs and looking them up."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import (
    Connection,
    Row,
    Select,
    Text,
    and_,
    bindparam,
    cast,
    func,
    insert,
    null,
    select,
)

from icer_app.store.api_keys import check_may_add
from icer_app.store.clock import now
from icer_app.store.database import Database
from icer_app.store.datasets import (
    StoredDataset,
    insert_dataset,
    keep_if_draft,
    lock_owner,
    no_dataset,
    select_dataset,
)
from icer_app.store.errors import NotFoundError, QueueFullError
from icer_app.store.events import announce
from icer_app.store.queue import claimable, positions
from icer_app.store.tables import jobs
from icer_app.store.tags import having_tags
from icer_app.store.usage import check_storage_quota
from icer_app.store.workers import any_worker_alive
from icer_core import __version__
from icer_core.errors import InputError
from icer_core.options import Options
from icer_core.reports.jobs import RESULT_KINDS, UNFINISHED, Progress, Status

_UNATTENDED = and_(jobs.c.status == "queued", ~any_worker_alive).label("unattended")
_child = jobs.alias("child")
_ABLATION_STEM = (
    select(_child.c.file_stem)
    .where(_child.c.parent_id == jobs.c.id, _child.c.kind == "ablation")
    .where(_child.c.file_stem.is_not(None))
    .limit(1)
    .scalar_subquery()
    .label("ablation_stem")
)
_JOB = jobs, _UNATTENDED, _ABLATION_STEM
_JOBS = select(*_JOB, null().label("queue_position"), null().label("n_running"))
# This ranks the whole queue, so it is asked only for a job that is known to be queued.
_QUEUE = positions()
_RANKED_JOBS = select(
    *_JOB, _QUEUE.c.position.label("queue_position"), _QUEUE.c.n_running
).outerjoin_from(jobs, _QUEUE, _QUEUE.c.seq == jobs.c.seq)
_CHOSEN = jobs.c.id.in_(bindparam("ids", expanding=True))
_SOME_JOBS, _SOME_RANKED = _JOBS.where(_CHOSEN), _RANKED_JOBS.where(_CHOSEN)
_STATES = select(*jobs.c["id", "owner", "status", "attempt"], cast(jobs.c.progress, Text)).where(
    _CHOSEN
)


@dataclass(frozen=True)
class Idempotency:
    """A client's key, and the digest of the request that it came with."""

    key: str
    digest: str


@dataclass(frozen=True)
class Admission:
    """On whose account a job is added, within which quotas, and with which name, key and tags."""

    owner: str
    max_queued: int
    max_stored: int | None = None
    name: str | None = None
    idempotency: Idempotency | None = None
    tags: Sequence[str] = ()


def no_progress(stage: str) -> Progress:
    """The progress of a job whose fit has reported nothing."""
    return Progress(stage=stage, epoch=0, epochs=0, fraction=0.0, imbalance=None, eta_seconds=None)


def add_job(
    database: Database,
    owner: str,
    dataset: StoredDataset | UUID,
    options: Options,
    *,
    max_queued: int,
    max_stored: int | None = None,
    name: str | None = None,
    idempotency: Idempotency | None = None,
    tags: Sequence[str] = (),
) -> Row:
    """Commit a queued job, on a new data set or on one of the owner's.

    If the owner has used the idempotency key, add nothing and give the job that has it.
    """
    admission = Admission(owner, max_queued, max_stored, name, idempotency, tags)
    with database.write() as connection:
        if job := begin_adding(connection, admission):
            return job
        stored = admit_dataset(connection, admission, dataset)
        return insert_job(connection, admission, **fit_columns(stored, options))


def fit_columns(dataset: Row, options: Options) -> dict[str, Any]:
    return {
        "dataset_id": dataset.id,
        "dataset": {key: dataset.inspection[key] for key in ("n_samples", "views")},
        "options": options.model_dump(mode="json"),
        "warnings": dataset.inspection["warnings"],
    }


def admit_dataset(
    connection: Connection, admission: Admission, dataset: StoredDataset | UUID, n_jobs: int = 1
) -> Row:
    """The row of new jobs' data set, which is inserted if it is new, once the quotas allow them."""
    owner = admission.owner
    check_queue_limit(connection, owner, admission.max_queued, n_jobs)
    more = dataset.n_bytes if isinstance(dataset, StoredDataset) else 0
    check_storage_quota(connection, owner, more, admission.max_stored)
    if isinstance(dataset, StoredDataset):
        return insert_dataset(connection, owner, dataset, None, kept=False)
    if found := connection.execute(select_dataset(owner, dataset)).one_or_none():
        keep_if_draft(connection, dataset)
        return found
    raise no_dataset(dataset)


def begin_adding(connection: Connection, admission: Admission) -> Row | None:
    """Hold off the owner's other additions and erasures. Gives the job that has the key, if any."""
    lock_owner(connection, admission.owner)
    check_may_add(connection, admission.owner)
    if admission.idempotency is None:
        return None
    return _replay(connection, admission.owner, admission.idempotency)


def insert_job(connection: Connection, admission: Admission, **columns: Any) -> Row:
    """Insert a job as ``insert_row`` does, and read it with its place in the queue."""
    seq = insert_row(connection, admission, **columns).seq
    return connection.execute(_RANKED_JOBS.where(jobs.c.seq == seq)).one()


def insert_row(connection: Connection, admission: Admission, **columns: Any) -> Row:
    """A queued fit that founds a family, except where the ``columns`` say otherwise."""
    idempotency = admission.idempotency
    row = {
        "id": uuid4(),
        "owner": admission.owner,
        "name": admission.name,
        "tags": list(admission.tags),
        "status": "queued",
        "progress": no_progress("queued"),
        "warnings": [],
        "version": __version__,
        "idempotency_key": idempotency and idempotency.key,
        "request_digest": idempotency and idempotency.digest,
        "created_at": now(),
        "queued_at": now(),
    }
    job = connection.execute(insert(jobs).values(row | columns).returning(jobs)).one()
    announce(connection, [job])
    return job


def check_queue_limit(connection: Connection, owner: str, max_queued: int, n_jobs: int = 1) -> None:
    query = select(func.count()).where(jobs.c.status == "queued", jobs.c.owner == owner)
    if (n_queued := connection.execute(query).scalar_one()) + n_jobs > max_queued:
        more = f", which leaves no room for {n_jobs:,} more" if n_jobs > 1 else ""
        raise QueueFullError(
            f"You have {n_queued:,} queued job(s), and the limit is {max_queued:,}{more}. Wait for "
            "some to start, cancel some, or raise ICER_MAX_QUEUED_JOBS."
        )


def check_room(database: Database, owner: str, max_queued: int, key: str | None) -> None:
    """Raise now the ``QueueFullError`` that ``add_job`` would raise after the whole upload."""
    with database.write() as connection:
        if key is None or _with_key(connection, owner, key) is None:
            check_queue_limit(connection, owner, max_queued)


def replay(database: Database, owner: str, idempotency: Idempotency) -> Row | None:
    """The job that this request has already made, if any."""
    with database.write() as connection:
        return _replay(connection, owner, idempotency)


def get_job(database: Database, owner: str, job_id: UUID) -> Row:
    job = find_jobs(database, [job_id]).get(job_id)
    if job is None or job.owner != owner:
        raise no_job(job_id)
    return job


def find_jobs(database: Database, job_ids: Collection[UUID]) -> dict[UUID, Row]:
    """Those that exist, whoever owns them."""
    found = database.rows(_SOME_JOBS, {"ids": list(job_ids)})
    return {job.id: job for job in _with_positions(database, found)}


def read_states(database: Database, job_ids: Collection[UUID]) -> dict[UUID, Row]:
    """For each that exists, a cheap row that changes whenever the job moves on."""
    return {row.id: row for row in database.rows(_STATES, {"ids": list(job_ids)})}


def list_jobs(
    database: Database,
    owner: str | None,
    limit: int,
    status: Status | None = None,
    before_seq: int | None = None,
    kinds: Collection[str] = RESULT_KINDS,
    tags: Collection[str] = (),
    grouped: bool | None = None,
    **ids: UUID | None,
) -> Sequence[Row]:
    """Newest first, and only those with the ``ids`` in these columns. None stands for any."""
    query = _JOBS.where(jobs.c.kind.in_(kinds)).order_by(jobs.c.seq.desc()).limit(limit)
    query = query.where(*having_tags(database, jobs.c.tags, tags))
    for name, value in {"owner": owner, "status": status, **ids}.items():
        if value is not None:
            query = query.where(jobs.c[name] == value)
    if grouped is not None:
        query = query.where(jobs.c.group_id.is_not(None) if grouped else jobs.c.group_id.is_(None))
    if before_seq is not None:
        query = query.where(jobs.c.seq < before_seq)
    return _with_positions(database, database.rows(query))


def any_queued(database: Database, max_running: int | None = None) -> bool:
    """Over all owners. Unlike a claim, this takes no lock, so an idle worker may ask often."""
    return bool(database.rows(_first_claimable(max_running)))


def count_claimable(database: Database, max_running: int | None) -> int:
    """The queued jobs, without those of owners who are at their quota."""
    return database.rows(select(func.count()).select_from(claimable(max_running).subquery()))[0][0]


@cache
def _first_claimable(max_running: int | None) -> Select:
    return claimable(max_running).limit(1)


def _with_positions(database: Database, found: Sequence[Row]) -> Sequence[Row]:
    if not (queued := [job.id for job in found if job.status == "queued"]):
        return found
    ranked = {job.id: job for job in database.rows(_SOME_RANKED, {"ids": queued})}
    return [ranked.get(job.id, job) for job in found]


def backlog(database: Database) -> Row:
    """Over all owners: ``queued`` and ``running`` jobs, the oldest ``queued_at``, and ``now``."""
    queued = jobs.c.status == "queued"
    query = select(
        func.count().filter(queued).label("queued"),
        func.count().filter(~queued).label("running"),
        func.min(jobs.c.queued_at).filter(queued).label("queued_at"),
        now().label("now"),
    )
    return database.rows(query.where(jobs.c.status.in_(UNFINISHED)))[0]


def no_job(job_id: UUID | str) -> NotFoundError:
    return NotFoundError(f"There is no job {str(job_id)!r:.80}. GET /jobs lists the jobs.")


def _with_key(connection: Connection, owner: str, key: str) -> Row | None:
    query = _RANKED_JOBS.where(jobs.c.owner == owner, jobs.c.idempotency_key == key)
    return connection.execute(query).one_or_none()


def _replay(connection: Connection, owner: str, idempotency: Idempotency) -> Row | None:
    job = _with_key(connection, owner, idempotency.key)
    if job is not None and job.request_digest != idempotency.digest:
        raise InputError(
            f"This Idempotency-Key made job {job.id}, from other files or fields. Send the same "
            "request again, or use a new key for a new job."
        )
    return job
