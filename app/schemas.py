"""The JSON that the routes answer with."""

from datetime import datetime
from typing import Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import Row

from icer_core.data.inspection import Inspection
from icer_core.reports import (
    Association,
    Candidate,
    Cluster,
    DatasetSummary,
    HistoryPoint,
    ImputationError,
    Marker,
    Progress,
    Scores,
    Status,
    ViewContribution,
)

Rows = list[list[float | None]]

_UNATTENDED = (
    "No worker is alive, so the job is waiting for one. Start one with `icer worker`; "
    "GET /workers lists them."
)


class Job(BaseModel):
    id: UUID
    name: str | None
    status: Status
    progress: Progress
    dataset_id: UUID | None = Field(description="Starts more jobs; null once it is deleted.")
    dataset: DatasetSummary
    options: dict[str, Any] = Field(description="Every training option, defaults included.")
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

    @classmethod
    def from_row(cls, row: Row) -> Self:
        job = cls.model_validate(row._asdict())
        if row.unattended:
            job.warnings.append(_UNATTENDED)
        return job


class JobPage(BaseModel):
    jobs: list[Job]
    next_cursor: str | None = Field(description="The next page's cursor; null on the last page.")


class Dataset(Inspection):
    """A stored data set, and how its files were read."""

    id: UUID
    name: str | None
    created_at: datetime


class DatasetPage(BaseModel):
    datasets: list[Dataset]
    next_cursor: str | None = Field(description="The next page's cursor; null on the last page.")


class Labels(BaseModel):
    """An entry per sample, in input order."""

    labels: list[int] = Field(description="The cluster, from 0; -1 for a sample with no view.")
    sample_ids: list[str]
    confidence: list[float]


class BySample(BaseModel):
    """A row per sample, in input order. The row of a sample with no view holds nulls."""

    sample_ids: list[str]
    warnings: list[str]


class Prediction(Labels):
    warnings: list[str]


class Embedding(BySample):
    embedding: Rows


class Projection(BySample):
    projection: Rows = Field(description="x and y.")


class SampleContributions(BySample):
    views: list[str]
    shares: Rows = Field(description="In the order of views. A row sums to 1.")


class ImputedView(BaseModel):
    name: str
    feature_names: list[str] | None
    values: Rows = Field(description="What was sent as it came, and estimates for the rest.")
    held_out: ImputationError


class Imputation(BySample):
    views: list[ImputedView]


class Clusters(BaseModel):
    clusters: list[Cluster]


class Candidates(BaseModel):
    n_clusters: int = Field(description="The one that was chosen, or given.")
    candidates: list[Candidate] = Field(description="Empty unless the job asked for auto.")


class Features(BaseModel):
    markers: list[Marker]


class Associations(BaseModel):
    associations: list[Association] = Field(description="The strongest first.")


class Contributions(BaseModel):
    views: list[ViewContribution]
    imbalance: float = Field(description="I_psi: 0 when all views have the same share.")


class NumberedPoint(HistoryPoint):
    """One evaluation. A later point has a larger ``seq``."""

    seq: int


class History(BaseModel):
    views: list[str] = Field(description="Their names, in the order of shares and curriculum.")
    points: list[NumberedPoint]


class Health(BaseModel):
    status: Literal["ok"]
    version: str


class Readiness(BaseModel):
    status: Literal["ok"]
    parts: list[str] = Field(description="The parts that were checked.")


class Worker(BaseModel):
    name: str
    device: str
    version: str
    alive: bool = Field(description="Whether its last heartbeat is less than a lease old.")
    busy: bool
    job_id: UUID | None = Field(description="The job that it trains, if that job is yours.")
    started_at: datetime
    heartbeat_at: datetime


class Workers(BaseModel):
    workers: list[Worker]
