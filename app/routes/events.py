"""A job's progress and history as server-sent events."""

from collections.abc import AsyncIterable
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Header, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool

from app.routes.dependencies import AnyJob, Gateway
from app.routes.jobs import NO_JOB
from app.routes.results import After
from app.routes.waiting import follow
from app.schemas import Job
from app.store.errors import NotFoundError
from app.store.results import read_history
from icer_core.reports import UNFINISHED

router = APIRouter(tags=["results"])


@router.get("/jobs/{job_id}/events", response_class=EventSourceResponse, responses=NO_JOB)
async def stream_events(
    job: AnyJob,
    request: Request,
    gateway: Gateway,
    after: After = 0,
    last_event_id: Annotated[int, Header(ge=0, le=2**53)] = 0,
) -> AsyncIterable[ServerSentEvent]:
    """`point` is a point of the history, with its `seq` as the event's ID. `progress` is the
    job's status and progress, whenever they change. `end` is the finished job, and comes last."""
    seq, shown = max(after, last_event_id), None
    # The 200 has gone out. A client whose stream stops short connects again, and hears why.
    with suppress(NotFoundError, OperationalError):
        async for row in follow(request, job):
            for point in await run_in_threadpool(read_history, gateway.database, row.seq, seq):
                seq = point["seq"]
                yield ServerSentEvent(event="point", id=str(seq), data=point)
            if row.status not in UNFINISHED:
                yield ServerSentEvent(event="end", data=Job.from_row(row))
            elif shown != (shown := {"status": row.status, **row.progress}):
                yield ServerSentEvent(event="progress", data=shown)
