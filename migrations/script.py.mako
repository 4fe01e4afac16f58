"""${message}"""

import sqlalchemy as sa
from alembic import op

revision = "${up_revision}"
down_revision = "${down_revision}"


def upgrade() -> None:
    # On SQLite, batch_alter_table may copy and drop a table. Foreign keys are on, so dropping
    # jobs would delete every result.
    ...
