"""The flags of every command that uses the service's settings.

The addresses of the database and the broker have none. They may hold a password, and a command
line is shown to every user of the host.
"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from icer_app.settings import Settings

_GIVEN = f"{__name__}.data_dir"


def _remember(context: click.Context, _flag: click.Parameter, folder: str | None) -> None:
    """A group shares ``meta`` with its commands, so the flag may stand after either name."""
    if folder is None:
        return
    if not folder:  # an unset shell variable, which would stand for the current folder
        raise click.BadParameter("it is empty. Name a folder.")
    if context.meta.setdefault(_GIVEN, Path(folder)) != Path(folder):
        raise click.BadParameter("it names two folders. Give it once.")


settings_flags = click.option(
    "--data-dir",
    type=click.Path(file_okay=False),
    expose_value=False,
    callback=_remember,
    help="The folder of the data sets and the SQLite database.  "
    "[default: ICER_DATA_DIR, or icer-data]",
)


def given_settings() -> "Settings":
    """The environment's settings, overridden by the running command's flags."""
    from icer_app.settings import load_settings

    return load_settings(data_dir=click.get_current_context().meta.get(_GIVEN))
