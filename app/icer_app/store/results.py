"""A job's labels, contributions and history, as rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np
from sqlalchemy import Connection, Row, Table, func, insert, literal, select, text, update

from icer_app.store.database import Database
from icer_app.store.errors import NotFoundError
from icer_app.store.tables import contributions, group_results, history, jobs, labels
from icer_core.reports.clusters import Scores
from icer_core.reports.edits import Step
from icer_core.reports.jobs import HistoryPoint
from icer_core.reports.views import ViewContribution

MOST_COMPARED = 5000  # samples, on which the jobs of a group are compared
_PACKED_LABEL = "<i2"
_BATCH_ROWS = 10_000
# psycopg's executemany runs a statement for each row.
_INSERT_LABEL_ARRAYS = text(
    "INSERT INTO labels (job_seq, position, sample_id, label, confidence) SELECT :job_seq, * FROM "
    "unnest(CAST(:position AS bigint[]), CAST(:sample_id AS text[]), CAST(:label AS integer[]), "
    "CAST(:confidence AS float8[]))"
)
# SQLAlchemy would take longer to bind each row than SQLite to insert it.
_INSERT_LABEL_ROW = (
    "INSERT INTO labels (job_seq, position, sample_id, label, confidence) VALUES (?, ?, ?, ?, ?)"
)


class StoredFiles(TypedDict):
    """The size of an attempt's files together, and the checksum of each."""

    n_bytes: NotRequired[int]
    checksums: NotRequired[dict[str, str]]


class Result(StoredFiles):
    """What a finished fit leaves. The first three have an entry per sample, in input order."""

    sample_ids: list[str]
    labels: list[int]
    confidence: list[float]
    n_clusters: int
    contributions: list[ViewContribution]
    imbalance: float
    scores: Scores | None
    warnings: list[str]
    stabilities: NotRequired[list[float]]  # of the clusters that have one
    edits: NotRequired[list[Step]]
    history: NotRequired[list[HistoryPoint]]  # unless it was recorded as it grew


def insert_result(connection: Connection, job_seq: int, result: Result) -> None:
    for start in range(0, len(result["labels"]), _BATCH_ROWS):
        _insert_labels(connection, job_seq, result, slice(start, start + _BATCH_ROWS))
    views = [
        _as_row(contributions, view, job_seq=job_seq, position=v)
        for v, view in enumerate(result["contributions"])
    ]
    connection.execute(insert(contributions), views)
    record_history(connection, job_seq, result.get("history", []))
    if connection.scalar(select(jobs.c.group_id).where(jobs.c.seq == job_seq)):
        compared = [result["labels"][row] for row in compared_rows(len(result["labels"]))]
        row = {"job_seq": job_seq, "stabilities": result.get("stabilities", [])}
        packed = np.array(compared, _PACKED_LABEL).tobytes()
        connection.execute(insert(group_results), {**row, "labels": packed})


def compared_rows(n_samples: int) -> np.ndarray:
    """Every row, or one at random from each of ``MOST_COMPARED`` equal stretches of them.

    All jobs on a data set must get the same rows. RandomState, unlike a Generator, gives the same
    numbers in every version of NumPy.
    """
    n_rows = min(n_samples, MOST_COMPARED)
    edges = np.arange(n_rows + 1) * n_samples // n_rows
    return np.random.RandomState(0).randint(edges[:-1], edges[1:])


def compared_labels(packed: bytes) -> np.ndarray:
    return np.frombuffer(packed, _PACKED_LABEL).astype(np.intp)


def copy_result(connection: Connection, from_seq: int, to_seq: int) -> None:
    """The labels, the contributions and the history, without their leaving the database."""
    for table in (labels, contributions, history):
        rest = [column for column in table.c if column.name != "job_seq"]
        rows = select(literal(to_seq), *rest).where(table.c.job_seq == from_seq)
        connection.execute(insert(table).from_select([table.c.job_seq, *rest], rows))


