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
from icer_core.reading.tables.row_names import KeyedTable
from icer_core.reading.tables.unlike import (
    WIDE,
    edges,
    is_whole,
    warn_of_feature,
    without_odd_features,
    without_odd_samples,
)
from icer_core.reports.plans import Axis


def view_part(keyed: KeyedTable, axis: Axis, found: Parts, reading: Reading) -> Part:
    """True classes go to ``found``, since as a feature they would give the answer away."""
    source = keyed.table.source
    if keyed.table.layout and keyed.table.layout.samples_in != axis:
        keyed = replace(keyed, table=replace(keyed.table, layout=None))
    if axis == "rows":
        warn_of_captions(keyed, reading)
        keyed = without_labels(_without_row_numbers(keyed, reading), found, reading)
        keyed = _without_outcomes(keyed, found, reading)
        view = cells_part(keyed) if keyed.is_mixed else _in_rows(keyed, found, reading)
    elif keyed.is_mixed:
        view = _transposed(cells_part(keyed), keyed, reading)
    else:
        view = _in_columns(keyed, found, reading)
    _check_ids(view, source)
    view = without_odd_samples(replace(view, axis=axis), reading)
    if keyed.is_mixed:
        features = view.features or [*map(str, range(view.values.shape[1]))]
        kept = frozenset(reading.options.keep)
        return replace(view, features=features, categories=keyed.table.categories, kept=kept)
    view = without_odd_features(view, found, reading)
    _check_last_row(view, source, reading)
    return view


def warn_of_captions(keyed: KeyedTable, reading: Reading) -> None:
    if keyed.table.captions:
        reading.warnings.append(
            f"Below the header of {keyed.table.source}, {quoted(keyed.table.captions)} began rows "
            "of text, which were ignored."
        )


def _split_off(keyed: KeyedTable, aside: set[str], found: Parts) -> KeyedTable:
    """The table without these columns, which become annotations."""
    dropped = [j for j, name in enumerate(keyed.table.header) if name in aside] if aside else []
    found.annotations += (replace(vector_part(keyed, j), is_spare=True) for j in dropped)
    return keyed.without(*dropped)


def _without_outcomes(keyed: KeyedTable, found: Parts, reading: Reading) -> KeyedTable:
    table = keyed.table
    columns = [table.header[j] for j in table.outcomes()]
    aside = outcomes_aside(table.name, columns, columns == table.header, "columns", reading)
    return keyed if aside.issuperset(table.header) else _split_off(keyed, aside, found)


def _in_rows(keyed: KeyedTable, found: Parts, reading: Reading) -> Part:
    words = [i for i in _rows_of_text(keyed) if not any(map(str.isdigit, (keyed.ids or [])[i]))]
    keyed = _without_rows(keyed, words, "It holds text, unlike the samples.", reading)
    table, declared = keyed.table, _declared_details(keyed)
    faulty = [j for j in np.flatnonzero(table.n_text).tolist() if table.header[j] not in declared]
    is_assay = len(table.header) - len(faulty) >= max(2 * WIDE, 4 * len(faulty))
    # A column with (0.5) or <0.01 beside plain numbers is a feature, and is not to be set aside.
    texts = [table.header[j] for j in faulty if is_assay and NUMBER not in table.kinds[j]]
    planned = [table.header[j] for j in faulty if table.header[j] in reading.options.aside]
    aside = reading.set_aside(reading.unexpected(declared), "columns", "It describes the samples.")
    reason = f"It holds text. To cluster on categories too, set view_kinds={table.name}=mixed."
    aside |= reading.set_aside(texts, "columns", reason, doubtful=True)
    aside |= reading.set_aside((x for x in planned if x not in aside), "columns", AS_PLANNED)
    return matrix_part(_split_off(keyed, aside, found))


def _in_columns(keyed: KeyedTable, found: Parts, reading: Reading) -> Part:
    keyed, samples, measure = _without_flagged(keyed, reading), None, None
    layout = keyed.table.layout
    if layout and (by_measure := layout.samples_by_measure(keyed.table.header)):
        measure = _decide_measure(keyed, list(by_measure), reading)
        keyed, samples = _of_measure(keyed, measure, by_measure[measure], reading)
    else:
        keyed = _without_details(keyed, reading)
    table, captions, rows = keyed.table, {**keyed.table.captions}, _rows_of_text(keyed)
    for i in rows:
        row = (table.strings(j)[i].as_py() for j in range(len(table.header)))
        captions[(keyed.ids or [])[i]] = dict(zip(table.header, row, strict=True))
    keyed = keyed.without_rows(rows)
    view = _transposed(matrix_part(keyed), keyed, reading)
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


