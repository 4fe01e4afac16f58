"""The result that a job starts from. Its files stay until that job ends, even if it is deleted."""

from collections.abc import Collection
from typing import NotRequired, TypedDict
from uuid import UUID

from sqlalchemy import Connection, Row, or_, select

from icer_app.store.keys import stem_of
from icer_app.store.tables import jobs
from icer_core.reports.jobs import UNFINISHED


class Source(TypedDict):
    """Where a succeeded job's files are. ICER 0.1 stored no ``checksums``.

    An analysis may take the refits of an ``earlier`` one, if those are still there.
    """

    stem: str
    checksums: dict[str, str]
    earlier: NotRequired["Source"]


def source_of(job: Row) -> Source:
    return {"stem": stem_of(job), "checksums": job.checksums or {}}


def stems_in_use(connection: Connection, job_ids: Collection[UUID] | None = None) -> set[str]:
    """Of the results of these jobs, or of all, those that are served or that a job waits for."""
    query = select(*jobs.c["id", "status", "attempt", "file_stem", "source"])
    if job_ids is not None:
        query = query.where(or_(jobs.c.id.in_(job_ids), jobs.c.parent_id.in_(job_ids)))
    stems = set()
    for job in connection.execute(query):
        if job.status == "succeeded":
            stems.add(stem_of(job))
        elif job.status in UNFINISHED and job.source:
            stems.add(job.source["stem"])
    return stems
