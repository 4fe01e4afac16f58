"""Whose the jobs and data sets are, and handing them from one owner to another."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, Table, select, update

from icer_app.store.api_keys import ANONYMOUS, possible_callers
from icer_app.store.database import Database
from icer_app.store.datasets import lock_owner
from icer_app.store.events import ANNOUNCED, announce
from icer_app.store.tables import datasets, groups, jobs
from icer_app.store.usage import read_usage
from icer_core.errors import InputError
from icer_core.reports.jobs import RESULT_KINDS


@dataclass(frozen=True)
class Transfer:
    """How many jobs and data sets have gone from ``source`` to ``target``."""

    source: str
    target: str
    jobs: int
    datasets: int

    def __str__(self) -> str:
        whose = "that were made with no key" if self.source == ANONYMOUS else f"of {self.source}"
        heir = "whoever calls with no key" if self.target == ANONYMOUS else self.target
        return (
            f"{self.jobs:,} job(s) and {self.datasets:,} data set(s) {whose} now belong to {heir}."
        )


def transfer(
    database: Database, source: str, target: str, in_settings: Collection[str]
) -> Transfer:
    """Hand over all that ``source`` has. ``in_settings`` are the owners in ``ICER_API_KEYS``."""
    if source == target:
        raise InputError(f"Both owners are {source!r:.80}. Name two different ones.")
    with database.write() as connection:
        callers = possible_callers(connection, in_settings)
        if target not in callers:
            raise InputError(
                f"No key belongs to {target!r:.80}, so nobody could reach the jobs. Check the "
                "name in ICER_API_KEYS or `icer keys list`, or run `icer keys add` first."
            )
        moved = _move(connection, source, target)
    if not (moved.jobs or moved.datasets):
        raise InputError(
            f"The owner {source!r:.80} has no job and no data set. `icer keys owners` and "
            "GET /usage list those who have."
        )
    return moved


def hand_over_keyless(database: Database, in_settings: Collection[str]) -> Transfer | None:
    """Once there are keys, what was made with none goes to the first key's owner."""
    with database.write() as connection:
        callers = possible_callers(connection, in_settings)
        if not callers or callers == [ANONYMOUS]:
            return None
        moved = _move(connection, ANONYMOUS, callers[0])
    return moved if moved.jobs or moved.datasets else None


def owners_without_keys(database: Database, in_settings: Collection[str]) -> list[str]:
    """Those who have jobs or data sets, and cannot reach them."""
    with database.read() as connection:
        callers = possible_callers(connection, in_settings)
    return [row.owner for row in read_usage(database) if row.owner not in callers]


def _move(connection: Connection, source: str, target: str) -> Transfer:
    """A running job goes on, since its worker's writes do not name the owner."""
    for owner in sorted((source, target)):  # in one order, or two transfers could deadlock
        lock_owner(connection, owner)
    for table in (jobs, groups):
        _drop_clashing_keys(connection, table, source, target)
    connection.execute(update(groups).filter_by(owner=source).values(owner=target))
    move_jobs, move_datasets = (
        update(table).filter_by(owner=source).values(owner=target) for table in (jobs, datasets)
    )
    moved = connection.execute(move_jobs.returning(*ANNOUNCED)).all()
    announce(connection, moved, "transferred", owner=source)
    announce(connection, moved)
    n_jobs = sum(job.kind in RESULT_KINDS for job in moved)
    return Transfer(source, target, n_jobs, connection.execute(move_datasets).rowcount)


def _drop_clashing_keys(connection: Connection, table: Table, source: str, target: str) -> None:
    """Where both have used an idempotency key, a retry of the target's must still find its own."""
    theirs = table.alias("theirs")
    taken = select(theirs.c.idempotency_key).where(theirs.c.owner == target)
    clashing = table.c.owner == source, table.c.idempotency_key.in_(taken)
    connection.execute(
        update(table).where(*clashing).values(idempotency_key=None, request_digest=None)
    )
