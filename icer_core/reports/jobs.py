"""Where a job stands, and how the jobs of a group compare."""

import json
from typing import Any, Literal, get_args

from typing_extensions import TypedDict

from icer_core.reports.clusters import Scores
from icer_core.reports.options import FitOptions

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


class StatusCounts(TypedDict):
    queued: int
    running: int
    succeeded: int
    failed: int
    cancelled: int


class GroupRow(TypedDict):
    """One job, with the ``options`` that vary. Its figures are None until it has succeeded.

    ``stability`` is the mean over its clusters. ``mean_agreement`` is its mean ARI with the other
    jobs, and ``seed_agreement`` with those that differ from it only in the seed.
    """

    job_id: str
    name: str
    options: FitOptions
    status: Status
    n_clusters: int | None
    stability: float | None
    min_stability: float | None
    imbalance: float | None
    shares: dict[str, float] | None
    scores: Scores | None
    mean_agreement: float | None
    seed_agreement: float | None
    error: str | None


class GroupTable(TypedDict):
    """``agreement`` is the ARI of each two ``rows``, or None unless both have succeeded.

    It is taken on ``n_compared`` samples, less those that lack a cluster in either job.
    """

    axes: list[str]
    views: list[str]
    rows: list[GroupRow]
    agreement: list[list[float | None]]
    n_compared: int


def group_table_rows(table: GroupTable) -> list[list[Any]]:
    """The headings, and a row for each job. The fitted K is ``k``, as n_clusters may be an axis."""
    records = [_flat(row, table) for row in table["rows"]]
    return [list(records[0]), *(list(record.values()) for record in records)]


def _flat(row: GroupRow, table: GroupTable) -> dict[str, Any]:
    return {
        "job_id": row["job_id"],
        "name": row["name"],
        **{axis: _as_cell(row["options"][axis]) for axis in table["axes"]},
        "status": row["status"],
        "k": row["n_clusters"],
        "stability": row["stability"],
        "min_stability": row["min_stability"],
        "imbalance": row["imbalance"],
        **{f"share_{view}": (row["shares"] or {}).get(view) for view in table["views"]},
        **dict.fromkeys(Scores.__annotations__),
        **(row["scores"] or {}),
        "mean_agreement": row["mean_agreement"],
        "seed_agreement": row["seed_agreement"],
        "error": row["error"],
    }


def _as_cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def why_unanswered(kind: str, error: str | None) -> str:
    """For an analysis that has failed with this ``error``, or with None was cancelled."""
    if error is None:
        return f"The job that made the {kind} was cancelled. Ask again to start another."
    return f"The job that made the {kind} failed. {error}"
