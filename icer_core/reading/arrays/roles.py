"""Which variables are views, and which hold the labels, the mask or the sample IDs."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from icer_core.data import names
from icer_core.data.parts import Part, as_text, quoted
from icer_core.data.validation import (
    as_matrix,
    check_matrix,
    check_view_count,
    in_view_order,
    place_mask,
)
from icer_core.data.vectors import as_vector
from icer_core.errors import InputError
from icer_core.options import NONE
from icer_core.reading.arrays import vectors
from icer_core.reading.arrays.axes import sample_axes
from icer_core.reading.arrays.masks import confirm_mask, is_mask, looks_like_mask, mask_part
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.context import Parts, Reading
from icer_core.reading.masks import interpret_mask

_NUMBERED = re.compile(r"(\D*)(\d{1,9})")


class _Unassigned:
    """The variables that have no role yet."""

    def __init__(self, variables: Sequence[Variable], reading: Reading) -> None:
        self.rest = _in_view_order(variables)
        self._reading = reading
        for variable in variables:
            reading.of(*variable.file.aliases).register_names(*variable.names, variable.file.stem)

    def take(
        self, test: Callable[[Variable], object], ask: Callable[[Any], str | None] = lambda _: None
    ) -> list[Variable]:
        """What a file's options ``ask`` for, or else what passes the test. Both leave ``rest``."""
        taken, kept = [], []
        for v in self.rest:
            options = v.options(self._reading)
            asked = ask(options)
            if asked in v.names or (not v.is_in(options.views) and test(v)):
                taken.append(v)
                kept += [v] * ((not asked or asked in v.names) and not v.is_in(options.ignore))
        self.rest = [v for v in self.rest if v not in taken]
        if not any(v.cell for v in kept):
            _note_ignored([v for v in taken if v not in kept], ", as asked", self._reading.notes)
        return kept


def classify_variables(variables: Sequence[Variable], found: Parts, reading: Reading) -> None:
    """Add the variables of all the array files to ``found``.

    They describe the same samples in one order, unless each file has other IDs of its own.
    """
    by_file: dict[Path, list[Variable]] = {}
    for variable in variables:
        by_file.setdefault(variable.file.path, []).append(variable)
    ids = [[v for v in own if vectors.is_ids(v)] for own in by_file.values()]
    texts = (as_vector(own[0].name, own[0].dense()).tolist() for own in ids)
    if (
        len(ids) < 2
        or not all(ids)
        or reading.options.id_column
        or len({tuple(map(as_text, x)) for x in texts}) == 1
    ):
        _classify(variables, found, bool(found.views), reading)
        return
    for own in by_file.values():
        _classify(own, parts := Parts(), True, reading)
        found.views += _masked(parts, reading.of(*own[0].file.aliases))
        found.labels += parts.labels


def _masked(parts: Parts, reading: Reading) -> list[Part]:
    """The views of one file, without the rows that its own mask hides."""
    views = parts.views
    for part in parts.masks if views else ():
        mask = place_mask(in_view_order(part, views), None, len(views[0]), len(views))
        if (
            seen := interpret_mask(part.name, mask, views, [None] * len(views), reading)
        ) is not None:
            return [view.take(np.flatnonzero(own)) for view, own in zip(views, seen.T, strict=True)]
    return views


