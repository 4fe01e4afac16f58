"""A table as CSV, on the terminal or in a file."""

import re
import sys
from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from icer.terminal.printable import printable
from icer_core.export.outputs import Recogniser, writing
from icer_core.reading.run_files import starts_with

if TYPE_CHECKING:
    from icer_core.export.writers import Rows

out_flag = click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Write the CSV to this file."
)


def headed(start: str) -> Recogniser:
    """It knows an earlier table by the start of its first row, which ICER ends with CR LF."""
    return partial(starts_with, mark=rb"^" + re.escape(start.encode()) + rb"[^\n]*(\r\n|[^\n]\Z)")


def print_csv(headings: list[Any], batches: Iterable["Rows"]) -> None:
    """No name may reach the terminal with its control characters."""
    from icer_core.export.writers import csv_text

    for rows in chain([[headings]], batches):
        cells = ([printable(x) if isinstance(x, str) else x for x in row] for row in rows)
        sys.stdout.write(csv_text(cells).replace("\r\n", "\n"))


def write_csv(
    headings: list[Any], batches: Iterable["Rows"], path: Path, is_ours: Recogniser
) -> None:
    from icer_core.export.writers import Payload, write_payload

    with writing(path, is_ours) as draft, draft.open("wb") as file:
        write_payload(Payload({}, headings, iter(batches)), "csv", file)
