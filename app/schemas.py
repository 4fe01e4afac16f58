"""The JSON that the routes answer with."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from app.store.tables import Status
from icer_core.reports import DatasetSummary, HistoryPoint, Progress, Scores, ViewContribution


class Job(BaseModel):
    id: UUID
    name: str | None
    status: Status
    progress: Progress
    dataset: DatasetSummary
    options: dict[str, Any] = Field(description="Every training option, defaults included.")
    warnings: list[str]
    error: str | None = Field(description="Why the job failed, and what to do about it.")
    scores: Scores | None = Field(description="Set on success, if the file had true labels.")
    device: str | None = Field(description="Where the latest attempt ran.")
    version: str = Field(description="The version of ICER that trained, or accepted, the job.")
    attempt: int = Field(description="How many times a worker has taken the job.")
    created_at: datetime
    started_at: datetime | None = Field(description="The start of the latest attempt.")
    finished_at: datetime | None


class JobPage(BaseModel):
    jobs: list[Job]
    next_cursor: str | None = Field(description="The next page's cursor; null on the last page.")


class Labels(BaseModel):
    """An entry per sample, in input order."""

    labels: list[int] = Field(description="The cluster, from 0; -1 for a sample with no view.")
    sample_ids: list[str]
    confidence: list[float]


class Contributions(BaseModel):
    views: list[ViewContribution]
    imbalance: float = Field(description="I_psi: 0 when all views have the same share.")


class NumberedPoint(HistoryPoint):
    """One evaluation. A later point has a larger ``seq``."""

    seq: int


class History(BaseModel):
    points: list[NumberedPoint]


class Health(BaseModel):
    status: Literal["ok"]
    version: str
