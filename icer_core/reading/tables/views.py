"""A table as a view, without the columns and rows that are neither samples nor features."""

from dataclasses import replace
from itertools import takewhile

import numpy as np

from icer_core.data import names
from icer_core.data.inspection import Axis
from icer_core.data.mixed import as_cells
from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError
from icer_core.reading.context import Parts, Reading
from icer_core.reading.tables.header import is_enumeration
from icer_core.reading.tables.layouts import find_columns
from icer_core.reading.tables.numbers import NUMBER, TEXT, is_number
from icer_core.reading.tables.outcomes import without_outcomes
from icer_core.reading.tables.parts import cells_part, matrix_part, vector_part
from icer_core.reading.tables.row_names import KeyedTable
from icer_core.reading.tables.unlike import (
    WIDE,
    edges,
    warn_of_feature,
    without_odd_features,
    without_odd_samples,
)


def view_part(keyed: KeyedTable, axis: Axis, found: Parts, reading: Reading) -> Part:
    """True classes go to ``found``, since as a feature they would give the answer away."""
    source, fitted = keyed.table.source, reading.fitted
    if keyed.table.layout and keyed.table.layout.samples_in != axis:
        keyed = replace(keyed, table=replace(keyed.table, layout=None))
    if axis == "rows":
        warn_of_captions(keyed, reading)
        keyed = without_labels(_without_row_numbers(keyed, reading), found, reading)
        keyed = without_outcomes(keyed, found, reading)
        view = cells_part(keyed) if keyed.is_mixed else _in_rows(keyed, found, reading)
    else:
        view = (
            _transposed(cells_part(keyed), keyed, reading)
            if keyed.is_mixed
            else _in_columns(keyed, found, reading)
        )
    view = replace(view, axis=axis)
    _check_ids(view, source)
    view = without_odd_samples(view, reading)
    if keyed.is_mixed:
        features = view.features or [*map(str, range(view.values.shape[1]))]
        return replace(
            view,
            features=features,
            categories=keyed.table.categories,
            kept=frozenset(reading.options.keep),
        )
    of_model = set().union(*fitted.columns.values()) if fitted else set()
    view = without_odd_features(view, of_model, found, reading)
    _check_last_row(view, source, reading)
    return view


def warn_of_captions(keyed: KeyedTable, reading: Reading) -> None:
    if keyed.table.captions:
        reading.warnings.append(
            f"Below the header of {keyed.table.source}, {quoted(keyed.table.captions)} began rows "
            "of text, which were ignored."
        )


def _in_rows(keyed: KeyedTable, found: Parts, reading: Reading) -> Part:
    table = keyed.table
    words = [i for i in _rows_of_text(keyed) if not any(map(str.isdigit, (keyed.ids or [])[i]))]
    keyed = _without_rows(keyed, words, "It holds text, unlike the samples.", reading)
    table = keyed.table
    declared = _declared_details(keyed)
    texts = [j for j in np.flatnonzero(table.n_text).tolist() if j not in declared]
    is_assay = len(table.header) - len(texts) >= max(2 * WIDE, 4 * len(texts))
    # A column with (0.5) or <0.01 beside plain numbers is a feature, and is not to be set aside.
    texts = [j for j in texts if is_assay and NUMBER not in table.kinds[j]]
    aside = reading.set_aside(
        (table.header[j] for j in declared), "columns", "It describes the samples."
    )
    reason = f"It holds text. To cluster on categories too, set view_kinds={table.name}=mixed."
    aside |= reading.set_aside((table.header[j] for j in texts), "columns", reason, doubtful=True)
    dropped = [j for j in (*declared, *texts) if table.header[j] in aside]
    found.annotations += (replace(vector_part(keyed, j), is_spare=True) for j in dropped)
    return matrix_part(replace(keyed, table=table.without(*dropped)) if dropped else keyed)


