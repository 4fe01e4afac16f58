"""The commands for the data sets that a service keeps."""

import json
from typing import Any

import click

import icer
from icer.commands.flags import json_flag, limit_flag, reading_flags, service_flags
from icer.terminal.inspection_text import inspection_text
from icer.terminal.lists import dataset_heading, datasets_text
from icer_core.reading.options import ReadOptions


@click.group()
def datasets() -> None:
    """Store data on a service once, for any number of jobs.

    Give a data set's ID as --dataset to submit, sweep, apply or predict.
    """


@reading_flags
@datasets.command()
@click.option("--name", help="Your own name for it.  [default: the names of its views]")
@service_flags
@json_flag
def upload(url: str, key: str, as_json: bool, **flags: Any) -> None:
    """Store the files as one data set, and print its ID."""
    ReadOptions.parse({name: flags[name] for name in ReadOptions.model_fields})  # before the upload
    with icer.Client(url, key) as client:
        given = {name: value for name, value in flags.items() if value is not None}
        stored = client.upload(given.pop("files"), **given)
    click.echo(json.dumps(stored.info, indent=2) if as_json else stored.id)


@datasets.command("list")
@limit_flag
@service_flags
@json_flag
def list_all(limit: int, url: str, key: str, as_json: bool) -> None:
    """List the data sets that you have uploaded, newest first."""
    with icer.Client(url, key) as client:
        found = [stored.info for stored in client.datasets(limit)]
    click.echo(json.dumps({"datasets": found}, indent=2) if as_json else datasets_text(found))


@datasets.command()
@click.argument("dataset_id", metavar="ID")
@service_flags
@json_flag
def show(dataset_id: str, url: str, key: str, as_json: bool) -> None:
    """Show how a data set was read, as icer inspect does."""
    with icer.Client(url, key) as client:
        info: Any = client.dataset(dataset_id).info
    if as_json:
        click.echo(json.dumps(info, indent=2))
    else:
        click.echo(f"{dataset_heading(info)}\n{inspection_text(info)}")


@datasets.command()
@click.argument("dataset_id", metavar="ID")
@service_flags
def delete(dataset_id: str, url: str, key: str) -> None:
    """Erase a data set. Its finished jobs keep their results."""
    with icer.Client(url, key) as client:
        (stored := client.dataset(dataset_id)).delete()
    click.echo(f"Data set {stored.id} is erased.")


COMMANDS = [datasets]
