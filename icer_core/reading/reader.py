"""From a user's files to a ``Dataset``: read each, classify what it holds, and match the rows."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from icer_core.data import validation
from icer_core.data.alignment import first_repeated
from icer_core.data.corrected import with_corrections
from icer_core.data.dataset import Dataset
from icer_core.data.groups import column_names
from icer_core.data.matching import Layout
from icer_core.data.parts import Part, quoted
from icer_core.data.vectors import check_text
from icer_core.errors import InputError
from icer_core.options import NONE
from icer_core.reading.context import Parts, Reading
from icer_core.reading.controls import set_aside_controls
from icer_core.reading.file import as_paths
from icer_core.reading.gathering import Given, gather, is_cells, list_files
from icer_core.reading.joining import in_order_of, match_rows
from icer_core.reading.labels import merge_annotations, merge_labels
from icer_core.reading.masks import interpret_mask, orient_mask
from icer_core.reading.options import CHOICES, OF_VIEWS, ReadOptions
from icer_core.reading.outcomes import set_aside_outcomes
from icer_core.reading.sample_names import unify_ids
from icer_core.reading.stacking import Stacking, stack_views

AnyPath = str | PathLike[str]


def read_dataset(
    *paths: Any,
    labels: AnyPath | None = None,
    annotations: AnyPath | Sequence[AnyPath] | None = None,
    sample_map: AnyPath | None = None,
    max_bytes: int | None = None,
    scratch: Path | None = None,
    **reading_options: Any,
) -> Dataset:
    """For the parameters, see ``icer_core.read_dataset``."""
    others = {"labels": labels, "annotations": annotations, "sample_map": sample_map}
    return read(
        paths, others, Reading(ReadOptions.parse(reading_options), max_bytes, None, scratch)
    )


def read_new_samples(
    *paths: Any,
    fitted: Layout,
    annotations: AnyPath | Sequence[AnyPath] | None = None,
    sample_map: AnyPath | None = None,
    batch_from: str | None = None,
    max_bytes: int | None = None,
    scratch: Path | None = None,
    **reading_options: Any,
) -> Dataset:
    """As the model's own files were read, except that each view may hold other samples."""
    reading = Reading(ReadOptions.parse(reading_options), max_bytes, fitted, scratch)
    dataset = read(paths, {"annotations": annotations, "sample_map": sample_map}, reading)
    return with_batches(dataset, batch_from, fitted)


def with_batches(dataset: Dataset, column: str | None, fitted: Layout) -> Dataset:
    """New samples whose batches are in this annotation, if the user names one."""
    if column is None:
        return dataset
    if column == NONE and column not in dataset.annotations:
        own = column_names(fitted.batch_from, dataset.annotations)
        rest = {k: x for k, x in dataset.annotations.items() if k not in own}
        return replace(dataset, batch_from=None, annotations=rest)
    return with_corrections(dataset, column, None, fitted.columns)


def read(
    views: Sequence[Any], others: Mapping[Any, Any], reading: Reading, mask: Any = None
) -> Dataset:
    """``others`` are paths by their role. Only views in memory may come with a ``mask``."""
    if not views:
        raise InputError("Got no files. Give one that holds all the views, or one per view.")
    paths: dict[Given, Sequence[Any]] = {None: [view for view in views if as_paths(view)]}
    paths[None] = [path for given in paths[None] for path in as_paths(given)]
    for role, given in others.items():
        paths[role] = [given] if isinstance(given, str | PathLike) else list(given or [])
    objects = _by_name(views)
    try:
        with tempfile.TemporaryDirectory(
            dir=reading.scratch, ignore_cleanup_errors=True
        ) as scratch:
            files = list_files(paths, Path(scratch), reading)
            found = gather(files, objects, reading.of())
            set_aside_controls(found, reading)
            set_aside_outcomes(found, reading)
            reading.check_names()
            _check_views(found, [*objects, *(f.name for f, role in files if not role)], reading)
            unify_ids(found, reading)
            stacking = stack_views(found, reading)
            _check_view_names(found)
            whole = [x for x in objects.values() if is_cells(x)] if len(objects) == 1 else []
            order = list(map(str, whole[0].obs_names)) if whole and not files else None
            dataset = _join(found, order, mask, reading)
    except InputError as error:
        for suggestion in error.suggestions:
            if suggestion["option"] in CHOICES:
                suggestion.setdefault("values", list(CHOICES[suggestion["option"]]))
        raise
    kept = dataset.read_with | _to_remember(found.views, stacking, reading)
    return replace(dataset, read_with=kept)


def _by_name(views: Sequence[Any]) -> dict[str, Any]:
    objects: dict[str, Any] = {}
    for v, given in enumerate(views):
        if isinstance(given, Mapping):
            objects |= validation.name_views(given)
        elif not as_paths(given):
            objects[f"view_{v}"] = given
    if objects and not any(map(is_cells, objects.values())):
        kind = type(next(iter(objects.values()))).__name__
        raise InputError(f"Got a {kind} to read. Give paths, AnnData or MuData.")
    return objects


