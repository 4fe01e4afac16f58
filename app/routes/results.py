"""A job's labels and history, which the database holds."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from app.answers.labels import stored_labels
from app.routes.dependencies import AnyJob, Gateway, SucceededJob
from app.routes.downloads import NOT_SUCCEEDED, other_formats, send_payload
from app.routes.jobs import NO_JOB
from app.schemas import History, sample_schema
from app.store.results import read_history
from icer_core.export.declarations import LABELS
from icer_core.export.writers import Format

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"], responses=NO_JOB)

After = Annotated[int, Query(ge=0, le=2**53, description="The last seq you have.")]


@router.get(
    "/labels",
    response_model=sample_schema("Labels", LABELS, warnings=False),
    responses=other_formats("csv", "npz") | NOT_SUCCEEDED,
)
def get_labels(job: SucceededJob, gateway: Gateway, format: Format = "json") -> StreamingResponse:
    """Each sample's cluster and the confidence in it, in input order."""
    return send_payload(stored_labels(gateway.database, job, format), job, "labels", format)


@router.get("/history")
def get_history(job: AnyJob, gateway: Gateway, after: After = 0) -> History:
    """I_psi, the shares and the losses at each evaluation so far, also while the job runs."""
    views = [view["name"] for view in job.dataset["views"]]
    points = read_history(gateway.database, job.seq, after)
    return History.model_validate({"views": views, "points": points})
