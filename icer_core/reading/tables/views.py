"""A table as a view, without the columns and rows that are neither samples nor features."""

from dataclasses import replace
from itertools import compress, takewhile

import numpy as np

from icer_core.data import names
from icer_core.data.mixed import as_cells
from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError
from icer_core.reading.aside import AS_PLANNED, outcomes_aside
from icer_core.reading.context import Parts, Reading
from icer_core.reading.plan import certain, given
from icer_core.reading.tables.header import is_enumeration
from icer_core.reading.tables.layouts import find_columns
from icer_core.reading.tables.numbers import NUMBER, TEXT, is_number
from icer_core.reading.tables.parts import cells_part, matrix_part, vector_part
from icer_core.reading.tables.table import Table
from icer_core.reading.tables.unlike import (
    WIDE,
    edges,
    is_whole,
    warn_of_feature,
    without_odd_features,
    without_odd_samples,
)
from icer_core.reports.plans import Axis


def view_part(table: Table, axis: Axis, found: Parts, reading: Reading) -> Part:
    """True classes go to ``found``, since as a feature they would give the answer away."""
    if table.layout and table.layout.samples_in != axis:
        table = replace(table, layout=None)
    if axis == "rows":
        warn_of_captions(table, reading)
        table = without_labels(_without_row_numbers(table, reading), found, reading)
        table = _without_outcomes(table, found, reading)
        view = cells_part(table) if table.is_mixed else _in_rows(table, found, reading)
    elif table.is_mixed:
        view = _transposed(cells_part(table), table, reading)
    else:
        view = _in_columns(table, found, reading)
    _check_ids(view, table.source)
    view = without_odd_samples(replace(view, axis=axis), reading)
    if table.is_mixed:
        features = view.features or [*map(str, range(view.values.shape[1]))]
        kept = frozenset(reading.options.keep)
        return replace(view, features=features, categories=table.categories, kept=kept)
    view = without_odd_features(view, found, reading)
    _check_last_row(view, table.source, reading)
    return view


def warn_of_captions(table: Table, reading: Reading) -> None:
    if table.captions:
        reading.warnings.append(
            f"Below the header of {table.source}, {quoted(table.captions)} began rows "
            "of text, which were ignored."
        )


def _split_off(table: Table, aside: set[str], found: Parts) -> Table:
    """The table without these columns, which become annotations."""
    dropped = [j for j, name in enumerate(table.header) if name in aside] if aside else []
    found.annotations += (replace(vector_part(table, j), is_spare=True) for j in dropped)
    return table.without(*dropped)


def _without_outcomes(table: Table, found: Parts, reading: Reading) -> Table:
    columns = [table.header[j] for j in table.outcomes()]
    aside = outcomes_aside(table.name, columns, columns == table.header, "columns", reading)
    return table if aside.issuperset(table.header) else _split_off(table, aside, found)


def _in_rows(table: Table, found: Parts, reading: Reading) -> Part:
    words = [i for i in _rows_of_text(table) if not any(map(str.isdigit, (table.ids or [])[i]))]
    table = _without_rows(table, words, "It holds text, unlike the samples.", reading)
    declared = _declared_details(table)
    faulty = [j for j in np.flatnonzero(table.n_text).tolist() if table.header[j] not in declared]
    is_assay = len(table.header) - len(faulty) >= max(2 * WIDE, 4 * len(faulty))
    # A column with (0.5) or <0.01 beside plain numbers is a feature, and is not to be set aside.
    texts = [table.header[j] for j in faulty if is_assay and NUMBER not in table.kinds[j]]
    planned = [table.header[j] for j in faulty if table.header[j] in reading.options.aside]
    aside = reading.set_aside(reading.unexpected(declared), "columns", "It describes the samples.")
    reason = f"It holds text. To cluster on categories too, set view_kinds={table.name}=mixed."
    aside |= reading.set_aside(texts, "columns", reason, doubtful=True)
    aside |= reading.set_aside((x for x in planned if x not in aside), "columns", AS_PLANNED)
    return matrix_part(_split_off(table, aside, found))


