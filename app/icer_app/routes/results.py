"""A job's labels, history and progress, which the database holds."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from sqlalchemy import Row

from icer_app.routes.dependencies import AnyJob, Gateway, SucceededJob
from icer_app.routes.downloads import NOT_SUCCEEDED, other_formats, send_payload
from icer_app.routes.jobs import NO_JOB
from icer_app.schemas import FoundSamples, History, sample_schema
from icer_app.store.database import Database
from icer_app.store.result_files import has_plain_labels, read_findings
from icer_app.store.results import find_samples, longest_sample_id, read_history, read_labels
from icer_app.turns import RouteInTurns
from icer_core.export.declarations import DROPPED, LABELS, NAME, is_dropped
from icer_core.export.writers import Format, Payload, Stream

router = APIRouter(
    prefix="/jobs/{job_id}", tags=["results"], responses=NO_JOB, route_class=RouteInTurns
)


After = Annotated[int, Query(ge=0, le=2**53, description="The last seq you have.")]


@router.get(
    "/labels",
    response_model=sample_schema("Labels", LABELS, warnings=False),
    responses=other_formats("csv", "npz") | NOT_SUCCEEDED,
)
def get_labels(job: SucceededJob, gateway: Gateway, format: Format = "json") -> StreamingResponse:
    """Each sample's cluster and the confidence in it, in input order."""
    payload = _stored_labels(gateway.database, job, format)
    if not has_plain_labels(job):
        findings = read_findings(gateway.blobs, job)
        if findings["cluster_names"]:
            payload = _with_names(payload, findings["cluster_names"])
        if findings["n_dropped"]:
            payload = _with_dropped(payload, gateway.database, job)
    return send_payload(payload, job, "labels", format)


@router.get("/samples", responses=NOT_SUCCEEDED)
def search_samples(
    job: SucceededJob,
    gateway: Gateway,
    search: Annotated[str, Query(max_length=1000, description="A part of an ID.")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
) -> FoundSamples:
    """The training samples whose ID holds the text, with an exact match first."""
    rows = [] if "\0" in search else find_samples(gateway.database, job.seq, search, limit + 1)
    samples = [row._asdict() for row in rows[:limit]]
    return FoundSamples.model_validate({"samples": samples, "more": len(rows) > limit})


@router.get("/history")
def get_history(job: AnyJob, gateway: Gateway, after: After = 0) -> History:
    """I_psi, the shares and the losses at each evaluation so far, also while the job runs."""
    views = [view["name"] for view in job.dataset["views"]]
    points = read_history(gateway.database, job.seq, after)
    return History.model_validate({"views": views, "points": points})


def _stored_labels(database: Database, job: Row, format: Format) -> Payload:
    """They are read a batch of rows at a time. The database's columns are named as the CSV's."""
    n_samples = job.dataset["n_samples"]
    read = partial(read_labels, database, job.seq, n_samples)

    def stream(column: str, dtype: str) -> Stream:
        return Stream(dtype, n_samples, ([value for (value,) in rows] for rows in read(column)))

    width = longest_sample_id(database, job.seq) if format == "npz" else 0  # it takes a scan
    tree = {c.key: stream(c.heading, "<i8" if c.type is int else "<f4") for c in LABELS}
    tree["sample_ids"] = stream("sample_id", f"<U{max(width, 1)}")
    headings = ["sample_id", *(column.heading for column in LABELS)]
    return Payload(tree, headings, read(*headings))


def _with_names(labels: Payload, names: list[str | None]) -> Payload:
    by_label = [*names, None]
    batches = ([[x, k, sure, by_label[k]] for x, k, sure in rows] for rows in labels.batches)
    return Payload(labels.tree | {"cluster_names": names}, [*labels.headings, NAME], batches)


def _with_dropped(labels: Payload, database: Database, job: Row) -> Payload:
    n_samples = job.dataset["n_samples"]
    stored = read_labels(database, job.seq, n_samples, "label", "confidence")
    dropped = Stream("|b1", n_samples, ([is_dropped(*row) for row in rows] for rows in stored))
    batches = (
        [[x, k, sure, *name, is_dropped(k, sure)] for x, k, sure, *name in rows]
        for rows in labels.batches
    )
    return Payload(labels.tree | {DROPPED: dropped}, [*labels.headings, DROPPED], batches)
