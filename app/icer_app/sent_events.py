"""Rows as server-sent events, each encoded once for all the streams that send it."""

import json
from typing import NamedTuple
from uuid import UUID

from fastapi.sse import format_sse_event
from sqlalchemy import Row

from icer_app.store.database import Database
from icer_app.store.events import Position, position_before, read_events
from icer_core.reports.events import ProgressEvent, StatusEvent


class Change(NamedTuple):
    """An event of a feed. ``tags`` is None once the job is not the owner's any more."""

    before: Position
    position: Position
    group: UUID | None
    tags: list[str] | None
    event: bytes


class Report(NamedTuple):
    """A running job's progress."""

    group: UUID | None
    tags: list[str]
    event: bytes


def encoded(name: str, data: object, event_id: object = None) -> bytes:
    """In ASCII, since some clients also end a line at Unicode's separators."""
    shown_id = None if event_id is None else str(event_id)
    return format_sse_event(event=name, id=shown_id, data_str=json.dumps(data))


def changes_after(database: Database, owner: str, position: Position) -> list[Change]:
    """One page of them."""
    return [_change(row) for row in read_events(database, owner, position)]


def report_on(job: Row) -> Report:
    data = ProgressEvent(job_id=str(job.id), progress=job.progress)
    return Report(job.group_id, job.tags, encoded("progress", data))


def _change(row: Row) -> Change:
    data = StatusEvent(
        job_id=str(row.job_id),
        status=row.status,
        kind=row.kind,
        attempt=row.attempt,
        group=row.group_id and str(row.group_id),
        time=row.created_at.isoformat().replace("+00:00", "Z"),
        name=row.name,
        tags=row.tags or [],
        error=row.error if row.status == "failed" else None,
    )
    position = Position(row.number, row.token)
    event = encoded("status", data, position)
    return Change(position_before(row), position, row.group_id, row.tags, event)
