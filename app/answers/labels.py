"""A job's labels, streamed from the database a batch of rows at a time."""

from functools import partial

from sqlalchemy import Row

from app.store.database import Database
from app.store.results import longest_sample_id, read_labels
from icer_core.export.declarations import LABELS
from icer_core.export.writers import Format, Payload, Stream


def stored_labels(database: Database, job: Row, format: Format) -> Payload:
    """The database's columns are named as the CSV's."""
    n_samples = job.dataset["n_samples"]
    read = partial(read_labels, database, job.seq, n_samples)

    def stream(column: str, dtype: str) -> Stream:
        return Stream(dtype, n_samples, ([value for (value,) in rows] for rows in read(column)))

    width = longest_sample_id(database, job.seq) if format == "npz" else 0  # it takes a scan
    tree = {c.key: stream(c.heading, "<i8" if c.type is int else "<f4") for c in LABELS}
    tree["sample_ids"] = stream("sample_id", f"<U{max(width, 1)}")
    headings = ["sample_id", *(column.heading for column in LABELS)]
    return Payload(tree, headings, read(*headings))
