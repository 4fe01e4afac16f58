"""How long things took. Each is recorded in the transaction that ends it, so it counts once."""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Literal

from sqlalchemy import Connection, Row, select

from icer_app.store.database import Database, upsert
from icer_app.store.tables import durations

Event = Literal["wait", "attempt", "job"]
BOUNDS = (0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 14_400, 86_400, math.inf)


def record_duration(
    connection: Connection, event: Event, outcome: str, duration: timedelta
) -> None:
    seconds = max(duration.total_seconds(), 0)
    bound = next(bound for bound in BOUNDS if seconds <= bound)
    row = {"event": event, "outcome": outcome, "up_to_seconds": bound, "n": 1, "seconds": seconds}
    changes = {"n": durations.c.n + 1, "seconds": durations.c.seconds + seconds}
    upsert(connection, durations, row, changes)


def read_durations(database: Database) -> Sequence[Row]:
    return database.rows(select(durations))