def _in_columns(keyed: KeyedTable, found: Parts, reading: Reading) -> Part:
    keyed, samples, measure = _without_details(_without_flagged(keyed, reading), reading)
    table, captions = keyed.table, {**keyed.table.captions}
    if rows := _rows_of_text(keyed):
        for i in rows:
            row = (table.strings(j)[i].as_py() for j in range(len(table.header)))
            captions[(keyed.ids or [])[i]] = dict(zip(table.header, row, strict=True))
        keyed = keyed.without_rows(rows)
    view = _transposed(matrix_part(keyed), keyed, reading)
    view = replace(view, ids=samples or view.ids, layer=measure)

    def describe(name: str, values: np.ndarray) -> None:
        reading.register_names(name)
        found.add_column(
            replace(view, name=name, values=values, features=None, layer=None), reading
        )

    for name, by_column in captions.items():
        cells = as_cells(by_column.get(column) for column in table.header)
        numeric = all(
            cell is None or (is_number(str(cell)) and "," not in str(cell)) for cell in cells
        )
        describe(name, np.array(cells, float if numeric and "TRUE" not in cells else object))
    if others := [name for name in captions if not names.LABEL_COLUMN.fullmatch(name)]:
        reading.warnings.append(
            f"In {table.source}, the rows {quoted(others)} were read as annotations, and not as "
            "features."
        )
    features, asked = view.features or [], reading.options.labels_from
    classes = [
        j
        for j in {*edges(len(features)), *([features.index(asked)] if asked in features else [])}
        if features[j] == asked
        or (
            names.LABEL_COLUMN.fullmatch(features[j])
            and np.array_equal(view.values[:, j], np.rint(view.values[:, j]), equal_nan=True)
        )
    ]
    for j in classes:
        describe(features[j], view.values[:, j].astype(float))
    if not classes:
        return view
    rest = [name for j, name in enumerate(features) if j not in classes]
    return replace(view, values=np.delete(view.values, classes, axis=1), features=rest)


def _transposed(part: Part, keyed: KeyedTable, reading: Reading) -> Part:
    if part.empty_rows is not None:
        part = part.take(np.flatnonzero(~part.empty_rows))
    ids, features = keyed.column_names, None if keyed.default_ids else part.ids
    reading.note_transposed(f"View {part.name!r}")
    return Part(
        part.name, part.values.T, ids, features, is_enumeration(ids or []), source=part.source
    )


def _declared_details(keyed: KeyedTable) -> list[int]:
    """The columns that are not data, as the file's format or its tool's layout says."""
    table = keyed.table
    if not table.details and not table.layout:
        return []
    return [
        j
        for j, name in enumerate(table.header)
        if name in table.details or (table.layout and table.layout.is_detail(name))
    ]


def _without_details(
    keyed: KeyedTable, reading: Reading
) -> tuple[KeyedTable, list[str] | None, str | None]:
    """With the samples in columns, a gene's second name or a peak's mass would pass for a sample.

    Where a tool writes several measures of each sample, this gives the samples and the measure too.
    """
    table, asked = keyed.table, reading.options.layer
    by_measure = table.layout.samples_by_measure(table.header) if table.layout else {}
    if not by_measure:
        texts = filter(table.is_text, np.flatnonzero(table.n_text).tolist())
        # The text of a sample's column is numbers with a fault, which an error will name.
        details = {
            *_declared_details(keyed),
            *(j for j in texts if not _has_faulty_numbers(keyed, j)),
        }
        details = details if len(details) < len(table.header) else set()
        aside = reading.set_aside(
            (table.header[j] for j in sorted(details)), "columns", "It describes the features."
        )
        kept = table.without(*(j for j in details if table.header[j] in aside))
        return replace(keyed, table=kept), None, None
    if (
        not asked
        and reading.fitted
        and (view := reading.fitted.view_for(table.name, keyed.ids or []))
    ):
        asked = reading.remembered("layers").get(view)
    if asked not in by_measure and asked and asked != reading.given.bare(()).get("layer"):
        raise InputError(
            f"{table.source} has no measure {asked!r:.60}. It has {quoted(by_measure)}: set "
            f"layer={reading.file}=NAME.",
            suggest=["layer"],
            file=reading.file,
            values={"layer": list(by_measure)},
        )
    measure = asked if asked in by_measure else next(iter(by_measure))
    samples = by_measure[measure]
    others = (name for j, name in enumerate(table.header) if j not in samples)
    aside = reading.set_aside(others, "columns", f"The values are in {measure!r:.60}.")
    if rivals := [name for name in by_measure if name != measure]:
        reading.notes.append(
            f"The values of {table.source} are its {measure}. For another measure, set "
            f"layer={reading.file}={rivals[0]}."
        )
    columns = [j for j, name in enumerate(table.header) if name not in aside]
    ids = [samples.get(j, table.header[j]) for j in columns]
    return replace(keyed, table=table.select(columns)), ids, measure


