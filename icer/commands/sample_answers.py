"""A model file or a job, asked about samples. The output is that of the HTTP route."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import UUID

import click

import icer_core
from icer.client import Client
from icer.commands.failures import warn
from icer.commands.result_folder import MODEL
from icer.job import Job
from icer.terminal.printable import printable
from icer_core.errors import InputError, collect_warnings
from icer_core.export.declarations import ByView, SampleAnswer, check_view
from icer_core.export.frames import as_payload, compute
from icer_core.export.writers import csv_text, text_chunks, write_payload
from icer_core.reports import ImputationError

_HELD_OUT = (
    "On {n_rows} held-out rows of {view!r} the error is {error:.3g}, against {mean_error:.3g} for "
    "column means and {neighbours_error:.3g} for nearest neighbours."
)


@contextmanager
def find_model(name: str, url: str | None, key: str | None) -> Iterator["icer_core.ICER | Job"]:
    """``name`` is a folder of results, a model file or a job's ID."""
    path = Path(name, MODEL) if Path(name).is_dir() else Path(name)
    if path.is_file():
        yield icer_core.ICER.load(path)
        return
    try:
        job_id = UUID(name)
    except ValueError:
        raise InputError(
            f"There is no file {str(path)!r}. Give a folder of results, a model file or a job's ID."
        ) from None
    with Client(url, key) as client:
        yield client.job(job_id)


def print_answer(
    answer: SampleAnswer,
    model: "icer_core.ICER | Job",
    files: Sequence[Path],
    out: Path | None,
    as_json: bool,
    view: str | None = None,
    **reading: Any,
) -> None:
    """The CSV goes to ``out`` if that is given, and the JSON or else the CSV to stdout."""
    errors: list[ImputationError] = []
    if isinstance(answer.shape, ByView):
        if isinstance(model, Job):
            errors = model.findings()["imputation_errors"]
        else:
            errors = model.imputation_errors_
        check_view(view, [error["view"] for error in errors], bool(out) or not as_json, "--view")
    with collect_warnings() as warnings:
        if isinstance(model, Job):
            found = getattr(model, answer.python_name)(files, **reading)
        else:
            from icer_core.reading.reader import read_new_samples

            found = compute(answer, model, read_new_samples(*files, **reading))
    for error in errors:
        if error["view"] == view and error["error"] is not None:
            click.echo(_HELD_OUT.format(**error), err=True)
    for message in warnings:
        warn(message)

    payload = as_payload(answer.shape, found, warnings, view, errors)
    if out:
        with out.open("wb") as file:
            write_payload(payload, "csv", file)
    # No name may reach the terminal with its control characters.
    if as_json:
        click.echo(json.dumps(json.loads(b"".join(text_chunks(payload, "json")))))
    elif not out:
        for rows in chain([[payload.headings]], payload.batches):
            cells = ([printable(x) if isinstance(x, str) else x for x in row] for row in rows)
            sys.stdout.write(csv_text(cells).replace("\r\n", "\n"))
