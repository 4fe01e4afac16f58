"""The commands that ask a fitted model about samples. Each is named for its HTTP route."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from icer.failures import warn
from icer.flags import json_flag, new_sample_flags, service_flags
from icer.result_folder import refuse_overwriting
from icer_core import IcerWarning

_ARGUMENTS = (
    "MODEL is a folder of results or a model file, which need no server, or a job's ID. The files "
    "may hold any of its views. The answer is CSV with a row per sample."
)


def _command(topic: str, summary: str, *own_flags: Callable[[Any], Any]) -> click.Command:
    @service_flags
    def run(**flags: Any) -> None:
        _answer(topic, **flags)

    out = click.option(
        "--out", type=click.Path(dir_okay=False, path_type=Path), help="Write the CSV to this file."
    )
    for flag in (json_flag, out, *own_flags, click.argument("model")):
        flag(run)
    return new_sample_flags(click.command(topic, help=f"{summary}\n\n{_ARGUMENTS}")(run))


COMMANDS = [
    _command("predict", "Give new samples their cluster."),
    _command(
        "impute",
        "Estimate a missing view, in its own units.",
        click.option("--view", metavar="NAME", help="The view to fill in. CSV needs it."),
    ),
    _command("embedding", "Place samples in the space that all views share."),
    _command("projection", "Place samples on the two-dimensional map."),
    _command("sample-contributions", "Show each view's share in each sample's label."),
]


def _answer(
    topic: str,
    model: str,
    files: tuple[Path, ...],
    out: Path | None,
    url: str,
    key: str,
    as_json: bool,
    view: str | None = None,
    **reading: Any,
) -> None:
    from icer.sample_answers import ask, print_answer, save_answer
    from icer.saved_model import find_model

    refuse_overwriting([out] if out else [], files)
    with (
        find_model(model, url, key) as fitted,
        warnings.catch_warnings(record=True) as caught,
    ):
        answer = ask(fitted, topic, files, reading, view, for_csv=bool(out) or not as_json)
    cautions = [str(w.message) for w in caught if issubclass(w.category, IcerWarning)]
    for message in cautions:
        warn(message)
    if out:
        save_answer(answer, out)
    if as_json or not out:
        print_answer(answer, cautions, as_json)
