"""The JSON that the routes answer with, and the description of the JSON that they take."""

import json
from datetime import datetime
from types import GenericAlias
from typing import Annotated, Any, Literal, cast, get_type_hints
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, create_model

from icer_app.uploads.grid import EXAMPLE
from icer_app.uploads.submission import JobForm, Named, Tagged
from icer_core.data.inspection import Inspection
from icer_core.export.declarations import LABELS, ByView, Matrix, Shape, Table
from icer_core.option_set import OptionSet
from icer_core.options import Options
from icer_core.reports.annotations import Association
from icer_core.reports.clusters import AlternativeSummary, Scores
from icer_core.reports.counts import Resolution
from icer_core.reports.edits import Step
from icer_core.reports.features import DifferentialRow
from icer_core.reports.findings import Findings
from icer_core.reports.jobs import HistoryPoint, Kind, Progress, Status, StatusCounts
from icer_core.reports.options import DescribedAs, FitOptions
from icer_core.reports.views import DatasetSummary, ImputationError

Rows = list[list[float | None]]


class Job(BaseModel):
    id: UUID
    name: str | None
    owner: str = Field(description="Empty where the service has no keys.")
    tags: list[str] = Field(description="An edit and an analysis have their parent's.")
    group: UUID | None = Field(
        validation_alias="group_id", description="The group whose grid made it."
    )
    kind: Kind = Field(
        description="A fit, an edit and an apply have a result. The others are analyses: the work "
        "that a GET of the parent's route of that name has queued."
    )
    parent: UUID | None = Field(
        validation_alias="parent_id", description="The job that it starts from, deleted or not."
    )
    family: UUID = Field(
        validation_alias="family_id", description="The first job of its line of edits."
    )
    edits: list[Step] = Field(description="The steps that led to it, oldest first.")
    question: dict[str, Any] | None = Field(description="What was asked of the parent.")
    status: Status
    queue_position: int | None = Field(
        description="In a queued job, its place among those of all owners. 1 is next."
    )
    progress: Progress
    dataset_id: UUID | None = Field(description="Starts more jobs; null once it is deleted.")
    dataset: DatasetSummary
    options: FitOptions = Field(description="Every training option, defaults included.")
    n_clusters: int | None = Field(description="Set on success: K as given, or as auto chose it.")
    warnings: list[str]
    error: str | None = Field(description="Why the job failed, and what to do about it.")
    scores: Scores | None = Field(description="Set on success, if the file had true labels.")
    device: str | None = Field(description="Where the latest attempt ran.")
    version: str = Field(description="The version of ICER that trained, or accepted, the job.")
    attempt: int = Field(description="How many times a worker has taken the job.")
    crashes: int = Field(description="The attempts that were cut short. The third fails the job.")
    created_at: datetime
    started_at: datetime | None = Field(description="The start of the latest attempt.")
    finished_at: datetime | None


class JobName(OptionSet):
    name: str | None = Field(
        None,
        max_length=200,
        pattern=r"^[^\x00-\x1f]*$",
        description="Your own name for the new job, on one line. By default, its parent's.",
    )


class JobPage(BaseModel):
    jobs: list[Job]
    next_cursor: str | None = Field(description="The next page's cursor; null on the last page.")


_AXES: dict[str, Any] = {
    name: (GenericAlias(list, field.annotation), None)
    for name, field in Options.model_fields.items()
}
Grid = create_model("Grid", __doc__="The options that vary, each with its values.", **_AXES)


class _FitRequest(Options, Tagged, Named):
    """For OpenAPI alone. What checks a request is in ``icer_app.uploads``."""

    dataset_id: UUID = Field(description="A stored data set.")
    n_clusters: Annotated[int, Field(ge=2, le=1000)] | Literal["auto"] = Field(
        cast(Any, None),
        description="K, or auto. It is needed, unless grid or model_from stands in.",
    )


