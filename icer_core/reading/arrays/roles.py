"""Which variables are views, and which hold the labels, the mask or the sample IDs."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from icer_core.data import names
from icer_core.data.parts import Part, as_text, grouped, quoted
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
from icer_core.reading.plan import ArrayRole, certain, given, guess
from icer_core.reading.review import check_role

_NUMBERED = re.compile(r"(\D*)(\d{1,9})")
_MOST_NOTED = 100  # a saved workspace may have thousands of other variables


class _Unassigned:
    """The variables that have no role yet."""

    def __init__(self, variables: Sequence[Variable], reading: Reading) -> None:
        self._reading, self.rest = reading, _in_view_order(variables)
        for variable in variables:
            reading.of(*variable.file.aliases).register_names(*variable.names, variable.file.stem)
            check_role(ArrayRole, variable.at(reading).recognise(()))
        self.take("other", lambda _: False)  # only what a plan gives that role

    def take(
        self,
        role: str,
        test: Callable[[Variable], object],
        ask: Callable[[Any], str | None] = lambda _: None,
    ) -> list[Variable]:
        """What the options ``ask`` for, or a plan gives this role, or else passes the test."""
        kept, declined, rest = [], [], []
        for variable in self.rest:
            own = variable.at(self._reading)
            asked, planned = ask(own.options), own.options.role
            is_given = asked in variable.names or planned == role
            fits = is_given or (not planned and test(variable))
            if not fits or (variable.is_in(own.options.views) and asked not in variable.names):
                rest.append(variable)
            elif variable.is_in(own.options.ignore) or (asked and asked not in variable.names):
                own.record("role", given("other"))
                declined.append(variable)
            else:
                own.record("role", given(role) if is_given else certain(role, "Its name says so."))
                kept.append(variable)
        if not any(variable.cell for variable in kept):
            _note_ignored(declined, ", as asked", self._reading)
        self.rest = rest
        return kept


def classify_variables(variables: Sequence[Variable], found: Parts, reading: Reading) -> None:
    """Add the variables of all the array files to ``found``.

    They describe the same samples in one order, unless each file has other IDs of its own.
    """
    by_file = _by_file(variables)
    if reading.of().options.id_columns or not _have_other_ids(by_file):
        _classify(variables, found, bool(found.views), reading)
        return
    for own in by_file:
        _classify(own, parts := Parts(), True, reading)
        found.views += _masked(parts, reading.of(*own[0].file.aliases))
        found.labels += parts.labels


def _by_file(variables: Sequence[Variable]) -> list[list[Variable]]:
    return list(grouped(variables, lambda variable: variable.file.path).values())


def _have_other_ids(files: list[list[Variable]]) -> bool:
    ids = [next(filter(vectors.is_ids, own), None) for own in files]
    if len(ids) < 2 or not all(ids):
        return False
    return len({tuple(map(as_text, as_vector(v.name, v.dense()).tolist())) for v in ids if v}) > 1


def _masked(parts: Parts, reading: Reading) -> list[Part]:
    """The views of one file, without the rows that its own mask hides."""
    views = parts.views
    for part in parts.masks if views else ():
        mask = place_mask(in_view_order(part, views), None, len(views[0]), len(views))
        seen = interpret_mask(part.name, mask, [(view, None) for view in views], reading)
        if seen is not None:
            return [view.take(np.flatnonzero(own)) for view, own in zip(views, seen.T, strict=True)]
    return views


def _classify(
    variables: Sequence[Variable], found: Parts, other_views: bool, reading: Reading
) -> None:
    unassigned = _Unassigned(variables, reading)
    titles = unassigned.take("view_names", _names_views)
    label_arrays = unassigned.take("labels", vectors.is_labels, attrgetter("labels_from"))
    labels = list(map(vectors.label_part, label_arrays))
    masks = unassigned.take("mask", is_mask, attrgetter("mask_from"))
    ids = _take_ids(unassigned, variables)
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
    masks += _confirmed(mask_like, masks, views, reading) if views else []
    left_out = [v for i, v in enumerate(pool) if i not in kept]
    views = vectors.name_features(views, left_out, unassigned.rest, reading)
    sample_ids = vectors.common_ids(ids, views, reading)

    def with_ids(part: Part) -> Part:
        return replace(part, ids=sample_ids) if len(part) == len(sample_ids or []) else part

    found.views += map(with_ids, views)
    found.labels += map(with_ids, labels)
    if masks:
        found.masks.append(with_ids(mask_part(masks, len(pool), kept, reading)))
    _note_unused([v for v in unassigned.rest if v not in pool + mask_like], views, reading)


def _names_views(variable: Variable) -> bool:
    return bool(names.VIEW_NAMES.fullmatch(variable.base_name)) and not variable.is_numeric


def _take_ids(unassigned: _Unassigned, variables: Sequence[Variable]) -> list[Variable]:
    known = {NONE, *(v.name for v in variables)}
    per_view = {form.format(v.name) for v in variables for form in ("{}_ids", "ids_{}")}
    return unassigned.take(
        "sample_ids",
        lambda v: vectors.is_ids(v) or v.name in per_view,
        lambda options: next((name for name in options.id_columns if name in known), None),
    )


def _confirmed(
    mask_like: list[Variable], masks: list[Variable], views: list[Part], reading: Reading
) -> list[Variable]:
    """Those that are masks too. The members of a cell array go with its first."""
    taken = list(masks)
    for variable in mask_like:
        has_mask = any(mask.base_name != variable.base_name for mask in taken)
        if (taken and not has_mask) or confirm_mask(variable, views, has_mask, reading):
            taken.append(variable)
            decision = certain("mask", "The rows that it hides are all zero.")
        else:
            decision = certain("other", "It looks like a mask, but is not the mask.")
        variable.at(reading).record("role", decision)
    return taken[len(masks) :]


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
        views.append(
            Part(name, matrix, source=variable.file.aliases, axis=axis, variable=variable.name)
        )
        if axis == "columns":
            reading.note_transposed(f"View {name!r}")
        integer_column = matrix.shape[1] == 1 and matrix.dtype.kind in "iu"
        undeclared = not _is_declared_view(variable, reading)
        if undeclared and (integer_column or vectors.one_hot_axis(variable) is not None):
            reason = (
                f"{variable.name!r} looks like a class per sample, but was read as a view. If it "
                f"holds the true classes, set labels_from={variable.name}."
            )
            variable.at(reading).record("role", guess("view", reason))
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
    options = variable.options(reading)
    if variable.is_in(options.views) or options.role in ("view", "ignored"):
        return True
    named = names.VIEW.fullmatch(variable.base_name) and variable.is_numeric
    return bool(names.STANDARD_VIEW.fullmatch(variable.name) or (named and variable.value.size > 1))


def _candidates(variables: list[Variable], reading: Reading) -> list[Variable]:
    """The views of each file: the members of its cell array of matrices, or else its matrices."""
    pool: list[Variable] = []
    for own in _by_file(variables):
        cells = _cells_of_views(own, reading)
        series = {m[1] for v in own if v.is_matrix and (m := _NUMBERED.fullmatch(v.name))}
        for v in own:
            is_found = v.cell in cells if cells else _is_loose_view(v, series)
            if is_found or _is_declared_view(v, reading):
                pool.append(v)
    return pool


def _is_loose_view(variable: Variable, series: set[str]) -> bool:
    """MATLAB saves every vector as a column, so there one counts only as X3 beside X1 and X2."""
    if variable.is_whole_file and not variable.is_vector:
        return True
    in_series = (match := _NUMBERED.fullmatch(variable.name)) and match[1] in series
    is_column = len(variable.shape) == 2 and variable.is_vector
    fits = variable.is_matrix or (is_column and (in_series or not variable.from_matlab))
    return bool(fits) and variable.is_numeric and not variable.cell


def _cells_of_views(variables: list[Variable], reading: Reading) -> set[str]:
    """The cell arrays that hold the views of one file."""
    file, options = variables[0].file, reading.of(*variables[0].file.aliases).options
    cells = {v.cell for v in variables if v.cell and v.is_matrix and v.is_numeric} - options.ignore
    asked = [v for v in variables if v.is_in(options.views) or v.options(reading).role == "view"]
    if asked:
        return cells & {v.cell for v in asked}
    cells = set(filter(names.VIEW_CELL.fullmatch, cells)) or cells
    if len(cells) > 1:
        raise InputError(
            f"{file.name} has several cell arrays of matrices: {quoted(sorted(cells))}. Set "
            f"views={file.stem}=NAME to the one that holds the views.",
            suggest=["views"],
            file=file.stem,
            values={"views": sorted(cells)},
        )
    return cells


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
    _note_ignored(titles, ": it does not name the views", reading)
    per_file, per_name = Counter(v.file.path for v in pool), Counter(v.name for v in pool)
    several = len(per_file) > 1 or other_views

    def name_of(v: Variable) -> str:
        if several and per_file[v.file.path] == 1:
            return v.file.stem
        return v.name if per_name[v.name] == 1 else f"{v.struct or v.file.stem}.{v.name}"

    return list(map(name_of, pool))


def _note_unused(variables: list[Variable], views: list[Part], reading: Reading) -> None:
    """What has an entry per sample may have been meant to count, so it gets a warning."""
    for variable in variables[:_MOST_NOTED]:
        own, name = variable.at(reading), _title(variable)
        if reading.of(*variable.file.aliases).ignores(variable.base_name, *variable.names):
            own.record("role", given("other"))
        elif doubt := _doubt(variable, views):
            own.record("role", guess("other", f"{name!r:.60} was ignored{doubt}."))
        else:
            own.record("role", certain("other", "It is not a view."))
            reading.notes.append(f"{name!r:.60} was ignored: it is not a view.")


def _doubt(variable: Variable, views: list[Part]) -> str | None:
    if views and len(views[0]) in variable.shape:
        return (
            ", though it has an entry per sample. To use it, name it in views, labels_from, "
            "mask_from or id_column"
        )
    if not variable.is_numeric:
        widths = [view.values.shape[1] for view in views if not view.features]
        if names.FEATURE_NAMES.fullmatch(variable.base_name) and variable.value.size in widths:
            return ". To say whose features it names, add the view's name to its own"
    elif variable.is_vector and names.matches((names.MASK, names.MISSING), [variable.base_name]):
        return ". If it lists missing or observed samples, save it as a mask of 0 and 1"
    elif sum(size > 1 for size in variable.shape) > 2:
        return ": it has more than two axes. Save each view as a matrix of samples by features"
    return None


def _note_ignored(variables: list[Variable], cause: str, reading: Reading) -> None:
    titles = list(dict.fromkeys(map(_title, variables)))
    reading.notes += [f"{title!r:.60} was ignored{cause}." for title in titles[:20]]


def _title(variable: Variable) -> str:
    """A struct's small fields go by its name, so that one note covers them."""
    return variable.base_name if variable.is_matrix else variable.struct or variable.base_name
