"""From a command's argument to a result. No command needs to know where that lives."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import icer
from icer.arguments import is_id
from icer.terminal.progress import showing_progress
from icer_core import InputError
from icer_core.reading.run_files import MODEL_FILE

if TYPE_CHECKING:
    from icer_core.result.base import Result
    from icer_core.result.folder import FolderResult


@contextmanager
def open_result(
    name: str,
    url: str | None,
    key: str | None,
    files: Sequence[Path] = (),
    reading: Mapping[str, Any] = {},
    device: str = "auto",
    progress: bool = False,
) -> Iterator["FolderResult | icer.Job"]:
    """``name`` is a folder of results, a model file or a job's ID.

    ``files`` and their ``reading`` flags give a folder the samples that only a job keeps, and
    its refits show their ``progress``.
    """
    from icer_core.result.folder import FolderResult

    path = Path(name)
    if path.is_file() or model_path(name).is_file() or (path.is_dir() and not is_id(name)):
        with showing_progress(progress and bool(files)) as show:
            yield FolderResult(path, files, reading, device, lambda step, _: show(step))
    elif not is_id(name):
        raise InputError(
            f"There is no file {name!r}. Give a folder of results, a model file or a job's ID."
        )
    elif files or given_flags(reading):
        raise InputError("A job has its own samples. Leave the files and their flags out.")
    else:
        with icer.Client(url, key) as client:
            yield client.job(name)


def flags_for_a_job(
    result: "Result", dataset_id: str | None, tags: Sequence[str] = ()
) -> dict[str, Any]:
    """Those that were given, as keywords. Only a service has data sets and tags."""
    given = given_flags({"dataset_id": dataset_id, "tags": tags})
    if given and not result.info:
        flag = "--dataset" if "dataset_id" in given else "--tag"
        raise InputError(f"{flag} needs a service. Give a job's ID as the model.")
    return given


def model_path(name: str) -> Path:
    return Path(name, MODEL_FILE) if Path(name).is_dir() else Path(name)


def given_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, ())}
