"""What a job has found."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from app.answers.label_formats import WRITERS
from app.routes.dependencies import AnyJob, Gateway, SucceededJob
from app.routes.downloads import MEDIA_TYPES, UNTIL_SUCCESS, also_as, attachment, send_csv
from app.routes.jobs import NO_JOB
from app.schemas import Contributions, History, Labels
from app.store.results import read_contributions, read_history
from icer_core.export.csv_text import contribution_rows, csv_text

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"], responses=NO_JOB)

After = Annotated[int, Query(ge=0, le=2**53, description="The last seq you have.")]


@router.get("/labels", response_model=Labels, responses=also_as("csv", "npz") | UNTIL_SUCCESS)
def get_labels(
    job: SucceededJob, gateway: Gateway, format: Literal["json", "csv", "npz"] = "json"
) -> StreamingResponse:
    """Each sample's cluster and the confidence in it, in input order."""
    body = WRITERS[format](gateway.database, job.seq, job.dataset["n_samples"])
    headers = attachment(job, "labels", format)
    return StreamingResponse(body, headers=headers, media_type=MEDIA_TYPES[format])


@router.get(
    "/contributions", response_model=Contributions, responses=also_as("csv") | UNTIL_SUCCESS
)
def get_contributions(
    job: SucceededJob, gateway: Gateway, format: Literal["json", "csv"] = "json"
) -> Any:
    """Each view's Shapley value phi and share psi, and the imbalance index I_psi."""
    views = read_contributions(gateway.database, job.seq)
    if format == "json":
        return {"views": views, "imbalance": job.imbalance}
    return send_csv(csv_text(contribution_rows(views)), job, "contributions")


@router.get("/history")
def get_history(job: AnyJob, gateway: Gateway, after: After = 0) -> History:
    """I_psi, the shares and the losses at each evaluation so far, also while the job runs."""
    views = [view["name"] for view in job.dataset["views"]]
    points = read_history(gateway.database, job.seq, after)
    return History.model_validate({"views": views, "points": points})
