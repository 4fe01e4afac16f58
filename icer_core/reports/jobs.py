"""Where a job stands."""

from typing import Literal, get_args

from typing_extensions import TypedDict

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
STATUSES = get_args(Status)
UNFINISHED, FINISHED = STATUSES[:2], STATUSES[2:]

# A job of the first three kinds makes a result. An analysis answers a question about its parent's.
Kind = Literal["fit", "edit", "apply", "ablation", "differential", "signature"]
KINDS = get_args(Kind)
RESULT_KINDS, ANALYSES = KINDS[:3], KINDS[3:]


class Progress(TypedDict):
    """Where a fit stands. ``imbalance`` is None until it is first evaluated."""

    stage: str
    epoch: int
    epochs: int
    fraction: float
    imbalance: float | None
    eta_seconds: float | None


class HistoryPoint(TypedDict):
    """One evaluation: I_psi, and psi and gamma in view order."""

    epoch: int
    imbalance: float
    shares: list[float]
    curriculum: list[float]
    losses: dict[str, float]


def why_unanswered(kind: str, error: str | None) -> str:
    """For an analysis that has failed with this ``error``, or with None was cancelled."""
    if error is None:
        return f"The job that made the {kind} was cancelled. Ask again to start another."
    return f"The job that made the {kind} failed. {error}"
