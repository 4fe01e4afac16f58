"""The commands that run a grid of options as a group of jobs, and give its table."""

import json
from pathlib import Path
from typing import Any

import click

import icer
from icer.commands.failures import CANCELLED, EXIT_CODES, FAILED, warn
from icer.commands.flags import (
    json_flag,
    limit_flag,
    quiet_flag,
    service_flags,
    tag_filter_flag,
    tag_flag,
    training_flags,
)
from icer.commands.grid_flags import parse_grid
from icer.commands.printing import headed, out_flag, write_csv
from icer.errors import ServiceError
from icer.terminal.group_text import agreement_text, group_text
from icer.terminal.lists import groups_text
from icer_core import InputError
from icer_core.export.outputs import check_output
from icer_core.reports.jobs import GroupTable, group_table_rows

_is_group_table = headed("job_id,")


@click.command(epilog=EXIT_CODES)
@click.option(
    "--dataset", "dataset_id", metavar="ID", required=True, help="From icer datasets upload."
)
@click.option("--name", help="Your own name for the group. Each job's adds its values.")
@tag_flag
@click.option("--wait/--no-wait", default=True, help="With --no-wait, only print the group's ID.")
@out_flag
@service_flags
@json_flag
@quiet_flag
def sweep(
    dataset_id: str,
    name: str | None,
    tags: tuple[str, ...],
    wait: bool,
    out: Path | None,
    url: str,
    key: str,
    as_json: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Run a job for each combination of values, and print one table.

    Give any training flag several values, as in -k 2,3,auto --seed 0,1,2. Where one value holds
    commas, as name=value pairs and lists of columns do, repeat the flag for the next.
    """
    grid, fixed = parse_grid(flags)
    if out and not wait:
        raise InputError("--no-wait writes no table. Give --out to icer groups show.")
    if out:
        check_output(out, (), _is_group_table)
    with icer.Client(url, key) as client:
        group = client.submit_grid(dataset_id=dataset_id, grid=grid, name=name, tags=tags, **fixed)
        if wait:
            click.echo(f"Submitted group {group.id}, of {len(group.info['jobs'])} jobs", err=True)
            _wait(group, quiet)
            _print_results(group, out, as_json)
        else:
            click.echo(json.dumps(group.info, indent=2) if as_json else group.id)


@click.group()
def groups() -> None:
    """List, show, cancel and delete the groups of jobs that icer sweep makes."""


@groups.command("list")
@tag_filter_flag
@click.option("--dataset", "dataset_id", metavar="ID", help="Only those on this data set.")
@limit_flag
@service_flags
@json_flag
def list_all(url: str, key: str, as_json: bool, **filters: Any) -> None:
    """List your groups, newest first."""
    with icer.Client(url, key) as client:
        found = [group.info for group in client.groups(**filters)]
    click.echo(json.dumps({"groups": found}, indent=2) if as_json else groups_text(found))


@groups.command(epilog=EXIT_CODES)
@click.argument("group_id", metavar="ID")
@click.option("--wait", is_flag=True, help="Follow the jobs until all have ended.")
@click.option("--agreement", is_flag=True, help="Give the ARI of every two jobs, not the table.")
@out_flag
@service_flags
@json_flag
@quiet_flag
def show(
    group_id: str,
    wait: bool,
    agreement: bool,
    out: Path | None,
    url: str,
    key: str,
    as_json: bool,
    quiet: bool,
) -> None:
    """Print a group's table, with a row for each job."""
    if out:
        check_output(out, (), _is_group_table)
    with icer.Client(url, key) as client:
        group = client.group(group_id)
        if wait:
            _wait(group, quiet)
        elif shortfall := group.shortfall():
            warn(shortfall)
        _print_results(group, out, as_json, agreement)


@groups.command()
@click.argument("group_id", metavar="ID")
@service_flags
@json_flag
def cancel(group_id: str, url: str, key: str, as_json: bool) -> None:
    """Stop a group's queued and running jobs. The others keep their results."""
    with icer.Client(url, key) as client:
        group = client.group(group_id).cancel()
    text = f"Group {group.id} has {group.counts['cancelled']} cancelled job(s), and none goes on."
    click.echo(json.dumps(group.info, indent=2) if as_json else text)


@groups.command()
@click.argument("group_id", metavar="ID")
@service_flags
def delete(group_id: str, url: str, key: str) -> None:
    """Erase a group with its jobs and their results. The data set stays."""
    with icer.Client(url, key) as client:
        (group := client.group(group_id)).delete()
    click.echo(f"Group {group.id} is erased, with {len(group.info['jobs'])} job(s).")


COMMANDS = [training_flags(sweep, multiple=True), groups]


def _wait(group: "icer.Group", quiet: bool) -> None:
    try:
        group.wait(progress=not quiet)
    except KeyboardInterrupt:
        click.echo(f"The jobs go on. To stop them: icer groups cancel {group.id}", err=True)
        raise
    except ServiceError as error:
        if error.status != 404:
            click.echo(f"To wait again: icer groups show {group.id} --wait", err=True)
        raise


def _print_results(
    group: "icer.Group", out: Path | None, as_json: bool, agreement: bool = False
) -> None:
    """Then end with the exit code of the job that fared worst."""
    table = group.results()
    if out:
        headings, *rows = _agreement_rows(table) if agreement else group_table_rows(table)
        write_csv(headings, [rows], out, _is_group_table)
    if as_json:
        click.echo(json.dumps({**group.info, **table}, indent=2))
    elif not out:
        click.echo(agreement_text(table) if agreement else group_text(table))
    statuses = {row["status"] for row in table["rows"]}
    if statuses & {"failed", "cancelled"}:
        raise click.exceptions.Exit(FAILED if "failed" in statuses else CANCELLED)


def _agreement_rows(table: GroupTable) -> list[list[Any]]:
    ids = [row["job_id"] for row in table["rows"]]
    rows = zip(ids, table["agreement"], strict=True)
    return [["job_id", *ids], *([job_id, *row] for job_id, row in rows)]
