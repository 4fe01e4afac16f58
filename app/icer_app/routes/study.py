"""What carries a job into a paper or into scanpy: survival, figures, report and h5ad."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import HTMLResponse
from sqlalchemy import Row

from icer_app.answers.exporting import Colouring, SurvivalQuestion
from icer_app.problems import documented
from icer_app.routes.dependencies import Gateway, SucceededJob
from icer_app.routes.downloads import (
    NOT_SUCCEEDED,
    disposition,
    only_formats,
    other_formats,
    send_csv,
    send_file,
)
from icer_app.routes.jobs import NO_JOB
from icer_app.store.errors import StateError
from icer_app.store.result_files import read_findings
from icer_core.errors import InputError
from icer_core.export.declarations import survival_rows
from icer_core.export.figures import (
    FIGURE_FORMATS,
    FigureFormat,
    FigureName,
    check_figure,
    names_feature,
)
from icer_core.export.writers import csv_text
from icer_core.reports.figures import FeatureOnMap, FoundFeatures
from icer_core.reports.findings import Findings
from icer_core.reports.survival import AskedColumns, Survival

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"], responses=NO_JOB | NOT_SUCCEEDED)

_Column = Annotated[str | None, Query(description="An annotation, in place of the job's option.")]
_Time = Annotated[
    list[str] | None,
    Query(
        description="An annotation, in place of the job's option. Repeat it, or write name,name, "
        "for the time of the event and that of the last follow-up."
    ),
]
_Covariates = Annotated[
    list[str] | None,
    Query(description="An annotation to adjust for. May be repeated. A blank one means none."),
]
_Reference = Annotated[int | None, Query(ge=0, description="The cluster to compare with.")]
_ColourBy = Annotated[
    str | None,
    Query(description="For the map: confidence, missing views, an annotation or a feature."),
]
_WithSamples = Annotated[
    bool, Query(description="Include the sample IDs and the annotations of single samples.")
]
_LACKING = documented({409: "The job has not succeeded, or lacks what this needs."})


async def _question(
    job: SucceededJob,
    time: _Time = None,
    event: _Column = None,
    covariate: _Covariates = None,
    reference: _Reference = None,
) -> SurvivalQuestion | None:
    """None asks for what the job has stored."""
    given = list(filter(None, time or []))
    times = given[0] if len(given) == 1 else given  # one may be the short form of two
    if not (times or event or covariate) and reference is None:
        return None
    times = times or job.options.get("survival_time_from", "")
    event = event or job.options.get("survival_event_from")
    if not (times and event):
        raise InputError("Survival needs both a time and an event. Name an annotation for each.")
    named = job.options.get("survival_covariates_from", []) if covariate is None else covariate
    covariates = [*dict.fromkeys(filter(None, named))]
    return SurvivalQuestion(AskedColumns(time=times, event=event, covariates=covariates), reference)


_Question = Annotated[SurvivalQuestion | None, Depends(_question)]


@router.get("/survival", response_model=Survival, responses=other_formats("csv") | _LACKING)
async def get_survival(
    job: SucceededJob,
    gateway: Gateway,
    question: _Question,
    format: Literal["json", "csv"] = "json",
) -> Any:
    """The log-rank test over all clusters, their Kaplan-Meier curves and their hazard ratios.

    Other columns than the job's need no new fit, only its data set. The CSV has a row per cluster.
    """
    findings: Mapping[str, Any] = await _findings(job, gateway, question, "survival")
    if format == "json":
        return findings["survival"]
    rows = survival_rows(findings["survival"], findings["cluster_names"])
    return send_csv(csv_text(rows), job, "survival", findings["survival"]["notes"])


@router.get(
    "/figures/{name}", response_class=Response, responses=only_formats(*FIGURE_FORMATS) | _LACKING
)
async def get_figure(
    job: SucceededJob,
    gateway: Gateway,
    name: FigureName,
    question: _Question,
    format: FigureFormat = "svg",
    colour_by: _ColourBy = None,
) -> Response:
    """A figure that is fit to print. The survival curves take the columns that `/survival` does."""
    findings = await _findings(job, gateway, question if name == "survival" else None, name)
    colouring: Colouring = colour_by
    if name == "map" and colour_by and names_feature(findings, colour_by):
        colouring = await _on_map(job, gateway, colour_by, findings)
    exporting = gateway.exporting
    file = await exporting.helpers.admit(exporting.figure, name, findings, colouring, format)
    return send_file(file, job, name, format)


@router.get("/feature-names")
async def search_features(
    job: SucceededJob,
    gateway: Gateway,
    search: Annotated[str, Query(max_length=1000, description="A part of a name.")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
) -> FoundFeatures:
    """The features whose names hold the text, in any case, with an exact match first."""
    answering = gateway.answering
    return await answering.helpers.admit(answering.search_features, job, search, limit)


@router.get("/feature-on-map", responses=_LACKING)
async def get_feature_on_map(
    job: SucceededJob,
    gateway: Gateway,
    name: Annotated[str, Query(max_length=2000, description="FEATURE, or VIEW:FEATURE.")],
) -> FeatureOnMap:
    """One feature's value for each sample in the findings' `scatter`. It needs the data set."""
    return await _on_map(job, gateway, name, await _findings(job, gateway, None))


@router.get("/report", response_class=HTMLResponse)
async def get_report(
    job: SucceededJob, gateway: Gateway, question: _Question, with_samples: _WithSamples = False
) -> HTMLResponse:
    """The findings as one HTML file that needs no server, with the options that reproduce them.

    It holds no sample ID and no single sample's annotations, unless `with_samples` is set. It takes
    the columns that `/survival` does.
    """
    findings = await _findings(job, gateway, question)
    text = await gateway.exporting.helpers.admit(gateway.exporting.report, findings, with_samples)
    return HTMLResponse(text, headers=disposition("inline", job, "report", "html"))


@router.get("/annotated", response_class=Response, responses=only_formats("h5ad", "h5mu"))
async def get_annotated(
    job: SucceededJob, gateway: Gateway, format: Literal["h5ad", "h5mu"] = "h5ad"
) -> Response:
    """The labels, the confidence, the embedding and the map as AnnData or MuData.

    While the job's data set exists, the file also has its views and annotations.
    """
    file = await gateway.exporting.helpers.admit(gateway.exporting.annotated, job, format)
    return send_file(file, job, "annotated", format)


async def _on_map(job: Row, gateway: Gateway, name: str, findings: Findings) -> FeatureOnMap:
    answering = gateway.answering
    return await answering.helpers.admit(answering.feature_on_map, job, name, findings["scatter"])


async def _findings(
    job: SucceededJob, gateway: Gateway, question: _Question, figure: FigureName | None = None
) -> Findings:
    findings = await gateway.turns.run(read_findings, gateway.blobs, job)
    if question:
        exporting = gateway.exporting
        findings["survival"] = await exporting.helpers.admit(exporting.survival, job, question)
    try:
        if figure:
            check_figure(figure, findings)
    except InputError as error:
        raise StateError(str(error)) from None
    return findings
