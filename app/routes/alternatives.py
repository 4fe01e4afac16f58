"""A job's clustering beside others: its own alternatives, and those of other jobs."""

from functools import partial
from itertools import count
from typing import Literal, cast

import numpy as np
from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from sqlalchemy import Row

from app.routes.dependencies import Gateway, SucceededJob, check_succeeded, parse_id, read_job
from app.routes.downloads import NOT_SUCCEEDED, other_formats, send_payload
from app.routes.findings import check_current
from app.routes.jobs import NO_JOB
from app.schemas import Alternatives
from app.store.database import Database
from app.store.jobs import no_job
from app.store.result_files import fetch_result, load_part, read_findings
from app.store.results import read_labels
from app.turns import RouteInTurns
from icer_core.evidence.comparison import Labelling, compare_labels
from icer_core.export.declarations import alternative_heading
from icer_core.export.writers import Payload, Stream
from icer_core.reports.clusters import AlternativeSummary, Comparison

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
    with fetch_result(gateway.blobs, job, "embedding.safetensors") as path:
        labels = load_part(path, "alternatives")
    summaries = cast(list[AlternativeSummary], findings["alternatives"])
    found = [{**a, "labels": x} for a, x in zip(summaries, labels, strict=True)]
    read, places = partial(read_labels, gateway.database, job.seq, labels.shape[1]), count()
    ids = Stream("", labels.shape[1], ([x for (x,) in rows] for rows in read("sample_id")))
    batches = ([[x, *labels[:, next(places)].tolist()] for x in some] for some in ids.batches)
    headings = ["sample_id", *map(alternative_heading, found)]
    payload = Payload({"alternatives": found, "sample_ids": ids}, headings, batches)
    return send_payload(payload, job, "alternatives", format)


@router.get("/compare/{other_id}")
async def compare_jobs(
    job: SucceededJob, other_id: str, request: Request, gateway: Gateway
) -> Comparison:
    """This job's clusters beside those of another of yours, on the samples that both have."""
    other = check_succeeded(await read_job(request, parse_id(other_id, no_job)))
    return await gateway.turns.run(_compare, gateway.database, job, other)


def _compare(database: Database, one: Row, other: Row) -> Comparison:
    return compare_labels(_labelling(database, one), _labelling(database, other))


def _labelling(database: Database, job: Row) -> Labelling:
    sample_ids, labels = [], []
    for rows in read_labels(database, job.seq, job.dataset["n_samples"], "sample_id", "label"):
        sample_ids += [row.sample_id for row in rows]
        labels += [row.label for row in rows]
    return Labelling(sample_ids, np.array(labels), job.n_clusters)
