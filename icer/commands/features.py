"""The commands about a result's features: the differential table and a signature."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from icer.commands.failures import warn
from icer.commands.flags import (
    device_flag,
    input_paths,
    json_flag,
    new_sample_flags,
    quiet_flag,
    service_flags,
)
from icer.commands.printing import headed, out_flag, print_csv, write_csv
from icer.commands.results import open_result
from icer.terminal.printable import printable
from icer.terminal.summaries import signature_text
from icer_core.export.declarations import IMPUTATION_ERRORS, check_view
from icer_core.export.outputs import check_output, refuse_inputs, writing
from icer_core.export.ranked import rnk_name, rnk_text
from icer_core.export.signature_table import signature_rows
from icer_core.reading.run_files import starts_with
from icer_core.reports.features import PANEL_SIZE

if TYPE_CHECKING:
    import pandas as pd

_BATCH_ROWS = 10_000
_is_differential = headed("cluster,against,view,feature,")
_is_ranked = partial(starts_with, mark=rb"\A([^\t\n]+\t[-+.e0-9]+\n)+[^\n]*\Z")
_is_signature = partial(starts_with, mark=rb'\A(n_features,view,feature,|\{\s*"view":)')


@click.command()
@click.argument("results")
@click.option("--cluster", type=int, help="Only this cluster.")
@click.option("--against", type=int, help="This cluster in place of all the others.")
@click.option("--view", metavar="NAME", help="Only this view.")
@out_flag
@click.option(
    "--rnk",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write in this folder a ranked list for GSEA of each cluster and view.",
)
@device_flag
@json_flag
@quiet_flag
@service_flags
def differential(
    results: str,
    files: tuple[Path, ...],
    cluster: int | None,
    against: int | None,
    view: str | None,
    out: Path | None,
    rnk: Path | None,
    device: str,
    as_json: bool,
    quiet: bool,
    url: str,
    key: str,
    **reading: Any,
) -> None:
    """Test every feature, for each cluster against the rest or another.

    RESULTS is a job's ID, or a folder of results with the files that were fitted. The answer is
    CSV. A view's p-values come from a refit without it, so they hold after clustering.
    """
    if out:
        check_output(out, input_paths(files, reading), _is_differential)
    if rnk:
        refuse_inputs([rnk / "ranked.rnk"], input_paths(files, reading))
    with open_result(results, url, key, files, reading, device, progress=not quiet) as result:
        views = [error["view"] for error in result.records(IMPUTATION_ERRORS)[0]]
        check_view(view, views, for_csv=False, option="--view")
        found = result.differential(cluster, against)
    notes = found.attrs["notes"]
    found = found if view is None else found[found["view"] == view]
    batches = ([row.values() for row in records] for records in _records(found))
    if rnk:
        _write_ranked(found, against, rnk)
    if out:
        write_csv([*found.columns], batches, out, _is_differential)
    if as_json:
        rows = [row for records in _records(found) for row in records]
        click.echo(json.dumps({"differential": rows, "notes": notes}))
    elif not (out or rnk):
        print_csv([*found.columns], batches)


@click.command()
@click.argument("results")
@click.option("--view", metavar="NAME", help="[default: the view with the largest share]")
@click.option(
    "--n-features", type=int, default=PANEL_SIZE, show_default=True, help="The panel's size."
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .json file, which icer predict takes as --signature, or a .csv file.",
)
@json_flag
@service_flags
def signature(
    results: str,
    files: tuple[Path, ...],
    view: str | None,
    n_features: int,
    out: Path | None,
    as_json: bool,
    url: str,
    key: str,
    **reading: Any,
) -> None:
    """Choose a small panel of features that tells the clusters apart.

    RESULTS is a job's ID, or a folder of results with the files that were fitted.
    """
    if out:
        check_output(out, input_paths(files, reading), _is_signature)
    with open_result(results, url, key, files, reading) as result:
        found, names = result.signature(view, n_features), result.cluster_names()
    if out and out.suffix.lower() == ".json":
        with writing(out, _is_signature) as draft:
            draft.write_text(json.dumps(found))
    elif out:
        headings, *rows = signature_rows(found, names)
        write_csv(headings, [rows], out, _is_signature)
    click.echo(json.dumps(found) if as_json else signature_text(found))


def _write_ranked(table: "pd.DataFrame", against: int | None, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    for (cluster, view), own in table.groupby(["cluster", "view"], sort=False):
        path = folder / rnk_name(cluster, against, view)
        while path.name.casefold() in taken:  # views whose names differ only in other characters
            path = path.with_stem(f"{path.stem}_")
        taken.add(path.name.casefold())
        if not (text := rnk_text(row for records in _records(own) for row in records)):
            warn(f"Cluster {cluster} has too few samples with {view!r:.80} for a ranked list.")
            continue
        with writing(path, _is_ranked) as draft:
            draft.write_bytes(text.encode())
        click.echo(printable(f"Wrote {path}"), err=True)


def _records(table: "pd.DataFrame") -> Iterator[list[dict[str, Any]]]:
    """In batches, with None for what is missing."""
    import pyarrow as pa

    for batch in pa.Table.from_pandas(table, preserve_index=False).to_batches(_BATCH_ROWS):
        yield batch.to_pylist()


COMMANDS = [new_sample_flags(command, required=False) for command in (differential, signature)]
