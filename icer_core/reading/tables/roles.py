"""Which tables are views, and which hold labels, annotations or the mask."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from icer_core.data import names
from icer_core.data.outcomes import SET_ASIDE_AS_OUTCOME
from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError
from icer_core.options import NONE
from icer_core.reading.aside import NARROW
from icer_core.reading.context import Parts, Reading
from icer_core.reading.plan import IS_VIEW, TableRole, certain, given, guess
from icer_core.reading.review import check_role
from icer_core.reading.tables.axes import sample_axes
from icer_core.reading.tables.feature_tables import (
    DESCRIBES_FEATURES,
    describes_features,
    weigh_listing,
)
from icer_core.reading.tables.long_table import is_named, long_columns, pivot
from icer_core.reading.tables.numbers import TEXT, is_na
from icer_core.reading.tables.parts import matrix_part, refuse_text, vector_part
from icer_core.reading.tables.row_names import split_row_names
from icer_core.reading.tables.table import Table
from icer_core.reading.tables.views import view_part, warn_of_captions, without_labels
from icer_core.reports.plans import Decision

_VIEWS = ("view", "mixed")
_MAY_BE_FEATURES = ("view", "annotations", "labels", "ignored")
_SET_ASIDE = {"outcomes": SET_ASIDE_AS_OUTCOME, "features": DESCRIBES_FEATURES}
_WITHOUT_IDS = ("long", "sample_map", "features", "ignored")


@dataclass(frozen=True)
class _Found:
    """A table with its role. ``is_given`` says that it came as the labels or the like."""

    table: Table
    role: Decision
    is_given: bool
    reading: Reading


def classify_tables(
    tables: Sequence[tuple[Table, str | None]], found: Parts, reading: Reading
) -> None:
    """Add the tables to ``found``. Each comes with the role that the user gave it, if any."""
    firsts = Counter(table.header[0] for table, _ in tables)
    decided = [
        _find_role(table, role, firsts[table.header[0]] > 1, reading) for table, role in tables
    ]
    views = [own.table for own in decided if own.role["value"] in _VIEWS]
    every = [own.table for own in decided]
    decided = [_unless_about_features(own, views, every, reading) for own in decided]
    views, unnamed = [], []
    for own in decided:
        role, table = own.reading.record("role", own.role), own.table
        if role in _VIEWS:
            views.append(table)
        elif role == "long" and not is_named(table, long_columns(table) or {}):
            unnamed.append(own)  # the other views show which column holds its samples
        else:
            _add(own, found)

    sure = [*found.views, *found.given_labels, *found.labels, *found.annotations[:1]]
    known = [part.ids for part in sure if part.ids and not part.default_ids]
    known += [list(filter(None, own.values.ravel().tolist())) for own in found.sample_maps]
    about = (own.table for own in decided if own.role["value"] == "features")
    features = [[*(x.ids or []), *x.all_names().difference(x.header)] for x in about]
    for table, axis in zip(views, sample_axes(views, known, features, reading), strict=True):
        found.views.append(view_part(table, axis, found, reading.of(*table.names)))
    for own in unnamed:
        _add(own, found)


def _find_role(table: Table, came_as: str | None, shared_first: bool, reading: Reading) -> _Found:
    own = reading.of(*table.names)
    check_role(TableRole, own)
    view = _view_of_model(table, own)
    role = given(came_as) if came_as else _given_role(table, view, own) or _weigh(table, view, own)
    is_candidate = role["value"] == "mixed" or (role["value"] == "view" and table.has_numbers())
    if is_candidate and not own.selects(table.name):
        role = given("ignored")
    if role["value"] not in _WITHOUT_IDS:
        features = own.fitted.columns.get(view or "", ()) if own.fitted and not came_as else ()
        table = split_row_names(table, shared_first, role["value"] in _VIEWS, features, own)
    if role["value"] == "view" and not table.has_numbers():
        role = _role_of_text(table, own)
    return _Found(replace(table, is_mixed=role["value"] == "mixed"), role, bool(came_as), own)


def _view_of_model(table: Table, reading: Reading) -> str | None:
    """For new samples, the view that the table is, by its name or its columns."""
    if not (fitted := reading.fitted):
        return None
    for name in (*table.names, reading.options.view):
        if name in fitted.view_names:
            return str(name)
    is_named_otherwise = any(pattern.fullmatch(table.name) for pattern in names.TABLES_WITH_A_ROLE)
    return None if is_named_otherwise else fitted.view_for(table.name, table.header)


def _given_role(table: Table, view: str | None, reading: Reading) -> Decision | None:
    """By the options, or else by the earlier plan."""
    options, name = reading.options, table.name
    if reading.leaves_out(name):
        return given("ignored")
    if options.view_kinds == "mixed" or (reading.fitted and view in reading.fitted.levels):
        return given("mixed")
    if name == options.mask_from:
        return given("mask")
    if options.mask_from == NONE and name.lower() == "mask" and name not in options.views:
        return given("ignored")
    if name == options.labels_from and name not in (*table.header, *options.views):
        return given("labels")
    is_wanted = name in options.keep or name in options.views
    is_restored = is_wanted and options.role in ("outcomes", "features")
    return given(options.role) if options.role and not is_restored else None


def _weigh(table: Table, view: str | None, reading: Reading) -> Decision:
    options = reading.options
    if table.name not in options.views and (role := _role_by_name(table, options.mask_from)):
        return certain(role, "Its name says so.")
    if table.name not in options.views and table.layout and table.layout.role == "annotations":
        reading.notes.append(f"{table.source} is {table.layout.tool}, and describes the samples.")
        return certain("annotations", f"It is {table.layout.tool}.")
    if long_columns(table):
        return certain("long", "It has a row for each value.")
    if not view and not _is_wanted(table, reading) and _is_outcomes(table) and table.has_numbers():
        return certain("outcomes", SET_ASIDE_AS_OUTCOME)
    return certain("view", IS_VIEW)


def _is_wanted(table: Table, reading: Reading) -> bool:
    """Whether the user wants it as a view, or any part of it."""
    options = reading.options
    return table.name in options.views or not options.keep.isdisjoint([table.name, *table.header])


def _role_by_name(table: Table, mask_from: str | None) -> str | None:
    name = table.name
    if names.SAMPLE_MAP.fullmatch(name):
        return "sample_map"
    if not mask_from and names.MASK.fullmatch(name) and "mask" in name.lower():
        return "mask"
    if names.LABEL_TABLE.fullmatch(name) and (len(table.header) < 4 or len(name) > 1):
        return "labels"
    return "annotations" if names.ANNOTATION_TABLE.fullmatch(name) else None


def _is_outcomes(table: Table) -> bool:
    """By its name and an event's flag, or by outcomes among columns that describe the samples."""
    header, outcomes = table.header, table.outcomes()
    if len(header) <= NARROW and names.OUTCOME_TABLE.fullmatch(table.name):
        return bool(outcomes) or any(table.count_levels(j) == 2 for j in range(len(header)))
    described, measured = len(outcomes), 0
    for j, name in enumerate(header) if outcomes else ():
        is_id = names.ID_HEADER.fullmatch(name) or names.UNNAMED.fullmatch(name)
        if j in outcomes or is_id or (j == 0 and table.is_text(j)):
            continue
        if table.is_text(j) or names.CLINICAL_DETAIL.fullmatch(name):
            described += 1
        else:
            measured += 1
    # With over a third of measurements it is a view, from which only the outcomes are taken.
    return bool(outcomes) and 2 * measured <= described


