"""What routes ask for: the gateway's components, the caller, the path's job and a list's page."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from celery import Celery
from fastapi import Depends, HTTPException, Query, Request
from sqlalchemy import Row

from icer_app.answers.answering import Answering
from icer_app.answers.exporting import Exporting
from icer_app.job_reader import JobReader
from icer_app.keyring import Keyring
from icer_app.metrics import HttpMetrics
from icer_app.reconciler import Reconciler
from icer_app.schemas import Job
from icer_app.settings import Settings
from icer_app.store.blobs import Blobs
from icer_app.store.database import Database
from icer_app.store.errors import NotFoundError, StateError
from icer_app.store.jobs import Admission, Idempotency, no_job
from icer_app.turns import Turns
from icer_app.uploads.intake import Intake
from icer_app.watcher import Watcher
from icer_core.errors import InputError
from icer_core.reports.jobs import ANALYSES, UNFINISHED


@dataclass(frozen=True)
class Components:
    settings: Settings
    database: Database
    blobs: Blobs
    celery: Celery | None
    intake: Intake
    answering: Answering
    exporting: Exporting
    job_reader: JobReader
    watcher: Watcher
    turns: Turns
    keyring: Keyring
    reconciler: Reconciler
    http_metrics: HttpMetrics
    closing: threading.Event


async def _components(request: Request) -> Components:
    return request.state.components


async def _owner(request: Request) -> str:
    return request.state.owner


Gateway = Annotated[Components, Depends(_components)]
Owner = Annotated[str, Depends(_owner)]


def parse_id(text: str, not_found: Callable[[str], NotFoundError]) -> UUID:
    """A malformed ID is one more that nothing has."""
    try:
        return UUID(text)
    except ValueError:
        raise not_found(text) from None


async def read_job(request: Request, job_id: UUID) -> Row:
    """The job as it is now, if it is the caller's or the caller is an operator."""
    owner, gateway = request.state.owner, request.state.components
    is_operator = owner in gateway.settings.operators
    return await gateway.job_reader.read(None if is_operator else owner, job_id)


async def _visible_job(job_id: str, request: Request) -> Row:
    return await read_job(request, parse_id(job_id, no_job))


VisibleJob = Annotated[Row, Depends(_visible_job)]


async def own_job(job_id: str, request: Request) -> Row:
    """An operator's GET counts as the owner's."""
    job = await _visible_job(job_id, request)
    if job.owner != request.state.owner and request.method != "GET":
        raise HTTPException(403, "An operator may only read and cancel another owner's job.")
    return job


AnyJob = Annotated[Row, Depends(own_job)]


async def _succeeded_job(job: AnyJob) -> Row:
    return check_succeeded(job)


def admission(
    gateway: Components, owner: str, name: str | None = None, idempotency: Idempotency | None = None
) -> Admission:
    quotas = gateway.settings.max_queued_jobs, gateway.settings.max_stored_bytes
    return Admission(owner, *quotas, name, idempotency)


def describe(job: Row, gateway: Components) -> Job:
    """With the reasons why it waits, if it does."""
    described = Job.model_validate(job._asdict())
    if job.status != "queued":
        return described
    quota = gateway.settings.max_running_jobs
    if job.unattended:
        described.warnings.append(
            "No worker is alive, so the job is waiting for one. Start one with `icer worker`; "
            "GET /workers lists them."
        )
    elif quota is not None and (job.n_running or 0) >= quota:
        described.warnings.append(
            f"The job waits for another of its owner's to end: ICER_MAX_RUNNING_JOBS is {quota}."
        )
    if gateway.reconciler.broker_down:
        described.warnings.append(
            "The broker is down, so the job may wait some seconds until a worker looks for it."
        )
    return described


def check_succeeded(job: Row) -> Row:
    if job.kind in ANALYSES:
        raise StateError(
            f"The job is an analysis, and has no result of its own. Its answer is at "
            f"/jobs/{job.parent_id}/{job.kind}."
        )
    if job.status in UNFINISHED:
        raise StateError(
            f"The job is {job.status}. Wait until it has succeeded, as /jobs/{job.id} shows."
        )
    if job.status != "succeeded":
        raise StateError(
            f"The job has no result: its status is {job.status}. {job.error or ''}".strip()
        )
    return job


SucceededJob = Annotated[Row, Depends(_succeeded_job)]


@dataclass(frozen=True)
class _Page:
    """A part of a list, newest first. Rows that come or go meanwhile shift no page."""

    limit: int
    before_seq: int | None

    def cut(self, rows: Sequence[Row]) -> tuple[Sequence[Row], str | None]:
        """This page and the next one's cursor, from up to ``limit + 1`` rows."""
        more = len(rows) > self.limit
        return rows[: self.limit], str(rows[self.limit - 1].seq) if more else None


async def _page(
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    cursor: Annotated[str | None, Query(description="The previous page's next_cursor.")] = None,
) -> _Page:
    if cursor is not None and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise InputError(f"cursor is {cursor!r:.80}. Use the previous page's next_cursor.")
    return _Page(limit, int(cursor) if cursor else None)


Page = Annotated[_Page, Depends(_page)]
