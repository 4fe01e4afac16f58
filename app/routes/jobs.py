"""Submitting jobs and following them."""

import logging
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from app.problems import documented
from app.routes.dependencies import AnyJob, Gateway, Owner
from app.schemas import Job, JobPage
from app.store import jobs
from app.store.tables import Status
from app.submission import parse_submission, submission_schema

log = logging.getLogger("icer.gateway")
router = APIRouter(prefix="/jobs", tags=["jobs"])


@router.post(
    "",
    status_code=202,
    openapi_extra={"requestBody": submission_schema()},
    responses=documented(
        {
            413: "The upload passes a limit; the detail names its setting.",
            422: "A field or the file cannot be used.",
            429: "Too many uploads are waiting to be read.",
        }
    ),
)
async def submit_job(request: Request, response: Response, gateway: Gateway, owner: Owner) -> Job:
    """Check the file, store it and queue a job. `Location` is the address to poll."""
    async with request.form() as form:
        submission = parse_submission(form)
        dataset = await gateway.uploads.store(submission.files, submission.options)
    try:
        job = await run_in_threadpool(
            jobs.add_job, gateway.database, owner, dataset, submission.options, submission.name
        )
    except Exception:
        gateway.blobs.delete(dataset.blob)
        raise
    gateway.reconciler.nudge()
    log.info("Job %s: queued", job["id"])
    response.headers["Location"] = f"/jobs/{job['id']}"
    return Job.model_validate(job)


@router.get("")
def list_jobs(
    gateway: Gateway,
    owner: Owner,
    status: Status | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    cursor: Annotated[str | None, Query(description="The previous page's next_cursor.")] = None,
) -> JobPage:
    """The jobs, newest first."""
    if cursor is not None and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise HTTPException(422, f"cursor is {cursor!r:.80}. Use the previous page's next_cursor.")
    rows = jobs.list_jobs(
        gateway.database, owner, limit + 1, status, int(cursor) if cursor else None
    )
    return JobPage(
        jobs=[Job.model_validate(row) for row in rows[:limit]],
        next_cursor=str(rows[limit - 1]["seq"]) if len(rows) > limit else None,
    )


@router.get("/{job_id}", responses=documented({404: "There is no such job."}))
async def get_job(job: AnyJob) -> Job:
    """The job's status and progress. A failed job is a 200 whose `error` says why."""
    return Job.model_validate(job)
