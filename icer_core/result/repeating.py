"""A manifest run again: its fit, its edits, and its model on its cohort."""

import json
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from icer_core.data.corrected import with_corrections
from icer_core.data.dataset import Dataset
from icer_core.data.groups import Groups
from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.options import Options
from icer_core.progress import Callback
from icer_core.reading.checksums import checksum
from icer_core.reading.file import File, as_files
from icer_core.reading.reader import read_dataset
from icer_core.reports.edits import Edit
from icer_core.reports.manifest import FileRecord, Manifest

if TYPE_CHECKING:
    from icer_core.result.in_memory import MemoryResult

_REMEDY = "Write it again with icer manifest RESULTS --out FILE."


def parse_manifest(given: Any) -> Manifest:
    """From a dict or the path of its JSON. It must be one that can be run again."""
    if isinstance(given, str | PathLike):
        try:
            given = json.loads(Path(given).read_bytes())
        except OSError as error:
            raise InputError(
                f"Cannot read the manifest {given!s:.200}: {error.strerror}."
            ) from None
        except (ValueError, RecursionError):
            raise InputError(f"{given!s:.200} is not JSON. {_REMEDY}") from None
    if not isinstance(given, Mapping) or given.get("format") != "icer-manifest":
        raise InputError(f"That is not a manifest of ICER. {_REMEDY}")
    if given.get("version") != 1:
        raise InputError("A later release of ICER wrote this manifest. Upgrade ICER.")
    try:
        manifest = TypeAdapter(Manifest).validate_python(given)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"The manifest has lost or changed its {place:.80}. {_REMEDY}") from None
    if any(view["sha256"] is None for view in manifest["views"]):
        raise InputError(
            f"ICER {manifest['versions'].get('icer')!s:.20} made this fit. It recorded no "
            "checksums, and this release fits otherwise. For the same labels, give the files to "
            "its model with icer predict, or fit with that release."
        )
    if manifest["files"] and manifest["plan"] is None:
        raise InputError(f"A report without samples leaves out how files were read. {_REMEDY}")
    if (cohort := manifest["cohort"]) and not (manifest["files"] and cohort["files"]):
        raise InputError(
            "The manifest's fit or its cohort did not come from files. Repeat the fit from its own "
            "manifest, and apply that to the cohort."
        )
    return manifest


def read_again(manifest: Manifest, paths: Sequence[Any]) -> tuple[Dataset, dict[str, Any]]:
    """The fit's data set, and the reader's keywords for the cohort, with its files as ``data``.

    Files are known by their checksums, so their names and their order do not count.
    """
    view_kinds = Options.parse(manifest["options"]).view_kinds
    if not manifest["files"]:
        return read_dataset(*paths, view_kinds=view_kinds), {}
    cohort = manifest["cohort"]
    found = _find_files([*manifest["files"], *(cohort["files"] if cohort else [])], paths)
    own = _by_role(manifest["files"], found)
    dataset = read_dataset(*own.pop("data"), **own, plan=manifest["plan"], view_kinds=view_kinds)
    if not cohort:
        return dataset, {}
    return dataset, {**_by_role(cohort["files"], found), "plan": cohort["plan"]}


