"""A table as a view, without the columns and rows that are neither samples nor features."""

from dataclasses import replace

import numpy as np

from icer_core.data import names
from icer_core.data.inspection import Axis
from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError
from icer_core.reading.context import Parts, Reading
from icer_core.reading.tables.header import is_enumeration
from icer_core.reading.tables.numbers import is_na
from icer_core.reading.tables.parts import cells_part, matrix_part, vector_part
from icer_core.reading.tables.row_names import KeyedTable

_EDGE = 8


def view_part(keyed: KeyedTable, axis: Axis, found: Parts, reading: Reading) -> Part:
    """True classes go to ``found``, since as a feature they would give the answer away."""
    source = keyed.table.source
    if keyed.is_mixed:
        view = _mixed(keyed, axis, found, reading)
        _check_ids(view, source, reading)
        return replace(view, axis=axis)
    if axis == "rows":
        view = matrix_part(_without_labels(_without_row_numbers(keyed, reading), found, reading))
    else:
        view = _transposed(_without_feature_details(keyed, reading), found, reading)
    _check_ids(view, source, reading)
    _check_totals(view, source, reading)
    return replace(view, axis=axis)


def _mixed(keyed: KeyedTable, axis: Axis, found: Parts, reading: Reading) -> Part:
    if axis == "rows":
        view = cells_part(_without_labels(_without_row_numbers(keyed, reading), found, reading))
    else:
        part = cells_part(keyed)
        view = replace(
            part,
            values=part.values.T,
            ids=keyed.column_names,
            features=keyed.ids or [*map(str, range(len(part)))],
            default_ids=False,
            empty_rows=None,
        )
        reading.note_transposed(f"View {part.name!r}")
    return replace(view, categories=keyed.table.categories, kept=frozenset(reading.options.keep))


def _without_row_numbers(keyed: KeyedTable, reading: Reading) -> KeyedTable:
    """Each trip through pandas or R can leave one more column of row numbers at the front."""
    table = keyed.table
    if keyed.corner and keyed.corner in table.header:
        raise InputError(
            f"There are two columns named {keyed.corner!r:.60} in {table.source}, as if tables "
            "stood side by side. Give each table a file or a sheet of its own."
        )
    dropped = []
    for j, name in enumerate(table.header[:-1][:3]):
        if names.ROW_NUMBER.fullmatch(name) and table.is_integral(j) and len(table) > 4:
            if is_enumeration(table.text(j)):
                reading.notes.append(f"The row numbers {name!r} of {table.source} were ignored.")
                dropped.append(j)
            elif len(np.unique(table.values[j])) == len(table):
                _warn_of_feature(name, table.source, reading)
    return replace(keyed, table=table.without(*dropped)) if dropped else keyed


def _without_labels(keyed: KeyedTable, found: Parts, reading: Reading) -> KeyedTable:
    table, taken = keyed.table, []
    for j, name in enumerate(table.header):
        if name[-2:].isdigit() and name != reading.options.labels_from:  # most of a wide table
            continue
        if name == reading.options.labels_from or (
            names.LABEL_COLUMN.fullmatch(name) and (table.is_text(j) or table.is_integral(j))
        ):
            found.add_column(vector_part(keyed, j), reading)
            taken.append(j)
        elif (
            names.DOUBTFUL_FEATURE.fullmatch(name) and table.is_integral(j) and not table.n_text[j]
        ):
            _warn_of_feature(name, table.source, reading)
    return replace(keyed, table=table.without(*taken)) if taken else keyed


def _without_feature_details(keyed: KeyedTable, reading: Reading) -> KeyedTable:
    """With the samples in columns, a gene's length or second name would pass for a sample."""
    table = keyed.table
    details = [j for j in _edges(table.header) if names.FEATURE_DETAIL.fullmatch(table.header[j])]
    if not details or len(details) == len(table.header):
        return keyed
    reading.notes.append(
        f"In {table.source}, {quoted((table.header[j] for j in details), most=2 * _EDGE)} "
        "described the features, and were ignored."
    )
    return replace(keyed, table=table.without(*details))


