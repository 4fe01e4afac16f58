"""Following a job until it ends, for ``Prefer: wait`` and for the event stream."""

import asyncio
import math
import re
import time
from collections.abc import AsyncIterator

from fastapi import Request, Response
from sqlalchemy import Row
from sqlalchemy.exc import OperationalError

from app.routes.dependencies import read_job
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


async def follow(request: Request, job: Row, seconds: float = math.inf) -> AsyncIterator[Row]:
    """The job again and again, until it ends, the time is up or the gateway closes.

    A database outage only makes for a longer pause.
    """
    started = time.monotonic()
    yield job
    while job.status in UNFINISHED and not request.state.components.closing.is_set():
        if (elapsed := time.monotonic() - started) >= seconds:
            return
        # Often at first, so that a short job is not kept waiting.
        await asyncio.sleep(min(max(elapsed / 100, 0.05), 0.5, seconds - elapsed))
        try:
            job = await read_job(request, job.id)
        except OperationalError:
            continue
        yield job


async def wait_as_preferred(request: Request, response: Response, job: Row) -> Row:
    """The job once it has ended, or when the time that the request gives is up (RFC 7240)."""
    if wait := _WAIT.search(",".join(request.headers.getlist("prefer"))):
        seconds = min(float(wait[1]), _MAX_WAIT_SECONDS)
        response.headers["Preference-Applied"] = f"wait={seconds:.0f}"
        async for latest in follow(request, job, seconds):
            job = latest
            if await request.is_disconnected():
                break
    return job
