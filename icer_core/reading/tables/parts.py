"""A table's cells as a matrix or a vector with a row per sample."""

import numpy as np

from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError
from icer_core.reading.tables.numbers import NUMBER, TEXT
from icer_core.reading.tables.table import Table


def vector_part(table: Table, j: int) -> Part:
    nameless = not table.has_header or table.header[j] in ("", "x", "0")
    name = table.name if nameless and len(table.header) == 1 else table.header[j]
    return _part(table, name, table.vector(j), None)


def matrix_part(table: Table) -> Part:
    if table.n_text.any():
        refuse_text(table)
    return _part(table, table.name, table.values.T, table.column_names)


def cells_part(table: Table) -> Part:
    """With each cell as a number, a text or None."""
    cells = np.empty((len(table), len(table.header)), object)
    for j in range(len(table.header)):
        cells[:, j] = table.cells(j)
    return _part(table, table.name, cells, table.header)


def _part(table: Table, name: str, values: np.ndarray, features: list[str] | None) -> Part:
    empty_rows = table.empty_rows() if table.ids is None and table.header else None
    return Part(name, values, table.ids, features, table.default_ids, empty_rows, table.names)


def refuse_text(table: Table) -> None:
    faulty = np.flatnonzero(table.n_text).tolist()
    j, file = faulty[0], table.names[0]
    i = int((table.kinds[j] == TEXT).argmax())
    cell, column = table.strings(j)[i].as_py(), table.header[j]
    # A column with (0.5) or <0.01 beside plain numbers is a feature, and is not to be ignored.
    is_feature = (table.kinds[j] == NUMBER).any() and any(map(str.isdigit, cell))
    if table.is_text(j) and table.has_numbers() and not is_feature:
        texts = [table.header[k] for k in faulty if table.is_text(k)]
        otherwise = (
            "A table with a row per value needs the columns sample, feature, view and value."
            if {"feature", "view", "var1", "var2"} & set(map(str.lower, texts))
            else "A table that describes the samples is passed as annotations."
        )
        raise InputError(
            f"Among the numbers of {table.source} there is text: {quoted(texts)}, with values "
            f"such as {cell!r:.60}. Set ignore={','.join(f'{file}={t}' for t in texts[:5]):.300}, "
            f"or name the column in id_column or labels_from. To cluster on categories too, set "
            f"view_kinds={table.name}=mixed. {otherwise}",
            suggest=["ignore", "id_column", "labels_from", "view_kinds"],
            file=file,
            values=dict.fromkeys(("ignore", "id_column", "labels_from"), texts[:20]),
        )
    row = f"data row {i + 1}" if table.ids is None else f"the row {table.ids[i]!r:.60}"
    raise InputError(
        f"In {table.source}, {row} has {cell!r:.60} in the column {column!r:.60}, which is not a "
        f"number with the decimal mark {table.number_format.mark!r}. Correct or empty the cell, "
        f"set decimal={file}=point or comma, or name the column or the row in ignore.",
        suggest=["decimal", "ignore"],
        file=file,
        values={"ignore": [column]},
    )
