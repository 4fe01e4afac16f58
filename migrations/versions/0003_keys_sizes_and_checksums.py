"""Keys that need no restart, and the size and checksum of stored files."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("withdrawn_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("id", name="pk_api_keys"),
    )
    op.add_column("datasets", sa.Column("n_bytes", sa.BigInteger))
    op.add_column("datasets", sa.Column("checksum", sa.Text))
    op.add_column("jobs", sa.Column("n_bytes", sa.BigInteger))
    op.add_column("jobs", sa.Column("checksums", sa.JSON))
