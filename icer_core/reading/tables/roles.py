"""Which tables are views, and which hold labels, annotations or the mask."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from icer_core.data import names
from icer_core.data.inspection import Axis
from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError
from icer_core.options import NONE
from icer_core.reading.context import Parts, Reading
from icer_core.reading.tables.axes import sample_axes
from icer_core.reading.tables.long_table import is_named, long_columns, pivot, with_guessed_keys
from icer_core.reading.tables.numbers import TEXT, is_na
from icer_core.reading.tables.outcomes import sets_aside_table
from icer_core.reading.tables.parts import matrix_part, refuse_text, vector_part
from icer_core.reading.tables.row_names import KeyedTable, split_row_names
from icer_core.reading.tables.table import Table
from icer_core.reading.tables.views import view_part, warn_of_captions, without_labels

Role = Literal["view", "labels", "annotations", "mask", "sample_map", "text", "outcomes"]


def classify_tables(
    tables: Sequence[tuple[Table, Role | None]], found: Parts, reading: Reading
) -> None:
    """Add the tables to ``found``. Each comes with the role that the user gave it, if any."""
    firsts = Counter(table.header[0] for table, _ in tables)
    views, unnamed = [], []
    for table, given in tables:
        own = reading.of(*table.names)
        if given is None and own.ignores(table.name):
            continue
        view = _view_of_model(table, own)
        is_mixed = own.options.view_kinds == "mixed" or (
            reading.fitted is not None and view in reading.fitted.levels
        )
        role = given or ("view" if is_mixed else _role_by_name(table, own))
        if role == "view" and not is_mixed and (roles := long_columns(table)):
            if is_named(table, roles):
                pivot(table, roles, found, own)
            else:
                unnamed.append((table, roles, own))
            continue
        if role == "sample_map":
            found.sample_maps.append(_sample_map(table))
            continue
        if role == "view" and not is_mixed and view is None and sets_aside_table(table, own):
            role = "outcomes"
        if role == "view" and (is_mixed or table.has_numbers()) and not own.selects(table.name):
            continue
        features = (
            reading.fitted.columns.get(view or "", set()) if reading.fitted and not given else set()
        )
        keyed = split_row_names(table, firsts[table.header[0]] > 1, role == "view", features, own)
        if role == "view" and not is_mixed and not keyed.table.has_numbers():
            role = _role_of_text(keyed, own)
        if role != "view":
            warn_of_captions(keyed, own)
        if role == "view":
            views.append(replace(keyed, is_mixed=is_mixed, axis=_known_axis(keyed, is_mixed, own)))
        elif role == "mask":
            found.masks.append(matrix_part(keyed))
        elif role == "labels":
            _add_labels(keyed, given is not None, found, own)
        elif role == "annotations":
            _add_annotations(keyed, found, own)
        elif role == "outcomes":
            _add_annotations(without_labels(keyed, found, own), found, own)

    sure = [*found.views, *found.given_labels, *found.labels, *found.annotations[:1]]
    known = [part.ids for part in sure if part.ids and not part.default_ids]
    known += [[name for name in own.values.ravel().tolist() if name] for own in found.sample_maps]
    for keyed, axis in zip(views, sample_axes(views, known, reading), strict=True):
        found.views.append(view_part(keyed, axis, found, reading.of(*keyed.table.names)))
    for table, roles, own in unnamed:
        pivot(table, with_guessed_keys(table, roles, found, own), found, own)


def _view_of_model(table: Table, reading: Reading) -> str | None:
    """For new samples, the view that the table is, by its name or its columns."""
    if not (fitted := reading.fitted):
        return None
    name = next((name for name in table.names if name in fitted.view_names), table.name)
    is_named_otherwise = any(pattern.fullmatch(name) for pattern in names.TABLES_WITH_A_ROLE)
    return (
        None
        if is_named_otherwise and name not in fitted.view_names
        else fitted.view_for(name, table.header)
    )


def _known_axis(keyed: KeyedTable, is_mixed: bool, reading: Reading) -> Axis | None:
    """A model's samples lie across its features, and a column of a mixed view has one type."""
    if reading.fitted and reading.fitted.views_with(keyed.table.header):
        return "rows"
    if reading.fitted and reading.fitted.views_with(keyed.ids or []):
        return "columns"
    if keyed.table.layout:
        reading.notes.append(f"{keyed.table.source} has the layout of {keyed.table.layout.tool}.")
        return keyed.table.layout.samples_in
    return "rows" if is_mixed else None


