"""The tables. Every change here needs a migration; a test compares the two."""

from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.engine.default import DefaultExecutionContext

from icer_app.store.clock import UtcDateTime
from icer_core.reports.jobs import STATUSES

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# The order of arrival. SQLite counts up only in a column declared as INTEGER, which is 64-bit.
_SEQ = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _own_id(context: DefaultExecutionContext) -> UUID:
    return context.get_current_parameters()["id"]


datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("seq", _SEQ, primary_key=True),
    sa.Column("id", sa.Uuid, nullable=False, unique=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("kept", sa.Boolean, nullable=False),  # if not, it goes with the last of its jobs
    sa.Column("inspection", sa.JSON, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("n_bytes", sa.BigInteger),  # null for a file of 0.1, until the sweep has measured it
    sa.Column("checksum", sa.Text),
    sa.Index(None, "owner", "kept", "seq"),
    sqlite_autoincrement=True,
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("seq", _SEQ, primary_key=True),
    sa.Column("id", sa.Uuid, nullable=False, unique=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("dataset_id", sa.ForeignKey("datasets.id", ondelete="SET NULL"), index=True),
    sa.Column("dataset", sa.JSON, nullable=False),  # its summary, which outlives the data set
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("progress", sa.JSON, nullable=False),
    sa.Column("warnings", sa.JSON, nullable=False),
    sa.Column("scores", sa.JSON(none_as_null=True)),
    sa.Column("n_clusters", sa.Integer),  # as fitted, where the options may say auto
    sa.Column("imbalance", sa.Double),
    sa.Column("error", sa.Text),
    sa.Column("device", sa.Text),
    sa.Column("version", sa.Text, nullable=False),  # of ICER at submission, then at the last claim
    sa.Column("attempt", sa.Integer, nullable=False, server_default="0"),  # fences stale workers
    sa.Column("crashes", sa.Integer, nullable=False, server_default="0"),
    sa.Column("worker", sa.Text),
    sa.Column("lease_expires_at", UtcDateTime),
    sa.Column("checkpoint", sa.Text),  # the key of the file that the next attempt resumes from
    sa.Column("idempotency_key", sa.Text),
    sa.Column("request_digest", sa.Text),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("queued_at", UtcDateTime, nullable=False),  # the start of its latest wait
    sa.Column("started_at", UtcDateTime),  # of the latest attempt
    sa.Column("finished_at", UtcDateTime),
    sa.Column("n_bytes", sa.BigInteger),  # of its result files
    sa.Column("checksums", sa.JSON),  # by file
    sa.Column("file_stem", sa.Text),  # of its result files; null if ICER 0.1 or 0.2 stored them
    sa.Column("kind", sa.Text, nullable=False, server_default="fit"),
    sa.Column("parent_id", sa.Uuid, index=True),  # no foreign key, since a child outlives it
    sa.Column("family_id", sa.Uuid, index=True, default=_own_id),  # the first of its line of edits
    sa.Column("edits", sa.JSON, default=list),  # the steps that led to it
    sa.Column("question", sa.JSON(none_as_null=True)),  # what it is to do with the parent's result
    sa.Column("source", sa.JSON(none_as_null=True)),  # where that result's files are
    sa.Column("tags", sa.JSON, default=list),
    sa.Column("group_id", sa.Uuid, index=True),  # SQLite cannot add a foreign key to a table
    sa.CheckConstraint(f"status IN {STATUSES}", name="status"),
    sa.UniqueConstraint("owner", "idempotency_key"),
    sa.Index(None, "status", "owner", "seq"),
    sa.Index(None, "owner", "seq"),
    sa.Index(None, "owner", "started_at"),
    sa.Index(None, "finished_at"),
    sqlite_autoincrement=True,  # never reuse a seq, since cursors hold them
)

groups = sa.Table(
    "job_groups",
    metadata,
    sa.Column("seq", _SEQ, primary_key=True),
    sa.Column("id", sa.Uuid, nullable=False, unique=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("tags", sa.JSON, nullable=False),
    sa.Column("dataset_id", sa.ForeignKey("datasets.id", ondelete="SET NULL"), index=True),
    sa.Column("grid", sa.JSON, nullable=False),  # the values of each option that varies
    sa.Column("idempotency_key", sa.Text),
    sa.Column("request_digest", sa.Text),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.UniqueConstraint("owner", "idempotency_key"),
    sa.Index(None, "owner", "seq"),
    sqlite_autoincrement=True,
)


def _job_key() -> sa.Column[int]:
    return sa.Column("job_seq", sa.ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True)


labels = sa.Table(
    "labels",
    metadata,
    _job_key(),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("sample_id", sa.Text, nullable=False),
    sa.Column("label", sa.Integer, nullable=False),
    sa.Column("confidence", sa.Double, nullable=False),
)

contributions = sa.Table(
    "contributions",
    metadata,
    _job_key(),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("shapley", sa.Double, nullable=False),
    sa.Column("share", sa.Double, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),  # the other fields of a ViewContribution
)

history = sa.Table(
    "history",
    metadata,
    _job_key(),
    sa.Column("seq", sa.BigInteger, primary_key=True),
    sa.Column("epoch", sa.Integer, nullable=False),
    sa.Column("imbalance", sa.Double, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),  # the other fields of a HistoryPoint
    sa.UniqueConstraint("job_seq", "epoch"),
)

# What a group's table needs of a result, so that it opens no file and reads no row of labels.
group_results = sa.Table(
    "group_results",
    metadata,
    _job_key(),
    sa.Column("stabilities", sa.JSON, nullable=False),
    sa.Column("labels", sa.LargeBinary, nullable=False),  # of the samples that are compared
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("device", sa.Text, nullable=False),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("started_at", UtcDateTime, nullable=False),
    sa.Column("heartbeat_at", UtcDateTime, nullable=False),
    sa.Column("alive_until", UtcDateTime, nullable=False),
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("withdrawn_at", UtcDateTime),
)

# Histograms of all that ever happened. Counting job rows would go down as jobs are erased.
durations = sa.Table(
    "tallies",
    metadata,
    sa.Column("event", sa.Text, primary_key=True),
    sa.Column("outcome", sa.Text, primary_key=True),
    sa.Column("up_to_seconds", sa.Double, primary_key=True),
    sa.Column("n", sa.BigInteger, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
)

# One row, which icer_app.store.installation compares with the storage's marker.
installation = sa.Table(
    "installation",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("token", sa.Uuid),  # null until the database is first bound
)

# Where each owner's events end, also once they have all been forgotten. See icer_app.store.events.
feeds = sa.Table(
    "feeds",
    metadata,
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("number", sa.BigInteger, nullable=False),
    sa.Column("token", sa.Text, nullable=False),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("token", sa.Text, nullable=False),
    sa.Column("previous_token", sa.Text, nullable=False),
    sa.Column("job_id", sa.Uuid, nullable=False),  # no foreign key, since it outlives the job
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("group_id", sa.Uuid),
    sa.Column("created_at", UtcDateTime, nullable=False),
)
