"""The tables. Every change here needs a migration; a test compares the two."""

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
)

from app.store.clock import UtcDateTime
from icer_core.reports import STATUSES

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# The order of arrival. SQLite counts up only in a column declared as INTEGER, which is 64-bit.
_SEQ = BigInteger().with_variant(Integer, "sqlite")

datasets = Table(
    "datasets",
    metadata,
    Column("seq", _SEQ, primary_key=True),
    Column("id", Uuid, nullable=False, unique=True),
    Column("owner", Text, nullable=False),
    Column("name", Text),
    Column("kept", Boolean, nullable=False),  # if not, it came with a job and goes with its last
    Column("inspection", JSON, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
    Index(None, "owner", "kept", "seq"),
    sqlite_autoincrement=True,
)

jobs = Table(
    "jobs",
    metadata,
    Column("seq", _SEQ, primary_key=True),
    Column("id", Uuid, nullable=False, unique=True),
    Column("owner", Text, nullable=False),
    Column("name", Text),
    Column("status", Text, nullable=False),
    Column("dataset_id", ForeignKey("datasets.id", ondelete="SET NULL"), index=True),
    Column("dataset", JSON, nullable=False),  # its summary, which outlives the data set
    Column("options", JSON, nullable=False),
    Column("progress", JSON, nullable=False),
    Column("warnings", JSON, nullable=False),
    Column("scores", JSON(none_as_null=True)),
    Column("n_clusters", Integer),  # as fitted, where the options may say auto
    Column("imbalance", Double),
    Column("error", Text),
    Column("device", Text),
    Column("version", Text, nullable=False),  # of the ICER that accepted, then trained, the job
    Column("attempt", Integer, nullable=False, server_default="0"),  # fences a worker's writes
    Column("crashes", Integer, nullable=False, server_default="0"),
    Column("worker", Text),
    Column("lease_expires_at", UtcDateTime),
    Column("checkpoint", Text),  # the key of the file that the next attempt resumes from
    Column("idempotency_key", Text),
    Column("request_digest", Text),
    Column("created_at", UtcDateTime, nullable=False),
    Column("queued_at", UtcDateTime, nullable=False),  # the start of its latest wait
    Column("started_at", UtcDateTime),  # of the latest attempt
    Column("finished_at", UtcDateTime),
    CheckConstraint(f"status IN {STATUSES}", name="status"),
    UniqueConstraint("owner", "idempotency_key"),
    Index(None, "status", "owner", "seq"),
    Index(None, "owner", "seq"),
    Index(None, "owner", "started_at"),
    Index(None, "finished_at"),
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
    UniqueConstraint("job_seq", "epoch"),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("device", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("started_at", UtcDateTime, nullable=False),
    Column("heartbeat_at", UtcDateTime, nullable=False),
    Column("alive_until", UtcDateTime, nullable=False),
)

# Histograms of all that ever happened. Counting job rows would go down as jobs are erased.
durations = Table(
    "tallies",
    metadata,
    Column("event", Text, primary_key=True),
    Column("outcome", Text, primary_key=True),
    Column("up_to_seconds", Double, primary_key=True),
    Column("n", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
)

# One row, which app.store.installation compares with the storage's marker.
installation = Table(
    "installation",
    metadata,
    Column("id", Uuid, primary_key=True),
    Column("token", Uuid),  # null until the database is first bound
)
