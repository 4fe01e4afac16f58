"""The commands that write example data, show how files are read, and score the method on them."""

import io
import json
from functools import partial
from pathlib import Path
from typing import Any

import click

import icer_core
from icer.commands.failures import warn
from icer.commands.flags import (
    device_flag,
    input_paths,
    read_for_fit,
    reading_flags,
    training_flags,
)
from icer.terminal.inspection_text import inspection_text
from icer.terminal.printable import printable
from icer.terminal.summaries import score_table
from icer_core import __version__
from icer_core.export.outputs import check_output, writing
from icer_core.reading.run_files import starts_with


@click.command()
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--tables", is_flag=True, help="Write the tutorial's tables in the folder OUT.")
@click.option("--cohort", is_flag=True, help="Write a simulated study in the folder OUT.")
def example(out: Path, tables: bool, cohort: bool) -> None:
    """Write example data with gaps.

    OUT is an npz of handwritten digits, or with --tables a folder of wines in three tables. With
    --cohort it is a folder of simulated patients, with a validation cohort.
    """
    if tables and cohort:
        raise click.UsageError("--tables and --cohort are two examples. Choose one.")
    if tables or cohort:
        from icer.commands.example_cohort import cohort_tables
        from icer.commands.example_tables import example_tables

        texts = cohort_tables() if cohort else example_tables()
        contents = {out / name: text.encode() for name, text in texts.items()}
        _write_example(contents, folders=[path.parent for path in contents])
        for path in contents:
            click.echo(printable(f"Wrote {path}"), err=True)
        return

    import numpy as np

    from icer_core.experiments.example import example_arrays

    arrays = example_arrays()
    np.savez_compressed(packed := io.BytesIO(), allow_pickle=False, **arrays)
    if str(out) == "-":
        click.echo(packed.getvalue(), nl=False)
    else:
        _write_example({out: packed.getvalue()}, folders=[])
    n_samples, n_views = arrays["mask"].shape
    n_classes = len(np.unique(arrays["labels"]))
    summary = f"Wrote {out}: {n_samples} samples, {n_views} views, {n_classes} classes."
    click.echo(printable(summary), err=True)


def _write_example(contents: dict[Path, bytes], folders: list[Path]) -> None:
    """An example is the same each time, so a file with other bytes is the user's."""
    for path, content in contents.items():
        if path.exists():
            check_output(path, (), partial(_holds, content))
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        with writing(path, partial(_holds, content)) as draft:
            draft.write_bytes(content)


def _holds(content: bytes, path: Path) -> bool:
    return path.stat().st_size == len(content) and path.read_bytes() == content


@reading_flags
@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print what POST /datasets would answer.")
@click.option(
    "--save-plan",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write every decision of the reader to this JSON file, to edit and give as --plan.",
)
def inspect(as_json: bool, save_plan: Path | None, **flags: Any) -> None:
    """Show how files are read, with no server.

    Prints each view's top left corner, the gaps, what was set aside, and the reader's decisions.
    """
    files = flags.pop("files")
    if save_plan:
        check_output(save_plan, input_paths(files, flags), _is_plan)
    inspection = icer_core.read_dataset(*files, **flags).inspection()
    if save_plan:
        with writing(save_plan, _is_plan) as draft:
            draft.write_text(json.dumps(inspection["plan"], indent=2, ensure_ascii=False), "utf-8")
    click.echo(json.dumps(inspection, indent=2) if as_json else inspection_text(inspection))


def _is_plan(path: Path) -> bool:
    return starts_with(path, rb'"format":\s*"icer-plan"')


def _parse_rates(_context: click.Context, _flag: click.Parameter, text: str) -> list[float]:
    try:
        return [float(rate) for rate in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"got {text!r}. Write fractions, as in 0.1,0.3,0.5.") from None


@reading_flags
@training_flags
@click.command()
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
    rates: list[float], repeats: int, protocol: Any, device: str, as_json: bool, **flags: Any
) -> None:
    """Score the method as views go missing.

    Prints the mean and standard deviation of ACC, NMI, ARI and I_psi at each rate. It needs true
    labels, and no server.
    """
    dataset, options = read_for_fit(flags)
    for warning in dataset.warnings:
        warn(warning)

    # This loads torch, so a bad flag or file is refused first.
    from icer_core.experiments import evaluation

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


COMMANDS = [example, inspect, evaluate]