def record_history(connection: Connection, job_seq: int, points: Sequence[HistoryPoint]) -> None:
    """Append the points of new epochs. One whose epoch is there takes the old one's place.

    So a resumed fit may go over old ground, and a commit that went unconfirmed may be repeated.
    """
    mine = history.c.job_seq == job_seq
    last = select(history.c.seq, history.c.epoch).where(mine).order_by(history.c.seq.desc())
    seq, epoch = connection.execute(last.limit(1)).one_or_none() or (0, -1)
    for point in points:
        row = _as_row(history, point, job_seq=job_seq)
        if point["epoch"] > epoch:
            seq, epoch = seq + 1, point["epoch"]
            connection.execute(insert(history), {**row, "seq": seq})
        else:
            connection.execute(update(history).where(mine, history.c.epoch == row["epoch"]), row)


def read_labels(
    database: Database, job_seq: int, n_samples: int, *columns: str
) -> Iterator[Sequence[Row]]:
    """Batches of rows in input order. No connection is held while the client reads."""
    of_job = select(*labels.c[columns]).where(labels.c.job_seq == job_seq)
    query = of_job.order_by(labels.c.position)
    for start in range(0, n_samples, _BATCH_ROWS):
        window = labels.c.position.between(start, start + _BATCH_ROWS - 1)
        if not (rows := database.rows(query.where(window))):
            # To end quietly would pass off a part of the labels as the whole.
            raise NotFoundError("The job was deleted while its labels were being sent.")
        yield rows


def read_column(database: Database, job: Row, column: str) -> list[Any]:
    """One column of the labels, whole."""
    batches = read_labels(database, job.seq, job.dataset["n_samples"], column)
    return [value for rows in batches for (value,) in rows]


def find_samples(database: Database, job_seq: int, text: str, limit: int) -> Sequence[Row]:
    """Those whose ID holds the text in any case: the exact one, then the shortest and earliest."""
    table = labels.c
    holds = table.sample_id.icontains(text, autoescape=True)
    found = select(table.sample_id, table.label, table.confidence)
    order = table.sample_id != text, func.length(table.sample_id), table.position
    return database.rows(found.where(table.job_seq == job_seq, holds).order_by(*order).limit(limit))


def longest_sample_id(database: Database, job_seq: int) -> int:
    query = select(func.max(func.length(labels.c.sample_id))).where(labels.c.job_seq == job_seq)
    return database.rows(query)[0][0] or 0


def read_contributions(database: Database, job_seq: int) -> list[dict[str, Any]]:
    table = contributions.c
    query = select(table.name, table.shapley, table.share, table.details)
    rows = database.rows(query.where(table.job_seq == job_seq).order_by(table.position))
    unrecorded = dict.fromkeys(ViewContribution.__annotations__)  # by an earlier release
    return [unrecorded | _as_report(row) for row in rows]


def read_history(database: Database, job_seq: int, after: int = 0) -> list[dict[str, Any]]:
    table = history.c
    query = select(table.seq, table.epoch, table.imbalance, table.details).order_by(table.seq)
    rows = database.rows(query.where(table.job_seq == job_seq, table.seq > after))
    return [_as_report(row) for row in rows]


def _insert_labels(connection: Connection, job_seq: int, result: Result, batch: slice) -> None:
    columns: dict[str, list[Any]] = {
        "position": list(range(len(result["labels"]))[batch]),
        "sample_id": result["sample_ids"][batch],
        "label": result["labels"][batch],
        "confidence": result["confidence"][batch],
    }
    if connection.dialect.name == "postgresql":
        connection.execute(_INSERT_LABEL_ARRAYS, {"job_seq": job_seq, **columns})
    else:
        rows = zip(*columns.values(), strict=True)
        connection.exec_driver_sql(_INSERT_LABEL_ROW, [(job_seq, *row) for row in rows])


def _as_row(table: Table, report: Mapping[str, Any], **key: int) -> dict[str, Any]:
    """A report's fields go in their columns, and those that have none go in ``details``."""
    columns = {name: value for name, value in report.items() if name in table.c}
    details = {name: value for name, value in report.items() if name not in table.c}
    return {**columns, **key, "details": details}


def _as_report(row: Row) -> dict[str, Any]:
    columns = row._asdict()
    details = columns.pop("details")
    return columns | details
