"""Submitting a grid of options as a group of jobs, and reading its results as one table."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Literal
from uuid import UUID

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from sqlalchemy import Row
from starlette.concurrency import run_in_threadpool

from icer_app.group_table import group_table
from icer_app.problems import documented
from icer_app.routes.dependencies import Gateway, Owner, Page, parse_id
from icer_app.routes.description import request_body
from icer_app.routes.downloads import other_formats, send_csv
from icer_app.routes.jobs import IDEMPOTENCY_KEY, TagFilter, cancel
from icer_app.schemas import Group, GroupPage, GroupRequest
from icer_app.store import erasure, groups, jobs
from icer_app.store.errors import NotFoundError, StateError
from icer_app.turns import RouteInTurns
from icer_app.uploads.grid import EXAMPLE, parse_grid
from icer_app.uploads.json_body import read_json_object
from icer_core.export.writers import csv_text
from icer_core.reports.jobs import STATUSES, UNFINISHED, GroupTable, group_table_rows

log = logging.getLogger("icer.gateway")
router = APIRouter(prefix="/groups", tags=["groups"], route_class=RouteInTurns)

_NO_GROUP = documented({404: "You have no such group."})
_REFUSALS: dict[int | str, str] = {
    404: "You have no such data set.",
    413: "The body is too large, or you store as much as is allowed.",
    422: "The grid, or one of its combinations, cannot be used.",
    429: "The queue has no room for all of its jobs now.",
}


def _visible_group(group_id: str, gateway: Gateway, caller: Owner) -> Row:
    owner = None if caller in gateway.settings.operators else caller
    return groups.get_group(gateway.database, owner, parse_id(group_id, groups.no_group))


VisibleGroup = Annotated[Row, Depends(_visible_group)]


@router.post(
    "",
    status_code=202,
    openapi_extra={"requestBody": request_body(json=GroupRequest)},
    responses=documented(_REFUSALS),
)
async def submit_group(
    request: Request,
    response: Response,
    gateway: Gateway,
    owner: Owner,
    idempotency_key: Annotated[str | None, IDEMPOTENCY_KEY] = None,
) -> Group:
    """Queue a job for every combination of the values in `grid`, or else none at all.

    A training option beside `grid` is for all of the jobs.
    """
    grid = await gateway.turns.run(parse_grid, await read_json_object(request, EXAMPLE))
    intake = gateway.intake
    group = await intake.helpers.admit(intake.add_group, owner, grid, idempotency_key)
    gateway.reconciler.nudge()
    log.info("The group %s is accepted", group.id, extra={"dataset_id": group.dataset_id})
    response.headers["Location"] = f"/groups/{group.id}"
    return await run_in_threadpool(get_group, group, gateway)


@router.get("")
def list_groups(
    gateway: Gateway, owner: Owner, page: Page, tag: TagFilter, dataset_id: UUID | None = None
) -> GroupPage:
    """Your groups, newest first."""
    database = gateway.database
    found = groups.list_groups(database, owner, page.limit + 1, page.before_seq, dataset_id, tag)
    rows, next_cursor = page.cut(found)
    members = groups.read_members(database, [group.id for group in rows])
    described = [_describe(group, members[group.id]) for group in rows]
    return GroupPage(groups=described, next_cursor=next_cursor)


@router.get("/{group_id}", responses=_NO_GROUP)
def get_group(group: VisibleGroup, gateway: Gateway) -> Group:
    """Its jobs, and how many have each status."""
    return _describe(group, _members(group, gateway))


@router.get(
    "/{group_id}/table", response_model=GroupTable, responses=_NO_GROUP | other_formats("csv")
)
def get_group_table(
    group: VisibleGroup, gateway: Gateway, format: Literal["json", "csv"] = "json"
) -> GroupTable | Response:
    """A row for each job, and the agreement between them. It answers also while they run."""
    table = group_table(gateway.database, group)
    if format == "csv":
        return send_csv(csv_text(group_table_rows(table)), group, "table")
    return table


@router.post("/{group_id}/cancel", responses=_NO_GROUP)
def cancel_group(group: VisibleGroup, gateway: Gateway, caller: Owner) -> Group:
    """Stop its queued and running jobs. The others keep their results."""
    unfinished = [job.id for job in _members(group, gateway) if job.status in UNFINISHED]
    found = jobs.find_jobs(gateway.database, unfinished).values()
    # The newest first, or a worker that is set free would start the next.
    for job in sorted(found, key=lambda job: -job.seq):
        with suppress(NotFoundError, StateError):  # it was deleted or has ended meanwhile
            cancel(gateway, job, caller)
    return get_group(group, gateway)


@router.delete("/{group_id}", status_code=204, responses=_NO_GROUP)
def delete_group(group: VisibleGroup, gateway: Gateway, caller: Owner) -> None:
    """Stop and erase each of its jobs, as their own DELETE does."""
    if group.owner != caller:
        raise HTTPException(403, "An operator may only read and cancel another owner's group.")
    for job in reversed(_members(group, gateway)):
        with suppress(NotFoundError):
            erasure.erase_job(gateway.database, gateway.blobs, caller, job.id)
    log.info("The group %s is erased", group.id)


def _members(group: Row, gateway: Gateway) -> list[Row]:
    return groups.read_members(gateway.database, [group.id])[group.id]


def _describe(group: Row, members: Sequence[Row]) -> Group:
    counts = Counter(job.status for job in members)
    state = {
        "jobs": [job.id for job in members],
        "counts": {status: counts[status] for status in STATUSES},
        "finished": not any(counts[status] for status in UNFINISHED),
    }
    return Group.model_validate(group._asdict() | state)
