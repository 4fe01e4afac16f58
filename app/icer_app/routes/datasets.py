"""Uploading a data set once, to see how it reads and to start many jobs on it."""

import logging
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Row

from icer_app.problems import documented
from icer_app.routes.dependencies import Gateway, Owner, Page, parse_id
from icer_app.routes.description import request_body
from icer_app.schemas import Dataset, DatasetPage
from icer_app.store import datasets, erasure
from icer_app.turns import RouteInTurns
from icer_app.uploads.submission import DatasetForm, parse_submission

log = logging.getLogger("icer.gateway")
router = APIRouter(prefix="/datasets", tags=["datasets"], route_class=RouteInTurns)

UPLOAD_ERRORS = documented(
    {
        413: "The upload passes a limit; the detail names its setting.",
        422: "A field or a file cannot be used.",
        429: "Too much is waiting; the detail names the limit's setting.",
        507: "The server's disk is full.",
    }
)
_NO_DATASET = documented({404: "You have no such data set."})
_Draft = Annotated[bool, Query(description="Erase it after a day, unless it gets a name or a job.")]
_OnlyDraft = Annotated[bool, Query(description="Keep the data set if it has a name or a job.")]


@router.post(
    "",
    status_code=201,
    openapi_extra={"requestBody": request_body(DatasetForm)},
    responses=UPLOAD_ERRORS,
)
async def add_dataset(
    request: Request, response: Response, gateway: Gateway, owner: Owner, draft: _Draft = False
) -> Dataset:
    """Read and store the files. The answer says how they were read, and its `id` starts jobs."""
    async with request.form() as form:
        submission = parse_submission(form, DatasetForm)
        intake = gateway.intake
        row = await intake.helpers.admit(intake.add_dataset, owner, submission, draft)
    log.info("The data set is stored", extra={"dataset_id": row.id})
    response.headers["Location"] = f"/datasets/{row.id}"
    return describe_dataset(row)


@router.get("")
def list_datasets(gateway: Gateway, owner: Owner, page: Page) -> DatasetPage:
    """The data sets that you posted here, newest first."""
    found = datasets.list_datasets(gateway.database, owner, page.limit + 1, page.before_seq)
    rows, next_cursor = page.cut(found)
    return DatasetPage(datasets=[describe_dataset(row) for row in rows], next_cursor=next_cursor)


@router.get("/{dataset_id}", responses=_NO_DATASET)
def get_dataset(dataset_id: str, gateway: Gateway, owner: Owner) -> Dataset:
    """How a data set was read, also one that came with a job."""
    parsed = parse_id(dataset_id, datasets.no_dataset)
    return describe_dataset(datasets.get_dataset(gateway.database, owner, parsed))


@router.delete(
    "/{dataset_id}",
    status_code=204,
    responses=_NO_DATASET | documented({409: "An unfinished job uses it, or it is no draft."}),
)
def delete_dataset(
    dataset_id: str, gateway: Gateway, owner: Owner, only_draft: _OnlyDraft = False
) -> None:
    """Erase the data. Its finished jobs keep their results."""
    parsed = parse_id(dataset_id, datasets.no_dataset)
    erase = erasure.erase_draft if only_draft else erasure.erase_dataset
    erase(gateway.database, gateway.blobs, owner, parsed)
    log.info("The data set is erased", extra={"dataset_id": parsed})


def describe_dataset(row: Row) -> Dataset:
    """In today's format, though 0.1.0 stored no previews and nothing that was set aside."""
    inspection = {"previews": [], "set_aside": [], "plan": None} | row.inspection
    return inspection | {"id": row.id, "name": row.name, "created_at": row.created_at}
