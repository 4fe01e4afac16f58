"""Which tables are views, and which hold labels, annotations or the mask."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from icer_core.errors import InputError
from icer_core.parts import Part, listing
from icer_core.reading import names
from icer_core.reading.context import NONE, Found, Reading
from icer_core.reading.header import counts_up
from icer_core.reading.long_table import long_columns, pivot
from icer_core.reading.numbers import NUMBER, TEXT
from icer_core.reading.row_names import KeyedTable, split_row_names
from icer_core.reading.table import Table
from icer_core.reading.table_axes import sample_axes

Role = Literal["view", "labels", "annotations", "mask", "text"]


def sort_tables(
    tables: Sequence[tuple[Table, Role | None]], found: Found, reading: Reading
) -> None:
    """Add the tables to ``found``. Each comes with the role that the user gave it, if any."""
    firsts = Counter(table.header[0] for table, _ in tables)
    views = []
    for table, given in tables:
        if given is None and reading.ignores(table.name):
            continue
        if given is None and (roles := long_columns(table)):
            pivot(table, roles, found, reading)
            continue
        role = given or _role_by_name(table, reading)
        if role == "view" and _has_numbers(table) and not reading.selects(table.name):
            continue
        keyed = split_row_names(table, firsts[table.header[0]] > 1, role == "view", reading)
        if role == "view" and not _has_numbers(keyed.table):
            role = _role_of_text(keyed, reading)
        if role == "view":
            views.append(keyed)
        elif role == "mask":
            found.masks.append(_matrix(keyed, reading))
        elif role == "labels":
            _add_labels(keyed, given is not None, found, reading)
        elif role == "annotations":
            _add_annotations(keyed, found, reading)

    sure = [*found.views, *found.given_labels, *found.labels, *found.annotations[:1]]
    known = [part.ids for part in sure if part.ids and not part.counted]
    for keyed, axis in zip(views, sample_axes(views, known, reading), strict=True):
        if axis == "rows":
            part = _matrix(_without_labels(keyed, found, reading), reading)
        else:
            part = _matrix(keyed, reading)
            header = keyed.column_names
            counted = counts_up(header or [])
            values = part.values if part.spacers is None else part.values[~part.spacers]
            part = Part(part.name, values.T, header, None if keyed.counted else part.ids, counted)
            reading.notes.append(f"View {part.name!r} was transposed: its samples are in columns.")
        _check_ids(part, keyed.table.source)
        found.views.append(part)


def _role_by_name(table: Table, reading: Reading) -> Role:
    options = reading.options
    if table.name in options.views:
        return "view"
    if table.name == options.mask_from or (
        not options.mask_from and names.MASK.fullmatch(table.name) and "mask" in table.name.lower()
    ):
        return "mask"
    if options.mask_from == NONE and table.name.lower() == "mask":
        return "text"
    if table.name == options.labels_from and table.name not in table.header:
        return "labels"
    if names.LABEL_TABLE.fullmatch(table.name) and (len(table.header) < 4 or len(table.name) > 1):
        return "labels"
    return "annotations" if names.ANNOTATION_TABLE.fullmatch(table.name) else "view"


def _has_numbers(table: Table) -> bool:
    return any(
        not table.is_text(j) and (table.kinds[j] == NUMBER).any() for j in range(len(table.header))
    )


def _role_of_text(keyed: KeyedTable, reading: Reading) -> Role:
    table = keyed.table
    if not table.n_text.any() and table.header:
        raise InputError(f"There are no values in {table.source}. Fill it in, or leave it out.")
    cells = [cell for j in range(min(3, len(table.header))) for cell in table.text(j)[:20] if cell]
    if len(set(cells)) > 0.8 * len(cells) > 2 and all(
        cell.lstrip("-+<>$€£(")[:1].isdigit() for cell in cells
    ):
        _refuse_text(keyed)
    if (keyed.ids is None and table.notation.origin == "sheet") or not table.header:
        reading.warnings.append(f"Only text was found in {table.source}, so it was ignored.")
        return "text"
    classes = (names.LABEL_COLUMN, names.MAYBE_LABEL_COLUMN, names.CLASS_WORD)
    if len(table.header) == 1 and any(
        p.fullmatch(n) for p in classes for n in (table.header[0], table.name)
    ):
        return "labels"
    reading.notes.append(f"There is only text in {table.source}, so it is not a view.")
    return "annotations"


def _vector(keyed: KeyedTable, j: int) -> Part:
    table = keyed.table
    spacers = table.spacers() if keyed.ids is None else None
    nameless = len(table.header) == 1 and (
        not table.has_header or table.header[j] in ("", "x", "0")
    )
    name = table.name if nameless else table.header[j]
    return Part(name, table.vector(j), keyed.ids, None, keyed.counted, spacers)


def _add_labels(keyed: KeyedTable, given: bool, found: Found, reading: Reading) -> None:
    table, asked = keyed.table, reading.options.labels_from
    labels = found.given_labels if given else found.labels
    if asked and not given and asked not in (*table.header, table.name):
        _add_annotations(keyed, found, reading)
        return
    if len(table) == 1 and keyed.ids is None and not table.has_header:  # one row of numbers
        labels.append(Part(table.name, table.values[:, 0]))
        return
    choices = [j for j, name in enumerate(table.header) if name == asked]
    for pattern in (names.LABEL_COLUMN, names.MAYBE_LABEL_COLUMN, names.CLASS_WORD):
        choices = choices or [j for j, name in enumerate(table.header) if pattern.fullmatch(name)]
    if len(choices := choices or list(range(len(table.header)))) != 1:
        otherwise = "" if given else f", or name {table.name!r} in views"
        raise InputError(
            f"The labels in {table.source} could be any of "
            f"{listing(table.header[j] for j in choices)}. Set labels_from to one of "
            f"them{otherwise}."
        )
    labels.append(_vector(keyed, choices[0]))
    if others := table.without(choices[0]).header:
        reading.notes.append(
            f"Beside the labels in {table.source}, {listing(others)} were ignored."
        )


def _add_annotations(keyed: KeyedTable, found: Found, reading: Reading) -> None:
    for j, name in enumerate(keyed.table.header):
        is_labels = name == reading.options.labels_from
        (found.labels if is_labels else found.annotations).append(_vector(keyed, j))


def _without_labels(keyed: KeyedTable, found: Found, reading: Reading) -> KeyedTable:
    """Take out a column of true classes, which as a feature would give the answer away."""
    table, asked = keyed.table, reading.options.labels_from
    taken = []
    for j, name in enumerate(table.header):
        if name == asked:
            found.labels.append(_vector(keyed, j))
        elif names.LABEL_COLUMN.fullmatch(name) and (table.is_text(j) or table.is_whole(j)):
            found.describe(_vector(keyed, j), reading)
        else:
            suspect = names.MAYBE_LABEL_COLUMN.fullmatch(name) or names.NOT_A_FEATURE.fullmatch(
                name
            )
            if suspect and table.is_whole(j) and not table.n_text[j]:
                reading.warnings.append(
                    f"The column {name!r} of {table.source} was read as a feature. If it is not "
                    "one, name it in labels_from, id_column or ignore."
                )
            continue
        taken.append(j)
    return replace(keyed, table=table.without(*taken)) if taken else keyed


def _matrix(keyed: KeyedTable, reading: Reading) -> Part:
    table = keyed.table
    if table.n_text.any():
        _refuse_text(keyed)
    spacers = table.spacers() if keyed.ids is None and table.header else None
    return Part(table.name, table.values.T, keyed.ids, keyed.column_names, keyed.counted, spacers)


def _refuse_text(keyed: KeyedTable) -> None:
    table = keyed.table
    faulty = np.flatnonzero(table.n_text).tolist()
    j = faulty[0]
    i = int((table.kinds[j] == TEXT).argmax())
    cell, column = table.strings(j)[i].as_py(), table.header[j]
    if table.is_text(j) and _has_numbers(table):
        texts = [table.header[k] for k in faulty if table.is_text(k)]
        raise InputError(
            f"Among the numbers of {table.source} there is text: {listing(texts)}, with values "
            f"such as {cell!r:.60}. Set ignore={','.join(texts[:5]):.200}, or name the column in "
            "id_column or labels_from. A table that describes the samples is passed as annotations."
        )
    row = f"data row {i + 1}" if keyed.ids is None else f"the row {keyed.ids[i]!r:.60}"
    raise InputError(
        f"In {table.source}, {row} has {cell!r:.60} in the column {column!r:.60}, which is not a "
        f"number with the decimal mark {table.notation.mark!r}. Correct or empty the cell, set "
        "decimal, or name the column or the row in ignore."
    )


def _check_ids(view: Part, source: str) -> None:
    ids = view.ids or []
    if "" in ids:
        raise InputError(
            f"In {source}, sample {ids.index('') + 1} has values but no ID. Give it one, or remove "
            "it if it is a total."
        )
    if totals := [name for name in ids[-3:] + ids[:1] if names.TOTAL.fullmatch(name)]:
        raise InputError(
            f"In {source}, {totals[0]!r} seems to sum up the samples, and not to be one. Set "
            f"ignore={totals[0]}, or rename it."
        )
