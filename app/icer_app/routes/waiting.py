"""Following what the watcher sees, for ``Prefer: wait`` and for the streams."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from fastapi import Request, Response
from sqlalchemy import Row
from sqlalchemy.exc import OperationalError

from icer_app.routes.dependencies import read_job
from icer_app.store.jobs import no_job
from icer_app.watcher import Followed, Point
from icer_core.reports.jobs import UNFINISHED

_MAX_WAIT_SECONDS = 600
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+)', re.IGNORECASE)

PREFER = {
    "name": "Prefer",
    "in": "header",
    "schema": {"type": "string"},
    "description": f"wait=N holds the answer until the job ends, for up to N seconds (at most "
    f"{_MAX_WAIT_SECONDS}).",
}


async def may_go_on(request: Request) -> bool:
    """Not once the gateway is closing, or the caller would be refused a new request."""
    gateway, secret = request.state.components, getattr(request.state, "secret", None)
    await gateway.keyring.refresh()
    if gateway.closing.is_set():
        return False
    return gateway.keyring.owner_of(secret) is not None if secret else not gateway.keyring.required


async def wakings(
    request: Request, followed: Followed, heartbeat: float
) -> AsyncGenerator[None, None]:
    """At once, after each change, and at least every ``heartbeat`` seconds, while it may go on."""
    while await may_go_on(request):
        changed = followed.changed
        yield
        with suppress(TimeoutError):
            async with asyncio.timeout(heartbeat):
                await changed.wait()


async def follow(
    request: Request, job: Row, heartbeat: float
) -> AsyncGenerator[tuple[Row, list[Point] | None], None]:
    """The job and its history at each waking, until the job ends or changes its owner.

    The history is None until it has been read.
    """
    with request.state.components.watcher.watching(job) as watch:
        async for _ in wakings(request, watch, heartbeat):
            latest, points = watch.job, watch.points if watch.state else None
            if latest is None:
                raise no_job(job.id)
            if latest.owner != job.owner:
                return
            yield latest, points
            if latest.status not in UNFINISHED and points is not None:
                return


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
        async with asyncio.timeout(seconds), aclosing(follow(request, job, 2)) as changes:
            async for latest, _ in changes:
                job = latest
                if job.status not in UNFINISHED or await request.is_disconnected():
                    break
    with suppress(OperationalError):  # its place in the queue is not among the changes
        job = await read_job(request, job.id) if job.status == "queued" else job
    return job