def _classify(
    variables: Sequence[Variable], found: Parts, other_views: bool, reading: Reading
) -> None:
    unassigned = _Unassigned(variables, reading)
    titles = unassigned.take(lambda v: names.VIEW_NAMES.fullmatch(v.base_name) and not v.is_numeric)
    labels = list(
        map(vectors.label_part, unassigned.take(vectors.is_labels, attrgetter("labels_from")))
    )
    masks = unassigned.take(is_mask, attrgetter("mask_from"))
    known = {NONE, *(v.name for v in variables)}
    per_view = {form.format(v.name) for v in variables for form in ("{}_ids", "ids_{}")}
    ids = unassigned.take(
        lambda v: vectors.is_ids(v) or v.name in per_view,
        lambda options: next((name for name in options.id_column if name in known), None),
    )
    pool = _candidates(unassigned.rest, reading)
    mask_like = [
        v for v in unassigned.rest if looks_like_mask(v, [u for u in pool if u is not v], reading)
    ]
    pool = [v for v in pool if v not in mask_like]
    kept = [i for i, v in enumerate(pool) if reading.of(*v.file.aliases).keeps_view(*v.names)]

    hints = [{len(part)} for part in (*found.given_labels, *labels, *found.labels)]
    hints += [{v.value.size} for v in ids]
    hints += [_sizes(v, len(pool)) for v in masks[:1] or mask_like[:1] if len(pool) in v.shape]
    view_names = _view_names(pool, titles, other_views, reading)
    views = _views([(view_names[i], pool[i]) for i in kept], hints, reading)
    for variable in mask_like:
        has_mask = any(mask.base_name != variable.base_name for mask in masks)
        if views and ((masks and not has_mask) or confirm_mask(variable, views, has_mask, reading)):
            masks.append(variable)
    views = vectors.name_features(views, unassigned.rest, reading)
    sample_ids = vectors.common_ids(ids, views, reading)

    def with_ids(part: Part) -> Part:
        return replace(part, ids=sample_ids) if len(part) == len(sample_ids or []) else part

    found.views += map(with_ids, views)
    found.labels += map(with_ids, labels)
    if masks:
        found.masks.append(with_ids(mask_part(masks, len(pool), kept, reading)))
    _note_unused([v for v in unassigned.rest if v not in pool + mask_like], views, reading)


def _views(
    named: list[tuple[str, Variable]], hints: list[set[int]], reading: Reading
) -> list[Part]:
    if not named:
        return []
    check_view_count(len(named))
    for name, variable in named:
        check_matrix(name, variable.value)
    views = []
    axes = sample_axes(named, hints, reading)
    for (name, variable), axis in zip(named, axes, strict=True):
        matrix = as_matrix(name, variable.value if axis == "rows" else variable.value.T)
        views.append(Part(name, matrix, source=variable.file.aliases, axis=axis))
        if axis == "columns":
            reading.note_transposed(f"View {name!r}")
        integer_column = matrix.shape[1] == 1 and matrix.dtype.kind in "iu"
        undeclared = not _is_declared_view(variable, reading)
        if undeclared and (integer_column or vectors.one_hot_axis(variable) is not None):
            reading.warnings.append(
                f"{variable.name!r} looks like a class per sample, but was read as a view. If it "
                f"holds the true classes, set labels_from={variable.name}."
            )
    return views


def _in_view_order(variables: Sequence[Variable]) -> list[Variable]:
    """File order, except that names which differ only in their number swap into numeric order."""
    series: dict[tuple[str, str], list[tuple[int, Variable]]] = {}
    keys = {}
    for variable in variables:
        if match := _NUMBERED.fullmatch(variable.name):
            keys[variable] = ("" if variable.is_whole_file else str(variable.file.path), match[1])
            series.setdefault(keys[variable], []).append((int(match[2]), variable))
    queues = {key: iter(sorted(items, key=lambda item: item[0])) for key, items in series.items()}
    return [next(queues[keys[v]])[1] if v in keys else v for v in variables]


def _is_declared_view(variable: Variable, reading: Reading) -> bool:
    """Whether the user has said, one way or another, that this is a view."""
    if variable.is_in(variable.options(reading).views) or names.STANDARD_VIEW.fullmatch(
        variable.name
    ):
        return True
    named = bool(names.VIEW.fullmatch(variable.base_name))
    return named and variable.is_numeric and variable.value.size > 1


