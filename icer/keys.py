"""The commands that manage keys. Like ``icer migrate``, they need only the database."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import click

from icer.settings_flags import given_settings, settings_flags
from icer.terminal.printable import aligned

if TYPE_CHECKING:
    from icer_app.store.database import Database


@click.group()
@settings_flags
def keys() -> None:
    """Add and withdraw keys, and hand jobs to another owner, with no restart.

    Run these with the service's settings. A gateway follows within a second.
    """


@keys.command()
@click.argument("owner")
@settings_flags
def add(owner: str) -> None:
    """Print a new secret for OWNER. It is not stored, and cannot be shown again.

    Jobs and data sets that were made with no key go to the owner of the first key.
    """
    with _database() as (database, in_settings):
        from icer_app.store.api_keys import add_key
        from icer_app.store.owners import hand_over_keyless

        click.echo(add_key(database, owner))  # alone on stdout, for scripts
        click.echo(f"The key is for the service on the database at {database.location}.", err=True)
        if moved := hand_over_keyless(database, in_settings):
            click.echo(moved, err=True)


@keys.command("list")
@settings_flags
def list_all() -> None:
    """List the keys, without those of ICER_API_KEYS."""
    with _database() as (database, _):
        from icer_app.store.api_keys import list_keys

        rows = [["id", "owner", "added", "withdrawn"]]
        for key in list_keys(database):
            days = (f"{x:%Y-%m-%d}" if x else "" for x in (key.created_at, key.withdrawn_at))
            rows.append([key.id, key.owner, *days])
    click.echo("\n".join(line.rstrip() for line in aligned(rows, "<<<<")))


@keys.command()
@click.argument("key_id", metavar="ID")
@settings_flags
def withdraw(key_id: str) -> None:
    """Withdraw a key. Its owner keeps their jobs."""
    with _database() as (database, _):
        from icer_app.store.api_keys import withdraw_key

        click.echo(f"The key {key_id} of {withdraw_key(database, key_id)} is withdrawn.")


@keys.command()
@settings_flags
def owners() -> None:
    """List who has jobs or data sets, and whether they can reach them."""
    with _database() as (database, in_settings):
        from icer_app.store.owners import owners_without_keys
        from icer_app.store.usage import read_usage

        stranded = owners_without_keys(database, in_settings)
        rows = [["owner", "jobs", "data sets", "reachable"]]
        for row in read_usage(database):
            reachable = "no" if row.owner in stranded else "yes"
            rows.append([row.owner or '""', str(row.jobs), str(row.datasets), reachable])
    click.echo("\n".join(line.rstrip() for line in aligned(rows, "<>><")))


@keys.command()
@click.argument("source")
@click.argument("target")
@settings_flags
def transfer(source: str, target: str) -> None:
    """Hand all jobs and data sets of the owner SOURCE to TARGET. Running jobs go on.

    `icer keys owners` lists the names. That of a service with no keys is "".
    """
    with _database() as (database, in_settings):
        from icer_app.store import owners

        click.echo(owners.transfer(database, source, target, in_settings))


COMMANDS = [keys]


@contextmanager
def _database() -> Iterator[tuple["Database", Collection[str]]]:
    """With the owners that ``ICER_API_KEYS`` names."""
    from icer_app.settings import SetupError
    from icer_app.store import schema
    from icer_app.store.database import Database

    settings = given_settings()
    with closing(Database(settings.database)) as database, schema.explaining_errors(database):
        if schema.is_blank(database):
            raise SetupError(
                f"There is no ICER database at {database.location}. Use the service's "
                "--data-dir, ICER_DATA_DIR or ICER_DATABASE_URL, or run `icer migrate` to create "
                "one."
            )
        schema.check_schema(database)
        yield database, settings.api_keys.values()
