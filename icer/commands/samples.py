"""The commands that ask a fitted model about samples. Each is named for its HTTP route."""

from pathlib import Path
from typing import Any

import click

from icer.commands.flags import json_flag, new_sample_flags, service_flags
from icer.commands.result_folder import refuse_overwriting
from icer_core.export.declarations import SAMPLE_ANSWERS, ByView, SampleAnswer

_ARGUMENTS = (
    "MODEL is a folder of results or a model file, which need no server, or a job's ID. The files "
    "may hold any of its views. The answer is CSV with a row per sample."
)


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
        from icer.commands.sample_answers import find_model, print_answer

        refuse_overwriting([out] if out else [], files)
        with find_model(model, url, key) as fitted:
            print_answer(answer, fitted, files, out, **flags)

    if isinstance(answer.shape, ByView):
        click.option("--view", metavar="NAME", help="The view to fill in. CSV needs it.")(run)
    command = click.command(answer.name, help=f"{answer.summary}\n\n{_ARGUMENTS}")(run)
    return new_sample_flags(command)


COMMANDS = [_command(answer) for answer in SAMPLE_ANSWERS]