def _check_views(found: Parts, files: list[str], reading: Reading) -> None:
    if not found.views:
        held = "only masks" if found.masks else "no matrix or table of numbers"
        remarks = [] if found.masks else [*dict.fromkeys(reading.warnings + reading.notes)][:5]
        raise InputError(
            f"There are no views in {quoted(files)}, which holds {held}. Add the files that hold "
            f"the views, or name them in views. {' '.join(remarks)}".strip(),
            suggest=["views"],
        )
    if layer := reading.options.layer:
        if not any(view.layer for view in found.views) and layer != "X":
            raise InputError(
                f"No view has a layer, obsm entry or measure {layer!r:.60}. Set layer to another.",
                suggest=["layer"],
            )
        if lacking := reading.lacking_layer:
            reading.warnings.append(f"{quoted(lacking)} has no layer {layer!r:.60}, so X was read.")


def _check_view_names(found: Parts) -> None:
    """The assays of two files of the same cells may have one name."""
    counts = Counter(view.name for view in found.views)
    found.views[:] = [
        replace(view, name=f"{view.part_of}.{view.name}")
        if view.part_of and counts[view.name] > 1
        else view
        for view in found.views
    ]
    validation.check_view_count(len(found.views))
    if repeated := first_repeated([view.name for view in found.views]):
        raise InputError(
            f"{repeated[1]} views are named {repeated[0]!r}. Views are named after their files, "
            "sheets or variables: rename one, or give it only once."
        )


def _join(found: Parts, order: list[str] | None, given_mask: Any, reading: Reading) -> Dataset:
    views = [
        v if v.categories is not None else replace(v, values=validation.as_matrix(v.name, v.values))
        for v in found.views
    ]
    if len(found.masks) > 1:
        raise InputError(
            f"There are several masks: {quoted(m.name for m in found.masks)}. Set mask_from.",
            suggest=["mask_from"],
            values={"mask_from": [mask.name for mask in found.masks]},
        )
    n_views = len(views)
    masks = [validation.in_view_order(orient_mask(m, n_views, reading), views) for m in found.masks]
    parts = [*views, *masks, *found.labels, *found.annotations]
    parts, positions, sample_ids = in_order_of(order, match_rows(parts, n_views, reading))
    rest = list(zip(parts, positions, strict=True))[n_views:]
    views, positions = parts[:n_views], positions[:n_views]
    n_samples = len(sample_ids or views[0])

    mask: np.ndarray | None = None
    if masks:
        mask = validation.place_mask(*rest.pop(0), n_samples, n_views)
        mask = interpret_mask(masks[0].name, mask, views, positions, reading.of(*masks[0].source))
    elif given_mask is not None:
        part = validation.mask_part(given_mask, views)
        row_of = {name: row for row, name in enumerate(sample_ids or [])}
        rows = np.array([row_of.get(name, -1) for name in part.ids]) if part.ids else None
        mask = validation.place_mask(part, rows, n_samples, n_views)
    labels = merge_labels(rest[: len(found.labels)], n_samples, reading)
    annotations = merge_annotations(rest[len(found.labels) :], n_samples, reading)
    dataset = validation.assemble(views, positions, sample_ids, mask, labels, reading.fitted)
    aside = [text for item in reading.aside for text in (item["file"], item["name"])]
    check_text("The names in the files", [*reading.notes, *reading.warnings, *annotations, *aside])
    return replace(
        dataset,
        observed=[  # what is read-only may still be the file itself
            rows.copy() if isinstance(rows, np.ndarray) and not rows.flags.writeable else rows
            for rows in dataset.observed
        ],
        annotations=annotations
        | {k: x for k, x in dataset.annotations.items() if k not in annotations},
        notes=tuple(dict.fromkeys(reading.notes)),
        warnings=(*dict.fromkeys(reading.warnings), *dataset.warnings),
        set_aside=(*reading.aside, *dataset.set_aside),
        controls=tuple(found.controls),
    )


def _to_remember(views: list[Part], stacking: Stacking, reading: Reading) -> dict[str, Any]:
    """The layers, the batches, and by file and by view the options that were given by name."""
    options: dict[str, dict[str, Any]] = {}
    for view in views:
        members = stacking.members.get(view.name, [view])
        named = [reading.given.named((member.name, *member.source)) for member in members]
        named = [{k: x for k, x in own.items() if k not in (*OF_VIEWS, "stack")} for own in named]
        agreed = {
            k: x
            for k, x in named[0].items()
            if k != "views" and all(own.get(k) == x for own in named)
        }
        options[view.name] = agreed
        options |= {member.file: own for member, own in zip(members, named, strict=True)}
    kept = {
        "options": {name: own for name, own in options.items() if own},
        "layers": {view.name: view.layer for view in views if view.layer},
        "batches": stacking.batches,
        "stacked_as": stacking.column,
    }
    return {key: value for key, value in kept.items() if value}
