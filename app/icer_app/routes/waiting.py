"""Following a job until it ends, for ``Prefer: wait`` and for the event stream."""

import asyncio
import json
import re
from bisect import bisect_right
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from operator import attrgetter

from fastapi import Request, Response
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from sqlalchemy import Row
from sqlalchemy.exc import OperationalError

from icer_app.routes.dependencies import describe, read_job
from icer_app.store.errors import NotFoundError
from icer_app.store.jobs import no_job
from icer_app.watcher import Point
from icer_core.reports.jobs import UNFINISHED

_MAX_WAIT_SECONDS = 600
_PING_SECONDS = 15
_POINTS_PER_WRITE = 200
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+)', re.IGNORECASE)

PREFER = {
    "name": "Prefer",
    "in": "header",
    "schema": {"type": "string"},
    "description": f"wait=N holds the answer until the job ends, for up to N seconds (at most "
    f"{_MAX_WAIT_SECONDS}).",
}


async def _follow(
    request: Request, job: Row, heartbeat: float
) -> AsyncGenerator[tuple[Row, list[Point] | None], None]:
    """The job and its history as they change, and at least every ``heartbeat`` seconds.

    The history is None until it has been read. It ends with the job, the gateway, the
    caller's key, or a change of the job's owner.
    """
    gateway, secret = request.state.components, getattr(request.state, "secret", None)
    with gateway.watcher.watching(job) as watch:
        while not gateway.closing.is_set():
            changed, latest, points = (
                watch.changed,
                watch.job,
                watch.points if watch.state else None,
            )
            await gateway.keyring.refresh()
            if latest is None:
                raise no_job(job.id)
            if latest.owner != job.owner or (secret and gateway.keyring.owner_of(secret) is None):
                return
            yield latest, points
            if latest.status not in UNFINISHED and points is not None:
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(heartbeat):
                    await changed.wait()


async def job_events(request: Request, job: Row, seq: int) -> AsyncGenerator[bytes, None]:
    """The stream, from after the point ``seq``. What is new at one look goes out in one write.

    A job may have dozens of points a second, and a write for each would swamp the gateway.
    """
    shown = None
    # The 200 has gone out. A client whose stream stops short connects again, and hears why.
    with suppress(NotFoundError, OperationalError):
        async with aclosing(_follow(request, job, _PING_SECONDS)) as changes:
            async for row, points in changes:
                if points is None:
                    continue
                news = points[bisect_right(points, seq, key=attrgetter("seq")) :]
                seq, events = news[-1].seq if news else seq, [point.event for point in news]
                if row.status not in UNFINISHED:
                    end = describe(row, request.state.components).model_dump_json()
                    events.append(format_sse_event(event="end", data_str=end))
                elif shown != (shown := {"status": row.status, **row.progress}):
                    events.append(format_sse_event(event="progress", data_str=json.dumps(shown)))
                for start in range(0, len(events) or 1, _POINTS_PER_WRITE):
                    yield b"".join(events[start : start + _POINTS_PER_WRITE]) or KEEPALIVE_COMMENT


def preferred_wait(request: Request) -> float | None:
    """The seconds in the request's ``Prefer: wait=N`` (RFC 7240), if it has that."""
    wait = _WAIT.search(",".join(request.headers.getlist("prefer")))
    return min(float(wait[1]), _MAX_WAIT_SECONDS) if wait else None


async def wait_as_preferred(request: Request, response: Response, job: Row) -> Row:
    if (seconds := preferred_wait(request)) is None:
        return job
    response.headers["Preference-Applied"] = f"wait={seconds:.0f}"
    return await wait_for_end(request, job, seconds)


async def wait_for_end(request: Request, job: Row, seconds: float) -> Row:
    """The job once it has ended, or as it is when the time is up."""
    if job.status not in UNFINISHED:
        return job
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds), aclosing(_follow(request, job, 2)) as changes:
            async for latest, _ in changes:
                job = latest
                if job.status not in UNFINISHED or await request.is_disconnected():
                    break
    with suppress(OperationalError):  # its place in the queue is not among the changes
        job = await read_job(request, job.id) if job.status == "queued" else job
    return job
