"""The commands that ask a fitted model about samples. Each mirrors its HTTP route."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from icer.commands.failures import warn
from icer.commands.flags import (
    check_one_source,
    dataset_flag,
    input_paths,
    json_flag,
    new_sample_flags,
    service_flags,
)
from icer.commands.printing import out_flag, print_csv, write_csv
from icer.commands.results import flags_for_a_job, model_path, open_result
from icer_core.errors import InputError, collect_warnings
from icer_core.export.declarations import (
    IMPUTATION_ERRORS,
    PREDICTION,
    SAMPLE_ANSWERS,
    ByView,
    SampleAnswer,
    check_view,
)
from icer_core.export.outputs import check_output, is_answer_table
from icer_core.reports.views import ImputationError

_ARGUMENTS = (
    "MODEL is a folder of results or a model file, which need no server, or a job's ID. The files "
    "may hold any of its views. The answer is CSV with a row per sample."
)
_HELD_OUT = (
    "On {n_rows} held-out rows of {view!r} the error is {error:.3g}, against {mean_error:.3g} for "
    "column means and {neighbours_error:.3g} for nearest neighbours."
)

if TYPE_CHECKING:
    from icer_core.result.base import Result


def _command(answer: SampleAnswer) -> click.Command:
    @click.argument("model")
    @out_flag
    @json_flag
    @service_flags
    def run(
        model: str,
        files: tuple[Path, ...],
        dataset_id: str | None,
        out: Path | None,
        url: str,
        key: str,
        **flags: Any,
    ) -> None:
        check_one_source(files, dataset_id)
        if out:
            check_output(out, [model_path(model), *input_paths(files, flags)], is_answer_table)
        with open_result(model, url, key) as result:
            _print_answer(
                answer, result, files, out, **flags, **flags_for_a_job(result, dataset_id)
            )

    if isinstance(answer.shape, ByView):
        click.option("--view", metavar="NAME", help="The view to fill in. CSV needs it.")(run)
    if answer is PREDICTION:
        text = "Go by this panel's features alone: a .json file of icer signature."
        file = click.Path(exists=True, dir_okay=False, path_type=Path)
        click.option("--signature", type=file, help=text)(run)
    command = click.command(answer.name, help=f"{answer.summary}\n\n{_ARGUMENTS}")(run)
    return dataset_flag(new_sample_flags(command))


def _print_answer(
    answer: SampleAnswer,
    result: "Result",
    files: Sequence[Path],
    out: Path | None,
    as_json: bool,
    view: str | None = None,
    signature: Path | None = None,
    **reading: Any,
) -> None:
    """The CSV goes to ``out`` if that is given, and the JSON or else the CSV to stdout."""
    from icer_core.export.frames import as_payload
    from icer_core.export.writers import text_chunks

    errors: list[ImputationError] = []
    if isinstance(answer.shape, ByView):
        errors, _ = result.records(IMPUTATION_ERRORS)
        check_view(view, [error["view"] for error in errors], bool(out) or not as_json, "--view")
    with collect_warnings() as warnings:
        if signature:
            found = result.predict(files, signature=_read_signature(signature), **reading)
        else:
            found = result.ask(answer, files, reading=reading, view=view)
    for error in errors:
        if error["view"] == view and error["error"] is not None:
            click.echo(_HELD_OUT.format(**error), err=True)
    for message in warnings:
        warn(message)

    payload = as_payload(answer.shape, found, warnings, view, errors)
    if out:
        write_csv(payload.headings, payload.batches, out, is_answer_table)
    if as_json:  # by way of Python's own, which escapes what a terminal would obey
        click.echo(json.dumps(json.loads(b"".join(text_chunks(payload, "json")))))
    elif not out:
        print_csv(payload.headings, payload.batches)


def _read_signature(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise InputError(
            f"{path} is not JSON. Write it with icer signature --out X.json."
        ) from None


COMMANDS = [_command(answer) for answer in SAMPLE_ANSWERS]