def _in_columns(table: Table, found: Parts, reading: Reading) -> Part:
    table, samples, measure = _without_flagged(table, reading), None, None
    layout = table.layout
    if layout and (by_measure := layout.samples_by_measure(table.header)):
        measure = _decide_measure(table, list(by_measure), reading)
        table, samples = _of_measure(table, measure, by_measure[measure], reading)
    else:
        table = _without_details(table, reading)
    captions, rows = {**table.captions}, _rows_of_text(table)
    for i in rows:
        row = (table.strings(j)[i].as_py() for j in range(len(table.header)))
        captions[(table.ids or [])[i]] = dict(zip(table.header, row, strict=True))
    table = table.without_rows(rows)
    view = _transposed(matrix_part(table), table, reading)
    view = replace(view, ids=samples or view.ids)
    for name, by_column in captions.items():
        values = _as_vector([by_column.get(column) for column in table.header])
        found.add_column(view.describing(name, values), reading)
    if others := [name for name in captions if not names.LABEL_COLUMN.fullmatch(name)]:
        reading.warnings.append(
            f"In {table.source}, the rows {quoted(others)} were read as annotations, and not as "
            "features."
        )
    return replace(_without_row_of_labels(view, found, reading), layer=measure)


def _as_vector(texts: list[str | None]) -> np.ndarray:
    cells = as_cells(texts)
    is_numeric = all(x is None or (is_number(str(x)) and "," not in str(x)) for x in cells)
    return np.array(cells, float if is_numeric and "TRUE" not in cells else object)


def _without_row_of_labels(view: Part, found: Parts, reading: Reading) -> Part:
    features, asked = view.features or [], reading.options.labels_from
    named = {j for j in edges(len(features)) if names.LABEL_COLUMN.fullmatch(features[j])}
    classes = {j for j in named if is_whole(view.values[:, j])}
    classes |= {features.index(asked)} if asked in features else set()
    if not classes:
        return view
    for j in sorted(classes):
        found.add_column(view.describing(features[j], view.values[:, j].astype(float)), reading)
    return view.take_features([j for j in range(len(features)) if j not in classes])


def _transposed(part: Part, table: Table, reading: Reading) -> Part:
    if part.empty_rows is not None:
        part = part.take(np.flatnonzero(~part.empty_rows))
    ids, features = table.column_names, None if table.default_ids else part.ids
    reading.note_transposed(f"View {part.name!r}")
    default_ids = is_enumeration(ids or [])
    return Part(part.name, part.values.T, ids, features, default_ids, source=part.source)


def _declared_details(table: Table) -> list[str]:
    """The columns that are not data, as the file's format or its tool's layout says."""
    details, layout = table.details, table.layout
    return [x for x in table.header if x in details or (layout and layout.is_detail(x))]


def _without_details(table: Table, reading: Reading) -> Table:
    """With the samples in columns, a gene's second name or a peak's mass would pass for one."""
    # The text of a sample's column is numbers with a fault, which an error will name.
    details = {table.header[j] for j in table.text_columns() if not _has_faulty_numbers(table, j)}
    details.update(_declared_details(table))
    details |= reading.options.aside.intersection(compress(table.header, table.n_text))
    if not details or details.issuperset(table.header):
        return table
    named = (name for name in table.header if name in details)
    aside = reading.set_aside(named, "columns", "It describes the features.")
    return table.without(*(j for j, name in enumerate(table.header) if name in aside))


def _decide_measure(table: Table, measures: list[str], reading: Reading) -> str:
    """Which of a tool's measures is read. One that was asked of every file may be absent."""
    asked = reading.options.layer
    if not asked and reading.fitted:
        view = reading.fitted.view_for(table.name, table.ids or [])
        asked = reading.remembered("layers").get(view)
    if asked and asked not in measures and not reading.is_asked_of_all("layer"):
        raise InputError(
            f"{table.source} has no measure {asked!r:.60}. It has {quoted(measures)}: set "
            f"layer={reading.file}=NAME.",
            suggest=["layer"],
            file=reading.file,
            values={"layer": measures},
        )
    usual = certain(measures[0], "It is the tool's usual measure.")
    measure = str(reading.record("layer", given(asked) if asked in measures else usual))
    if rivals := [name for name in measures if name != measure]:
        reading.notes.append(
            f"The values of {table.source} are its {measure}. For another measure, set "
            f"layer={reading.file}={rivals[0]}."
        )
    return measure