def _role_of_text(table: Table, reading: Reading) -> Decision:
    if not table.n_text.any() and table.header:
        raise InputError(f"There are no values in {table.source}. Fill it in, or leave it out.")
    cells = [cell for j in range(min(3, len(table.header))) for cell in table.text(j)[:20] if cell]
    like_numbers = all(cell.lstrip("-+<>$€£(")[:1].isdigit() for cell in cells)
    are_measured = like_numbers and len(set(cells)) > 0.8 * len(cells) > 2
    if are_measured or (reading.options.role and cells):
        refuse_text(table)
    if (table.ids is None and table.number_format.origin == "sheet") or not table.header:
        return guess("ignored", f"Only text was found in {table.source}, so it was ignored.")
    if len(table.header) == 1 and names.matches(names.CLASS_COLUMNS, [*table.header, table.name]):
        return certain("labels", "It holds one column of classes.")
    reading.notes.append(f"There is only text in {table.source}, so it is not a view.")
    return certain("annotations", "It holds only text.")


def _unless_about_features(
    own: _Found, views: list[Table], every: list[Table], reading: Reading
) -> _Found:
    """A table that came as annotations is the samples', unless it is certain that it is not."""
    table, role = own.table, str(own.role["value"])
    if own.is_given:
        is_open = role == "annotations"
    else:
        is_open = own.role["basis"] != "given" and role in _MAY_BE_FEATURES
    if not is_open or _is_wanted(table, own.reading) or _view_of_model(table, own.reading):
        return own
    if found := describes_features(table, views):
        return replace(own, role=found)
    if own.is_given:
        return own
    is_named = bool(_role_by_name(table, None))
    return replace(
        own, role=weigh_listing(table, role, is_named, views, every, reading) or own.role
    )


