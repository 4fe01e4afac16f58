"""The answers that a worker must first work out: ablation, differential table and signature.

A GET queues that work as a job of its own, once, and waits for it.
"""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Row
from starlette.concurrency import run_in_threadpool

from icer_app.answers.differential import (
    DifferentialFormat,
    DifferentialQuestion,
    differential_file,
)
from icer_app.problems import UnderWayError, documented
from icer_app.routes.dependencies import Components, Gateway, SucceededJob, admission, describe
from icer_app.routes.downloads import other_formats, send_csv, send_file
from icer_app.routes.findings import check_current
from icer_app.routes.jobs import NO_JOB
from icer_app.routes.waiting import PREFER, preferred_wait, wait_for_end
from icer_app.schemas import DifferentialTable, table_schema
from icer_app.store import children, erasure, jobs
from icer_app.store.errors import DamageError, NotFoundError, StateError
from icer_app.store.installation import renew_token
from icer_app.store.result_files import read_ablation, read_cluster_names, read_findings, read_json
from icer_core.errors import InputError
from icer_core.export.declarations import ABLATION, check_view
from icer_core.export.ranked import rnk_name
from icer_core.export.signature_table import signature_rows
from icer_core.export.writers import csv_text
from icer_core.reports.cohorts import APPLIED_HAS_NO_REFITS
from icer_core.reports.features import PANEL_SIZE, Signature, check_contrast, check_signature
from icer_core.reports.jobs import UNFINISHED, Kind, why_unanswered

T = TypeVar("T")

_ERRORS: dict[int | str, str] = {
    409: "The job has not succeeded, its data set is deleted, or the work failed or was cancelled.",
    429: "You have as many queued jobs as are allowed.",
    503: "The work goes on, as the job in `job_id`. Follow that, or ask again after `Retry-After`.",
}
router = APIRouter(
    prefix="/jobs/{job_id}", tags=["results"], responses=NO_JOB | documented(_ERRORS)
)
_WAITS = {"parameters": [PREFER]}


@router.get(
    "/ablation",
    description=ABLATION.summary,
    response_model=table_schema(ABLATION),
    responses=other_formats("csv"),
    openapi_extra=_WAITS,
)
async def get_ablation(
    job: SucceededJob, request: Request, gateway: Gateway, format: Literal["json", "csv"] = "json"
) -> Any:
    findings = await gateway.turns.run(read_findings, gateway.blobs, job)
    if findings["reproduction"]:
        raise StateError(APPLIED_HAS_NO_REFITS.format("The ablation"))
    check_current(findings, "ablation", "The ablation")
    read = partial(gateway.turns.run, read_ablation, gateway.blobs)
    ablation = findings["ablation"] or await _answer(request, job, "ablation", {}, read)
    if format == "csv":
        return send_csv(csv_text(ABLATION.rows(ablation)), job, "ablation")
    return {"ablation": ablation}


@router.get(
    "/differential",
    response_model=DifferentialTable,
    responses=other_formats("csv", "rnk", "parquet"),
    openapi_extra=_WAITS,
)
async def get_differential(
    job: SucceededJob,
    request: Request,
    gateway: Gateway,
    cluster: Annotated[int | None, Query(description="Only this cluster.")] = None,
    against: Annotated[int | None, Query(description="This cluster in place of the rest.")] = None,
    view: Annotated[str | None, Query(description="Only this view.")] = None,
    limit: Annotated[
        int | None, Query(ge=1, le=2**31, description="The first rows of each cluster and view.")
    ] = None,
    format: DifferentialFormat = "json",
) -> Response:
    """Every feature of every view, for each cluster against the rest or against another cluster.

    A view's p-values come from a refit without it. `rnk` is the ranked list of one cluster and one
    view, for GSEA.
    """
    views = [own["name"] for own in job.dataset["views"]]
    check_contrast(cluster, against, job.n_clusters)
    check_view(view, views, False, "view")
    if format == "rnk" and (cluster is None or (view is None and len(views) > 1)):
        raise InputError("A ranked list is that of one cluster and one view. Set cluster and view.")
    names = await gateway.turns.run(read_cluster_names, gateway.blobs, job)
    question = DifferentialQuestion(cluster, view, limit, format, names)
    helpers = gateway.exporting.helpers
    read = partial(helpers.admit, differential_file, gateway.blobs, helpers, question)
    file, notes = await _answer(request, job, "differential", {"against": against}, read)
    chosen = {"cluster": cluster, "against": against, "view": view}
    words = [f"{key} {value}" for key, value in chosen.items() if value is not None]
    answer = send_file(file, job, " ".join(["differential", *words]), format, notes)
    if format == "rnk" and cluster is not None:
        file_name = rnk_name(cluster, against, view or views[0])
        answer.headers["Content-Disposition"] = f'attachment; filename="{file_name}"'
    return answer


