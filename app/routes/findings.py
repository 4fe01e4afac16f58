"""What explains a job's clusters, and the files that carry them elsewhere."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse
from sqlalchemy import Row

from app.routes.dependencies import Gateway, SucceededJob
from app.routes.downloads import BINARY, UNTIL_SUCCESS, also_as, send_csv, send_file
from app.routes.jobs import NO_JOB
from app.schemas import Associations, Candidates, Clusters, Features
from app.store.result_files import fetch_result, read_findings
from icer_core.export.csv_text import records_csv
from icer_core.export.report import render_report
from icer_core.reports import Candidate, Cluster, Findings, Marker

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"], responses=NO_JOB | UNTIL_SUCCESS)

_Format = Literal["json", "csv"]


@router.get("/findings")
def get_findings(job: SucceededJob, gateway: Gateway) -> Findings:
    """All that the report shows, in one answer."""
    return read_findings(gateway.blobs, job)


@router.get("/clusters", response_model=Clusters, responses=also_as("csv"))
def get_clusters(job: SucceededJob, gateway: Gateway, format: _Format = "json") -> Any:
    """Each cluster's size, mean confidence and stability under resampling."""
    findings = read_findings(gateway.blobs, job)
    return findings if format == "json" else _csv(job, "clusters", Cluster, findings["clusters"])


@router.get("/candidates", response_model=Candidates, responses=also_as("csv"))
def get_candidates(job: SucceededJob, gateway: Gateway, format: _Format = "json") -> Any:
    """The evidence for each number of clusters that `n_clusters=auto` considered."""
    findings = read_findings(gateway.blobs, job)
    candidates = findings["candidates"]
    return findings if format == "json" else _csv(job, "candidates", Candidate, candidates)


@router.get("/features", response_model=Features, responses=also_as("csv"))
def get_features(job: SucceededJob, gateway: Gateway, format: _Format = "json") -> Any:
    """The features that mark each cluster in each view, the strongest first."""
    findings = read_findings(gateway.blobs, job)
    return findings if format == "json" else _csv(job, "markers", Marker, findings["markers"])


@router.get("/associations", response_model=Associations)
def get_associations(job: SucceededJob, gateway: Gateway) -> Any:
    """How strongly the clusters follow each annotation, such as a batch."""
    return read_findings(gateway.blobs, job)


@router.get("/model", response_class=Response, responses={200: {"content": {BINARY: {}}}})
def get_model(job: SucceededJob, gateway: Gateway) -> Response:
    """The model as one safetensors file, for `ICER.load` and `icer predict`."""
    with fetch_result(gateway.blobs, job, "model.safetensors") as path:
        return send_file(path.open("rb"), job, "model", "safetensors")


@router.get("/report", response_class=HTMLResponse)
def get_report(job: SucceededJob, gateway: Gateway) -> HTMLResponse:
    """The findings as one HTML file that needs no server, with the options that reproduce them."""
    headers = {"Content-Disposition": f'inline; filename="report-{job.id}.html"'}
    return HTMLResponse(render_report(read_findings(gateway.blobs, job)), headers=headers)


def _csv(job: Row, name: str, kind: type, records: Iterable[Mapping[str, Any]]) -> Response:
    return send_csv(records_csv(records, kind), job, name)
