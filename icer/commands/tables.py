"""The commands that give a result's tables: those of the findings, and every resolution."""

import json
from pathlib import Path

import click

from icer.commands.flags import json_flag, service_flags
from icer.commands.printing import headed, out_flag, print_csv, write_csv
from icer.commands.results import open_result
from icer.terminal.summaries import resolutions_text
from icer_core import InputError
from icer_core.export.characteristics import characteristics as characteristic_rows
from icer_core.export.declarations import ABLATION, ASSOCIATIONS, TABLES, resolution_heading
from icer_core.export.outputs import is_answer_table

# The ablation has a command of its own, since it refits.
_TABLES = {t.name.replace("_", "-"): t for t in TABLES if t.has_csv and t is not ABLATION}


@click.command()
@click.argument("results")
@click.argument("name", type=click.Choice([*_TABLES]))
@out_flag
@json_flag
@service_flags
def table(results: str, name: str, out: Path | None, as_json: bool, url: str, key: str) -> None:
    """Give one of a fit's tables as CSV.

    RESULTS is a job's ID or a folder of results.
    """
    declared = _TABLES[name]
    with open_result(results, url, key) as result:
        records, names = result.records(declared)
    headings, *rows = declared.rows(records, names)
    if out:
        write_csv(headings, [rows], out, headed(",".join(headings[:3])))
    if as_json:
        click.echo(json.dumps({declared.name: records}))
    elif not out:
        print_csv(headings, [rows])


@click.command()
@click.argument("results")
@out_flag
@json_flag
@service_flags
def characteristics(results: str, out: Path | None, as_json: bool, url: str, key: str) -> None:
    """Tabulate each annotation by cluster, as a paper prints it.

    RESULTS is a job's ID or a folder of results. The answer is CSV.
    """
    with open_result(results, url, key) as result:
        associations, names = result.records(ASSOCIATIONS)[0], result.cluster_names()
    if not associations:
        raise InputError("The fit has no annotations to tabulate. Fit with --annotations FILE.")
    headings, *rows = characteristic_rows(associations, names)
    if out:
        write_csv(headings, [rows], out, headed("annotation,level,"))
    if as_json:
        click.echo(
            json.dumps({"characteristics": associations, "headings": headings, "rows": rows})
        )
    elif not out:
        print_csv(headings, [rows])


@click.command()
@click.argument("results")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write each sample's label at every K to this CSV file.",
)
@json_flag
@service_flags
def resolutions(results: str, out: Path | None, as_json: bool, url: str, key: str) -> None:
    """List every number of clusters that auto tried.

    RESULTS is a job's ID or a folder of results. To take one: icer edit RESULTS --resolution K.
    """
    from icer_core.export.writers import row_batches

    with open_result(results, url, key) as result:
        if not (tree := result.findings()["resolution_tree"]):
            raise InputError("This result keeps no resolutions. A new fit with -k auto does.")
        labels = result.resolutions()
    ids = [*map(str, labels.index)]
    if out:
        headings = ["sample_id", *map(resolution_heading, labels.columns)]
        write_csv(headings, row_batches(ids, [labels.to_numpy()]), out, is_answer_table)
    if as_json:
        rows = [{**row, "labels": labels[row["n_clusters"]].tolist()} for row in tree]
        click.echo(json.dumps({"resolutions": rows, "sample_ids": ids}))
    else:
        click.echo(resolutions_text(tree))


COMMANDS = [table, characteristics, resolutions]