def _candidates(variables: list[Variable], reading: Reading) -> list[Variable]:
    """The views of each file: the members of its cell array of matrices, or else its matrices."""
    pool: list[Variable] = []
    for path in dict.fromkeys(v.file.path for v in variables):
        own = [v for v in variables if v.file.path == path]
        cells = {v.cell for v in own if v.cell and v.is_matrix and v.is_numeric}
        options = own[0].options(reading)
        cells -= set(options.ignore)
        asked = {v.cell for v in own if v.is_in(options.views)}
        usual = {cell for cell in cells if names.VIEW_CELL.fullmatch(cell)}
        cells = cells & asked if asked else usual or cells
        if len(cells) > 1 and not asked:
            raise InputError(
                f"{own[0].file.name} has several cell arrays of matrices: "
                f"{quoted(sorted(cells))}. Set views={own[0].file.stem}=NAME to the one that holds "
                "the views.",
                suggest=["views"],
                file=own[0].file.stem,
                values={"views": sorted(cells)},
            )
        series = {m[1] for v in own if v.is_matrix and (m := _NUMBERED.fullmatch(v.name))}
        for v in own:
            in_series = (match := _NUMBERED.fullmatch(v.name)) and match[1] in series
            column = len(v.shape) == 2 and v.is_vector and (in_series or not v.from_matlab)
            loose = not cells and not v.cell and v.is_numeric and (v.is_matrix or column)
            whole_file = v.is_whole_file and not v.is_vector
            if v.cell in cells or loose or whole_file or _is_declared_view(v, reading):
                pool.append(v)
    return pool


def _sizes(mask: Variable, n_views: int) -> set[int]:
    return set(mask.shape) - {n_views} or {n_views}


def _view_names(
    pool: list[Variable], titles: list[Variable], other_views: bool, reading: Reading
) -> list[str]:
    if len(titles) == 1 and titles[0].value.size == len(pool):
        given = list(map(str, as_vector(titles[0].name, titles[0].value)))
        numbered = all(v.cell or _NUMBERED.fullmatch(v.name) for v in pool)
        if numbered and len(set(given)) == len(given):
            reading.notes.append(f"The views are named as in {titles[0].name!r}.")
            return given
    _note_ignored(titles, ": it does not name the views", reading.notes)
    per_file, per_name = Counter(v.file.path for v in pool), Counter(v.name for v in pool)
    several = len(per_file) > 1 or other_views

    def name_of(v: Variable) -> str:
        if several and per_file[v.file.path] == 1:
            return v.file.stem
        return v.name if per_name[v.name] == 1 else f"{v.struct or v.file.stem}.{v.name}"

    return list(map(name_of, pool))


def _note_unused(variables: list[Variable], views: list[Part], reading: Reading) -> None:
    """What has an entry per sample may have been meant to count, so it gets a warning."""
    variables = [
        v for v in variables if not reading.of(*v.file.aliases).ignores(v.base_name, *v.names)
    ]
    fitting = [v for v in variables if views and len(views[0]) in v.shape]
    cause = (
        ", though it has an entry per sample. To use it, name it in views, labels_from, mask_from "
        "or id_column"
    )
    _note_ignored(fitting, cause, reading.warnings)
    rest = [v for v in variables if v not in fitting]
    lists = [v for v in rest if v.is_numeric and v.is_vector]
    lists = [v for v in lists if names.matches((names.MASK, names.MISSING), [v.base_name])]
    cause = ". If it lists missing or observed samples, save it as a mask of 0 and 1"
    _note_ignored(lists, cause, reading.warnings)
    stacks = [v for v in rest if v.is_numeric and sum(size > 1 for size in v.shape) > 2]
    cause = ": it has more than two axes. Save each view as a matrix of samples by features"
    _note_ignored(stacks, cause, reading.warnings)
    _note_ignored([v for v in rest if v not in lists + stacks], ": it is not a view", reading.notes)


def _note_ignored(variables: list[Variable], cause: str, messages: list[str]) -> None:
    ignored = (v.base_name if v.is_matrix else v.struct or v.base_name for v in variables)
    messages += [f"{name!r:.60} was ignored{cause}." for name in dict.fromkeys(ignored)][:20]
