"""The commands that carry a result on: to another cohort, to its manifest, and to a second run."""

import json
import textwrap
from functools import partial
from pathlib import Path
from typing import Any

import click

from icer.commands.failures import EXIT_CODES, warn
from icer.commands.flags import (
    check_one_source,
    cohort_flags,
    dataset_flag,
    device_flag,
    input_paths,
    json_flag,
    quiet_flag,
    service_flags,
    tag_flag,
    with_samples_flag,
)
from icer.commands.jobs import write_results, write_when_done
from icer.commands.result_folder import ResultFolder
from icer.commands.results import flags_for_a_job, given_flags, model_path, open_result
from icer.terminal.printable import printable
from icer.terminal.progress import showing_progress
from icer_core import InputError
from icer_core.export.outputs import check_output, real_path, writing
from icer_core.reading.run_files import starts_with

_is_manifest = partial(starts_with, mark=rb'\A\{\s*"format":\s*"icer-manifest"')


def _out(default: str) -> Any:
    return click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        default=default,
        show_default=True,
        help="The folder for the new result. An earlier run in it is moved aside.",
    )


@click.command(epilog=EXIT_CODES)
@click.argument("model")
@_out("icer-applied")
@tag_flag
@with_samples_flag
@json_flag
@quiet_flag
@service_flags
def apply(
    model: str,
    files: tuple[Path, ...],
    dataset_id: str | None,
    tags: tuple[str, ...],
    out: Path,
    with_samples: bool,
    as_json: bool,
    quiet: bool,
    url: str,
    key: str,
    **flags: Any,
) -> None:
    """Make a result of a validation cohort, with no training.

    MODEL is a folder of results, a model file or a job's ID. The files may lack views and features.
    The result has the labels of predict, and says which clusters reproduce.
    """
    check_one_source(files, dataset_id)
    if real_path(out) in (real_path(Path(model)), real_path(model_path(model)).parent):
        raise InputError(f"{out} holds the model, and stays as it is. Give another --out.")
    folder = ResultFolder(out, with_samples)
    folder.check(input_paths(files, flags))
    with open_result(model, url, key) as source:
        options = given_flags(flags) | flags_for_a_job(source, dataset_id, tags)
        write_when_done(source.apply(files, **options), folder, as_json, quiet)


@click.command()
@click.argument("results")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the whole manifest to this JSON file, which icer repeat takes.",
)
@json_flag
@service_flags
def manifest(results: str, out: Path | None, as_json: bool, url: str, key: str) -> None:
    """Print a paragraph of methods, and write all that it takes to repeat a run.

    RESULTS is a job's ID, a folder of results or a model file.
    """
    if out:
        check_output(out, (), _is_manifest)
    with open_result(results, url, key) as result:
        found = result.manifest()
    if out:
        with writing(out, _is_manifest) as draft:
            draft.write_text(json.dumps(found, indent=2))
    methods = textwrap.fill(printable(found["methods"]), 88, break_on_hyphens=False)
    click.echo(json.dumps(found, indent=2) if as_json else methods)


@click.command()
@click.argument("manifest", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument(
    "files",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
    metavar="FILE...",
)
@_out("icer-repeated")
@with_samples_flag
@device_flag
@json_flag
@quiet_flag
def repeat(
    manifest: Path,
    files: tuple[Path, ...],
    out: Path,
    with_samples: bool,
    device: str,
    as_json: bool,
    quiet: bool,
) -> None:
    """Run a manifest again, with its edits, and check that the labels are the same.

    Give all of its files or their folders, the annotations too. Their checksums say which is which.
    """
    from icer_core.result import repeating

    folder = ResultFolder(out, with_samples)
    folder.check(files)
    recorded = repeating.parse_manifest(manifest)
    dataset, cohort = repeating.read_again(recorded, files)
    with showing_progress(not quiet) as show:
        result, differences = repeating.repeat(
            recorded, dataset, cohort, device, lambda progress, _: show(progress)
        )
        messages = result.findings()["warnings"]
    for message in (*messages, *differences):
        warn(message)
    write_results(result, folder, as_json)
    if recorded["labels_sha256"] and not differences:
        click.echo("The labels are those that the manifest records.", err=True)


COMMANDS = [dataset_flag(cohort_flags(apply)), manifest, repeat]