@router.get(
    "/signature", response_model=Signature, responses=other_formats("csv"), openapi_extra=_WAITS
)
async def get_signature(
    job: SucceededJob,
    request: Request,
    gateway: Gateway,
    view: Annotated[str | None, Query(description="By default, that of the largest share.")] = None,
    n_features: Annotated[int, Query(description="The most that the panel may have.")] = PANEL_SIZE,
    format: Literal["json", "csv"] = "json",
) -> Any:
    """A small panel of one view's features, and how often it gives a held-out sample's label."""
    views = [own["name"] for own in job.dataset["views"]]
    check_signature(views, views[0] if view is None else view, n_features)

    async def read(work: Row) -> Signature:
        return await gateway.turns.run(read_json, gateway.blobs, work, "signature.json")

    question = {"view": view, "n_features": n_features}
    signature = await _answer(request, job, "signature", question, read)
    if format == "csv":
        names = await gateway.turns.run(read_cluster_names, gateway.blobs, job)
        text = csv_text(signature_rows(signature, names))
        return send_csv(text, job, "signature", signature["notes"])
    return signature


async def _answer(
    request: Request,
    job: Row,
    kind: Kind,
    question: dict[str, Any],
    read: Callable[[Row], Awaitable[T]],
) -> T:
    """What ``read`` makes of the job that has answered. A lost or damaged answer is made anew."""
    gateway: Components = request.state.components
    seconds = preferred_wait(request)
    deadline = time.monotonic() + (gateway.settings.helper_seconds if seconds is None else seconds)

    async def succeeded() -> Row:
        work = await gateway.turns.run(_find_or_queue, gateway, job, kind, question)
        work = await wait_for_end(request, work, deadline - time.monotonic())
        if work.status in UNFINISHED:
            raise UnderWayError(work.id, _where_it_stands(work, gateway))
        if work.status != "succeeded":
            raise StateError(why_unanswered(kind, work.error))
        return work

    work = await succeeded()
    try:
        return await read(work)
    except (DamageError, NotFoundError):
        await run_in_threadpool(erasure.erase_analysis, gateway.database, gateway.blobs, work)
        return await read(await succeeded())


def _find_or_queue(gateway: Components, job: Row, kind: Kind, question: dict[str, Any]) -> Row:
    """It goes on the account of the job's owner, also if an operator asks."""
    database, blobs = gateway.database, gateway.blobs
    work = children.find_analysis(database, job.id, kind, question)
    if work is None:
        with children.labels_kept(database, blobs, job):
            terms = admission(gateway, job.owner)
            work = children.ensure_analysis(database, terms, job.id, kind, question)
        renew_token(database, blobs)
        gateway.reconciler.nudge()
    return jobs.get_job(database, job.owner, work.id)


def _where_it_stands(work: Row, gateway: Components) -> str:
    sentences = [
        f"The {work.kind} is not ready: its job is {work.status}, and goes on.",
        *describe(work, gateway).warnings,
        f"Follow /jobs/{work.id}, or ask again later.",
    ]
    return " ".join(sentences)
