"""Looks at the jobs that streams and waits follow, in one query however many follow them."""

import asyncio
import contextvars
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from fastapi.sse import format_sse_event
from sqlalchemy import Row
from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool

from icer_app.store.database import Database
from icer_app.store.jobs import find_jobs, read_states
from icer_app.store.results import read_history

# Between two looks: short, so that a short job is not kept waiting, unless many follow.
_SECONDS_PER_FOLLOWER, _LEAST_SECONDS, _MOST_SECONDS = 0.002, 0.05, 1.0


class Point(NamedTuple):
    """A point of the history as a server-sent event, which is encoded once for all streams."""

    seq: int
    event: bytes


_Change = tuple[object, Row | None, list[Point]]


@dataclass(eq=False)
class Watch:
    """A job and its history as last seen. ``job`` is None once it has been deleted.

    ``state`` is empty until the first look. ``changed`` is set, and replaced, whenever they
    change or the gateway closes.
    """

    job: Row | None
    state: object = ()
    points: list[Point] = field(default_factory=list)
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    n_followers: int = 0


class Watcher:
    def __init__(self, database: Database, closing: threading.Event) -> None:
        self._database, self._closing = database, closing
        self._watches: dict[UUID, Watch] = {}
        self._task: asyncio.Task[None] | None = None

    @contextmanager
    def watching(self, job: Row) -> Iterator[Watch]:
        watch = self._watches.setdefault(job.id, Watch(job))
        watch.n_followers += 1
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run(), context=contextvars.Context())
        try:
            yield watch
        finally:
            watch.n_followers -= 1
            if not watch.n_followers:
                del self._watches[job.id]

    async def _run(self) -> None:
        while watches := dict(self._watches):
            changes: dict[UUID, _Change] = {}
            with suppress(SQLAlchemyError):  # an outage only makes for a longer pause
                changes = await run_in_threadpool(self._look, watches)
            for job_id, watch in watches.items():
                if job_id in changes:
                    watch.state, watch.job, points = changes[job_id]
                    watch.points += points
                if job_id in changes or self._closing.is_set():
                    watch.changed.set()
                    watch.changed = asyncio.Event()
            pause = _SECONDS_PER_FOLLOWER * sum(w.n_followers for w in self._watches.values())
            await asyncio.sleep(min(max(pause, _LEAST_SECONDS), _MOST_SECONDS))

    def _look(self, watches: dict[UUID, Watch]) -> dict[UUID, _Change]:
        states = read_states(self._database, watches)
        changed = [job_id for job_id, watch in watches.items() if states.get(job_id) != watch.state]
        jobs = find_jobs(self._database, changed) if changed else {}
        changes: dict[UUID, _Change] = {}
        for job_id in changed:
            job, seen = jobs.get(job_id), watches[job_id].points
            after = seen[-1].seq if seen else 0
            points = read_history(self._database, job.seq, after) if job and job.attempt else []
            changes[job_id] = states.get(job_id), job, [*map(_encoded, points)]
        return changes


def _encoded(point: dict[str, Any]) -> Point:
    event = format_sse_event(event="point", id=str(point["seq"]), data_str=json.dumps(point))
    return Point(point["seq"], event)
