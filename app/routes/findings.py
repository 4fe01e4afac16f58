"""What explains a job's clusters."""

from fastapi import APIRouter

from app.routes.dependencies import Gateway, SucceededJob
from app.routes.jobs import NO_JOB
from app.routes.results import UNTIL_SUCCESS
from app.store.result_files import read_findings
from icer_core.reports import Findings

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"], responses=NO_JOB | UNTIL_SUCCESS)


@router.get("/findings")
def get_findings(job: SucceededJob, gateway: Gateway) -> Findings:
    """All that the report shows, in one answer."""
    return read_findings(gateway.blobs, job)
