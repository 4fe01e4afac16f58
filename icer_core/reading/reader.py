"""From a user's files to a plan and a ``Dataset``.

Each step settles its decisions in ``Reading.decide`` and then acts on them, since a later one
needs the table that an earlier one opens. So one pass over the files gives both.
"""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from icer_core.data import validation
from icer_core.data.corrected import with_corrections
from icer_core.data.dataset import Dataset, Matrix
from icer_core.data.matching import Layout
from icer_core.data.parts import quoted
from icer_core.data.vectors import check_text
from icer_core.errors import InputError
from icer_core.options import NONE, Columns
from icer_core.reading.aside import set_aside_features
from icer_core.reading.checksums import record_files
from icer_core.reading.context import Parts, Reading
from icer_core.reading.file import File, as_paths
from icer_core.reading.gathering import Given, gather, is_cells, list_files
from icer_core.reading.joining import match_rows
from icer_core.reading.labels import merge_annotations, merge_labels
from icer_core.reading.masks import interpret_mask, the_mask
from icer_core.reading.options import CHOICES, LISTS, ReadOptions, with_commas_in_names
from icer_core.reading.plan import describe, plan_or_path
from icer_core.reading.review import applies, check_options, finish_plan
from icer_core.reading.sample_names import unify_ids
from icer_core.reading.stacking import stack_views
from icer_core.reports.plans import Plan

_ROLES: tuple[Given, ...] = ("labels", "annotations", "sample_map")


def infer(files: Sequence[Any], options: Mapping[str, Any] | None = None) -> Plan:
    """Every decision about these files. ``options`` are the keywords of ``read_dataset``."""
    plan: Plan = read_dataset(*files, **(options or {})).read_with["plan"]
    return plan


def read(files: Sequence[Any], plan: Plan | Mapping[str, Any]) -> Dataset:
    """Carry out the plan. One that leaves any decision to the reader is refused."""
    dataset = read_dataset(*files, plan=plan)
    for entry in dataset.read_with["plan"]["files"]:
        for key, decision in (*entry["decisions"].items(), *entry["names"].items()):
            if decision["basis"] != "given":
                raise InputError(
                    f"The plan leaves open {key!r:.60} for {describe(entry)}. The reader would "
                    f"take {decision['value']!r:.60}: {decision['reason']}"
                )
    return dataset


def read_dataset(
    *views: Any,
    fitted: Layout | None = None,
    mask: Any = None,
    max_bytes: int | None = None,
    scratch: Path | None = None,
    **options: Any,
) -> Dataset:
    """As ``icer_core.read_dataset``. Only views in memory may come with a ``mask``."""
    paths: dict[Given, Sequence[Any]] = {None: [p for view in views for p in as_paths(view)]}
    for role in _ROLES:
        own = options.pop(str(role), None)
        paths[role] = [own] if isinstance(own, str | PathLike) else list(own or [])
    options["plan"] = plan_or_path(options.get("plan"))
    objects, errors = _by_name(views), []
    for given in (options, *with_commas_in_names(options)):
        reading = Reading(ReadOptions.parse(given), max_bytes, fitted, scratch)
        try:
            with reading.temporary:
                return _read(paths, objects, mask, reading)
        except InputError as error:
            errors.append((_count_known_names(reading), _completed(error, reading)))
    raise max(errors, key=lambda pair: pair[0])[1]


def read_new_samples(
    *paths: Any, fitted: Layout, batch_from: Columns | None = None, **options: Any
) -> Dataset:
    """By the model's plan. Each view may hold other samples."""
    return with_batches(read_dataset(*paths, fitted=fitted, **options), batch_from, fitted)


def with_batches(dataset: Dataset, column: Columns | None, fitted: Layout) -> Dataset:
    """New samples whose batches are in this annotation, if the user names one."""
    if not column:
        return dataset
    if column == NONE and column not in dataset.annotations:
        rest = {k: x for k, x in dataset.annotations.items() if k not in fitted.batch_from}
        return replace(dataset, batch_from=[], annotations=rest)
    return with_corrections(dataset, column, None, fitted.all_columns)


