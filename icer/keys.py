"""The commands that manage keys. Like ``icer migrate``, they need only the database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import click

from icer.terminal.printable import aligned

if TYPE_CHECKING:
    from app.store.database import Database


@click.group()
def keys() -> None:
    """Add and withdraw keys, with no restart.

    Run these with the service's settings. A gateway follows within a second.
    """


@keys.command()
@click.argument("owner")
def add(owner: str) -> None:
    """Print a new secret for OWNER. It is not stored, and cannot be shown again."""
    with _database() as database:
        from app.store.api_keys import add_key

        click.echo(add_key(database, owner))


@keys.command("list")
def list_all() -> None:
    """List the keys, without those of ICER_API_KEYS."""
    with _database() as database:
        from app.store.api_keys import list_keys

        rows = [["id", "owner", "added", "withdrawn"]]
        for key in list_keys(database):
            days = (f"{x:%Y-%m-%d}" if x else "" for x in (key.created_at, key.withdrawn_at))
            rows.append([key.id, key.owner, *days])
    click.echo("\n".join(line.rstrip() for line in aligned(rows, "<<<<")))


@keys.command()
@click.argument("key_id", metavar="ID")
def withdraw(key_id: str) -> None:
    """Withdraw a key. Its owner keeps their jobs."""
    with _database() as database:
        from app.store.api_keys import withdraw_key

        click.echo(f"The key {key_id} of {withdraw_key(database, key_id)} is withdrawn.")


COMMANDS = [keys]


@contextmanager
def _database() -> Iterator["Database"]:
    from app.settings import SetupError, load_settings
    from app.store import schema
    from app.store.database import Database

    with (
        closing(Database(load_settings().database)) as database,
        schema.explaining_errors(database),
    ):
        if schema.is_blank(database):
            raise SetupError(
                f"There is no ICER database at {database.location}. Use the service's "
                "ICER_DATA_DIR or ICER_DATABASE_URL, or run `icer migrate` to create one."
            )
        schema.check_schema(database)
        yield database
