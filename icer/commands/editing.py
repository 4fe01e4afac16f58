"""The command that makes a new result from another, by an edit of its clusters."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from icer.commands.failures import EXIT_CODES
from icer.commands.flags import (
    device_flag,
    input_paths,
    json_flag,
    labels_flag,
    new_sample_flags,
    quiet_flag,
    service_flags,
    with_samples_flag,
)
from icer.commands.jobs import write_when_done
from icer.commands.result_folder import ResultFolder
from icer.commands.results import open_result
from icer_core import InputError
from icer_core.export.outputs import real_path

# A name may hold commas, so only one before "number=" starts the next pair.
_NEXT_PAIR = re.compile(r",\s*(?=\d+\s*=)")


@click.command(epilog=EXIT_CODES)
@click.argument("results")
@click.option("--resolution", type=int, metavar="K", help="Take this K of those that auto tried.")
@click.option("--alternative", type=int, help="Take this alternative.")
@click.option("--merge", metavar="A,B", multiple=True, help="Make these one. May be repeated.")
@click.option(
    "--split", metavar="A=PARTS", multiple=True, help="As 3=2 or 3=auto. May be repeated."
)
@click.option("--drop", metavar="A,B", multiple=True, help="Give these clusters' samples label -1.")
@click.option(
    "--names", "--name", metavar="A=NAME", multiple=True, help="As 2=NK,3=B. May be repeated."
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="icer-edited",
    show_default=True,
    help="The folder for the new result. An earlier run in it is moved aside.",
)
@labels_flag
@with_samples_flag
@device_flag
@json_flag
@quiet_flag
@service_flags
def edit(
    results: str,
    files: tuple[Path, ...],
    resolution: int | None,
    alternative: int | None,
    merge: tuple[str, ...],
    split: tuple[str, ...],
    drop: tuple[str, ...],
    names: tuple[str, ...],
    out: Path,
    with_samples: bool,
    device: str,
    as_json: bool,
    quiet: bool,
    url: str,
    key: str,
    **reading: Any,
) -> None:
    """Merge, split, drop and name clusters, or take another resolution.

    RESULTS is a job's ID, or a folder of results with the files that were fitted. Names alone need
    no files. The numbers are those of RESULTS, which stays as it is. A job's edit is a new job.
    """
    changes: dict[str, Any] = {
        "resolution": resolution,
        "alternative": alternative,
        "merge": [_numbers("--merge", group) for group in merge],
        "split": _pairs("--split", split, "3=2 or 3=auto"),
        "drop": [number for group in drop for number in _numbers("--drop", group)],
        "names": _pairs("--names", names, "2=NK"),
    }
    if real_path(out) == real_path(Path(results)):
        raise InputError(f"An edit leaves {results} as it is. Give another folder as --out.")
    folder = ResultFolder(out, with_samples)
    folder.check(input_paths(files, reading))
    with open_result(results, url, key, files, reading, device, progress=not quiet) as parent:
        write_when_done(parent.edit(**changes), folder, as_json, quiet)


def _numbers(flag: str, text: str) -> list[int]:
    try:
        return [int(number) for number in text.split(",")]
    except ValueError:
        raise InputError(f"{flag} is {text!r:.80}. Give clusters' numbers, as in 0,1.") from None


def _pairs(flag: str, texts: Sequence[str], example: str) -> dict[int, str]:
    pairs: dict[int, str] = {}
    for pair in (pair for text in texts for pair in _NEXT_PAIR.split(text)):
        number, equals, value = pair.partition("=")
        if not (equals and number.strip().isdecimal()):
            raise InputError(f"{flag} has {pair!r:.80}. Write it as {example}.")
        if pairs.setdefault(int(number), value.strip()) != value.strip():
            raise InputError(f"{flag} has cluster {int(number)} twice. Give it once.")
    return pairs


COMMANDS = [new_sample_flags(edit, required=False)]