def _add(own: _Found, found: Parts) -> None:
    """Add a table that is no plain view."""
    table, role, reading = own.table, own.role["value"], own.reading
    if role == "long":
        pivot(table, found, reading)
        return
    if role in _SET_ASIDE:
        reading.report_aside([table.name], None, _SET_ASIDE[role], doubtful=own.is_given)
    reading.record_features(table.header)
    if role not in _WITHOUT_IDS:
        warn_of_captions(table, reading)
    is_chosen = own.is_given or reading.options.labels_from in (None, "", table.name, *table.header)
    if role == "sample_map":
        found.sample_maps.append(_sample_map(table))
    elif role == "mask":
        found.masks.append(matrix_part(table))
    elif role == "labels" and is_chosen:
        labels = found.given_labels if own.is_given else found.labels
        labels.append(_labels(table, own.is_given, reading))
    elif role in ("labels", "annotations", "outcomes"):
        table = without_labels(table, found, reading) if role == "outcomes" else table
        _add_annotations(table, found, reading)


def _sample_map(table: Table) -> Part:
    table = table.without(0) if table.header[0] == "" and table.is_integral(0) else table
    if len(table.header) < 2:
        raise InputError(
            f"The sample map {table.source} has one column. Give it a row per sample: its ID, and "
            "what the other files call it."
        )
    # The header is a row too, in case it was none.
    written = ([name, *table.text(j)] for j, name in enumerate(table.header))
    columns = [["" if is_na(cell) else cell for cell in column] for column in written]
    return Part(table.name, np.array(columns, object).T, features=table.header, source=table.names)


def _labels(table: Table, is_given: bool, reading: Reading) -> Part:
    header = table.header
    if len(table) == 1 and table.ids is None and not table.has_header:  # one row of numbers
        return Part(table.name, table.values[:, 0], source=table.names)
    if table.ids is None and len(header) == 1 and names.SAMPLE_ID.fullmatch(header[0]):
        raise InputError(f"{table.source} has sample IDs but no labels. Add a column of classes.")
    choices = [j for j, name in enumerate(header) if name == reading.options.labels_from]
    choices = choices or names.matches(names.CLASS_COLUMNS, header)
    if not choices and len(table) == 1 and len(header) > 2:  # the samples are in columns
        classes = np.concatenate([table.vector(j) for j in range(len(header))])
        return Part(table.name, classes, table.column_names, source=table.names)
    if len(choices := choices or list(range(len(header)))) != 1:
        otherwise = "" if is_given else f", or name {table.name!r} in views"
        raise InputError(
            f"The labels in {table.source} could be any of {quoted(header[j] for j in choices)}. "
            f"Set labels_from={reading.file}=NAME to one of them{otherwise}.",
            suggest=["labels_from"] if is_given else ["labels_from", "views"],
            file=reading.file,
            values={"labels_from": [header[j] for j in choices[:50]]},
        )
    if others := table.without(choices[0]).header:
        reading.notes.append(f"Beside the labels in {table.source}, {quoted(others)} were ignored.")
        name = header[choices[0]]
        found, asked = certain(name, "Its name says so."), reading.options.labels_from
        reading.record("labels_from", given(name) if name == asked else found)
    return vector_part(table, choices[0])


def _add_annotations(table: Table, found: Parts, reading: Reading) -> None:
    for j, name in enumerate(table.header):
        is_labels = name == reading.options.labels_from
        if table.n_text[j] and not table.is_text(j) and not is_labels:
            cell = table.strings(j)[int((table.kinds[j] == TEXT).argmax())].as_py()
            reading.warnings.append(
                f"The column {name!r:.60} of {table.source} has {cell!r:.60} among its numbers, so "
                "all of it was read as text. Correct or empty that cell to have it read as numbers."
            )
        (found.labels if is_labels else found.annotations).append(vector_part(table, j))