def _read(
    paths: Mapping[Given, Sequence[Any]], objects: dict[str, Any], mask: Any, reading: Reading
) -> Dataset:
    folder = tempfile.TemporaryDirectory(dir=reading.scratch, ignore_cleanup_errors=True)
    files = list_files(paths, Path(reading.temporary.enter_context(folder)), reading)
    found = gather(files, objects, reading)
    set_aside_features(found, reading)
    check_options(reading)
    _check_views(found, [*objects, *(f.name for f, role in files if not role)], reading)
    unify_ids(found, reading)
    read_with = stack_views(found, reading)
    if layers := {view.name: view.layer for view in found.views if view.layer}:
        read_with["layers"] = layers
    # A MuData lists its samples in an order of its own.
    whole = [*objects.values()] if len(objects) == 1 and not files else []
    dataset = _join(found, [str(name) for x in whole for name in x.obs_names], mask, reading)
    plan = finish_plan(reading)
    told = [*reading.notes, *reading.warnings, *dataset.annotations]
    told += [text for item in reading.aside for text in (item["file"], item["name"])]
    for entry in plan["files"]:
        told += [entry["file"], entry["part"] or "", *entry["names"], *entry["features"]]
        told += [str(decision["value"]) for decision in entry["decisions"].values()]
    check_text("The names in the files", told)
    is_rearranged = reading.aside or dataset.set_aside or any(v.part_of for v in found.views)
    can_repeat = is_rearranged and not objects and not reading.fitted
    read_for = partial(_read_again, _absolute(paths), reading.given, dataset.observed)
    return replace(
        dataset,
        notes=tuple(dict.fromkeys(reading.notes)),
        warnings=(*dict.fromkeys(reading.warnings), *dataset.warnings),
        set_aside=(*reading.aside, *dataset.set_aside),
        read_for=read_for if can_repeat else None,
        read_with=dataset.read_with | read_with | {"plan": plan, "files": record_files(paths)},
    )


def _absolute(paths: Mapping[Given, Sequence[Any]]) -> dict[Given, Sequence[Any]]:
    return {
        role: [x if isinstance(x, File) else Path(x).absolute() for x in own]
        for role, own in paths.items()
    }


def _read_again(
    paths: Mapping[Given, Sequence[Any]],
    options: ReadOptions,
    observed: list[Matrix],
    fitted: Layout,
    dataset: Dataset,
) -> Dataset:
    """The same samples by the model's plan, unless their views or their files have changed."""
    if dataset.observed is not observed:
        return dataset
    reading = Reading(options, None, fitted)
    with suppress(InputError), reading.temporary:  # what the model then lacks will be named
        again = _read(paths, {}, None, reading)
        is_same = again.read_with["files"] == dataset.read_with["files"]
        if is_same and again.sample_ids == dataset.sample_ids:
            kept = ("annotations", "labels", "class_names", "batch_from", "covariates_from")
            return replace(again, **{key: getattr(dataset, key) for key in kept})
    return dataset


def _by_name(views: Sequence[Any]) -> dict[str, Any]:
    if not views:
        raise InputError("Got no files. Give one that holds all the views, or one per view.")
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


def _count_known_names(reading: Reading) -> int:
    """How much of the options' text names something in the files, were it split so."""
    return sum(
        len(s.written) for s in reading.settings if s.option in LISTS and applies(s, reading)
    )


def _completed(error: InputError, reading: Reading) -> InputError:
    """With each suggestion's choices, and with the place of its file in a plan."""
    for suggestion in error.suggestions:
        if suggestion["option"] in CHOICES:
            suggestion.setdefault("values", list(CHOICES[suggestion["option"]]))
        if place := reading.place_of(suggestion.get("file", "")):
            suggestion["place"] = [name for name in place if name is not None]
    return error


def _check_views(found: Parts, files: list[str], reading: Reading) -> None:
    if not found.views:
        held = "only masks" if found.masks else "no matrix or table of numbers"
        remarks = [] if found.masks else [*dict.fromkeys(reading.warnings + reading.notes)][:5]
        raise InputError(
            f"There are no views in {quoted(files)}, which holds {held}. Add the files that hold "
            f"the views, or name them in views. {' '.join(remarks)}".strip(),
            suggest=["views"],
        )
    layer = reading.of().options.layer
    if layer not in (None, "X") and not any(view.layer for view in found.views):
        raise InputError(
            f"No view has a layer, obsm entry or measure {layer!r:.60}. Set layer to another.",
            suggest=["layer"],
        )


def _join(found: Parts, order: list[str], given_mask: Any, reading: Reading) -> Dataset:
    views = [
        v if v.categories is not None else replace(v, values=validation.as_matrix(v.name, v.values))
        for v in found.views
    ]
    masks = the_mask(found.masks, views, reading)
    joined = match_rows([*views, *masks, *found.labels, *found.annotations], len(views), reading)
    joined = joined.in_order_of(order)
    placed, n_samples = joined.others, joined.n_samples
    mask = None
    if masks:
        mask = validation.place_mask(*placed.pop(0), n_samples, len(views))
        own = reading.of(*masks[0].source)
        mask = interpret_mask(masks[0].name, mask, joined.views, own)
    elif given_mask is not None:
        part = validation.mask_part(given_mask, views)
        mask = validation.place_mask(part, joined.rows_of(part), n_samples, len(views))
    labels = merge_labels(placed[: len(found.labels)], n_samples, reading)
    annotations = merge_annotations(placed[len(found.labels) :], n_samples, reading)
    dataset = validation.assemble(joined, mask, labels, reading.fitted)
    observed = [  # what is read-only may still be the file itself
        rows.copy() if isinstance(rows, np.ndarray) and not rows.flags.writeable else rows
        for rows in dataset.observed
    ]
    annotations |= {k: x for k, x in dataset.annotations.items() if k not in annotations}
    return replace(dataset, observed=observed, annotations=annotations)
