"""From what a Python caller gives to the files and fields of a form."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import icer_core
from icer.arguments import as_id, as_tags, is_id
from icer.connection import Files
from icer.stored_dataset import StoredDataset
from icer_core import InputError
from icer_core.options import Options
from icer_core.reading.file import as_files, as_paths, common_start
from icer_core.reading.options import ReadOptions
from icer_core.reading.plan import parse_plan, plan_or_path

Form: TypeAlias = tuple[Files, dict[str, str]]

_FILE_FIELDS = ("labels", "annotations", "sample_map")
_NAME = re.compile(r"[^\x00-\x1f\ud800-\udfff]{0,200}")
_ONE_COLUMN = ("known_labels", "survival_event")
_PER_SAMPLE = ("batch", "covariates", *_ONE_COLUMN, "survival_time", "survival_covariates")


def _as_fields(options: Mapping[str, Any]) -> dict[str, str]:
    return {name: _as_text(value) for name, value in options.items() if value is not None}


@contextmanager
def as_form(
    views: Any, mask: Any, given: Mapping[str, Any], get_layout: Callable[[], Any] | None = None
) -> Iterator[Form]:
    """A stored data set goes by its ID, paths as they are, and all else as one canonical data set.

    ``given`` are the caller's other keywords, and ``get_layout`` is for a job's new samples.
    """
    given = {**given, "tags": as_tags(given.get("tags"))}
    given = {name: value for name, value in given.items() if not _is_absent(value)}
    if dataset_id := stored_id(views, given.pop("dataset_id", None)):
        check_no_samples(given | {"mask": mask})
        yield [], _as_fields(given | {"dataset_id": dataset_id})
        return
    if _is_absent(views):
        raise InputError("Give the data, or a stored data set's ID as dataset_id.")
    if as_paths(views):
        yield _form_of_paths(views, mask, given)
        return

    from icer_core.data.canonical import save_dataset

    dataset, fields = _read_here(views, mask, given, get_layout)
    with tempfile.TemporaryDirectory(prefix="icer-") as folder:
        save_dataset(dataset, path := Path(folder, "data.safetensors"))
        _sort_header(path)
        yield [("file", path.name, path)], _as_fields(fields)


def as_new_samples(
    views: Any, mask: Any, given: Mapping[str, Any], get: Callable[[str], Any]
) -> AbstractContextManager[Form]:
    """The files and fields of a question to the job whose routes ``get`` asks."""
    return as_form(views, mask, given, lambda: get("/layout"))


def stored_id(data: Any, dataset_id: Any) -> str | None:
    """The ID of the stored data set that either argument names, if one does."""
    if dataset_id is None:
        return data.id if isinstance(data, StoredDataset) else None
    if not _is_absent(data):
        raise InputError(
            "Got both data and dataset_id. With dataset_id, give the other arguments by name, as "
            "in n_clusters=3."
        )
    return as_id(dataset_id, "data set")


def check_no_samples(given: Mapping[str, Any]) -> None:
    """A stored data set has all that is known about its samples, and takes no more."""
    for name in (name for name, value in given.items() if not _is_absent(value)):
        if name in _PER_SAMPLE:
            raise InputError(
                f"A stored data set takes no {name}. Upload the values among its annotations, and "
                f"name their column in {name}_from when you submit a job."
            )
        if name in ("mask", *_FILE_FIELDS):
            raise InputError(f"The data set is stored as it was read. Give {name} to its upload.")


def check_upload(data: Any, name: str | None, reading: Mapping[str, Any]) -> None:
    """Refuse, before a long upload, what a stored data set would not keep."""
    if isinstance(data, StoredDataset) or "dataset_id" in reading:
        raise InputError("That data set is stored already. Give it to submit.")
    if name is not None and not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError(f"name is {name!r:.80}. Write one line of at most 200 characters.")
    check_no_samples({key: value for key, value in reading.items() if key in _PER_SAMPLE})
    training = reading.keys() & Options.model_fields.keys() - {"view_kinds"}
    kinds = ReadOptions.parse({"view_kinds": reading.get("view_kinds")}).view_kinds
    if set(kinds.values()) - {"mixed"}:  # the only kind that changes what is read
        training.add("view_kinds other than mixed")
    if training:
        raise InputError(
            f"A data set keeps no training option. Give {', '.join(sorted(training))} to its jobs."
        )


def as_json(body: Mapping[str, Any]) -> str:
    return json.dumps(dict(body), default=_as_plain)


def _form_of_paths(views: Any, mask: Any, given: dict[str, Any]) -> Form:
    if mask is not None:
        raise InputError("Files carry their own mask. Leave mask out.")
    if name := next((name for name in _PER_SAMPLE if name in given), None):
        raise InputError(
            f"The views are files, so give {name} as a column of a file of annotations, and name "
            f"that column in {name}_from."
        )
    parts = []
    for field, own in (("file", views), *((f, given.pop(f)) for f in _FILE_FIELDS if f in given)):
        if not (paths := as_paths(own)):
            raise InputError(f"The views are files, so give {field} as a file too.")
        if absent := [path for path in paths if not Path(path).exists()]:
            name = str(absent[0])
            hint = " A stored data set's ID goes in dataset_id." if is_id(name) else ""
            raise InputError(f"There is no file {name!r}. Check its path.{hint}")
        parts += [(field, file) for file in as_files(paths)]
    # Folders tell apart the files of one name. Where no two have one, the service learns of none.
    names = {file.name for _, file in parts}
    needed = len(names) < len({file.path.resolve() for _, file in parts})
    shared = len(common_start([file.folders for _, file in parts]))
    files = [
        (field, "/".join((*file.folders[shared:] * needed, file.name)), file.path)
        for field, file in parts
    ]
    if "plan" in given:  # a fault in it is named before a long upload
        given["plan"] = parse_plan(plan_or_path(given["plan"]))
    return files, _as_fields(given)


def _read_here(
    views: Any, mask: Any, given: dict[str, Any], get_layout: Callable[[], Any] | None
) -> tuple["icer_core.Dataset", dict[str, Any]]:
    """The data set, and the fields that are left for the service."""
    from icer_core.data.matching import Layout, check_list
    from icer_core.inputs import as_annotations, as_dataset, goes_by_position, has_cells

    labels, annotations = given.pop("labels", None), given.pop("annotations", None)
    if isinstance(views, Mapping) and as_paths([*views.values()]):
        raise InputError("Give the paths as a list. A table's view is named after its file.")
    if isinstance(labels, str | PathLike) or as_paths(annotations) or "sample_map" in given:
        raise InputError(
            "The views are in memory, so give labels and annotations in memory too, and no sample "
            "map."
        )
    own = ReadOptions.model_fields if has_cells(views) else ["layer"]
    reading = {name: given.pop(name) for name in own if name in given and name != "view_kinds"}
    fitted = Layout.from_json(get_layout()) if get_layout else None
    dataset = as_dataset(views, mask, fitted, labels, view_kinds=given.get("view_kinds"), **reading)
    if fitted and goes_by_position(views):
        check_list(len(views), fitted.view_names)
        dataset = as_dataset(dict(zip(fitted.view_names, views, strict=True)), mask, fitted)

    def aligned(columns: Any) -> dict[str, Any]:
        return as_annotations(columns, dataset.sample_ids, dataset.n_samples)

    found = dataset.annotations | ({} if annotations is None else aligned(annotations))
    for name in (name for name in _PER_SAMPLE if name in given):
        if f"{name}_from" in given:
            raise InputError(f"Got both {name} and {name}_from. Give one of them.")
        values = given.pop(name)
        columns = aligned(_columns(name, values))
        if name in _ONE_COLUMN and len(columns) != 1:
            raise InputError(f"{name} has {len(columns)} columns. Give one value per sample.")
        keys = [_add(found, key, column) for key, column in columns.items()]
        given[f"{name}_from"] = keys if len(keys) > 1 or "covariates" in name else keys[0]
    if fitted and "covariates_from" in given:  # which is no field of a question about new samples
        dataset = replace(dataset, covariates_from=given.pop("covariates_from"))
    return replace(dataset, annotations=found), given


def _columns(name: str, values: Any) -> Any:
    import numpy as np

    from icer_core.data.survival_columns import name_times

    if isinstance(values, Mapping) or hasattr(values, "columns"):
        return name_times(values, name) if name == "survival_time" else values
    if not isinstance(values, list | tuple) and np.ndim(values) == 0:
        raise InputError(
            f"{name} is {values!r:.60}. Give a value per sample, or name an annotation in "
            f"{name}_from."
        )
    if name == "survival_time":
        return name_times(values, name)
    if np.ndim(values) == 2:
        return {f"{name}_{j}": column for j, column in enumerate(np.asarray(values).T)}
    own = getattr(values, "name", None)
    return {own if isinstance(own, str) and own else name: values}


def _add(annotations: dict[str, Any], name: str, values: Any) -> str:
    """Add it under a name that no other annotation has."""
    import pandas as pd

    while name in annotations and not pd.Series(annotations[name]).equals(pd.Series(values)):
        name += "_"
    annotations[name] = values
    return name


def _sort_header(path: Path) -> None:
    """safetensors writes its metadata in random order, but a repeated request must be identical."""
    with path.open("r+b") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.dumps(json.loads(file.read(length)), sort_keys=True, separators=(",", ":"))
        file.seek(8)
        file.write(header.encode().ljust(length))


def _is_absent(given: Any) -> bool:
    return given is None or (isinstance(given, list | tuple) and not given)


def _as_text(value: Any) -> str:
    """Lists and mappings go as JSON, so that a name may hold any character."""
    if isinstance(value, Mapping):
        return as_json(value)
    if isinstance(value, list | tuple):
        return json.dumps(list(map(str, value)))
    return str(value)


def _as_plain(value: Any) -> Any:
    """NumPy's numbers as Python's, and anything else as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
