"""Data sets, jobs and their results, workers and tallies."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_TIME = sa.DateTime(timezone=True)
_SEQ = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "datasets",
        sa.Column("seq", _SEQ, nullable=False),
        sa.Column("id", sa.Uuid, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("kept", sa.Boolean, nullable=False),
        sa.Column("inspection", sa.JSON, nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.PrimaryKeyConstraint("seq", name="pk_datasets"),
        sa.UniqueConstraint("id", name="uq_datasets_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_datasets_owner_kept_seq", "datasets", ["owner", "kept", "seq"])
    op.create_table(
        "jobs",
        sa.Column("seq", _SEQ, nullable=False),
        sa.Column("id", sa.Uuid, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("dataset_id", sa.Uuid),
        sa.Column("dataset", sa.JSON, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("progress", sa.JSON, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("scores", sa.JSON),
        sa.Column("n_clusters", sa.Integer),
        sa.Column("imbalance", sa.Double),
        sa.Column("error", sa.Text),
        sa.Column("device", sa.Text),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False, server_default="0"),
        sa.Column("crashes", sa.Integer, nullable=False, server_default="0"),
        sa.Column("worker", sa.Text),
        sa.Column("lease_expires_at", _TIME),
        sa.Column("checkpoint", sa.Text),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("request_digest", sa.Text),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("queued_at", _TIME, nullable=False),
        sa.Column("started_at", _TIME),
        sa.Column("finished_at", _TIME),
        sa.PrimaryKeyConstraint("seq", name="pk_jobs"),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="fk_jobs_dataset_id", ondelete="SET NULL"
        ),
        sa.UniqueConstraint("id", name="uq_jobs_id"),
        sa.UniqueConstraint("owner", "idempotency_key", name="uq_jobs_owner_idempotency_key"),
        sa.CheckConstraint(
            "status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')",
            name="ck_jobs_status",
        ),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_dataset_id", "jobs", ["dataset_id"])
    op.create_index("ix_jobs_status_owner_seq", "jobs", ["status", "owner", "seq"])
    op.create_index("ix_jobs_owner_seq", "jobs", ["owner", "seq"])
    op.create_index("ix_jobs_owner_started_at", "jobs", ["owner", "started_at"])
    op.create_index("ix_jobs_finished_at", "jobs", ["finished_at"])
    _create_result_table(
        "labels",
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("sample_id", sa.Text, nullable=False),
        sa.Column("label", sa.Integer, nullable=False),
        sa.Column("confidence", sa.Double, nullable=False),
    )
    _create_result_table(
        "contributions",
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("shapley", sa.Double, nullable=False),
        sa.Column("share", sa.Double, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
    )
    _create_result_table(
        "history",
        sa.Column("seq", sa.BigInteger, nullable=False),
        sa.Column("epoch", sa.Integer, nullable=False),
        sa.Column("imbalance", sa.Double, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
        sa.UniqueConstraint("job_seq", "epoch", name="uq_history_job_seq_epoch"),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("device", sa.Text, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("started_at", _TIME, nullable=False),
        sa.Column("heartbeat_at", _TIME, nullable=False),
        sa.Column("alive_until", _TIME, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_workers"),
    )
    op.create_table(
        "tallies",
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("up_to_seconds", sa.Double, nullable=False),
        sa.Column("n", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("event", "outcome", "up_to_seconds", name="pk_tallies"),
    )


def _create_result_table(name: str, key: sa.Column, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("job_seq", _SEQ, nullable=False),
        key,
        *columns,
        sa.PrimaryKeyConstraint("job_seq", key.name, name=f"pk_{name}"),
        sa.ForeignKeyConstraint(
            ["job_seq"], ["jobs.seq"], name=f"fk_{name}_job_seq", ondelete="CASCADE"
        ),
    )
