"""The commands that fit, here or on a service, and that follow its jobs."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import icer
from icer.commands.failures import EXIT_CODES, warn
from icer.commands.flags import (
    check_one_source,
    dataset_flag,
    device_flag,
    input_paths,
    json_flag,
    limit_flag,
    quiet_flag,
    read_for_fit,
    reading_flags,
    service_flags,
    tag_filter_flag,
    tag_flag,
    training_flags,
    with_samples_flag,
)
from icer.commands.result_folder import ResultFolder, Run
from icer.errors import JobError
from icer.terminal.lists import job_text, jobs_text
from icer.terminal.printable import printable
from icer.terminal.progress import showing_progress
from icer.terminal.summaries import summary_json, summary_text
from icer.terminal.usage_text import usage_text
from icer_core import InputError
from icer_core.options import Options
from icer_core.reading.options import ReadOptions
from icer_core.reports.jobs import STATUSES

if TYPE_CHECKING:
    from icer_core.result.base import Result

_FOLDER = click.Path(file_okay=False, path_type=Path)
_out = click.option(
    "--out",
    type=_FOLDER,
    default="icer-results",
    show_default=True,
    help="The folder for the labels, contributions, markers, model and report. An earlier run in "
    "it is moved aside.",
)
_ablation = click.option(
    "--ablation", is_flag=True, help="Also refit without each view, to learn which ones you need."
)


@reading_flags
@training_flags
@click.command()
@_out
@with_samples_flag
@_ablation
@device_flag
@json_flag
@quiet_flag
def fit(
    out: Path,
    with_samples: bool,
    ablation: bool,
    device: str,
    as_json: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Cluster samples here, with no server."""
    folder = ResultFolder(out, with_samples)
    folder.check(input_paths(flags["files"], flags))
    dataset, options = read_for_fit(flags)
    for message in dataset.warnings:
        warn(message)

    from icer_core.data.trainable import check_trainable

    check_trainable(dataset, options)  # before torch loads, which takes seconds

    from icer_core.result.in_memory import fit_result

    with showing_progress(not quiet) as show:
        result = fit_result(dataset, options, device, lambda progress, _: show(progress))
        messages = result.findings()["warnings"]
    for message in messages:
        if message not in dataset.warnings:
            warn(message)
    write_results(result, folder, as_json, ablation)


