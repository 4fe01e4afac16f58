"""The data of the server-sent events."""

from typing import Literal

from typing_extensions import TypedDict

from icer_core.reports.jobs import Kind, Progress, Status

Departure = Literal["deleted", "transferred"]


class PositionEvent(TypedDict):
    """Where the stream stands. Pass it as ``after`` to resume from here."""

    position: str


class StatusEvent(TypedDict):
    """A job has changed. Once it is deleted or transferred, it has no name, tags or error."""

    job_id: str
    status: Literal[Status, Departure]
    kind: Kind
    attempt: int
    group: str | None
    time: str
    name: str | None
    tags: list[str]
    error: str | None


class ProgressEvent(TypedDict):
    """Where one of the owner's running jobs stands."""

    job_id: str
    progress: Progress


class JobProgressEvent(Progress):
    """Where the job stands, in its own stream."""

    status: Status
