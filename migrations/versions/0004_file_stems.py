"""The name that a succeeded job's files share, which now has a random part."""

from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("file_stem", sa.Text))
    # Until now a result did not change the token, so this may be an older copy that looks current.
    # With another token it is bound anew, which protects the results that it does not know.
    installation = sa.table("installation", sa.column("token", sa.Uuid))
    op.execute(installation.update().where(installation.c.token.is_not(None)).values(token=uuid4()))
