"""Adding data sets and looking them up, always within one owner's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from sqlalchemy import Connection, Row, Select, exists, insert, select, update

from icer_app.store.api_keys import check_may_add
from icer_app.store.blobs import Blobs
from icer_app.store.checksums import check_file
from icer_app.store.clock import now
from icer_app.store.database import Database, advisory_lock
from icer_app.store.errors import NotFoundError
from icer_app.store.keys import dataset_key
from icer_app.store.tables import datasets, jobs
from icer_app.store.usage import check_storage_quota
from icer_core.data.inspection import Inspection

# One that is not kept goes with its last job, so without any job it is a draft that may expire.
UNUSED = ~exists().where(jobs.c.dataset_id == datasets.c.id)


@dataclass(frozen=True)
class StoredDataset:
    """A data set whose canonical file is in place, and which has no row yet."""

    id: UUID
    inspection: Inspection
    n_bytes: int = 0
    checksum: str | None = None


def add_dataset(
    database: Database,
    owner: str,
    dataset: StoredDataset,
    name: str | None,
    max_stored: int | None = None,
    *,
    is_draft: bool = False,
) -> Row:
    """Commit a data set that stays until it is deleted. A draft needs a name or a job for that."""
    with database.write() as connection:
        lock_owner(connection, owner)
        check_may_add(connection, owner)
        check_storage_quota(connection, owner, dataset.n_bytes, max_stored)
        return insert_dataset(connection, owner, dataset, name, kept=bool(name) or not is_draft)


def keep_if_draft(connection: Connection, dataset_id: UUID) -> None:
    """Call this before the data set gets a job."""
    connection.execute(
        update(datasets).where(datasets.c.id == dataset_id, UNUSED).values(kept=True)
    )


def lock_owner(connection: Connection, owner: str) -> None:
    """One owner's jobs and data sets are added and erased one at a time."""
    advisory_lock(connection, f"owner {owner}")


def insert_dataset(
    connection: Connection, owner: str, dataset: StoredDataset, name: str | None, *, kept: bool
) -> Row:
    row = {**vars(dataset), "owner": owner, "name": name, "kept": kept, "created_at": now()}
    return connection.execute(insert(datasets).values(row).returning(datasets)).one()


def get_dataset(database: Database, owner: str, dataset_id: UUID) -> Row:
    if not (rows := database.rows(select_dataset(owner, dataset_id))):
        raise no_dataset(dataset_id)
    return rows[0]


def rename_dataset(database: Database, owner: str, dataset_id: UUID, name: str | None) -> Row:
    """With a name, one that came with a job also stays until it is deleted."""
    values = {"name": name, "kept": True} if name else {"name": None}
    statement = update(datasets).where(datasets.c.owner == owner, datasets.c.id == dataset_id)
    with database.write() as connection:
        row = connection.execute(statement.values(values).returning(datasets)).one_or_none()
    if row is None:
        raise no_dataset(dataset_id)
    return row


@contextmanager
def fetch_dataset(database: Database, blobs: Blobs, owner: str, dataset_id: UUID) -> Iterator[Path]:
    row = get_dataset(database, owner, dataset_id)
    try:
        with blobs.fetch(key := dataset_key(dataset_id)) as canonical:
            check_file(canonical, key, row.checksum)
            yield canonical
    except FileNotFoundError:  # deleted meanwhile
        raise no_dataset(dataset_id) from None


def list_datasets(
    database: Database, owner: str, limit: int, before_seq: int | None = None
) -> Sequence[Row]:
    """Newest first, without those that came with a job."""
    query = select(datasets).where(datasets.c.owner == owner, datasets.c.kept | UNUSED)
    if before_seq is not None:
        query = query.where(datasets.c.seq < before_seq)
    return database.rows(query.order_by(datasets.c.seq.desc()).limit(limit))


def select_dataset(owner: str, dataset_id: UUID) -> Select:
    return select(datasets).where(datasets.c.owner == owner, datasets.c.id == dataset_id)


def no_dataset(dataset_id: UUID | str) -> NotFoundError:
    return NotFoundError(f"There is no data set {str(dataset_id)!r:.80}. GET /datasets lists them.")
