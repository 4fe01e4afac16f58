"""The commands that test a finished fit: without each view, and against another fit."""

import io
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import icer
from icer.commands.failures import warn
from icer.commands.flags import device_flag, json_flag, new_sample_flags, service_flags
from icer.commands.samples import find_job, find_model
from icer.terminal.summaries import ablation_text, comparison_text
from icer_core.errors import InputError, collect_warnings
from icer_core.reading.run_files import LABELS_FILE

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@click.argument("model")
@device_flag
@json_flag
@service_flags
def ablation(
    model: str,
    files: tuple[Path, ...],
    device: str,
    as_json: bool,
    url: str,
    key: str,
    **reading: Any,
) -> None:
    """Refit without each view, and count the samples that change cluster.

    MODEL is a job's ID, or a folder of results or a model file with the files that were fitted.
    """
    from icer_core.export.frames import table_records

    with find_model(model, url, key) as fitted, collect_warnings() as warnings:
        if isinstance(fitted, icer.Job) and not files:
            found = icer.Job.ablation(fitted)
        elif files and not isinstance(fitted, icer.Job):
            from icer_core.reading.reader import read_new_samples

            fitted.device = device
            found = fitted.ablation(
                read_new_samples(*files, fitted=fitted.model_.layout, **reading)
            )
        else:
            raise InputError(
                "Give a job's ID alone, or a folder or model file with the files that were fitted."
            )
    for message in warnings:
        warn(message)
    records = table_records(found)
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
    from icer_core.evidence.comparison import compare_labels

    (one, k), (other, m) = (read_labels(name, url, key) for name in (first, second))
    found = compare_labels(one, other, (k, m))
    click.echo(json.dumps(found) if as_json else comparison_text(found))


def read_labels(name: str, url: str | None, key: str | None) -> tuple["pd.Series", int]:
    """With K. A job's IDs pass through CSV too, which marks those that look like formulas."""
    import pandas as pd

    from icer_core.export.writers import csv_text

    path = Path(name, LABELS_FILE)
    source: Path | io.StringIO = path
    if not path.is_file():
        with find_job(name, url, key, path, "a folder of results") as job:
            rows = job.labels()["label"].items()
        source = io.StringIO(csv_text([("sample_id", "label"), *rows]))
    try:
        types = {"sample_id": str, "label": int}
        labels = pd.read_csv(source, usecols=[*types], dtype=types, na_filter=False)
    except ValueError as error:
        raise InputError(f"{source} is not as ICER wrote it ({error!s:.80}).") from None
    return labels.set_index("sample_id")["label"], int(labels["label"].max()) + 1


COMMANDS = [new_sample_flags(ablation, required=False), compare]