def _transposed(part: Part, keyed: KeyedTable, reading: Reading) -> Part:
    if part.empty_rows is not None:
        part = part.take(np.flatnonzero(~part.empty_rows))
    ids, features = keyed.column_names, None if keyed.default_ids else part.ids
    reading.note_transposed(f"View {part.name!r}")
    default_ids = is_enumeration(ids or [])
    return Part(part.name, part.values.T, ids, features, default_ids, source=part.source)


def _declared_details(keyed: KeyedTable) -> list[str]:
    """The columns that are not data, as the file's format or its tool's layout says."""
    details, layout = keyed.table.details, keyed.table.layout
    header = keyed.table.header if details or layout else []
    return [name for name in header if name in details or (layout and layout.is_detail(name))]


def _without_details(keyed: KeyedTable, reading: Reading) -> KeyedTable:
    """With the samples in columns, a gene's second name or a peak's mass would pass for one."""
    table = keyed.table
    # The text of a sample's column is numbers with a fault, which an error will name.
    details = {table.header[j] for j in table.text_columns() if not _has_faulty_numbers(keyed, j)}
    details.update(_declared_details(keyed))
    details |= reading.options.aside.intersection(compress(table.header, table.n_text))
    if not details or details.issuperset(table.header):
        return keyed
    named = (name for name in table.header if name in details)
    aside = reading.set_aside(named, "columns", "It describes the features.")
    return keyed.without(*(j for j, name in enumerate(table.header) if name in aside))


def _decide_measure(keyed: KeyedTable, measures: list[str], reading: Reading) -> str:
    """Which of a tool's measures is read. One that was asked of every file may be absent."""
    table, asked = keyed.table, reading.options.layer
    if not asked and reading.fitted:
        view = reading.fitted.view_for(table.name, keyed.ids or [])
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
    keyed: KeyedTable, measure: str, samples: dict[int, str], reading: Reading
) -> tuple[KeyedTable, list[str]]:
    """The columns of one measure, and their samples. The plan need not name the others."""
    table, keep = keyed.table, reading.options.keep
    others = [name for j, name in enumerate(table.header) if j not in samples and name not in keep]
    reading.report_aside(others, "columns", f"The values are in {measure!r:.60}.", doubtful=False)
    columns = [j for j, name in enumerate(table.header) if j in samples or name in keep]
    ids = [samples.get(j, table.header[j]) for j in columns]
    return replace(keyed, table=table.select(columns)), ids


def _has_faulty_numbers(keyed: KeyedTable, j: int) -> bool:
    table = keyed.table
    is_inner = j not in edges(len(table.header)) and not table.n_text[j - 1 : j + 2].all()
    return is_inner or bool(
        table.has_header and NUMBER in table.kinds[j] and any(map(str.isdigit, table.header[j]))
    )


def _without_flagged(keyed: KeyedTable, reading: Reading) -> KeyedTable:
    table = keyed.table
    flags = find_columns(table.layout.flags, table.header) if table.layout and keyed.ids else []
    for name in [table.header[j] for j in flags]:
        ids, marks = keyed.ids or [], keyed.table.text(table.header.index(name))
        rows = [i for i, mark in enumerate(marks) if mark == "+" and reading.unexpected([ids[i]])]
        keyed = _without_rows(keyed, rows, f"It is marked as {name!r}.", reading, doubtful=False)
    return keyed


def _rows_of_text(keyed: KeyedTable) -> list[int]:
    """The named rows at either end that are mostly text, over columns of numbers."""
    table = keyed.table
    if not table.n_text.any() or not keyed.ids or keyed.default_ids:
        return []
    numeric = [j for j in range(len(table.header)) if not table.is_text(j)]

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
            if not is_enumeration(table.text(j)):
                if len(np.unique(table.values[j])) == len(table):
                    warn_of_feature(name, reading)
            elif reading.set_aside(reading.unexpected([name]), "columns", "It numbers the rows."):
                dropped.append(j)
    return keyed.without(*dropped)


def without_labels(keyed: KeyedTable, found: Parts, reading: Reading) -> KeyedTable:
    table, asked = keyed.table, reading.options.labels_from

    def holds_classes(j: int, name: str) -> bool:
        # Two digits at the end spare most of a wide table the pattern.
        if name[-2:].isdigit() or not names.LABEL_COLUMN.fullmatch(name):
            return False
        is_detail = table.layout and table.layout.is_detail(name)
        return not is_detail and (table.is_text(j) or table.is_integral(j))

    taken = [j for j, name in enumerate(table.header) if name == asked or holds_classes(j, name)]
    for j in taken:
        found.add_column(vector_part(keyed, j), reading)
    return keyed.without(*taken)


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
