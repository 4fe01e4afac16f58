"""Submitting jobs, following them, and ending them."""

import logging
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Header, Request, Response
from starlette.concurrency import run_in_threadpool

from app.problems import documented
from app.routes.datasets import UPLOAD_ERRORS
from app.routes.dependencies import AnyJob, Gateway, Owner, Page
from app.routes.waiting import PREFER, wait_as_preferred
from app.schemas import Job, JobPage
from app.store import attempts, erasure, jobs
from app.uploads.submission import JobForm, parse_submission, request_body
from icer_core.reports import Status

log = logging.getLogger("icer.gateway")
router = APIRouter(prefix="/jobs", tags=["jobs"])

NO_JOB = documented({404: "You have no such job."})
_IDEMPOTENCY_KEY = Header(
    pattern=r"^[ -~]{1,255}$",
    description="A retry with the same key and body gives the same job, not a second.",
)


@router.post(
    "",
    status_code=202,
    openapi_extra={"requestBody": request_body(JobForm), "parameters": [PREFER]},
    responses=UPLOAD_ERRORS | documented({404: "You have no such data set."}),
)
async def submit_job(
    request: Request,
    response: Response,
    gateway: Gateway,
    owner: Owner,
    idempotency_key: Annotated[str | None, _IDEMPOTENCY_KEY] = None,
) -> Job:
    """Check the files, store them and queue a job. `Location` is the address to poll."""
    intake, max_queued = gateway.intake, gateway.settings.max_queued_jobs
    await run_in_threadpool(jobs.check_room, gateway.database, owner, max_queued, idempotency_key)
    async with request.form() as form:
        submission = parse_submission(form, JobForm)
        job = await intake.helpers.admit(intake.add_job, owner, submission, idempotency_key)
    gateway.reconciler.nudge()
    log.info("The job is accepted", extra={"job_id": job.id, "dataset_id": job.dataset_id})
    response.headers["Location"] = f"/jobs/{job.id}"
    return Job.from_row(await wait_as_preferred(request, response, job))


@router.get("")
def list_jobs(
    gateway: Gateway,
    owner: Owner,
    page: Page,
    status: Status | None = None,
    dataset_id: UUID | None = None,
) -> JobPage:
    """Your jobs, or those on one data set, newest first."""
    found = jobs.list_jobs(
        gateway.database, owner, page.limit + 1, status, page.before_seq, dataset_id
    )
    rows, next_cursor = page.cut(found)
    return JobPage(jobs=[Job.from_row(row) for row in rows], next_cursor=next_cursor)


@router.get("/{job_id}", responses=NO_JOB, openapi_extra={"parameters": [PREFER]})
async def get_job(job: AnyJob, request: Request, response: Response) -> Job:
    """The job's status and progress. A failed job is a 200 whose `error` says why."""
    return Job.from_row(await wait_as_preferred(request, response, job))


@router.post(
    "/{job_id}/cancel", responses=NO_JOB | documented({409: "The job has succeeded or failed."})
)
def cancel_job(job: AnyJob, gateway: Gateway, owner: Owner) -> Job:
    """Stop a queued or running job. It keeps its history, and has no result."""
    attempts.cancel(gateway.database, owner, job.id)
    log.info("The job is cancelled", extra={"job_id": job.id})
    erasure.prune_checkpoints(gateway.database, gateway.blobs, job.id)
    return Job.from_row(jobs.get_job(gateway.database, owner, job.id))


@router.delete("/{job_id}", status_code=204, responses=NO_JOB)
def delete_job(job: AnyJob, gateway: Gateway, owner: Owner) -> None:
    """Stop the job if need be, and erase it, its results and the files that came with it."""
    erasure.erase_job(gateway.database, gateway.blobs, owner, job.id)
    log.info("The job is erased", extra={"job_id": job.id})
