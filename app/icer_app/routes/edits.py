"""Editing a job's clusters, which makes another job."""

import hashlib
import json
import logging
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Request, Response
from pydantic import ConfigDict
from sqlalchemy import Row
from starlette.concurrency import run_in_threadpool

from icer_app.answers.naming import name_clusters
from icer_app.problems import documented
from icer_app.routes.dependencies import (
    Components,
    Gateway,
    Owner,
    admission,
    check_succeeded,
    describe,
    own_job,
    parse_id,
)
from icer_app.routes.description import request_body
from icer_app.routes.jobs import IDEMPOTENCY_KEY, NO_JOB
from icer_app.routes.waiting import PREFER, wait_as_preferred
from icer_app.schemas import Job, JobName
from icer_app.store import children, jobs
from icer_app.store.installation import renew_token
from icer_app.store.result_files import read_findings
from icer_app.uploads.json_body import read_json_object
from icer_core.errors import InputError
from icer_core.reports.edits import Edit

log = logging.getLogger("icer.gateway")
router = APIRouter(prefix="/jobs/{job_id}", tags=["jobs"])

_EXAMPLE = '{"merge": [[0, 1]], "names": {"2": "NK"}}'
_ERRORS: dict[int | str, str] = {
    409: "The job has not succeeded, or its data set has been deleted.",
    413: "You store as much as is allowed.",
    422: "The edit makes no sense for this job.",
    429: "Too much is waiting; the detail names the limit's setting.",
}


class EditRequest(JobName, Edit):
    """Either another resolution or alternative, or any of merge, split, drop and names."""

    model_config = ConfigDict(json_schema_extra={"examples": [json.loads(_EXAMPLE)]})


@router.post(
    "/edits",
    status_code=202,
    responses=NO_JOB | documented(_ERRORS),
    openapi_extra={"requestBody": request_body(json=EditRequest), "parameters": [PREFER]},
)
async def edit_job(
    job_id: str,
    request: Request,
    response: Response,
    gateway: Gateway,
    owner: Owner,
    idempotency_key: Annotated[str | None, IDEMPOTENCY_KEY] = None,
) -> Job:
    """Merge, split, drop or name clusters, or take another resolution or alternative.

    The answer is a new job, and this one stays as its `parent`, whose numbers the edit uses. With
    names alone it has already succeeded.
    """
    parent_id, fields = parse_id(job_id, jobs.no_job), await read_json_object(request, _EXAMPLE)
    name = JobName.parse({"name": fields.pop("name", None)}).name
    edit, child, idempotency = Edit.parse(fields), None, None
    if idempotency_key:  # a retry finds its job even if the parent is gone by now
        idempotency = jobs.Idempotency(idempotency_key, _digest(parent_id, edit, name))
        child = await run_in_threadpool(jobs.replay, gateway.database, owner, idempotency)
    if child is None:
        parent = check_succeeded(await own_job(job_id, request))
        child = await _add(gateway, admission(gateway, owner, name, idempotency), parent, edit)
        log.info("The edit of %s is accepted", parent.id, extra={"job_id": child.id})
    response.headers["Location"] = f"/jobs/{child.id}"
    return describe(await wait_as_preferred(request, response, child), gateway)


async def _add(gateway: Components, terms: jobs.Admission, parent: Row, edit: Edit) -> Row:
    database, blobs = gateway.database, gateway.blobs
    findings = await gateway.turns.run(read_findings, blobs, parent)
    edit.check_findings(findings)
    if edit.only_names:
        return await gateway.turns.run(
            name_clusters, database, blobs, terms, parent, findings, edit
        )
    _check_count(edit, parent.n_clusters, gateway.settings.max_clusters)

    def queue() -> Row:
        with children.labels_kept(database, blobs, parent):
            child = children.add_edit(database, terms, parent.id, edit)
        renew_token(database, blobs)
        gateway.reconciler.nudge()
        return child

    return await gateway.turns.run(queue)


def _check_count(edit: Edit, n_clusters: int, limit: int) -> None:
    parts = {j: 2 if count == "auto" else count for j, count in edit.split.items()}
    if parts and (count := len(edit.origins(n_clusters, parts))) > limit:
        raise InputError(
            f"The edit makes {count:,} clusters, and the limit is {limit:,}. Ask for fewer, or "
            "raise ICER_MAX_CLUSTERS."
        )


def _digest(parent_id: UUID, edit: Edit, name: str | None) -> str:
    asked = json.dumps([str(parent_id), edit.model_dump(mode="json"), name], sort_keys=True)
    return f"edit:{hashlib.sha256(asked.encode()).hexdigest()}"
