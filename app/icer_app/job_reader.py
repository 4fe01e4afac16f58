"""Looks up the jobs that concurrent requests ask for, in one query."""

import asyncio
from uuid import UUID

from sqlalchemy import Row
from starlette.concurrency import run_in_threadpool

from icer_app.store.database import Database
from icer_app.store.jobs import find_jobs, no_job

_Found = dict[UUID, Row]


class JobReader:
    """A thread for each poll would spend longer waiting for the interpreter than on its query.

    A request joins only a query that has yet to start, so its answer is never stale.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._turn = asyncio.Lock()
        self._wanted: set[UUID] = set()
        self._next_query: asyncio.Task[_Found] | None = None

    async def read(self, owner: str | None, job_id: UUID) -> Row:
        """An operator, who may see any job, is None."""
        self._wanted.add(job_id)
        self._next_query = self._next_query or asyncio.create_task(self._query())
        found = await asyncio.shield(self._next_query)  # others wait for it if this client leaves
        if (job := found.get(job_id)) is None or owner not in (None, job.owner):
            raise no_job(job_id)
        return job

    async def _query(self) -> _Found:
        async with self._turn:
            wanted, self._wanted, self._next_query = self._wanted, set(), None
            return await run_in_threadpool(find_jobs, self._database, wanted)
