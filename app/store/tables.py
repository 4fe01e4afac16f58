"""The tables. Every change here needs a migration; a test compares the two."""

from typing import Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    false,
)

from app.store.clock import UtcDateTime

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", Uuid, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("blob", Text, nullable=False),  # the key of its canonical file
    Column("summary", JSON, nullable=False),
    Column("warnings", JSON, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    # The order of arrival. SQLite counts up only in a column declared as INTEGER, which is 64-bit.
    Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", Uuid, nullable=False, unique=True),
    Column("owner", Text, nullable=False),
    Column("name", Text),
    Column("status", Text, nullable=False),
    Column("dataset_id", ForeignKey("datasets.id"), nullable=False, index=True),
    Column("options", JSON, nullable=False),
    Column("progress", JSON, nullable=False),
    Column("warnings", JSON, nullable=False),
    Column("scores", JSON(none_as_null=True)),
    Column("imbalance", Double),
    Column("error", Text),
    Column("device", Text),
    Column("version", Text, nullable=False),  # of the ICER that accepted, then trained, the job
    Column("attempt", Integer, nullable=False, server_default="0"),  # fences a worker's writes
    Column("crashes", Integer, nullable=False, server_default="0"),
    Column("worker", Text),
    Column("lease_expires_at", UtcDateTime),
    Column("cancel_requested", Boolean, nullable=False, server_default=false()),
    Column("idempotency_key", Text),
    Column("request_digest", Text),
    Column("history_seq", BigInteger, nullable=False, server_default="0"),  # of its last point
    Column("created_at", UtcDateTime, nullable=False),
    Column("started_at", UtcDateTime),  # of the latest attempt
    Column("finished_at", UtcDateTime),
    CheckConstraint(
        "status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", name="status"
    ),
    UniqueConstraint("owner", "idempotency_key"),
    Index(None, "status", "owner", "seq"),
    Index(None, "owner", "seq"),
    Index(None, "owner", "started_at"),
    sqlite_autoincrement=True,  # never reuse a seq, since cursors hold them
)


def _job_key() -> Column[int]:
    return Column("job_seq", ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True)


labels = Table(
    "labels",
    metadata,
    _job_key(),
    Column("position", BigInteger, primary_key=True),
    Column("sample_id", Text, nullable=False),
    Column("label", Integer, nullable=False),
    Column("confidence", Double, nullable=False),
)

contributions = Table(
    "contributions",
    metadata,
    _job_key(),
    Column("position", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("shapley", Double, nullable=False),
    Column("share", Double, nullable=False),
    Column("details", JSON, nullable=False),  # the other fields of a ViewContribution
)

history = Table(
    "history",
    metadata,
    _job_key(),
    Column("seq", BigInteger, primary_key=True),
    Column("epoch", Integer, nullable=False),
    Column("imbalance", Double, nullable=False),
    Column("details", JSON, nullable=False),  # the other fields of a HistoryPoint
)
