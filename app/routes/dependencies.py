"""What routes ask for: the gateway's parts, the caller, and the job that the path names."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from fastapi import Depends, HTTPException, Request
from sqlalchemy import RowMapping

from app.reconciler import Reconciler
from app.store.blobs import Blobs
from app.store.database import Database
from app.store.jobs import find_job
from app.uploads import Uploads

ANONYMOUS = ""


@dataclass(frozen=True)
class Parts:
    database: Database
    blobs: Blobs
    uploads: Uploads
    reconciler: Reconciler


async def _parts(request: Request) -> Parts:
    return request.state.parts


async def _owner() -> str:
    """Callers are not told apart, so one owner has every job."""
    return ANONYMOUS


Gateway = Annotated[Parts, Depends(_parts)]
Owner = Annotated[str, Depends(_owner)]


def _job(job_id: str, gateway: Gateway, owner: Owner) -> RowMapping:
    parsed = None
    with suppress(ValueError):
        parsed = UUID(job_id)
    if parsed is None or (job := find_job(gateway.database, owner, parsed)) is None:
        raise HTTPException(404, f"There is no job {job_id!r:.80}. GET /jobs lists the jobs.")
    return job


AnyJob = Annotated[RowMapping, Depends(_job)]


async def _succeeded_job(job: AnyJob) -> RowMapping:
    if job["status"] == "succeeded":
        return job
    if job["status"] in ("queued", "running"):
        detail = f"The job is {job['status']}. Poll GET /jobs/{job['id']} until it has succeeded."
    else:
        detail = f"The job has no result: its status is {job['status']}. {job['error'] or ''}"
    raise HTTPException(409, detail.strip())


SucceededJob = Annotated[RowMapping, Depends(_succeeded_job)]