class JobRequest(_FitRequest):
    """A job on a stored data set. Only a form can carry files."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"dataset_id": "ID", "n_clusters": 3}]}
    )
    model_from: UUID | None = Field(
        None, description=JobForm.model_fields["model_from"].description
    )


class GroupRequest(_FitRequest):
    """A job for each combination in `grid`. The options beside it are for all of the jobs."""

    model_config = ConfigDict(json_schema_extra={"examples": [json.loads(EXAMPLE)]})
    grid: Grid


class Group(BaseModel):
    """The jobs that one grid has made. It goes with the last of them."""

    id: UUID
    name: str | None
    owner: str
    tags: list[str]
    dataset_id: UUID | None = Field(description="Null once the data set is deleted.")
    grid: Annotated[dict[str, list[Any]], DescribedAs(Grid)]
    jobs: list[UUID] = Field(description="Those that still exist. The last axis varies fastest.")
    counts: StatusCounts
    finished: bool = Field(description="Whether none of its jobs is queued or running.")
    created_at: datetime


class GroupPage(BaseModel):
    groups: list[Group]
    next_cursor: str | None = Field(description="The next page's cursor; null on the last page.")


class Dataset(Inspection):
    """A stored data set, and how its files were read."""

    id: UUID
    name: str | None
    created_at: datetime


class DatasetPage(BaseModel):
    datasets: list[Dataset]
    next_cursor: str | None = Field(description="The next page's cursor; null on the last page.")


class ImputedView(BaseModel):
    name: str
    feature_names: list[str] | None
    values: Rows = Field(description="What was sent as it came, and estimates for the rest.")
    held_out: ImputationError


class NumberedPoint(HistoryPoint):
    """One evaluation. A later point has a larger ``seq``."""

    seq: int


class History(BaseModel):
    views: list[str] = Field(description="Their names, in the order of shares and curriculum.")
    points: list[NumberedPoint]


class Renaming(BaseModel):
    name: str | None = Field(max_length=200, pattern=r"^[^\x00-\x1f]*$", description="One line.")


class FoundSample(BaseModel):
    sample_id: str
    label: int = Field(description="The cluster, from 0; -1 for a sample with no view.")
    confidence: float


class FoundSamples(BaseModel):
    samples: list[FoundSample]
    more: bool = Field(description="Whether more samples match than the limit.")


class Verdict(BaseModel):
    verdict: str


class Alternative(AlternativeSummary):
    """Another clustering. `labels` are in input order, and `shares` in the order of the views."""

    labels: list[int]


class Alternatives(BaseModel):
    alternatives: list[Alternative] = Field(description="The best first.")
    sample_ids: list[str]


class LabelledResolution(Resolution):
    """The clustering at one K. `labels` are in input order."""

    labels: list[int]


class Resolutions(BaseModel):
    resolutions: list[LabelledResolution] = Field(description="By rising K; none if K was given.")
    sample_ids: list[str]


class DifferentialTable(BaseModel):
    differential: list[DifferentialRow] = Field(
        description="By cluster and view, and within those by falling statistic."
    )
    notes: list[str] = Field(description="Why some have no p-value.")
    cluster_names: list[str | None] | None


class Characteristics(BaseModel):
    columns: list[str]
    rows: list[list[str | float | None]] = Field(description="As a paper prints them.")
    characteristics: list[Association] = Field(description="The numbers behind the rows.")
    cluster_names: list[str | None] | None


class Health(BaseModel):
    status: Literal["ok"]
    version: str


class Readiness(BaseModel):
    status: Literal["ok"]
    parts: list[str] = Field(description="The parts that were checked.")
    degraded: list[str] = Field([], description="Those that are down, though jobs still run.")


class OwnerUsage(BaseModel):
    owner: str
    queued: int
    running: int
    jobs: int
    datasets: int
    stored_bytes: int = Field(description="Of the data sets' and the results' files.")


class Quotas(BaseModel):
    """For one owner. Null is no limit."""

    max_queued_jobs: int
    max_running_jobs: int | None
    max_stored_bytes: int | None


class Usage(BaseModel):
    operator: bool = Field(description="Whether you are one, and so see every owner.")
    limits: Quotas
    owners: list[OwnerUsage]


class Worker(BaseModel):
    name: str
    device: str
    version: str
    alive: bool = Field(description="Whether its last heartbeat is less than a lease old.")
    busy: bool
    job_id: UUID | None = Field(description="The job that it trains, if you may see that job.")
    started_at: datetime
    heartbeat_at: datetime


class Workers(BaseModel):
    workers: list[Worker]


def sample_schema(name: str, shape: Shape, warnings: bool) -> type[BaseModel]:
    fields: dict[str, Any] = {"sample_ids": list[str]}
    if warnings:
        fields["warnings"] = list[str]
    if isinstance(shape, ByView):
        fields["views"] = list[ImputedView]
    elif isinstance(shape, Matrix):
        if shape.headings_key:
            fields[shape.headings_key] = list[str]
        fields[shape.key] = Rows, Field(description=shape.description)
    else:
        for c in shape:
            item = c.type | None if c.optional else c.type
            fields[c.key] = GenericAlias(list, item), Field(description=c.description)
    doc = "An entry per sample, in input order."
    nulls = "" if isinstance(shape, tuple) else " The row of a sample with no view holds nulls."
    if shape is LABELS:
        names = Field(None, description="By label. Only if clusters have names.")
        dropped = Field(None, description="Only if an edit has dropped clusters.")
        fields |= {"cluster_names": (list[str | None], names), "dropped": (list[bool], dropped)}
    return create_model(name, __doc__=doc + nulls, **fields)


def table_schema(table: Table) -> type[BaseModel]:
    name = f"{table.record.__name__}Table"
    types = get_type_hints(Findings)
    fields: dict[str, Any] = {key: types[key] for key in table.extras}
    return create_model(name, **fields, **{table.json_key: types[table.name]})
