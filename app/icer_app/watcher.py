"""Looks at the jobs and feeds that streams and waits follow, in a few queries however many do."""

import asyncio
import contextvars
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from sqlalchemy import Row
from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool

from icer_app.sent_events import Change, Report, changes_after, encoded, report_on
from icer_app.store.database import Database
from icer_app.store.errors import GapError
from icer_app.store.events import Position, read_feeds
from icer_app.store.jobs import find_jobs, read_states
from icer_app.store.results import read_history

# Between two looks: short, so that a short job is not kept waiting, unless many follow.
_SECONDS_PER_FOLLOWER, _LEAST_SECONDS, _MOST_SECONDS = 0.002, 0.05, 1.0
_LEAST_SECONDS_FOR_FEEDS = 0.2  # their streams stay open for days, with no job at all


class Point(NamedTuple):
    """A point of the history as a server-sent event."""

    seq: int
    event: bytes


@dataclass(eq=False, kw_only=True)
class Followed:
    """``changed`` is set, and replaced, whenever the other fields change or the gateway closes."""

    changed: asyncio.Event = field(default_factory=asyncio.Event)
    n_followers: int = 0


@dataclass(eq=False)
class Watch(Followed):
    """A job and its history as last seen. ``job`` is None once it has been deleted.

    ``state`` is empty until the first look.
    """

    job: Row | None
    state: object = ()
    points: list[Point] = field(default_factory=list)


@dataclass(eq=False)
class Feed(Followed):
    """An owner's feed as last seen: its end, and the jobs that were running at that position.

    ``latest`` is what was new at the last change, so a stream that keeps up makes no query.
    """

    head: Position | None = None
    running: list[Report] = field(default_factory=list)
    latest: list[Change] = field(default_factory=list)


F = TypeVar("F", bound=Followed)
_News = dict[Followed, dict[str, Any]]  # the new values of their fields


class Watcher:
    def __init__(self, database: Database, closing: threading.Event) -> None:
        self._database, self._closing = database, closing
        self._watches: dict[UUID, Watch] = {}
        self._feeds: dict[str, Feed] = {}
        self._task: asyncio.Task[None] | None = None

    def watching(self, job: Row) -> AbstractContextManager[Watch]:
        return self._following(self._watches, job.id, Watch(job))

    def feed_of(self, owner: str) -> AbstractContextManager[Feed]:
        return self._following(self._feeds, owner, Feed())

    @contextmanager
    def _following(self, known: dict[Any, F], key: object, new: F) -> Iterator[F]:
        followed = known.setdefault(key, new)
        followed.n_followers += 1
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run(), context=contextvars.Context())
        try:
            yield followed
        finally:
            followed.n_followers -= 1
            if not followed.n_followers:
                del known[key]

    async def _run(self) -> None:
        while self._watches or self._feeds:
            news: _News = {}
            with suppress(SQLAlchemyError):  # an outage only makes for a longer pause
                if self._watches:
                    news |= await run_in_threadpool(self._look_at_jobs, dict(self._watches))
                if self._feeds:
                    news |= await run_in_threadpool(self._look_at_feeds, dict(self._feeds))
            everything = [*self._watches.values(), *self._feeds.values()]
            for followed in everything:
                if followed in news or self._closing.is_set():
                    vars(followed).update(news.get(followed, {}))
                    followed.changed.set()
                    followed.changed = asyncio.Event()
            pause = _SECONDS_PER_FOLLOWER * sum(followed.n_followers for followed in everything)
            least = (
                _LEAST_SECONDS_FOR_FEEDS if self._feeds and not self._watches else _LEAST_SECONDS
            )
            await asyncio.sleep(min(max(pause, least), _MOST_SECONDS))

    def _look_at_jobs(self, watches: Mapping[UUID, Watch]) -> _News:
        states = read_states(self._database, watches)
        changed = [job_id for job_id, watch in watches.items() if states.get(job_id) != watch.state]
        jobs = find_jobs(self._database, changed) if changed else {}
        news: _News = {}
        for job_id in changed:
            job, seen = jobs.get(job_id), watches[job_id].points
            after = seen[-1].seq if seen else 0
            read = read_history(self._database, job.seq, after) if job and job.started_at else []
            points = seen + [Point(p["seq"], encoded("point", p, p["seq"])) for p in read]
            news[watches[job_id]] = {"state": states.get(job_id), "job": job, "points": points}
        return news

    def _look_at_feeds(self, feeds: Mapping[str, Feed]) -> _News:
        news: _News = {}
        for owner, (head, jobs) in read_feeds(self._database, feeds).items():
            feed, running = feeds[owner], [report_on(job) for job in jobs]
            if (head, running) == (feed.head, feed.running):
                continue
            news[feed] = {"head": head, "running": running}
            if feed.head is not None and feed.head != head:
                news[feed]["latest"] = []
                with suppress(GapError):  # each stream finds that out for itself
                    latest = changes_after(self._database, owner, feed.head)
                    news[feed]["latest"] = [c for c in latest if c.position <= head]
        return news