def _transposed(keyed: KeyedTable, found: Parts, reading: Reading) -> Part:
    part, ids = matrix_part(keyed), keyed.column_names
    if part.empty_rows is not None:
        part = part.take(np.flatnonzero(~part.empty_rows))
    default_ids, asked = is_enumeration(ids or []), reading.options.labels_from
    features = [] if keyed.default_ids else part.ids or []
    kept = np.ones(len(part), bool)
    for i in {*_edges(features), *([features.index(asked)] if asked in features else [])}:
        name, row = features[i], part.values[i]
        is_integral = np.array_equal(row, np.rint(row), equal_nan=True)
        if name == asked or (is_integral and names.LABEL_COLUMN.fullmatch(name)):
            reading.register_names(name)
            found.add_column(
                Part(name, row.astype(float), ids, default_ids=default_ids, source=reading.names),
                reading,
            )
            kept[i] = False
        elif is_integral and names.DOUBTFUL_FEATURE.fullmatch(name):
            _warn_of_feature(name, keyed.table.source, reading)
    part = part if kept.all() else part.take(np.flatnonzero(kept))
    reading.note_transposed(f"View {part.name!r}")
    return Part(
        part.name,
        part.values.T,
        ids,
        None if keyed.default_ids else part.ids,
        default_ids,
        source=part.source,
    )


def _check_ids(view: Part, source: str, reading: Reading) -> None:
    ids = view.ids or []
    if "" in ids or "#N/A" in ids:
        i = next(i for i, name in enumerate(ids) if name in ("", "#N/A"))
        raise InputError(
            f"In {source}, sample {i + 1} has values but no ID. Give it one, or remove it if it is "
            "a total."
        )
    ends = [ids[i] for i in _edges(ids)]
    if totals := [name for name in ends[:1] + ends[-3:] if _is_total(name, ends)]:
        raise InputError(
            f"In {source}, {totals[0]!r} seems to sum up the samples, and not to be one. Set "
            f"ignore={','.join(f'{view.file}={name}' for name in totals)}, or rename it.",
            suggest=["ignore"],
            file=view.file,
            values={"ignore": totals},
        )
    words = [name for name in ends if not any(map(str.isdigit, name)) and not is_na(name)]
    if len(ids) >= 10 and 0 < len(words) <= 2:
        reading.warnings.append(
            f"In {source}, {quoted(words)} is unlike the other IDs, but was read as a sample. If "
            "it is not one, name it in ignore."
        )


def _is_total(name: str, ids: list[str]) -> bool:
    """Among people's initials, SD is a person."""
    among_initials = all(len(other) <= 3 and other.isalpha() for other in ids)
    return bool(names.TOTAL.fullmatch(name)) and not among_initials


def _check_totals(view: Part, source: str, reading: Reading) -> None:
    last = (view.features or [""])[-1]
    if names.TOTAL.fullmatch(last):
        _warn_of_feature(last, source, reading)
    if view.ids is None and len(view) > 4 and view.values.shape[1] > 1:
        cells = view.values[:, :_EDGE]
        with np.errstate(all="ignore"):
            sums = np.nansum(cells[:-1], axis=0, dtype=float)
        if sums.all() and np.allclose(cells[-1], sums, rtol=1e-3, atol=0):
            reading.warnings.append(
                f"The last sample of {source} is the sum of the others. Remove it if it is a total."
            )


def _edges(entries: list[str]) -> list[int]:
    """The first and last positions, where people and programs add what is not data."""
    n = len(entries)
    return [*range(min(_EDGE, n)), *range(max(_EDGE, n - _EDGE), n)]


def _warn_of_feature(name: str, source: str, reading: Reading) -> None:
    reading.warnings.append(
        f"{name!r} in {source} was read as a feature. If it is not one, name it in labels_from, "
        "id_column or ignore."
    )
