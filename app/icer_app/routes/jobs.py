"""Submitting jobs, following them, and ending them."""

import logging
from dataclasses import replace
from typing import Annotated, Any, Literal
from uuid import UUID

from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from sqlalchemy import Row
from starlette.concurrency import run_in_threadpool

from icer_app.problems import documented
from icer_app.routes.datasets import UPLOAD_ERRORS
from icer_app.routes.dependencies import (
    AnyJob,
    Gateway,
    Owner,
    Page,
    VisibleJob,
    admission,
    check_succeeded,
    describe,
    own_job,
)
from icer_app.routes.description import request_body
from icer_app.routes.waiting import PREFER, wait_as_preferred
from icer_app.schemas import Job, JobPage, JobRequest
from icer_app.store import attempts, erasure, jobs
from icer_app.turns import RouteInTurns
from icer_app.uploads.intake import idempotency_of
from icer_app.uploads.json_body import is_json, read_json_object
from icer_app.uploads.submission import (
    MAX_TAGS,
    JobForm,
    Submission,
    Tag,
    parse_json_job,
    parse_submission,
)
from icer_core.reports.jobs import KINDS, RESULT_KINDS, Kind, Status

log = logging.getLogger("icer.gateway")
router = APIRouter(prefix="/jobs", tags=["jobs"], route_class=RouteInTurns)

NO_JOB = documented({404: "You have no such job."})
_WHOSE = Query(pattern=r"^[^\x00]*$", description="For an operator: this owner's, or * for all.")
_KIND = Query(description="May be repeated. Without it: fit, edit and apply, which have a result.")
IDEMPOTENCY_KEY = Header(
    pattern=r"^[ -~]{1,255}$",
    description="A retry with the same key and body gives the same answer, and adds nothing.",
)
TagFilter = Annotated[
    list[Tag],
    Query(
        default_factory=list,
        max_length=MAX_TAGS,
        description="Only those with this tag. Repeat it for those that have several.",
    ),
]
_EXAMPLE = '{"dataset_id": "ID", "n_clusters": 3}'


@router.post(
    "",
    status_code=202,
    openapi_extra={"requestBody": request_body(JobForm, JobRequest), "parameters": [PREFER]},
    responses=UPLOAD_ERRORS
    | documented(
        {404: "You have no such data set or job.", 409: "The job in model_from has no result."}
    ),
)
async def submit_job(
    request: Request,
    response: Response,
    gateway: Gateway,
    owner: Owner,
    idempotency_key: Annotated[str | None, IDEMPOTENCY_KEY] = None,
) -> Job:
    """Check the files, store them and queue a job. `Location` is the address to poll.

    For a stored data set, the body may be JSON. With `model_from`, the job trains nothing: it
    applies that job's model to these samples.
    """
    max_queued = gateway.settings.max_queued_jobs
    await run_in_threadpool(jobs.check_room, gateway.database, owner, max_queued, idempotency_key)
    if is_json(request):
        submission = parse_json_job(await read_json_object(request, _EXAMPLE))
        job = await _add(request, gateway, submission, idempotency_key)
    else:
        async with request.form() as form:
            job = await _add(request, gateway, parse_submission(form, JobForm), idempotency_key)
    gateway.reconciler.nudge()
    log.info("The job is accepted", extra={"job_id": job.id, "dataset_id": job.dataset_id})
    response.headers["Location"] = f"/jobs/{job.id}"
    return describe(await wait_as_preferred(request, response, job), gateway)