def _has_faulty_numbers(keyed: KeyedTable, j: int) -> bool:
    table = keyed.table
    is_inner = j not in edges(len(table.header)) and not table.n_text[j - 1 : j + 2].all()
    return is_inner or bool(
        table.has_header and NUMBER in table.kinds[j] and any(map(str.isdigit, table.header[j]))
    )


def _without_flagged(keyed: KeyedTable, reading: Reading) -> KeyedTable:
    table = keyed.table
    flags = find_columns(table.layout.flags, table.header) if table.layout and keyed.ids else []
    for name in [table.header[j] for j in flags] * (not reading.as_released):
        marks = keyed.table.text(table.header.index(name))
        rows = [i for i, mark in enumerate(marks) if mark == "+"]
        keyed = _without_rows(keyed, rows, f"It is marked as {name!r}.", reading, doubtful=False)
    return keyed


def _rows_of_text(keyed: KeyedTable) -> list[int]:
    """The named rows at either end that are mostly text, over columns of numbers."""
    table = keyed.table
    numeric = (
        [j for j in range(len(table.header)) if not table.is_text(j)] if table.n_text.any() else []
    )
    if len(numeric) < 2 or not keyed.ids or keyed.default_ids:
        return []

    def is_text(i: int) -> bool:
        kinds = table.kinds[numeric, i]
        return int((kinds == TEXT).sum()) > max(1, int((kinds == NUMBER).sum()))

    first = [i for i in range(min(len(table) // 2, WIDE)) if is_text(i)]
    return [*first, *takewhile(is_text, range(len(table) - 1, len(table) // 2, -1))]


def _without_rows(
    keyed: KeyedTable, rows: list[int], reason: str, reading: Reading, doubtful: bool = True
) -> KeyedTable:
    ids = keyed.ids or []
    aside = reading.set_aside((ids[i] for i in rows), "rows", reason, doubtful)
    return keyed.without_rows([i for i in rows if ids[i] in aside])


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
                dropped += [j] * len(reading.set_aside([name], "columns", "It numbers the rows."))
            elif len(np.unique(table.values[j])) == len(table):
                warn_of_feature(name, reading)
    return replace(keyed, table=table.without(*dropped)) if dropped else keyed


def without_labels(keyed: KeyedTable, found: Parts, reading: Reading) -> KeyedTable:
    table, asked = keyed.table, reading.options.labels_from
    taken = [
        j
        for j, name in enumerate(table.header)
        if name == asked
        or (
            not name[-2:].isdigit()  # which spares most of a wide table the pattern
            and names.LABEL_COLUMN.fullmatch(name)
            and (table.is_text(j) or table.is_integral(j))
            and not (table.layout and table.layout.is_detail(name))
        )
    ]
    for j in taken:
        found.add_column(vector_part(keyed, j), reading)
    return replace(keyed, table=table.without(*taken)) if taken else keyed


def _check_ids(view: Part, source: str) -> None:
    ids = view.ids or []
    if "" in ids or "#N/A" in ids:
        i = next(i for i, name in enumerate(ids) if name in ("", "#N/A"))
        raise InputError(
            f"In {source}, sample {i + 1} has values but no ID. Give it one, or remove it if it is "
            "a total."
        )


def _check_last_row(view: Part, source: str, reading: Reading) -> None:
    if view.ids is None and len(view) > 4 and view.values.shape[1] > 1:
        cells = view.values[:, :WIDE]
        with np.errstate(all="ignore"):
            sums = np.nansum(cells[:-1], axis=0, dtype=float)
        if sums.all() and np.allclose(cells[-1], sums, rtol=1e-3, atol=0):
            reading.warnings.append(
                f"The last sample of {source} is the sum of the others. Remove it if it is a total."
            )
