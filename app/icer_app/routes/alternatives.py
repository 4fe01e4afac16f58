"""A job's clustering beside others: its alternatives and resolutions, and those of other jobs."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, Literal

import numpy as np
from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from sqlalchemy import Row

from icer_app.routes.dependencies import Gateway, SucceededJob, check_succeeded, parse_id, read_job
from icer_app.routes.downloads import NOT_SUCCEEDED, other_formats, send_payload
from icer_app.routes.findings import check_current, needs_new_fit
from icer_app.routes.jobs import NO_JOB
from icer_app.schemas import Alternatives, Resolutions
from icer_app.store.database import Database
from icer_app.store.jobs import no_job
from icer_app.store.result_files import fetch_result, load_part, read_findings
from icer_app.store.results import read_column, read_labels
from icer_app.turns import RouteInTurns
from icer_core.evidence.comparison import Labelling, compare_labels
from icer_core.export.declarations import alternative_heading
from icer_core.export.writers import Payload, Stream
from icer_core.reports.clusters import Comparison

router = APIRouter(
    prefix="/jobs/{job_id}",
    tags=["results"],
    responses=NO_JOB | NOT_SUCCEEDED,
    route_class=RouteInTurns,
)


@router.get("/alternatives", response_model=Alternatives, responses=other_formats("csv"))
def get_alternatives(
    job: SucceededJob, gateway: Gateway, format: Literal["json", "csv"] = "json"
) -> StreamingResponse:
    """Up to three other clusterings that the data supports. The CSV has only their labels."""
    findings = read_findings(gateway.blobs, job)
    check_current(findings, "alternatives", "Listing the alternatives")
    found = findings["alternatives"] or []
    payload = _with_labels(job, gateway, "alternatives", found, [*map(alternative_heading, found)])
    return send_payload(payload, job, "alternatives", format)


@router.get("/resolutions", response_model=Resolutions, responses=other_formats("csv"))
def get_resolutions(
    job: SucceededJob, gateway: Gateway, format: Literal["json", "csv"] = "json"
) -> StreamingResponse:
    """The clustering at every K that `auto` tried. The CSV has a column of labels for each."""
    findings = read_findings(gateway.blobs, job)
    found = findings["resolution_tree"]
    if not found and job.options["n_clusters"] == "auto" and not findings["reproduction"]:
        raise needs_new_fit("Listing the resolutions")
    headings = [str(resolution["n_clusters"]) for resolution in found]
    payload = _with_labels(job, gateway, "resolutions", found, headings)
    return send_payload(payload, job, "resolutions", format)


@router.get("/compare/{other_id}")
async def compare_jobs(
    job: SucceededJob, other_id: str, request: Request, gateway: Gateway
) -> Comparison:
    """This job's clusters beside those of another of yours, on the samples that both have."""
    other = check_succeeded(await read_job(request, parse_id(other_id, no_job)))

    def compare() -> Comparison:
        return compare_labels(
            _labelling(gateway.database, job), _labelling(gateway.database, other)
        )

    return await gateway.turns.run(compare)


def _labelling(database: Database, job: Row) -> Labelling:
    labels = np.array(read_column(database, job, "label"))
    return Labelling(read_column(database, job, "sample_id"), labels, job.n_clusters)


def _with_labels(
    job: Row,
    gateway: Gateway,
    part: str,
    summaries: Sequence[Mapping[str, Any]],
    headings: list[str],
) -> Payload:
    """Several clusterings of the job's samples, whose labels are stored as this ``part``."""
    n_samples = job.dataset["n_samples"]
    labels = np.empty((0, n_samples), int)
    if summaries:
        with fetch_result(gateway.blobs, job, "embedding.safetensors") as path:
            labels = load_part(path, part)
    found = [{**summary, "labels": own} for summary, own in zip(summaries, labels, strict=True)]
    stored, places = read_labels(gateway.database, job.seq, n_samples, "sample_id"), count()
    ids = Stream("", n_samples, ([x for (x,) in rows] for rows in stored))
    batches = ([[x, *labels[:, next(places)].tolist()] for x in some] for some in ids.batches)
    return Payload({part: found, "sample_ids": ids}, ["sample_id", *headings], batches)
