"""The ``icer`` command, with the subcommands that run a service. The others are in ``commands``.

Each subcommand imports what it needs when it runs, so that ``--help`` is quick.
"""

import gc
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

import click

from icer import keys
from icer.commands import (
    cohorts,
    data,
    datasets,
    editing,
    events,
    evidence,
    features,
    groups,
    jobs,
    samples,
    study,
    tables,
)
from icer.commands.failures import EXIT_CODES, Commands
from icer.settings_flags import given_settings, settings_flags
from icer_core import __version__

if TYPE_CHECKING:
    from icer_app.settings import Settings

_MODULES = (
    data,
    datasets,
    jobs,
    groups,
    events,
    editing,
    cohorts,
    samples,
    tables,
    features,
    evidence,
    study,
    keys,
)


@click.group(
    cls=Commands,
    commands=[command for module in _MODULES for command in module.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=EXIT_CODES,
)
@click.version_option(__version__, prog_name="icer")
def main() -> None:
    """Cluster incomplete multi-view data, and see what each view contributes."""
    gc.set_threshold(10_000)  # the default sets off many full collections while libraries load


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--published-on",
    metavar="ADDRESS",
    help="In a container: the address on which its port is published. With no keys, that must be "
    "a loopback address, and --host may then be any.",
)
@settings_flags
def serve(host: str, port: int, published_on: str | None) -> None:
    """Run the HTTP service.

    It also migrates the database and trains the jobs, unless ICER_BROKER_URL is set.
    """
    settings, service = _load()
    service.serve(settings, host, port, published_on)


@main.command()
@click.option("--ping", is_flag=True, help="Only check that a worker on this host answers.")
@settings_flags
def worker(ping: bool) -> None:
    """Train queued jobs, one at a time, on ICER_DEVICE.

    Celery wakes the worker when ICER_BROKER_URL is set. Otherwise it polls the database.
    """
    settings, service = _load()
    from icer_worker import consumer

    if not ping:
        service.work(settings)
    elif settings.broker_url is None:
        raise click.UsageError("--ping asks through the broker. Set ICER_BROKER_URL.")
    else:
        consumer.ping(settings.broker_url)
        click.echo("The worker answers.")


@main.command()
@settings_flags
def migrate() -> None:
    """Create or upgrade the database's tables."""
    settings, service = _load()
    service.migrate(settings)
    click.echo("The database is up to date.")


@main.command()
@click.option(
    "--sweep",
    is_flag=True,
    help="Let the gateway remove, for good, every stored file that this database does not know.",
)
@settings_flags
def adopt(sweep: bool) -> None:
    """Bind the storage to this database.

    It is for a folder or bucket that the service refuses although the settings are right. The
    database that it belonged to is refused from then on. Stop the service first.
    """
    settings, service = _load()
    click.echo(service.adopt(settings, sweep))


def _load() -> tuple["Settings", ModuleType]:
    """The settings come first, since they refuse a platform on which the imports would fail."""
    return given_settings(), import_module("icer.service")
