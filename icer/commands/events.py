"""The command that follows all of an owner's jobs."""

import json
from typing import Any

import click

import icer
from icer.commands.flags import service_flags, tag_filter_flag
from icer.errors import POSITION_LOST, ServiceError
from icer.terminal.lists import event_text


@click.command()
@click.option(
    "--after",
    metavar="POSITION",
    help="Go on from an earlier position, or with oldest from all that is kept.  [default: now]",
)
@click.option("--group", metavar="ID", help="Only the jobs of this group.")
@tag_filter_flag
@click.option("--progress", is_flag=True, help="Also print the progress of running jobs.")
@service_flags
@click.option("--json", "as_json", is_flag=True, help="Print each event as one line of JSON.")
def events(url: str, key: str, as_json: bool, **flags: Any) -> None:
    """Print a line whenever one of your jobs changes its status, until Ctrl-C.

    A lost connection is made again, with nothing missed or repeated.
    """
    with icer.Client(url, key) as client, client.events(**flags) as stream:
        click.echo(f"Following your jobs from position {stream.position}", err=True)
        printed = stream.position
        try:
            for event in stream:
                click.echo(json.dumps(event) if as_json else event_text(event))
                printed = stream.position
        except (KeyboardInterrupt, ServiceError) as error:
            if getattr(error, "status", None) != POSITION_LOST:
                click.echo(f"To go on from here, give --after {printed}", err=True)
            raise


COMMANDS = [events]
