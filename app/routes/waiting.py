"""Following a job until it ends, for ``Prefer: wait`` and for the event stream."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

from fastapi import Request, Response
from sqlalchemy import Row
from sqlalchemy.exc import OperationalError

from app.routes.dependencies import read_job
from app.store.jobs import no_job
from icer_core.reports import UNFINISHED

_MAX_WAIT_SECONDS = 600
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+)', re.IGNORECASE)

PREFER = {
    "name": "Prefer",
    "in": "header",
    "schema": {"type": "string"},
    "description": f"wait=N holds the answer until the job ends, for up to N seconds (at most "
    f"{_MAX_WAIT_SECONDS}).",
}


async def follow(
    request: Request, job: Row, heartbeat: float
) -> AsyncGenerator[tuple[Row, list[Any]], None]:
    """The job and its history as they change, and at least every ``heartbeat`` seconds.

    It ends with the job, the gateway, or the caller's key.
    """
    gateway, secret = request.state.components, getattr(request.state, "secret", None)
    with gateway.watcher.watching(job) as watch:
        while not gateway.closing.is_set():
            changed, latest = watch.changed, watch.job
            await gateway.keyring.refresh()
            if latest is None:
                raise no_job(job.id)
            if secret and gateway.keyring.owner_of(secret) is None:
                return
            yield latest, watch.points
            if latest.status not in UNFINISHED:
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(heartbeat):
                    await changed.wait()


async def wait_as_preferred(request: Request, response: Response, job: Row) -> Row:
    """The job once it has ended, or when the time that the request gives is up (RFC 7240)."""
    if not (wait := _WAIT.search(",".join(request.headers.getlist("prefer")))):
        return job
    seconds = min(float(wait[1]), _MAX_WAIT_SECONDS)
    response.headers["Preference-Applied"] = f"wait={seconds:.0f}"
    if job.status not in UNFINISHED:
        return job
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds), aclosing(follow(request, job, 2)) as changes:
            async for latest, _ in changes:
                job = latest
                if await request.is_disconnected():
                    break
    with suppress(OperationalError):  # its place in the queue is not among the changes
        job = await read_job(request, job.id) if job.status == "queued" else job
    return job