@router.get("", responses=documented({403: "Only an operator may name another owner."}))
def list_jobs(
    gateway: Gateway,
    caller: Owner,
    page: Page,
    tag: TagFilter,
    status: Status | None = None,
    dataset_id: UUID | None = None,
    kind: Annotated[list[Literal[Kind, "all"]] | None, _KIND] = None,
    parent: Annotated[UUID | None, Query(description="Only those made from this job.")] = None,
    group: Annotated[UUID | None, Query(description="Only those of this group.")] = None,
    grouped: Annotated[bool | None, Query(description="Only those in a group, or in none.")] = None,
    owner: Annotated[str | None, _WHOSE] = None,
) -> JobPage:
    """Your jobs, newest first."""
    whose = caller if owner is None else None if owner == "*" else owner
    if whose != caller and caller not in gateway.settings.operators:
        raise HTTPException(403, "Only those named in ICER_OPERATORS may list others' jobs.")
    kinds = KINDS if "all" in (kind or ()) else kind or RESULT_KINDS
    ids = {"dataset_id": dataset_id, "parent_id": parent, "group_id": group}
    return _page_of_jobs(
        gateway, page, whose, status=status, kinds=kinds, tags=tag, grouped=grouped, **ids
    )


@router.get("/{job_id}/family", responses=NO_JOB)
def list_family(job: AnyJob, gateway: Gateway, page: Page) -> JobPage:
    """The fit that the job comes from and all that fit's edits, if they exist, newest first."""
    return _page_of_jobs(gateway, page, job.owner, family_id=job.family_id)


@router.get("/{job_id}", responses=NO_JOB, openapi_extra={"parameters": [PREFER]})
async def get_job(job: AnyJob, request: Request, response: Response, gateway: Gateway) -> Job:
    """The job's status and progress. A failed job is a 200 whose `error` says why."""
    return describe(await wait_as_preferred(request, response, job), gateway)


@router.post(
    "/{job_id}/cancel", responses=NO_JOB | documented({409: "The job has succeeded or failed."})
)
def cancel_job(job: VisibleJob, gateway: Gateway, owner: Owner) -> Job:
    """Stop a queued or running job. It keeps its history, and has no result."""
    cancel(gateway, job, owner)
    return describe(jobs.get_job(gateway.database, job.owner, job.id), gateway)


@router.delete("/{job_id}", status_code=204, responses=NO_JOB)
def delete_job(job: AnyJob, gateway: Gateway, owner: Owner) -> None:
    """Stop the job if need be, and erase it, its results and the files that came with it.

    The jobs that were made from it stay whole.
    """
    erasure.erase_job(gateway.database, gateway.blobs, owner, job.id)
    log.info("The job is erased", extra={"job_id": job.id})


def cancel(gateway: Gateway, job: Row, caller: str) -> None:
    note = None if caller == job.owner else f"The operator {caller} cancelled the job."
    attempts.cancel(gateway.database, job.owner, job.id, note)
    log.info("%s", note or "The job is cancelled", extra={"job_id": job.id})
    erasure.prune_checkpoints(gateway.database, gateway.blobs, job.id)
    erasure.release_source(gateway.database, gateway.blobs, job.parent_id, job.source)


async def _add(request: Request, gateway: Gateway, submission: Submission, key: str | None) -> Row:
    if submission.model_from:
        return await _add_applied(request, gateway, submission, key)
    intake = gateway.intake
    return await intake.helpers.admit(intake.add_job, request.state.owner, submission, key)


async def _add_applied(
    request: Request, gateway: Gateway, submission: Submission, key: str | None
) -> Row:
    """A retry finds its job even if the parent is gone by now."""
    owner, answering, intake = request.state.owner, gateway.answering, gateway.intake
    idempotency = await run_in_threadpool(idempotency_of, submission, key)
    if idempotency and (
        job := await run_in_threadpool(jobs.replay, gateway.database, owner, idempotency)
    ):
        return job
    parent = check_succeeded(await own_job(str(submission.model_from), request))
    layout = await answering.helpers.admit(answering.layout, parent)
    terms = replace(admission(gateway, owner, submission.name, idempotency), tags=submission.tags)
    return await intake.helpers.admit(intake.add_applied, terms, submission, parent, layout)


def _page_of_jobs(gateway: Gateway, page: Page, owner: str | None, **filters: Any) -> JobPage:
    limit, before_seq = page.limit + 1, page.before_seq
    found = jobs.list_jobs(gateway.database, owner, limit, before_seq=before_seq, **filters)
    rows, next_cursor = page.cut(found)
    return JobPage(jobs=[describe(row, gateway) for row in rows], next_cursor=next_cursor)