def _sample_map(table: Table) -> Part:
    table = table.without(0) if table.header[0] == "" and table.is_integral(0) else table
    if len(table.header) < 2:
        raise InputError(
            f"The sample map {table.source} has one column. Give it a row per sample: its ID, and "
            "what the other files call it."
        )
    columns = [
        [cell if not is_na(cell) else "" for cell in [*table.header[j : j + 1], *table.text(j)]]
        for j in range(len(table.header))
    ]
    # The header is a row too, in case it was none.
    return Part(table.name, np.array(columns, object).T, features=table.header, source=table.names)


def _role_by_name(table: Table, reading: Reading) -> Role:
    options = reading.options
    if table.name in options.views:
        return "view"
    if names.SAMPLE_MAP.fullmatch(table.name):
        return "sample_map"
    named_as_mask = names.MASK.fullmatch(table.name) and "mask" in table.name.lower()
    if table.name == options.mask_from or (named_as_mask and not options.mask_from):
        return "mask"
    if options.mask_from == NONE and table.name.lower() == "mask":
        return "text"
    if table.name == options.labels_from and table.name not in table.header:
        return "labels"
    if names.LABEL_TABLE.fullmatch(table.name) and (len(table.header) < 4 or len(table.name) > 1):
        return "labels"
    if table.layout and table.layout.role == "annotations":
        reading.notes.append(f"{table.source} is {table.layout.tool}, and describes the samples.")
        return "annotations"
    return "annotations" if names.ANNOTATION_TABLE.fullmatch(table.name) else "view"


def _role_of_text(keyed: KeyedTable, reading: Reading) -> Role:
    table = keyed.table
    if not table.n_text.any() and table.header:
        raise InputError(f"There are no values in {table.source}. Fill it in, or leave it out.")
    cells = [cell for j in range(min(3, len(table.header))) for cell in table.text(j)[:20] if cell]
    like_numbers = all(cell.lstrip("-+<>$€£(")[:1].isdigit() for cell in cells)
    if like_numbers and len(set(cells)) > 0.8 * len(cells) > 2:
        refuse_text(keyed)
    if (keyed.ids is None and table.number_format.origin == "sheet") or not table.header:
        reading.warnings.append(f"Only text was found in {table.source}, so it was ignored.")
        return "text"
    if len(table.header) == 1 and names.matches(names.CLASS_COLUMNS, [*table.header, table.name]):
        return "labels"
    reading.notes.append(f"There is only text in {table.source}, so it is not a view.")
    return "annotations"


def _add_labels(keyed: KeyedTable, given: bool, found: Parts, reading: Reading) -> None:
    table, asked = keyed.table, reading.options.labels_from
    labels = found.given_labels if given else found.labels
    if asked and not given and asked not in (*table.header, table.name):
        _add_annotations(keyed, found, reading)
        return
    if len(table) == 1 and keyed.ids is None and not table.has_header:  # one row of numbers
        labels.append(Part(table.name, table.values[:, 0], source=table.names))
        return
    if keyed.ids is None and names.SAMPLE_ID.fullmatch(table.header[0]) and len(table.header) == 1:
        raise InputError(f"{table.source} has sample IDs but no labels. Add a column of classes.")
    choices = [j for j, name in enumerate(table.header) if name == asked]
    choices = choices or names.matches(names.CLASS_COLUMNS, table.header)
    if not choices and len(table) == 1 and len(table.header) > 2:  # the samples are in columns
        classes = np.concatenate([table.vector(j) for j in range(len(table.header))])
        labels.append(Part(table.name, classes, keyed.column_names, source=table.names))
        return
    if len(choices := choices or list(range(len(table.header)))) != 1:
        otherwise = "" if given else f", or name {table.name!r} in views"
        raise InputError(
            f"The labels in {table.source} could be any of "
            f"{quoted(table.header[j] for j in choices)}. Set labels_from={reading.file}=NAME to "
            f"one of them{otherwise}.",
            suggest=["labels_from"] if given else ["labels_from", "views"],
            file=reading.file,
            values={"labels_from": [table.header[j] for j in choices[:50]]},
        )
    labels.append(vector_part(keyed, choices[0]))
    if others := table.without(choices[0]).header:
        reading.notes.append(f"Beside the labels in {table.source}, {quoted(others)} were ignored.")


def _add_annotations(keyed: KeyedTable, found: Parts, reading: Reading) -> None:
    table = keyed.table
    for j, name in enumerate(table.header):
        is_labels = name == reading.options.labels_from
        if table.n_text[j] and not table.is_text(j) and not is_labels:
            cell = table.strings(j)[int((table.kinds[j] == TEXT).argmax())].as_py()
            reading.warnings.append(
                f"The column {name!r:.60} of {table.source} has {cell!r:.60} among its numbers, so "
                "all of it was read as text. Correct or empty that cell to have it read as numbers."
            )
        (found.labels if is_labels else found.annotations).append(vector_part(keyed, j))
