"""The ``icer`` command. Each subcommand imports what it needs, so that ``--help`` is quick."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from icer import job_commands, sample_commands
from icer.failures import EXIT_CODES, Commands, warn
from icer.flags import device_flag, reading_flags, training_flags
from icer.inspection_text import inspection_text
from icer.printable import printable
from icer.score_table import score_table
from icer_core import __version__
from icer_core.options import Options

if TYPE_CHECKING:
    from icer_core import Dataset


@click.group(
    cls=Commands,
    commands=[*job_commands.COMMANDS, *sample_commands.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=EXIT_CODES,
)
@click.version_option(__version__, prog_name="icer")
def main() -> None:
    """Cluster incomplete multi-view data, and see what each view contributes."""


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where data sets and the SQLite database go.  [default: ICER_DATA_DIR, or icer-data]",
)
def serve(host: str, port: int, data_dir: Path | None) -> None:
    """Run the HTTP service.

    It also migrates the database and trains the jobs, unless ICER_BROKER_URL is set.
    """
    from app.settings import load_settings
    from icer import service

    service.serve(load_settings(data_dir=data_dir), host, port)


@main.command()
@click.option("--ping", is_flag=True, help="Only check that a worker on this host answers.")
def worker(ping: bool) -> None:
    """Train queued jobs, one at a time, on ICER_DEVICE.

    Celery wakes the worker when ICER_BROKER_URL is set. Otherwise it polls the database.
    """
    from app.settings import load_settings
    from icer import service
    from worker import consumer

    settings = load_settings()
    if not ping:
        service.work(settings)
    elif settings.broker_url is None:
        raise click.UsageError("--ping asks through the broker. Set ICER_BROKER_URL.")
    else:
        consumer.ping(settings.broker_url)
        click.echo("The worker answers.")


@main.command()
def migrate() -> None:
    """Create or upgrade the database's tables."""
    from app.settings import load_settings
    from icer import service

    service.migrate(load_settings())
    click.echo("The database is up to date.")


@main.command()
@click.option(
    "--sweep",
    is_flag=True,
    help="Let the gateway remove, for good, every stored file that this database does not know.",
)
def adopt(sweep: bool) -> None:
    """Bind the storage to this database.

    It is for a folder or bucket that the service refuses although the settings are right. The
    database that it belonged to is refused from then on. Stop the service first.
    """
    from app.settings import load_settings
    from icer import service

    click.echo(service.adopt(load_settings(), sweep))


@main.command()
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--tables", is_flag=True, help="Write the tutorial's tables in the folder OUT.")
def example(out: Path, tables: bool) -> None:
    """Write example data with gaps.

    OUT is an npz of handwritten digits, or with --tables a folder of wines in three tables.
    """
    if tables:
        from icer.example_tables import write_example_tables

        for path in write_example_tables(out):
            click.echo(printable(f"Wrote {path}"), err=True)
        return

    import numpy as np

    from icer_core.experiments.example import example_arrays

    arrays = example_arrays()
    with click.open_file(str(out), "wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)
    n_samples, n_views = arrays["mask"].shape
    n_classes = len(np.unique(arrays["labels"]))
    summary = f"Wrote {out}: {n_samples} samples, {n_views} views, {n_classes} classes."
    click.echo(printable(summary), err=True)


def _read(files: tuple[Path, ...], **flags: Any) -> "Dataset":
    from icer_core import read_dataset

    return read_dataset(*files, **flags)


@reading_flags
@main.command()
@click.option("--json", "as_json", is_flag=True, help="Print what POST /datasets would answer.")
def inspect(as_json: bool, **flags: Any) -> None:
    """Show how files are read, with no server.

    Prints the views, their gaps, and what was set aside.
    """
    inspection = _read(**flags).inspection()
    click.echo(json.dumps(inspection, indent=2) if as_json else inspection_text(inspection))


def _parse_rates(_context: click.Context, _flag: click.Parameter, text: str) -> list[float]:
    try:
        return [float(rate) for rate in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"got {text!r}. Write fractions, as in 0.1,0.3,0.5.") from None


@reading_flags
@training_flags
@main.command()
@click.option(
    "--rates",
    default="0.1,0.3,0.5",
    show_default=True,
    callback=_parse_rates,
    help="The missing rates, separated by commas.",
)
@click.option(
    "--repeats",
    type=click.IntRange(min=1),
    default=3,
    show_default=True,
    help="Fits at each rate, each with its own mask and seed.",
)
@click.option(
    "--protocol",
    type=click.Choice(["paper", "incomplete-samples"]),
    default="paper",
    show_default=True,
    help="What a rate counts: the entries of the mask that are missing, spread unevenly over the "
    "views, or the samples that lack a view.",
)
@device_flag
@click.option("--json", "as_json", is_flag=True, help="Print every run's scores as JSON.")
def evaluate(
    rates: list[float],
    repeats: int,
    protocol: Any,
    device: str,
    as_json: bool,
    **flags: Any,
) -> None:
    """Score the method as views go missing.

    Prints the mean and standard deviation of ACC, NMI, ARI and I_psi at each rate. It needs true
    labels, and no server.
    """
    options = Options.parse({name: flags.pop(name) for name in Options.model_fields})
    dataset = _read(**flags)
    for warning in dataset.warnings:
        warn(warning)

    from icer_core.experiments import (
        evaluation,  # loads torch, so a bad flag or file is refused first
    )

    results = evaluation.evaluate(dataset, options, rates, repeats, protocol, device)
    if as_json:
        report = {
            "format": "icer-evaluation",
            "version": 1,
            "icer_version": __version__,
            "protocol": protocol,
            "options": options.model_dump(mode="json"),
            "results": list(results),
        }
        click.echo(json.dumps(report, indent=2))
    else:
        for line in score_table(results):
            click.echo(line)
