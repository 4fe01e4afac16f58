"""What explains a job's clusters, and the files that carry them elsewhere."""

from collections.abc import Mapping
from typing import Any, Literal

from fastapi import APIRouter, Response

from icer_app.routes.dependencies import Gateway, SucceededJob
from icer_app.routes.downloads import (
    NOT_SUCCEEDED,
    only_formats,
    other_formats,
    send_csv,
    send_file,
)
from icer_app.routes.jobs import NO_JOB
from icer_app.schemas import Characteristics, Verdict, table_schema
from icer_app.store.errors import StateError
from icer_app.store.result_files import fetch_result, read_findings
from icer_app.store.results import read_contributions
from icer_app.turns import RouteInTurns
from icer_core.export.characteristics import characteristics
from icer_core.export.declarations import ABLATION, CONTRIBUTIONS, TABLES, Table
from icer_core.export.writers import csv_text
from icer_core.reports.findings import Findings, Outdated
from icer_core.reports.manifest import Manifest

router = APIRouter(
    prefix="/jobs/{job_id}",
    tags=["results"],
    responses=NO_JOB | NOT_SUCCEEDED,
    route_class=RouteInTurns,
)


def check_current(findings: Findings, part: Outdated, question: str) -> None:
    if part in findings["needs_new_fit"]:
        raise needs_new_fit(question)


def needs_new_fit(question: str) -> StateError:
    return StateError(
        f"{question} needs a new fit, since an earlier release of ICER made this one. Start "
        "another job on the same data."
    )


@router.get("/findings")
def get_findings(job: SucceededJob, gateway: Gateway) -> Findings:
    """All that the report with samples shows, in one answer."""
    return read_findings(gateway.blobs, job)


@router.get("/verdict")
def get_verdict(job: SucceededJob, gateway: Gateway) -> Verdict:
    """Which clusters hold, which view they depend on and what to check next, in plain words."""
    check_current(findings := read_findings(gateway.blobs, job), "verdict", "A verdict")
    return Verdict.model_validate(findings)


@router.get("/manifest")
def get_manifest(job: SucceededJob, gateway: Gateway) -> Manifest:
    """All that `icer repeat` takes to run the job again, with a paragraph of `methods`."""
    return read_findings(gateway.blobs, job)["manifest"]


@router.get("/characteristics", response_model=Characteristics, responses=other_formats("csv"))
def get_characteristics(
    job: SucceededJob, gateway: Gateway, format: Literal["json", "csv"] = "json"
) -> Any:
    """Each annotation by cluster, as counts or quartiles, with the number missing and a test."""
    findings = read_findings(gateway.blobs, job)
    associations, names = findings["associations"], findings["cluster_names"]
    headings, *rows = characteristics(associations, names)
    if format == "csv":
        return send_csv(csv_text([headings, *rows]), job, "characteristics")
    return Characteristics(
        columns=headings, rows=rows, characteristics=associations, cluster_names=names
    )


@router.get("/model", response_class=Response, responses=only_formats("safetensors"))
def get_model(job: SucceededJob, gateway: Gateway) -> Response:
    """The model as one safetensors file, for `ICER.load` and `icer predict`."""
    with fetch_result(gateway.blobs, job, "model.safetensors") as path:
        return send_file(path.open("rb"), job, "model", "safetensors")


def _add_route(table: Table, route: str) -> None:
    def get_json(job: SucceededJob, gateway: Gateway) -> Any:
        if table is CONTRIBUTIONS:  # the database has these too, so they need no storage
            views = read_contributions(gateway.database, job.seq)
            return {table.json_key: views, "imbalance": job.imbalance}
        findings: Mapping[str, Any] = read_findings(gateway.blobs, job)
        extras = {key: findings[key] for key in table.extras}
        return {table.json_key: findings[table.name]} | extras

    def get(job: SucceededJob, gateway: Gateway, format: Literal["json", "csv"] = "json") -> Any:
        found = get_json(job, gateway)
        if format == "json":
            return found
        rows = table.rows(found[table.json_key], found.get("cluster_names"))
        return send_csv(csv_text(rows), job, table.name)

    router.add_api_route(
        f"/{route}",
        get if table.has_csv else get_json,
        name=f"get_{route}",
        description=table.summary,
        response_model=table_schema(table),
        responses=other_formats("csv") if table.has_csv else None,
    )


for declared in TABLES:
    if declared.route and declared is not ABLATION:  # which is among the analyses
        _add_route(declared, declared.route)