def _of_measure(
    table: Table, measure: str, samples: dict[int, str], reading: Reading
) -> tuple[Table, list[str]]:
    """The columns of one measure, and their samples. The plan need not name the others."""
    keep = reading.options.keep
    others = [name for j, name in enumerate(table.header) if j not in samples and name not in keep]
    reading.report_aside(others, "columns", f"The values are in {measure!r:.60}.", doubtful=False)
    columns = [j for j, name in enumerate(table.header) if j in samples or name in keep]
    ids = [samples.get(j, table.header[j]) for j in columns]
    return table.select(columns), ids


def _has_faulty_numbers(table: Table, j: int) -> bool:
    is_inner = j not in edges(len(table.header)) and not table.n_text[j - 1 : j + 2].all()
    return is_inner or bool(
        table.has_header and NUMBER in table.kinds[j] and any(map(str.isdigit, table.header[j]))
    )


def _without_flagged(table: Table, reading: Reading) -> Table:
    flags = find_columns(table.layout.flags, table.header) if table.layout and table.ids else []
    for name in [table.header[j] for j in flags]:
        ids, marks = table.ids or [], table.text(table.header.index(name))
        rows = [i for i, mark in enumerate(marks) if mark == "+" and reading.unexpected([ids[i]])]
        table = _without_rows(table, rows, f"It is marked as {name!r}.", reading, doubtful=False)
    return table


def _rows_of_text(table: Table) -> list[int]:
    """The named rows at either end that are mostly text, over columns of numbers."""
    if not table.n_text.any() or not table.ids or table.default_ids:
        return []
    numeric = [j for j in range(len(table.header)) if not table.is_text(j)]

    def is_text(i: int) -> bool:
        kinds = table.kinds[numeric, i]
        return int((kinds == TEXT).sum()) > max(1, int((kinds == NUMBER).sum()))

    first = [i for i in range(min(len(table) // 2, WIDE)) if is_text(i)]
    return [*first, *takewhile(is_text, range(len(table) - 1, len(table) // 2, -1))]


def _without_rows(
    table: Table, rows: list[int], reason: str, reading: Reading, doubtful: bool = True
) -> Table:
    ids = table.ids or []
    aside = reading.set_aside((ids[i] for i in rows), "rows", reason, doubtful)
    return table.without_rows([i for i in rows if ids[i] in aside])


def _without_row_numbers(table: Table, reading: Reading) -> Table:
    """Each trip through pandas or R can leave one more column of row numbers at the front."""
    if table.corner and table.corner in table.header:
        raise InputError(
            f"There are two columns named {table.corner!r:.60} in {table.source}, as if tables "
            "stood side by side. Give each table a file or a sheet of its own."
        )
    dropped = []
    for j, name in enumerate(table.header[:-1][:3]):
        if names.ROW_NUMBER.fullmatch(name) and table.is_integral(j) and len(table) > 4:
            if not is_enumeration(table.text(j)):
                if len(np.unique(table.values[j])) == len(table):
                    warn_of_feature(name, reading)
            elif reading.set_aside(reading.unexpected([name]), "columns", "It numbers the rows."):
                dropped.append(j)
    return table.without(*dropped)


def without_labels(table: Table, found: Parts, reading: Reading) -> Table:
    asked = reading.options.labels_from

    def holds_classes(j: int, name: str) -> bool:
        # Two digits at the end spare most of a wide table the pattern.
        if name[-2:].isdigit() or not names.LABEL_COLUMN.fullmatch(name):
            return False
        is_detail = table.layout and table.layout.is_detail(name)
        return not is_detail and (table.is_text(j) or table.is_integral(j))

    taken = [j for j, name in enumerate(table.header) if name == asked or holds_classes(j, name)]
    for j in taken:
        found.add_column(vector_part(table, j), reading)
    return table.without(*taken)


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
