"""The commands that ask a fitted model about samples. Each mirrors its HTTP route."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias
from uuid import UUID

import click

import icer
import icer_core
from icer.commands.failures import warn
from icer.commands.flags import input_paths, json_flag, new_sample_flags, service_flags
from icer.terminal.printable import printable
from icer_core.errors import InputError, collect_warnings
from icer_core.export.declarations import SAMPLE_ANSWERS, ByView, SampleAnswer, check_view
from icer_core.export.outputs import check_output, is_answer_table, writing
from icer_core.reading.run_files import MODEL_FILE
from icer_core.reports.views import ImputationError

_ARGUMENTS = (
    "MODEL is a folder of results or a model file, which need no server, or a job's ID. The files "
    "may hold any of its views. The answer is CSV with a row per sample."
)
_HELD_OUT = (
    "On {n_rows} held-out rows of {view!r} the error is {error:.3g}, against {mean_error:.3g} for "
    "column means and {neighbours_error:.3g} for nearest neighbours."
)
Model: TypeAlias = "icer_core.ICER | icer.Job"


def _command(answer: SampleAnswer) -> click.Command:
    @click.argument("model")
    @click.option(
        "--out", type=click.Path(dir_okay=False, path_type=Path), help="Write the CSV to this file."
    )
    @json_flag
    @service_flags
    def run(
        model: str, files: tuple[Path, ...], out: Path | None, url: str, key: str, **flags: Any
    ) -> None:
        if out:
            check_output(out, [model_path(model), *input_paths(files, flags)], is_answer_table)
        with find_model(model, url, key) as fitted:
            _print_answer(answer, fitted, files, out, **flags)

    if isinstance(answer.shape, ByView):
        click.option("--view", metavar="NAME", help="The view to fill in. CSV needs it.")(run)
    command = click.command(answer.name, help=f"{answer.summary}\n\n{_ARGUMENTS}")(run)
    return new_sample_flags(command)


def model_path(name: str) -> Path:
    return Path(name, MODEL_FILE) if Path(name).is_dir() else Path(name)


@contextmanager
def find_model(name: str, url: str | None, key: str | None) -> Iterator[Model]:
    """``name`` is a folder of results, a model file or a job's ID."""
    path = model_path(name)
    if path.is_file():
        yield icer_core.ICER.load(path)
        return
    with find_job(name, url, key, path, "a folder of results, a model file") as job:
        yield job


@contextmanager
def find_job(
    name: str, url: str | None, key: str | None, missing: Path, instead: str
) -> Iterator["icer.Job"]:
    """For a name that would have been taken as ``instead``, if the file were not ``missing``."""
    try:
        job_id = UUID(name)
    except ValueError:
        raise InputError(
            f"There is no file {str(missing)!r}. Give {instead} or a job's ID."
        ) from None
    with icer.Client(url, key) as client:
        yield client.job(job_id)


def _print_answer(
    answer: SampleAnswer,
    model: Model,
    files: Sequence[Path],
    out: Path | None,
    as_json: bool,
    view: str | None = None,
    **reading: Any,
) -> None:
    """The CSV goes to ``out`` if that is given, and the JSON or else the CSV to stdout."""
    from icer_core.export.frames import as_payload, compute
    from icer_core.export.writers import csv_text, text_chunks, write_payload

    errors: list[ImputationError] = []
    if isinstance(answer.shape, ByView):
        if isinstance(model, icer.Job):
            errors = model.findings()["imputation_errors"]
        else:
            errors = model.imputation_errors_
        check_view(view, [error["view"] for error in errors], bool(out) or not as_json, "--view")
    asked = {"view": view} if view else {}
    with collect_warnings() as warnings:
        if isinstance(model, icer.Job):
            found = getattr(model, answer.python_name)(files, **asked, **reading)
        else:
            from icer_core.reading.reader import read_new_samples

            samples = read_new_samples(*files, fitted=model.model_.layout, **reading)
            found = model.impute(samples, **asked) if asked else compute(answer, model, samples)
    for error in errors:
        if error["view"] == view and error["error"] is not None:
            click.echo(_HELD_OUT.format(**error), err=True)
    for message in warnings:
        warn(message)

    payload = as_payload(answer.shape, found, warnings, view, errors)
    if out:
        with writing(out, is_answer_table) as draft, draft.open("wb") as file:
            write_payload(payload, "csv", file)
    # No name may reach the terminal with its control characters.
    if as_json:
        click.echo(json.dumps(json.loads(b"".join(text_chunks(payload, "json")))))
    elif not out:
        for rows in chain([[payload.headings]], payload.batches):
            cells = ([printable(x) if isinstance(x, str) else x for x in row] for row in rows)
            sys.stdout.write(csv_text(cells).replace("\r\n", "\n"))


COMMANDS = [_command(answer) for answer in SAMPLE_ANSWERS]
