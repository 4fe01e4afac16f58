"""A group's results side by side. It reads only the database, and little of that."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from statistics import fmean

import numpy as np
from sqlalchemy import Row

from icer_app.store.database import Database
from icer_app.store.groups import no_group, read_results, read_shares
from icer_app.store.results import MOST_COMPARED, compared_labels
from icer_core.equations.partitions import adjusted_rand, cross_table
from icer_core.reports.jobs import GroupRow, GroupTable


def group_table(database: Database, group: Row) -> GroupTable:
    if not (jobs := read_results(database, group.id)):  # deleted meanwhile
        raise no_group(group.id)
    shares, agreement = read_shares(database, group.id), _agreement(jobs)
    but_for_seed = [job.options | {"seed": None} for job in jobs]
    rows: list[GroupRow] = []
    for i, job in enumerate(jobs):
        others = [j for j in range(len(jobs)) if j != i]
        reseeded = [j for j in others if but_for_seed[j] == but_for_seed[i]]
        stabilities = job.stabilities or []
        rows.append(
            {
                "job_id": str(job.id),
                "name": job.name,
                "options": {axis: job.options[axis] for axis in group.grid},
                "status": job.status,
                "n_clusters": job.n_clusters,
                "stability": _mean(stabilities),
                "min_stability": min(stabilities, default=None),
                "imbalance": job.imbalance,
                "shares": shares.get(job.id) if job.status == "succeeded" else None,
                "scores": job.scores,
                "mean_agreement": _mean(agreement[i][j] for j in others),
                "seed_agreement": _mean(agreement[i][j] for j in reseeded),
                "error": job.error,
            }
        )
    return {
        "axes": list(group.grid),
        "views": [view["name"] for view in jobs[0].dataset["views"]],
        "rows": rows,
        "agreement": agreement,
        "n_compared": min(jobs[0].dataset["n_samples"], MOST_COMPARED),
    }


def _agreement(jobs: Sequence[Row]) -> list[list[float | None]]:
    """The ARI of each two, on the samples that have a cluster in both."""
    labels: dict[int, np.ndarray] = {
        i: compared_labels(job.labels) for i, job in enumerate(jobs) if job.labels is not None
    }
    matrix: list[list[float | None]] = [[None] * len(jobs) for _ in jobs]
    for i in labels:
        matrix[i][i] = 1.0
    for i, j in combinations(labels, 2):
        table = cross_table(labels[i], labels[j], (jobs[i].n_clusters, jobs[j].n_clusters))
        if table.any():
            matrix[i][j] = matrix[j][i] = adjusted_rand(table)
    return matrix


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
