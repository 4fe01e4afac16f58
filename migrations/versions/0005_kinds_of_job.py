"""Jobs that start from another job's result: edits, applied models and analyses."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("kind", sa.Text, nullable=False, server_default="fit"))
    op.add_column("jobs", sa.Column("parent_id", sa.Uuid))
    op.add_column("jobs", sa.Column("family_id", sa.Uuid))
    op.add_column("jobs", sa.Column("edits", sa.JSON))
    op.add_column("jobs", sa.Column("question", sa.JSON))
    op.add_column("jobs", sa.Column("source", sa.JSON))
    op.execute("UPDATE jobs SET family_id = id, edits = '[]'")
    op.create_index("ix_jobs_parent_id", "jobs", ["parent_id"])
    op.create_index("ix_jobs_family_id", "jobs", ["family_id"])
