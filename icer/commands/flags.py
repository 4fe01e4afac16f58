"""Command-line flags, derived from the declarations of the options."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import icer_core
from icer_core.option_set import OptionSet
from icer_core.options import Options
from icer_core.reading.options import ReadOptions
from icer_core.reports.cohorts import CohortOptions


def _only_value(_context: click.Context, _flag: click.Parameter, given: Sequence[str]) -> Any:
    """Whoever repeats a flag that holds several names means both, and click would keep the last."""
    if len(set(given)) > 1:
        raise click.BadParameter("it comes twice. Give it once, with commas between its parts.")
    return given[0] if given else None


_ONLY_ONCE: dict[str, Any] = {"multiple": True, "callback": _only_value}
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)

device_flag = click.option(
    "--device",
    envvar="ICER_DEVICE",
    default="auto",
    help="auto, cpu, cuda or cuda:N.  [default: ICER_DEVICE, or auto]",
)
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of text.")
quiet_flag = click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
with_samples_flag = click.option(
    "--with-samples", is_flag=True, help="Put the samples' IDs and annotations in the report."
)
limit_flag = click.option("--limit", type=click.IntRange(min=1), default=50, show_default=True)
tag_flag = click.option(
    "--tag", "tags", multiple=True, help="A text to find the job by. May be repeated."
)
tag_filter_flag = click.option(
    "--tag", "tags", multiple=True, help="Only those with this tag. If repeated, with all of them."
)


def service_flags(function: Callable[..., None]) -> Callable[..., None]:
    url = "The service's address.  [default: ICER_URL, or http://localhost:8000]"
    key = "Your secret. Prefer ICER_API_KEY, which other users of this host cannot see."
    return click.option("--url", help=url)(click.option("--key", help=key)(function))


labels_flag = click.option(
    "--labels", type=_FILE, help="True labels, to score the result and never to fit."
)


def training_flags(command: click.Command, multiple: bool = False) -> click.Command:
    """Add a flag for each field of ``Options``, which if ``multiple`` may be repeated."""
    flags = _flags(Options, multiple)
    clusters, *others = sorted(flags, key=lambda flag: flag.name != "n_clusters")
    command.params = [clusters, *command.params, *others]
    return command


def reading_flags(command: click.Command) -> click.Command:
    """Add the files of a fit, and the fields of ``ReadOptions``."""
    return file_flags(labels_flag(command), required=True)


def new_sample_flags(command: click.Command, required: bool = True) -> click.Command:
    """Add the files of new samples, their ``batch_from``, and the fields of ``ReadOptions``."""
    batches = "The annotation that holds the batches, if not named as in the fit; or none."
    click.option("--batch-from", metavar="COLUMN", help=batches, **_ONLY_ONCE)(command)
    return file_flags(command, required)


def cohort_flags(command: click.Command) -> click.Command:
    """Add the files of a cohort, and the fields of ``CohortOptions`` and ``ReadOptions``."""
    command.params += _flags(CohortOptions)
    return reading_flags(command)


def file_flags(command: click.Command, required: bool) -> click.Command:
    """Add the ``files``, ``annotations`` and ``sample_map``, and the fields of ``ReadOptions``."""
    annotations = "A table about the samples, such as their batch. May be repeated."
    sample_map = "A table of each sample's ID, and what the other files call it."
    click.option("--annotations", type=_FILE, multiple=True, help=annotations)(command)
    click.option("--sample-map", type=_FILE, help=sample_map)(command)
    metavar = "FILE..." if required else "[FILE]..."
    files = click.Argument(
        ["files"], nargs=-1, required=required, type=_FILE_OR_FOLDER, metavar=metavar
    )
    taken = {flag.name for flag in command.params}  # view_kinds is a training option too
    command.params += [files, *(flag for flag in _flags(ReadOptions) if flag.name not in taken)]
    return command


def dataset_flag(command: click.Command) -> click.Command:
    """Let a stored data set stand in for the ``files``, which the command already takes."""
    [files] = (given for given in command.params if given.name == "files")
    files.required, files.metavar = False, "[FILE]..."
    text = "A stored data set, in place of files. See icer datasets."
    command.params.insert(0, click.Option(["--dataset", "dataset_id"], metavar="ID", help=text))
    return command


def check_one_source(files: Sequence[Path], dataset_id: str | None) -> None:
    """For a command that has ``dataset_flag``."""
    if not files and dataset_id is None:
        raise click.UsageError("Give the files, or a stored data set as --dataset ID.")
    if files and dataset_id is not None:
        raise click.UsageError("Got both files and --dataset. Give one of them.")


def input_paths(files: Sequence[Path], flags: Mapping[str, Any]) -> list[Path]:
    """Every file and folder that these flags have a command read."""
    single = filter(None, (flags.get("labels"), flags["sample_map"]))
    return [*files, *flags["annotations"], *single]


def read_for_fit(flags: dict[str, Any]) -> tuple["icer_core.Dataset", Options]:
    """From the flags of ``reading_flags`` and ``training_flags``."""
    options = Options.parse({name: flags.pop(name) for name in Options.model_fields})
    files = flags.pop("files")
    return icer_core.read_dataset(*files, view_kinds=options.view_kinds, **flags), options


def _flags(options: type[OptionSet], multiple: bool = False) -> Iterator[click.Option]:
    """They give text, or None when left out, for ``options.parse`` to check."""
    schema = options.model_json_schema()
    for name, field in schema["properties"].items():
        flag = "--" + name.replace("_", "-")
        text = f"{field['description']}{_defaults(field)}"
        if any(choice.get("type") == "boolean" for choice in field.get("anyOf", [field])):
            switch = f"{flag}/--no-{flag[2:]}"
            yield click.Option([switch], default=None, multiple=multiple, help=text)
        elif name == "plan":
            yield click.Option([flag], type=_FILE, help=text)
        else:
            spellings = ["-k", flag] if name == "n_clusters" else [flag]
            choices = field["anyOf"][:1] if field.get("x-per-file") else field.get("anyOf", [field])
            metavar = "|".join(dict.fromkeys(filter(None, map(_metavar, choices))))
            required = name in schema.get("required", ())
            types = {choice.get("type") for choice in field.get("anyOf", [field])}
            holds_several = types & {"object", "array"} or name.endswith("_from")
            repeats = _ONLY_ONCE if holds_several and not multiple else {"multiple": multiple}
            yield click.Option(spellings, metavar=metavar, required=required, help=text, **repeats)


def _metavar(field: dict[str, Any]) -> str:
    if "const" in field or field.get("type") == "null":
        return field.get("const", "")
    if "enum" in field:
        return f"[{'|'.join(map(str, field['enum']))}]"
    return {"integer": "INTEGER", "number": "NUMBER"}.get(field.get("type", ""), "TEXT")


def _defaults(field: dict[str, Any]) -> str:
    defaults = field.get("x-presets") or {"default": field.get("default")}
    shown = "; ".join(f"{name}: {value}" for name, value in defaults.items() if value is not None)
    return f"  [{shown}]" if shown else ""
