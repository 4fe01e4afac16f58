"""The commands that test a finished fit: without each view, and against another fit."""

import json
from pathlib import Path
from typing import Any

import click

from icer.commands.flags import device_flag, json_flag, new_sample_flags, quiet_flag, service_flags
from icer.commands.results import open_result
from icer.terminal.summaries import ablation_text, comparison_text


@click.command()
@click.argument("model")
@device_flag
@json_flag
@quiet_flag
@service_flags
def ablation(
    model: str,
    files: tuple[Path, ...],
    device: str,
    as_json: bool,
    quiet: bool,
    url: str,
    key: str,
    **reading: Any,
) -> None:
    """Refit without each view, and count the samples that change cluster.

    MODEL is a job's ID, or a folder of results or a model file with the files that were fitted.
    """
    with open_result(model, url, key, files, reading, device, progress=not quiet) as result:
        records = result.analyse("ablation")
    click.echo(json.dumps({"ablation": records}, indent=2) if as_json else ablation_text(records))


@click.command()
@click.argument("first")
@click.argument("second")
@json_flag
@service_flags
def compare(first: str, second: str, as_json: bool, url: str, key: str) -> None:
    """Set two fits of the same samples side by side.

    Each is a folder of results or a job's ID.
    """
    with open_result(first, url, key) as one, open_result(second, url, key) as other:
        found = one.compare(other)
    click.echo(json.dumps(found) if as_json else comparison_text(found))


COMMANDS = [new_sample_flags(ablation, required=False), compare]
