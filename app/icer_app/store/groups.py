"""Groups: the jobs that one grid of options has made. A group goes with the last of its jobs."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import Connection, Row, insert, select

from icer_app.store.clock import now
from icer_app.store.database import Database
from icer_app.store.errors import NotFoundError
from icer_app.store.jobs import (
    Admission,
    Idempotency,
    admit_dataset,
    begin_adding,
    fit_columns,
    insert_row,
)
from icer_app.store.tables import contributions, group_results, groups, jobs
from icer_app.store.tags import having_tags
from icer_core.errors import InputError
from icer_core.options import Options


def add_group(
    database: Database,
    admission: Admission,
    dataset_id: UUID,
    grid: Mapping[str, list[Any]],
    fits: Sequence[tuple[str, Options]],
) -> Row:
    """Commit a group and a queued job for each name and options in ``fits``, or nothing at all.

    If the owner has used the idempotency key, add nothing and give the group that has it.
    """
    idempotency, for_jobs = admission.idempotency, replace(admission, idempotency=None)
    row = {
        "id": uuid4(),
        "owner": admission.owner,
        "name": admission.name,
        "tags": list(admission.tags),
        "dataset_id": dataset_id,
        "grid": grid,
        "idempotency_key": idempotency and idempotency.key,
        "request_digest": idempotency and idempotency.digest,
        "created_at": now(),
    }
    with database.write() as connection:
        begin_adding(connection, for_jobs)
        if idempotency and (group := _replay(connection, admission.owner, idempotency)):
            return group
        dataset = admit_dataset(connection, admission, dataset_id, n_jobs=len(fits))
        group = connection.execute(insert(groups).values(row).returning(groups)).one()
        for name, options in fits:
            columns = fit_columns(dataset, options)
            insert_row(connection, for_jobs, **columns, name=name, group_id=group.id)
        return group


def replay(database: Database, owner: str, idempotency: Idempotency) -> Row | None:
    """The group that this request has already made, if any."""
    with database.write() as connection:
        return _replay(connection, owner, idempotency)


def get_group(database: Database, owner: str | None, group_id: UUID) -> Row:
    """None stands for any owner."""
    found = database.rows(select(groups).where(groups.c.id == group_id))
    if not found or owner not in (None, found[0].owner):
        raise no_group(group_id)
    return found[0]


def list_groups(
    database: Database,
    owner: str,
    limit: int,
    before_seq: int | None = None,
    dataset_id: UUID | None = None,
    tags: Collection[str] = (),
) -> Sequence[Row]:
    """Newest first."""
    query = select(groups).where(groups.c.owner == owner)
    query = query.where(*having_tags(database, groups.c.tags, tags))
    if dataset_id is not None:
        query = query.where(groups.c.dataset_id == dataset_id)
    if before_seq is not None:
        query = query.where(groups.c.seq < before_seq)
    return database.rows(query.order_by(groups.c.seq.desc()).limit(limit))


def read_members(database: Database, group_ids: Collection[UUID]) -> dict[UUID, list[Row]]:
    """By group, the ``id`` and ``status`` of its jobs, in the grid's order."""
    query = select(*jobs.c["group_id", "id", "status"]).where(jobs.c.group_id.in_(group_ids))
    members = defaultdict(list)
    for job in database.rows(query.order_by(jobs.c.seq)):
        members[job.group_id].append(job)
    return members


def read_results(database: Database, group_id: UUID) -> Sequence[Row]:
    """The group's jobs in the grid's order. ``stabilities`` and ``labels`` come with success."""
    query = select(jobs, *group_results.c["stabilities", "labels"]).outerjoin(group_results)
    return database.rows(query.where(jobs.c.group_id == group_id).order_by(jobs.c.seq))


def read_shares(database: Database, group_id: UUID) -> dict[UUID, dict[str, float]]:
    """By job that has succeeded, each view's share."""
    query = select(jobs.c.id, *contributions.c["name", "share"]).join_from(jobs, contributions)
    query = query.where(jobs.c.group_id == group_id).order_by(contributions.c.position)
    shares: dict[UUID, dict[str, float]] = defaultdict(dict)
    for job_id, view, share in database.rows(query):
        shares[job_id][view] = share
    return dict(shares)


def no_group(group_id: UUID | str) -> NotFoundError:
    return NotFoundError(f"There is no group {str(group_id)!r:.80}. GET /groups lists them.")


def _replay(connection: Connection, owner: str, idempotency: Idempotency) -> Row | None:
    query = select(groups).filter_by(owner=owner, idempotency_key=idempotency.key)
    group = connection.execute(query).one_or_none()
    if group is not None and group.request_digest != idempotency.digest:
        raise InputError(
            f"This Idempotency-Key made group {group.id}, from other fields. Send the same "
            "request again, or use a new key for a new group."
        )
    return group
