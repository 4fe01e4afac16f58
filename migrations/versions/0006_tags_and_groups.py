"""Tags on jobs, and the groups of jobs that grids make."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_SEQ = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column("jobs", sa.Column("tags", sa.JSON))
    op.add_column("jobs", sa.Column("group_id", sa.Uuid))
    op.execute("UPDATE jobs SET tags = '[]'")
    op.create_index("ix_jobs_group_id", "jobs", ["group_id"])
    op.create_table(
        "job_groups",
        sa.Column("seq", _SEQ, nullable=False),
        sa.Column("id", sa.Uuid, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("tags", sa.JSON, nullable=False),
        sa.Column("dataset_id", sa.Uuid),
        sa.Column("grid", sa.JSON, nullable=False),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("request_digest", sa.Text),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("seq", name="pk_job_groups"),
        sa.UniqueConstraint("id", name="uq_job_groups_id"),
        sa.UniqueConstraint("owner", "idempotency_key", name="uq_job_groups_owner_idempotency_key"),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="fk_job_groups_dataset_id", ondelete="SET NULL"
        ),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_job_groups_dataset_id", "job_groups", ["dataset_id"])
    op.create_index("ix_job_groups_owner_seq", "job_groups", ["owner", "seq"])
    op.create_table(
        "group_results",
        sa.Column("job_seq", _SEQ, nullable=False),
        sa.Column("stabilities", sa.JSON, nullable=False),
        sa.Column("labels", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("job_seq", name="pk_group_results"),
        sa.ForeignKeyConstraint(
            ["job_seq"], ["jobs.seq"], name="fk_group_results_job_seq", ondelete="CASCADE"
        ),
    )
