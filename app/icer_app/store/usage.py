"""What each owner uses, and the quota on what one stores."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, Row, Select, case, func, literal, select, union_all, update

from icer_app.store import keys
from icer_app.store.blobs import Blobs
from icer_app.store.database import Database
from icer_app.store.tables import datasets, jobs
from icer_core.errors import LimitError
from icer_core.reports.jobs import RESULT_KINDS


def read_usage(database: Database, owner: str | None = None) -> Sequence[Row]:
    """A row for each owner who has a job or a data set, or for this one."""
    return database.rows(_usage(owner))


def check_storage_quota(connection: Connection, owner: str, more: int, limit: int | None) -> None:
    """Refuse ``more`` bytes. A job's results are counted once it has them, and never refused."""
    if limit is None:
        return
    used = int(row.stored_bytes) if (row := connection.execute(_usage(owner)).first()) else 0
    if used + more > limit:
        raise LimitError(
            f"You store {used:,} bytes, this would add {more:,}, and the limit is {limit:,}. "
            "Delete jobs or data sets, or raise ICER_MAX_STORED_BYTES."
        )


def measure_old_files(database: Database, blobs: Blobs) -> Iterator[None]:
    """Record the sizes that ICER 0.1 did not. It yields after each, so that it can be stopped."""
    for table, unsized in ((datasets, ()), (jobs, (jobs.c.status == "succeeded",))):
        for row in database.rows(select(table).where(table.c.n_bytes.is_(None), *unsized)):
            if table is datasets:
                files = [keys.dataset_key(row.id)]
            else:
                files = [keys.result_key(keys.stem_of(row), x) for x in keys.RESULT_FILES]
            n_bytes = sum(map(blobs.size, files))
            with database.write() as connection:
                connection.execute(
                    update(table).where(table.c.id == row.id).values(n_bytes=n_bytes)
                )
            yield


def _usage(owner: str | None) -> Select:
    def count(status: str) -> object:
        return case((jobs.c.status == status, 1), else_=0).label(status)

    one, none = literal(1), literal(0)
    listed = case((jobs.c.kind.in_(RESULT_KINDS), 1), else_=0)  # as GET /jobs lists them
    counts = count("queued"), count("running"), listed.label("jobs"), none.label("datasets")
    parts = [
        select(jobs.c.owner, *counts, func.coalesce(jobs.c.n_bytes, 0).label("stored_bytes")),  # type: ignore[call-overload]
        select(datasets.c.owner, none, none, none, one, func.coalesce(datasets.c.n_bytes, 0)),
    ]
    if owner is not None:
        parts = [part.where(part.selected_columns.owner == owner) for part in parts]
    name, *columns = union_all(*parts).subquery().c
    return select(name, *(func.sum(c).label(c.name) for c in columns)).group_by(name).order_by(name)
