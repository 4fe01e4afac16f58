"""From what a Python caller gives to the files and fields of a form."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import icer_core
from icer.connection import Files
from icer_core import InputError
from icer_core.reading.file import as_paths


def as_fields(options: Mapping[str, Any]) -> dict[str, str]:
    return {name: _as_text(value) for name, value in options.items() if value is not None}


@contextmanager
def as_files(
    views: Any,
    mask: Any = None,
    labels: Any = None,
    annotations: Any = None,
    view_names: list[str] | None = None,
) -> Iterator[Files]:
    """Paths go as they are, and anything else as one canonical data set.

    ``view_names`` are those of the job that is asked about new samples.
    """
    if paths := as_paths(views):
        if mask is not None:
            raise InputError("Files carry their own mask. Leave mask out.")
        files = [("file", path) for path in paths]
        for field, given in (("labels", labels), ("annotations", annotations)):
            if not (own_paths := as_paths(given)) and not _is_absent(given):
                raise InputError(f"The views are files, so give {field} as a file too.")
            files += [(field, path) for path in own_paths]
        if absent := [path for _, path in files if not path.is_file()]:
            advice = "Give the files in that folder" if absent[0].is_dir() else "Check its path"
            raise InputError(f"There is no file {str(absent[0])!r}. {advice}.")
        yield files
        return

    from icer_core.data.canonical import save_dataset

    if isinstance(views, Mapping) and as_paths([*views.values()]):
        raise InputError("Give the paths as a list. A table's view is named after its file.")
    if view_names and hasattr(views, "shape"):
        raise InputError(f"Say which view this is, as in {{{view_names[0]!r}: X}}.")
    dataset = _build(views, mask, labels, annotations, to_fit=view_names is None)
    if view_names and isinstance(views, list | tuple):
        if len(views) != len(view_names):
            raise InputError(
                f"Got a list of {len(views)} views, but the job has {len(view_names)}. Give all "
                f"in order, or a dict with some of {', '.join(map(repr, view_names))}."
            )
        dataset = replace(dataset, view_names=view_names)
    with tempfile.TemporaryDirectory(prefix="icer-") as folder:
        save_dataset(dataset, path := Path(folder, "data.safetensors"))
        _sort_header(path)
        yield [("file", path)]


@contextmanager
def as_new_samples(
    views: Any, mask: Any, given: Mapping[str, Any], job: Mapping[str, Any]
) -> Iterator[tuple[Files, dict[str, str]]]:
    """The files and fields of a question to this job. ``given`` are the caller's other keywords."""
    names = [view["name"] for view in job["dataset"]["views"]]
    with as_files(views, mask, view_names=names) as files:
        yield files, as_fields(given)


def _sort_header(path: Path) -> None:
    """safetensors writes its metadata in random order, but a repeated request must be identical."""
    with path.open("r+b") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.dumps(json.loads(file.read(length)), sort_keys=True, separators=(",", ":"))
        file.seek(8)
        file.write(header.encode().ljust(length))


def _build(
    views: Any, mask: Any, labels: Any, annotations: Any, to_fit: bool
) -> "icer_core.Dataset":
    from icer_core.data.validation import build_dataset
    from icer_core.inputs import as_annotations

    if isinstance(labels, str | PathLike) or as_paths(annotations):
        raise InputError("The views are in memory, so give labels and annotations in memory too.")
    if not isinstance(views, icer_core.Dataset):
        dataset = build_dataset(views, mask, labels=labels, to_fit=to_fit)
    elif mask is None and labels is None:
        dataset = views
    else:
        raise InputError("A Dataset carries its own mask and labels. Leave them out.")
    if _is_absent(annotations):
        return dataset
    more = as_annotations(annotations, dataset.sample_ids, dataset.n_samples)
    return replace(dataset, annotations=dataset.annotations | more)


def _is_absent(given: Any) -> bool:
    return given is None or (isinstance(given, list | tuple) and not given)


def _as_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{name}={item}" for name, item in value.items())
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