def repeat(
    manifest: Manifest,
    dataset: Dataset,
    cohort: Mapping[str, Any],
    device: str = "auto",
    callback: Callback | None = None,
    known: Groups | None = None,
) -> tuple["MemoryResult", list[str]]:
    """The result, with a warning if its labels are not those that the manifest records."""
    # These load torch, so other files are refused first.
    from icer_core.devices import resolve_device
    from icer_core.model.fitting import fit_model
    from icer_core.result.applied import apply_to_data
    from icer_core.result.in_memory import MemoryResult, result_for
    from icer_core.result.recalling import as_stored, guided

    if manifest["cohort"] and not cohort:
        raise InputError("The manifest has a cohort. Give its files together with the fit's.")
    options = Options.parse(manifest["options"])
    dataset = with_corrections(dataset, manifest["batch_from"], manifest["covariates_from"])
    _check_values(manifest, dataset)
    if manifest["n_known"] and not (known or options.known_labels_from):
        raise InputError("Known labels guided this fit. Give the same as known_labels.")
    fit = fit_model(dataset, options, resolve_device(device), callback, known=known)
    result = MemoryResult.of(fit)
    for step in manifest["edits"]:
        parent, edit = result.fit, Edit.from_step(step)
        if not edit.only_names:  # as every edit does, from the samples as the model prepares them
            placed = guided(result_for(parent.model, dataset, device).fit, parent.known)
            parent = as_stored(placed, parent.labels, parent.alternatives)
        result = MemoryResult.of(parent, callback=callback).edit_by(edit)
    if applied := manifest["cohort"]:
        reading = {**cohort, **applied["options"]}
        reading["batch_from"] = reading.get("batch_from") or applied["batch_from"]
        result = apply_to_data(result.model, reading.pop("data"), None, reading)
    return result, _about_labels(manifest, result.manifest())


def _find_files(records: Sequence[FileRecord], paths: Sequence[Any]) -> dict[str, File]:
    """By checksum. A folder may hold other files too, and those are passed over."""
    if absent := [str(path) for path in paths if not Path(path).exists()]:
        raise InputError(f"There is no file {absent[0]!r}. Check its path.")
    given, sizes = as_files(paths), {record["n_bytes"] for record in records}
    found = {checksum(file.path): file for file in given if file.path.stat().st_size in sizes}
    lacking = [*dict.fromkeys(x["name"] for x in records if x["sha256"] not in found)]
    others = {file.name for file in given if file not in found.values()}
    others |= {f.name for key, f in found.items() if all(x["sha256"] != key for x in records)}
    if changed := [name for name in lacking if name.rpartition("/")[2] in others]:
        raise InputError(
            f"The checksum of {quoted(changed)} is not the manifest's, so that is another file, or "
            "it has changed. Give the one that was used, or make a new fit."
        )
    if lacking:
        raise InputError(
            f"The manifest also needs {quoted(lacking)}, and no file given has that checksum. Give "
            "all of its files, the annotations and any cohort's too."
        )
    return found


def _by_role(records: Sequence[FileRecord], found: Mapping[str, File]) -> dict[str, Any]:
    """Under the names that they had, since those name the views."""
    files: dict[str, list[File]] = {}
    for record in records:
        *folders, name = record["name"].split("/")
        file = found[record["sha256"]]
        files.setdefault(record["role"], []).append(
            File(file.path, name, tuple(folders) or file.folders)
        )
    return files


def _check_values(manifest: Manifest, dataset: Dataset) -> None:
    from icer_core.model.record import record_views

    recorded = {view["name"]: view["sha256"] for view in manifest["views"]}
    given = {view["name"]: view["sha256"] for view in record_views(dataset)}
    if recorded.keys() != given.keys():
        raise InputError(
            f"The manifest's views are {quoted(recorded, 8)}, but got {quoted(given, 8)}. Give the "
            "data that was fitted."
        )
    if changed := [name for name in recorded if given[name] != recorded[name]]:
        raise InputError(
            f"The values of {quoted(changed)} are not those that the manifest records. Give the "
            "data that was fitted, in the same order and with the same mask."
        )


def _about_labels(manifest: Manifest, again: Manifest) -> list[str]:
    if manifest["labels_sha256"] in (None, again["labels_sha256"]):
        return []
    then, now = ({**own["versions"], "the device": own["device"]} for own in (manifest, again))
    changes = [f"{key} was {then.get(key)}" for key in now if then.get(key) != now[key]]
    cause = "Another CPU may round otherwise, or the batches or known labels may differ."
    if changes:
        cause = f"In that run, {', '.join(changes)}."
    return [
        f"The labels are not all those that the manifest records. {cause} Compare the two "
        "results to see how many differ."
    ]
