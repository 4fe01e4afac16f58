"""A part of a stored differential table, as a file to send."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

from sqlalchemy import Row

from icer_app.helper_pool import HelperPool
from icer_app.store.blobs import Blobs
from icer_app.store.result_files import fetch_result
from icer_core.export.declarations import NAME
from icer_core.export.writers import Payload, Stream, write_payload

if TYPE_CHECKING:
    import pandas as pd

DifferentialFormat = Literal["json", "csv", "rnk", "parquet"]

_BATCH_ROWS = 10_000


@dataclass(frozen=True)
class DifferentialQuestion:
    """``limit`` counts the rows of each cluster and view. ``names`` are the clusters'."""

    cluster: int | None
    view: str | None
    limit: int | None
    format: DifferentialFormat
    names: list[str | None] | None


def differential_file(
    blobs: Blobs, helpers: HelperPool, question: DifferentialQuestion, work: Row
) -> tuple[BinaryIO, list[str]]:
    """An open file with no name, and the table's notes. Run it through ``helpers.admit``."""
    with fetch_result(blobs, work, "differential.parquet") as stored, blobs.scratch() as folder:
        notes = helpers.call(_write, stored, question, folder / "answer")
        return (folder / "answer").open("rb"), notes


# The rest runs in a helper, and only there loads pandas.


def _write(stored: Path, question: DifferentialQuestion, out: Path) -> list[str]:
    import pandas as pd

    from icer_core.export.ranked import rnk_text

    chosen = {"cluster": question.cluster, "view": question.view}
    filters = [(column, "==", value) for column, value in chosen.items() if value is not None]
    table = pd.read_parquet(stored, filters=filters or None)
    notes = table.attrs["notes"]
    if question.limit:
        table = table.groupby(["cluster", "view"], sort=False).head(question.limit)
    if question.format == "parquet":
        table.to_parquet(out, index=False)
    elif question.format == "rnk":
        out.write_bytes(rnk_text([row for rows in _records(table) for row in rows]).encode())
    else:
        with out.open("wb") as file:
            write_payload(_payload(table, notes, question.names), question.format, file)
    return notes


def _payload(table: "pd.DataFrame", notes: list[str], names: list[str | None] | None) -> Payload:
    records = Stream("", len(table), _records(table))
    tree = {"differential": records, "notes": notes, "cluster_names": names}
    if names:
        table = table.assign(**{NAME: table["cluster"].map(dict(enumerate(names)))})
    lines = ([row.values() for row in rows] for rows in _records(table))
    return Payload(tree, list(table.columns), lines)


def _records(table: "pd.DataFrame") -> Iterator[list[dict[str, Any]]]:
    """In batches, with None for what is missing."""
    import pyarrow as pa

    for batch in pa.Table.from_pandas(table, preserve_index=False).to_batches(_BATCH_ROWS):
        yield batch.to_pylist()
