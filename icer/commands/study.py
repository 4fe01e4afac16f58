"""The commands that carry a finished fit on: to survival, to a figure and to scanpy."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import icer
import icer_core
from icer.commands.evidence import read_labels
from icer.commands.failures import warn
from icer.commands.flags import file_flags, input_paths, json_flag, new_sample_flags, service_flags
from icer.commands.samples import find_job, find_model, model_path
from icer.terminal.summaries import OUTDATED_SURVIVAL, survival_text
from icer_core.errors import InputError, collect_warnings
from icer_core.export.figures import FIGURES, FigureName, draw_figure, figure_format
from icer_core.export.outputs import check_output, is_figure, save_figure, writing
from icer_core.export.stored_findings import upgrade_findings
from icer_core.reading.run_files import FINDINGS_FILE
from icer_core.reports.findings import Findings
from icer_core.reports.survival import Survival, SurvivalColumns

_OUT = click.Path(dir_okay=False, path_type=Path)
_FOLDER = "a folder of results"


@click.command()
@click.argument("results")
@click.option(
    "--time",
    "times",
    metavar="COLUMN",
    multiple=True,
    help="The time to the event or the last follow-up. If each has a column, give both: A,B.",
)
@click.option("--event", metavar="COLUMN", help="Whether the event happened.")
@click.option("--covariate", "covariates", metavar="COLUMN", multiple=True, help="May be repeated.")
@click.option("--reference", type=click.IntRange(min=0), help="The cluster to compare with.")
@click.option("--figure", type=_OUT, help="Draw the curves in this .svg, .png or .pdf file.")
@json_flag
@service_flags
def survival(
    results: str,
    files: tuple[Path, ...],
    times: tuple[str, ...],
    event: str | None,
    covariates: tuple[str, ...],
    reference: int | None,
    figure: Path | None,
    as_json: bool,
    url: str,
    key: str,
    **reading: Any,
) -> None:
    """Compare the clusters' survival, with no new fit.

    RESULTS is a job's ID, or a folder of results with the clinical table as FILE. Without columns,
    it shows what the fit computed.
    """
    time = ",".join(times) or None
    path, asked = Path(results, FINDINGS_FILE), time or event or covariates or reference is not None
    if figure:
        figure_format(figure)
        check_output(figure, input_paths(files, reading), is_figure)
    if not path.is_file():
        with find_job(results, url, key, path, _FOLDER) as job:
            if files:
                raise InputError("A job has its own annotations. Leave the files out.")
            findings, found = (
                job.findings(),
                job.survival(time, event, covariates, reference=reference),
            )
    elif (stored := (findings := _read_findings(path))["survival"]) and not (asked or files):
        found = stored
    elif files and time and event:
        columns = SurvivalColumns(time=time, event=event, covariates=[*covariates])
        found = _survival_here(results, files, reading, columns, reference)
    else:
        raise InputError("Give the clinical table, and name its columns with --time and --event.")
    if not asked and "survival" in findings["needs_new_fit"]:
        warn(OUTDATED_SURVIVAL)
    if figure:
        with writing(figure, is_figure) as draft:
            save_figure(draw_figure("survival", {**findings, "survival": found}), draft)
    click.echo(json.dumps(found) if as_json else survival_text(found, findings["cluster_names"]))


@click.command()
@click.argument("results")
@click.argument("name", type=click.Choice(FIGURES))
@click.option("--out", type=_OUT, help="A .svg, .png or .pdf file.  [default: NAME.svg]")
@click.option("--colour-by", help="For the map: confidence, missing views or an annotation.")
@service_flags
def figure(
    results: str, name: FigureName, out: Path | None, colour_by: str | None, url: str, key: str
) -> None:
    """Draw a figure that is fit to print.

    RESULTS is a job's ID, or a folder of results, which needs the extra "figures".
    """
    path, out = Path(results, FINDINGS_FILE), out or Path(f"{name}.svg")
    figure_format(out)
    with writing(out, is_figure) as draft:
        if path.is_file():
            save_figure(draw_figure(name, _read_findings(path), colour_by), draft)
        else:
            with find_job(results, url, key, path, _FOLDER) as job:
                job.save_figure(name, draft, colour_by)


@click.command()
@click.argument("model")
@click.option("--out", type=_OUT, required=True, help="An .h5ad or .h5mu file.")
@click.option("--prefix", default="icer", show_default=True, help="What the added keys are called.")
@service_flags
def annotate(
    model: str, files: tuple[Path, ...], out: Path, prefix: str, url: str, key: str, **flags: Any
) -> None:
    """Write the samples with their labels, embedding and map, for scanpy or muon.

    MODEL is a folder of results or a model file with the files of the samples, or a job's ID, alone
    or with your h5ad or h5mu files. Such a file is copied whole, and the copy gets the answers.
    """
    from icer_core.export.annotated import check_annotated_path

    check_annotated_path(out, [model_path(model), *input_paths(files, flags)], prefix)
    reading = {name: value for name, value in flags.items() if value not in (None, ())}
    with find_model(model, url, key) as fitted, collect_warnings() as warnings:
        if isinstance(fitted, icer.Job):
            icer.Job.save_annotated(fitted, out, files or None, key=prefix, **reading)
        elif files:
            fitted.save_annotated(files, out, key=prefix, **reading)
        else:
            raise InputError("Give the files of the samples too. Only a job keeps its own.")
    for message in warnings:
        warn(message)


def _read_findings(path: Path) -> Findings:
    try:
        return upgrade_findings(json.loads(path.read_bytes()))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError):
        raise InputError(
            f"{path} is not as ICER wrote it. Fit again, or fetch the job's results again."
        ) from None


def _survival_here(
    folder_name: str,
    tables: Sequence[Path],
    reading: dict[str, Any],
    columns: SurvivalColumns,
    reference: int | None,
) -> Survival:
    """The labels stand in for a view, so that the tables are read and joined as for a fit."""
    import numpy as np

    from icer_core.evidence.survival import survival_in

    labels = read_labels(folder_name, None, None)[0]
    ids = labels.index.str.replace(r"^'(?=[\t\r\n]|\s*[=+\-@])", "", regex=True)
    with tempfile.TemporaryDirectory() as folder:
        view = Path(folder, "results.npz")
        np.savez(view, view_0=labels.to_numpy(float)[:, None], sample_ids=np.array(ids, str))
        tables = [*tables, *reading.pop("annotations")]
        dataset = icer_core.read_dataset(view, annotations=tables, **reading)
    own = np.full(dataset.n_samples, -1)
    own[dataset.mask[:, 0]] = dataset.observed[0][:, 0]
    return survival_in(dataset, columns, own, reference)


COMMANDS = [
    file_flags(survival, required=False),
    figure,
    new_sample_flags(annotate, required=False),
]
