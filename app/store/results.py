"""A job's labels, contributions and history, as rows."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Any, TypedDict

from sqlalchemy import Connection, Row, Table, func, insert, select

from app.store.database import Database
from app.store.tables import contributions, history, labels
from icer_core.reports import HistoryPoint, Scores, ViewContribution

_BATCH_ROWS = 10_000


class Result(TypedDict):
    """What a finished fit leaves. The first three have an entry per sample, in input order."""

    sample_ids: list[str]
    labels: list[int]
    confidence: list[float]
    contributions: list[ViewContribution]
    imbalance: float
    scores: Scores | None
    warnings: list[str]


def insert_result(connection: Connection, job_seq: int, result: Result) -> None:
    samples = zip(result["sample_ids"], result["labels"], result["confidence"], strict=True)
    rows = (
        {"job_seq": job_seq, "position": i, "sample_id": name, "label": label, "confidence": conf}
        for i, (name, label, conf) in enumerate(samples)
    )
    while batch := list(islice(rows, _BATCH_ROWS)):
        connection.execute(insert(labels), batch)
    views = [
        _as_row(contributions, view, job_seq=job_seq, position=v)
        for v, view in enumerate(result["contributions"])
    ]
    connection.execute(insert(contributions), views)


def insert_history(
    connection: Connection, job_seq: int, first_seq: int, points: Sequence[HistoryPoint]
) -> None:
    rows = [
        _as_row(history, point, job_seq=job_seq, seq=seq)
        for seq, point in enumerate(points, first_seq)
    ]
    connection.execute(insert(history), rows)


def read_labels(database: Database, job_seq: int, *columns: str) -> Iterator[Sequence[Row]]:
    """Batches of rows in input order. No connection is held while the client reads."""
    query = (
        select(*(labels.c[column] for column in columns))
        .where(labels.c.job_seq == job_seq)
        .order_by(labels.c.position)
    )
    for start in count(step=_BATCH_ROWS):
        window = labels.c.position.between(start, start + _BATCH_ROWS - 1)
        with database.read() as connection:
            rows = connection.execute(query.where(window)).all()
        if not rows:
            return
        yield rows


def longest_sample_id(database: Database, job_seq: int) -> int:
    query = select(func.max(func.length(labels.c.sample_id))).where(labels.c.job_seq == job_seq)
    with database.read() as connection:
        return connection.execute(query).scalar_one()


def read_contributions(database: Database, job_seq: int) -> list[dict[str, Any]]:
    table = contributions.c
    query = select(table.name, table.shapley, table.share, table.details)
    with database.read() as connection:
        rows = connection.execute(query.where(table.job_seq == job_seq).order_by(table.position))
        return [_as_report(row) for row in rows]


def read_history(database: Database, job_seq: int, after: int = 0) -> list[dict[str, Any]]:
    table = history.c
    query = select(table.seq, table.epoch, table.imbalance, table.details).order_by(table.seq)
    with database.read() as connection:
        rows = connection.execute(query.where(table.job_seq == job_seq, table.seq > after))
        return [_as_report(row) for row in rows]


def _as_row(table: Table, report: Mapping[str, Any], **key: int) -> dict[str, Any]:
    """A report's fields go in their columns, and those that have none go in ``details``."""
    columns = {name: value for name, value in report.items() if name in table.c}
    details = {name: value for name, value in report.items() if name not in table.c}
    return {**columns, **key, "details": details}


def _as_report(row: Row) -> dict[str, Any]:
    columns = row._asdict()
    details = columns.pop("details")
    return columns | details