@dataset_flag
@reading_flags
@training_flags
@click.command(epilog=EXIT_CODES)
@_out
@with_samples_flag
@_ablation
@click.option("--name", help="Your own name for the job.")
@tag_flag
@click.option("--wait/--no-wait", default=True, help="With --no-wait, only print the job's ID.")
@service_flags
@json_flag
@quiet_flag
def submit(
    out: Path,
    with_samples: bool,
    ablation: bool,
    wait: bool,
    url: str,
    key: str,
    as_json: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Cluster samples on a service."""
    check_one_source(flags["files"], flags["dataset_id"])
    for kind in (Options, ReadOptions):  # refuse a bad flag before a long upload
        kind.parse({name: flags[name] for name in kind.model_fields})
    folder = ResultFolder(out, with_samples)
    if wait:
        folder.check(input_paths(flags["files"], flags))
    elif ablation:
        raise InputError("--ablation needs the result. Drop --no-wait, or run icer ablation later.")
    elif with_samples:
        raise InputError("--no-wait writes no report. Give --with-samples to icer status --out.")
    with icer.Client(url, key) as client:
        job = client.submit(flags.pop("files"), **flags)
        if wait:
            click.echo(f"Submitted job {job.id}", err=True)
            _wait(job, quiet, as_json)
            write_results(job, folder, as_json, ablation)
        else:
            _print_job(job, as_json, job.id)


@click.command(epilog=EXIT_CODES)
@click.argument("job_id", metavar="ID")
@click.option("--wait", is_flag=True, help="Follow the job until it ends.")
@click.option("--out", type=_FOLDER, help="Write the job's results to this folder.")
@with_samples_flag
@service_flags
@json_flag
@quiet_flag
def status(
    job_id: str,
    wait: bool,
    out: Path | None,
    with_samples: bool,
    url: str,
    key: str,
    as_json: bool,
    quiet: bool,
) -> None:
    """Show a job, wait for it or fetch its results."""
    if out:
        ResultFolder(out).check()
    elif with_samples:
        raise InputError("--with-samples is for the report. Add --out DIR.")
    with icer.Client(url, key) as client:
        job = client.job(job_id)
        if wait:
            _wait(job, quiet, as_json)
        elif job.status in ("failed", "cancelled"):
            for message in job.info["warnings"]:
                warn(message)
            _print_job(job, as_json)
            raise JobError(job)
        elif out and job.status != "succeeded":
            raise InputError(f"The job is {job.status}, and has no results yet. Add --wait.")
        else:
            for message in job.info["warnings"]:
                warn(message)
        if out:
            write_results(job, ResultFolder(out, with_samples), as_json)
        else:
            _print_job(job, as_json)


@click.command()
@click.option("--status", type=click.Choice(STATUSES))
@tag_filter_flag
@click.option("--group", metavar="ID", help="Only the jobs of this group.")
@click.option("--dataset", "dataset_id", metavar="ID", help="Only those on this data set.")
@limit_flag
@click.option("--owner", metavar="NAME", help="For an operator: this owner's jobs, or * for all.")
@service_flags
@json_flag
def jobs(owner: str | None, url: str, key: str, as_json: bool, **filters: Any) -> None:
    """List your jobs, newest first."""
    with icer.Client(url, key) as client:
        found = [job.info for job in client.jobs(owner=owner, **filters)]
    if as_json:
        click.echo(json.dumps({"jobs": found}, indent=2))
    elif owner == "*" and found:
        for name in dict.fromkeys(job["owner"] for job in found):
            own = [job for job in found if job["owner"] == name]
            click.echo(f"Owner: {printable(name)}\n{jobs_text(own)}\n")
    else:
        click.echo(jobs_text(found))


@click.command()
@service_flags
@json_flag
def usage(url: str, key: str, as_json: bool) -> None:
    """Show what you run and store, beside the quotas.

    An operator sees every owner.
    """
    with icer.Client(url, key) as client:
        found = client.usage()
    click.echo(json.dumps(found, indent=2) if as_json else usage_text(found))


@click.command()
@click.argument("job_id", metavar="ID")
@service_flags
@json_flag
def cancel(job_id: str, url: str, key: str, as_json: bool) -> None:
    """Stop a queued or running job."""
    with icer.Client(url, key) as client:
        job = client.job(job_id).cancel()
    _print_job(job, as_json, f"Job {job.id} is cancelled.")


COMMANDS = [fit, submit, status, jobs, usage, cancel]


def _wait(job: "icer.Job", quiet: bool, as_json: bool) -> None:
    try:
        job.wait(progress=not quiet)
    except JobError:
        if as_json:
            _print_job(job, as_json)
        raise
    except KeyboardInterrupt:
        click.echo(f"The job goes on. To stop it: icer cancel {job.id}", err=True)
        raise


def write_when_done(result: "Result", folder: ResultFolder, as_json: bool, quiet: bool) -> None:
    """For a result that was made from another, here or as a job."""
    if result.info:
        click.echo(f"Submitted job {result.info['id']}", err=True)
    for message in result.wait(progress=not quiet).findings()["warnings"]:
        if message not in result.info.get("warnings", ()):  # which wait has shown
            warn(message)
    write_results(result, folder, as_json)


def write_results(
    result: "Result", folder: ResultFolder, as_json: bool, ablation: bool = False
) -> None:
    """Fill the folder, and print a summary."""
    files = folder.write(run := Run.of(result))
    if ablation:  # only now, so that the fit is kept if this is interrupted
        result.ablation()
        files = folder.write(run := replace(run, findings=result.findings()))
    if as_json:
        paths = [str(folder.path / name) for name in files]
        written = {"files": paths, "earlier_run": str(folder.earlier) if folder.earlier else None}
        click.echo(json.dumps({**result.info, **summary_json(run.findings), **written}, indent=2))
    else:
        click.echo(summary_text(run.findings))
        click.echo(printable(f"Wrote in {folder.path}: {', '.join(files)}"))


def _print_job(job: "icer.Job", as_json: bool, text: str | None = None) -> None:
    place = f"\nPlace in the queue: {n:,}" if (n := job.info.get("queue_position")) else ""
    click.echo(json.dumps(job.info, indent=2) if as_json else text or job_text(job.info) + place)
