"""Adding jobs and looking them up, always within one owner's."""

from dataclasses import dataclass
from uuid import UUID, uuid4

from sqlalchemy import RowMapping, func, insert, select

from app.store.clock import now
from app.store.database import Database
from app.store.tables import Status, datasets, jobs
from icer_core import __version__
from icer_core.options import Options
from icer_core.reports import DatasetSummary, Progress

_JOBS = select(jobs, datasets.c.summary.label("dataset")).join(datasets)


@dataclass(frozen=True)
class StoredDataset:
    """A data set whose canonical file is in place."""

    id: UUID
    blob: str
    summary: DatasetSummary
    warnings: list[str]


def no_progress(stage: str) -> Progress:
    """The progress of a job whose fit has reported nothing."""
    return {
        "stage": stage,
        "epoch": 0,
        "epochs": 0,
        "fraction": 0.0,
        "imbalance": None,
        "eta_seconds": None,
    }


def add_job(
    database: Database, owner: str, dataset: StoredDataset, options: Options, name: str | None
) -> RowMapping:
    """Commit a data set and a queued job on it."""
    job_id = uuid4()
    with database.write() as connection:
        connection.execute(insert(datasets).values(**vars(dataset), owner=owner, created_at=now()))
        connection.execute(
            insert(jobs).values(
                id=job_id,
                owner=owner,
                name=name,
                status="queued",
                dataset_id=dataset.id,
                options=options.model_dump(mode="json"),
                progress=no_progress("queued"),
                warnings=dataset.warnings,
                version=__version__,
                created_at=now(),
            )
        )
        return connection.execute(_JOBS.where(jobs.c.id == job_id)).mappings().one()


def find_job(database: Database, owner: str, job_id: UUID) -> RowMapping | None:
    query = _JOBS.where(jobs.c.owner == owner, jobs.c.id == job_id)
    with database.read() as connection:
        return connection.execute(query).mappings().one_or_none()


def list_jobs(
    database: Database,
    owner: str,
    limit: int,
    status: Status | None = None,
    before_seq: int | None = None,
) -> list[RowMapping]:
    """Newest first."""
    query = _JOBS.where(jobs.c.owner == owner).order_by(jobs.c.seq.desc()).limit(limit)
    if status is not None:
        query = query.where(jobs.c.status == status)
    if before_seq is not None:
        query = query.where(jobs.c.seq < before_seq)
    with database.read() as connection:
        return list(connection.execute(query).mappings())


def count_queued(database: Database) -> int:
    """Over all owners."""
    with database.read() as connection:
        return connection.execute(
            select(func.count()).where(jobs.c.status == "queued")
        ).scalar_one()
