"""The streams of server-sent events: one job's, and that of all the caller's jobs.

Once its 200 has gone out, a stream can only stop. The client connects again, and hears why.
"""

import time
from bisect import bisect_right
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from operator import attrgetter
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Header, HTTPException, Query, Request
from fastapi.responses import StreamingResponse
from sqlalchemy import Row
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import ClientDisconnect

from icer_app.problems import documented
from icer_app.routes.dependencies import AnyJob, Gateway, Owner, describe
from icer_app.routes.description import event_stream
from icer_app.routes.jobs import NO_JOB, TagFilter
from icer_app.routes.waiting import follow, may_go_on, wakings
from icer_app.schemas import Job, NumberedPoint
from icer_app.sent_events import Change, Report, changes_after, encoded
from icer_app.store.errors import GapError, NotFoundError
from icer_app.store.events import Position, starting_position
from icer_app.watcher import Feed
from icer_core.reports.events import JobProgressEvent, PositionEvent, ProgressEvent, StatusEvent
from icer_core.reports.jobs import UNFINISHED

router = APIRouter(tags=["events"])

_WAKE_SECONDS = 5
_QUIET_SECONDS = 10  # the next waking after these sends a ping
_PING = b": ping\n\n"
_EVENTS_PER_WRITE = 200
_UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
_AFTER = Query(description="The ID of the last event you have, or `oldest`. By default, now.")

_Batches = AsyncGenerator[list[bytes], None]


@router.get(
    "/jobs/{job_id}/events",
    response_class=StreamingResponse,
    responses=event_stream(point=NumberedPoint, progress=JobProgressEvent, end=Job) | NO_JOB,
)
async def stream_events(
    job: AnyJob,
    request: Request,
    after: Annotated[int, Query(ge=0, le=2**53, description="The last seq you have.")] = 0,
    last_event_id: Annotated[int, Header(ge=0, le=2**53)] = 0,
) -> StreamingResponse:
    """`point` is a point of the history, with its `seq` as the event's ID. `progress` is the
    job's status and progress, whenever they change. `end` is the finished job, and comes last."""
    return _stream(_job_events(request, job, max(after, last_event_id)))


@router.get(
    "/events",
    response_class=StreamingResponse,
    responses=event_stream(position=PositionEvent, status=StatusEvent, progress=ProgressEvent)
    | documented({410: "The position is too old, or is from another owner or database."}),
)
async def stream_all_events(
    request: Request,
    gateway: Gateway,
    owner: Owner,
    tag: TagFilter,
    after: Annotated[str | None, _AFTER] = None,
    last_event_id: Annotated[str | None, Header(description="Overrides `after`.")] = None,
    group: Annotated[UUID | None, Query(description="Only this group's jobs.")] = None,
    progress: Annotated[bool, Query(description="Whether to send `progress`.")] = True,
) -> StreamingResponse:
    """One stream for all your jobs. `position` comes first, and every later change of a job
    follows as a `status`. Resume with the last ID, and nothing is missed or repeated. `progress`
    tells of the running jobs, and is not replayed."""

    def is_wanted(news: Change | Report) -> bool:
        if isinstance(news, Report) and not progress:
            return False
        has_tags = news.tags is None or set(tag) <= set(news.tags)
        return has_tags and group in (None, news.group)

    asked = last_event_id or after
    try:
        start = await gateway.turns.run(starting_position, gateway.database, owner, asked)
    except GapError as error:
        raise HTTPException(410, str(error)) from None
    return _stream(_feed_events(request, start, is_wanted))


def _stream(batches: _Batches) -> StreamingResponse:
    """What is new at one look goes out together, since a write for each would swamp the gateway."""

    async def writes() -> AsyncGenerator[bytes, None]:
        written_at = time.monotonic()
        with suppress(NotFoundError, GapError, SQLAlchemyError, ClientDisconnect):
            async with aclosing(batches):
                async for events in batches:
                    if not events and time.monotonic() - written_at > _QUIET_SECONDS:
                        events = [_PING]
                    for start in range(0, len(events), _EVENTS_PER_WRITE):
                        yield b"".join(events[start : start + _EVENTS_PER_WRITE])
                        written_at = time.monotonic()

    return StreamingResponse(writes(), headers=_UNBUFFERED, media_type="text/event-stream")


async def _job_events(request: Request, job: Row, seq: int) -> _Batches:
    """From after the point ``seq``."""
    shown = None
    async with aclosing(follow(request, job, _WAKE_SECONDS)) as changes:
        async for row, points in changes:
            if points is None:
                continue
            news = points[bisect_right(points, seq, key=attrgetter("seq")) :]
            seq, events = news[-1].seq if news else seq, [point.event for point in news]
            if row.status not in UNFINISHED:
                end = describe(row, request.state.components)
                events.append(encoded("end", end.model_dump(mode="json")))
            elif shown != (shown := {"status": row.status, **row.progress}):
                events.append(encoded("progress", shown))
            yield events


async def _feed_events(
    request: Request, position: Position, is_wanted: Callable[[Change | Report], bool]
) -> _Batches:
    yield [_position_event(position)]
    shown: set[bytes] = set()
    with request.state.components.watcher.feed_of(request.state.owner) as feed:
        async for _ in wakings(request, feed, _WAKE_SECONDS):
            while changes := await _next_changes(request, feed, position):
                position = changes[-1].position
                events = [change.event for change in changes if is_wanted(change)]
                # With only an old ID, a client whose filter lets little through could not resume.
                yield events if is_wanted(changes[-1]) else [*events, _position_event(position)]
            events = []
            if position == feed.head:  # or a job's progress could come after its end
                reports = [report.event for report in feed.running if is_wanted(report)]
                events, shown = [event for event in reports if event not in shown], set(reports)
            yield events


async def _next_changes(request: Request, feed: Feed, position: Position) -> list[Change]:
    if feed.head in (None, position) or not await may_go_on(request):
        return []
    for index, change in enumerate(feed.latest):
        if change.before == position:
            return feed.latest[index:]
    gateway, owner = request.state.components, request.state.owner
    return await gateway.turns.run(changes_after, gateway.database, owner, position)


def _position_event(position: Position) -> bytes:
    return encoded("position", PositionEvent(position=str(position)), position)
