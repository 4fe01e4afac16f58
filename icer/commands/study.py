"""The commands that carry a finished fit on: to survival, to a figure and to scanpy."""

import json
from pathlib import Path
from typing import Any

import click

from icer.commands.failures import warn
from icer.commands.flags import file_flags, input_paths, json_flag, new_sample_flags, service_flags
from icer.commands.results import given_flags, model_path, open_result
from icer.terminal.summaries import OUTDATED_SURVIVAL, survival_text
from icer_core.export.figures import FIGURES, FigureName, figure_format
from icer_core.export.outputs import check_output, is_figure, save_figure, writing

_OUT = click.Path(dir_okay=False, path_type=Path)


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
    time = times[0] if len(times) == 1 else list(times) or None
    if figure:
        figure_format(figure)
        check_output(figure, input_paths(files, reading), is_figure)
    with open_result(results, url, key, files, reading) as result:
        findings = result.findings()
        found = result.survival(time, event, covariates, reference=reference)
        if figure:
            with writing(figure, is_figure) as draft:
                save_figure(result.draw_survival(found), draft)
    asked = time or event or covariates or reference is not None
    if not asked and "survival" in findings["needs_new_fit"]:
        warn(OUTDATED_SURVIVAL)
    click.echo(json.dumps(found) if as_json else survival_text(found, findings["cluster_names"]))


@click.command()
@click.argument("results")
@click.argument("name", type=click.Choice(FIGURES))
@click.option("--out", type=_OUT, help="A .svg, .png or .pdf file.  [default: NAME.svg]")
@click.option(
    "--colour-by", help="For the map: confidence, missing views, an annotation or a feature."
)
@service_flags
def figure(
    results: str,
    name: FigureName,
    files: tuple[Path, ...],
    out: Path | None,
    colour_by: str | None,
    url: str,
    key: str,
    **reading: Any,
) -> None:
    """Draw a figure that is fit to print.

    RESULTS is a job's ID or a folder of results. To colour the map by a feature, a folder needs the
    files that were fitted.
    """
    out = out or Path(f"{name}.svg")
    figure_format(out)
    check_output(out, input_paths(files, reading), is_figure)
    with open_result(results, url, key, files, reading) as result, writing(out, is_figure) as draft:
        result.save_figure(name, draft, colour_by)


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
    with open_result(model, url, key) as result:
        result.save_annotated(out, files or None, key=prefix, **given_flags(flags))


COMMANDS = [
    file_flags(survival, required=False),
    new_sample_flags(figure, required=False),
    new_sample_flags(annotate, required=False),
]
