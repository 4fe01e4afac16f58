"""Each owner's *feed*: an event for every change of a job's status, committed with that change.

A sequence would not do to number them, since Postgres commits its numbers in any order, and a
reader who has seen 8 would miss a late 7. So a transaction counts on from the feed's last number,
under a lock that it holds until it commits. It takes that lock last, so no deadlock can include it.

A restored database counts the same numbers again. A position therefore also has a random token,
and each event names the position before it: a reader sees any gap, and any other history.

An event holds nothing that a user wrote, so erasing a job need not touch it.
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection, Row, and_, bindparam, delete, func, insert, select

from icer_app.store.clock import now
from icer_app.store.database import Database, advisory_lock, defer, upsert
from icer_app.store.errors import GapError
from icer_app.store.tables import events, feeds, jobs
from icer_core.errors import InputError
from icer_core.reports.events import Departure

KEPT_DAYS, KEPT_PER_OWNER = 7, 100_000
ANNOUNCED = jobs.c["id", "owner", "status", "kind", "attempt", "group_id"]  # what an event needs
_PAGE = 500

_HEAD = feeds.c.number.label("head_number"), feeds.c.token.label("head_token")
_IN_PAGE = and_(
    events.c.owner == feeds.c.owner,
    events.c.number > bindparam("after"),
    events.c.number <= bindparam("last"),
)
_STILL_THEIRS = and_(jobs.c.id == events.c.job_id, jobs.c.owner == events.c.owner)
_EVENTS = (
    select(*_HEAD, events, *jobs.c["name", "tags", "error"])
    .select_from(feeds.outerjoin(events, _IN_PAGE).outerjoin(jobs, _STILL_THEIRS))
    .where(feeds.c.owner == bindparam("whose"))
    .order_by(events.c.number)
)
_RUNNING = (
    select(feeds.c.owner, *_HEAD, *jobs.c["id", "group_id", "tags", "progress"])
    .outerjoin_from(feeds, jobs, and_(jobs.c.owner == feeds.c.owner, jobs.c.status == "running"))
    .where(feeds.c.owner.in_(bindparam("owners", expanding=True)))
)


class Position(NamedTuple):
    """A place in a feed: that of its event ``number``, or by default its start."""

    number: int = 0
    token: str = ""

    def __str__(self) -> str:
        return f"{self.number}-{self.token}" if self.number else "0"

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := re.fullmatch(r"0|([1-9][0-9]{0,17})-([0-9a-f]{8})", text)):
            raise InputError(
                f"{text!r:.80} is no position in the stream. Send the ID of the last event that "
                "you have, or `oldest` for all that is kept."
            )
        return cls(int(match[1]), match[2]) if match[1] else cls()


def announce(
    connection: Connection,
    changed: Iterable[Row],
    departure: Departure | None = None,
    owner: str | None = None,
) -> None:
    """Add an event for each of these jobs as this transaction commits.

    It has the row's status and goes to the row's owner, unless the last two arguments are given.
    """
    rows = [
        {
            "owner": job.owner if owner is None else owner,
            "job_id": job.id,
            "status": departure or job.status,
            "kind": job.kind,
            "attempt": job.attempt,
            "group_id": job.group_id,
        }
        for job in changed
    ]
    defer(connection, _append, rows)


def starting_position(database: Database, owner: str, after: str | None) -> Position:
    """The feed's end, the position before its ``oldest`` event, or the one that is given."""
    if after not in (None, "oldest"):
        read_events(database, owner, position := Position.parse(after), limit=1)
        return position
    # The end is read first, or events that came between the two queries might be passed over.
    head = database.rows(select(feeds.c.number, feeds.c.token).where(feeds.c.owner == owner))
    before = select(events.c.number - 1, events.c.previous_token).where(events.c.owner == owner)
    oldest = database.rows(before.order_by(events.c.number).limit(1)) if after else ()
    found = oldest or head
    return Position(*found[0]) if found else Position()


def read_events(
    database: Database, owner: str, after: Position, limit: int = _PAGE
) -> Sequence[Row]:
    """The next ones, each with its job's ``name``, ``tags`` and ``error`` if the owner has it."""
    page = {"whose": owner, "after": after.number, "last": after.number + limit}
    rows = database.rows(_EVENTS, page)
    if after == (_head(rows[0]) if rows else Position()):
        return []
    if not rows or rows[0].number is None or position_before(rows[0]) != after:
        raise GapError(
            f"The stream cannot resume after {after}. That position is too old (events are kept "
            f"for {KEPT_DAYS} days, up to {KEPT_PER_OWNER:,}), or is from another owner, another "
            "database or the time before a restore. Connect with no position, then list your jobs."
        )
    return rows


def position_before(event: Row) -> Position:
    return Position(event.number - 1, event.previous_token)


def read_feeds(
    database: Database, owners: Collection[str]
) -> dict[str, tuple[Position, list[Row]]]:
    """The end of each owner's feed, and the jobs that are running as of that very position."""
    heads, running = dict.fromkeys(owners, Position()), defaultdict(list)
    for row in database.rows(_RUNNING, {"owners": list(owners)}):
        heads[row.owner] = _head(row)
        if row.id is not None:
            running[row.owner].append(row)
    return {owner: (head, running[owner]) for owner, head in heads.items()}


def forget_old_events(
    database: Database, seconds: float = KEPT_DAYS * 86_400, most: int = KEPT_PER_OWNER
) -> None:
    """A feed loses only its beginning, even if the clock has gone back."""
    old = (events.c.created_at < now(-seconds)) | (events.c.number <= feeds.c.number - most)
    last_old = select(events.c.owner, func.max(events.c.number)).group_by(events.c.owner)
    for owner, number in database.rows(last_old.where(feeds.c.owner == events.c.owner, old)):
        with database.write() as connection:
            beginning = events.c.owner == owner, events.c.number <= number
            connection.execute(delete(events).where(*beginning))


def _head(row: Row) -> Position:
    return Position(row.head_number, row.head_token)


def _append(connection: Connection, rows: list[dict[str, Any]]) -> None:
    for owner in sorted({row["owner"] for row in rows}):  # in one order, for two transfers
        advisory_lock(connection, f"feed {owner}")
        head = select(feeds.c.number, feeds.c.token).where(feeds.c.owner == owner)
        last = Position(*connection.execute(head).first() or ())
        numbered = []
        for row in rows:
            if row["owner"] == owner:
                previous, last = last, Position(last.number + 1, secrets.token_hex(4))
                numbered.append(row | last._asdict() | {"previous_token": previous.token})
        connection.execute(insert(events).values(created_at=now()), numbered)
        upsert(connection, feeds, {"owner": owner, **last._asdict()}, last._asdict())
