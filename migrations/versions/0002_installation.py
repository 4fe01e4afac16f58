"""The installation's ID, which binds the database to its storage."""

from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    installation = op.create_table(
        "installation",
        sa.Column("id", sa.Uuid, nullable=False),
        sa.Column("token", sa.Uuid),
        sa.PrimaryKeyConstraint("id", name="pk_installation"),
    )
    op.bulk_insert(installation, [{"id": uuid4()}])
