"""Each visible sheet of a workbook as a table."""

import datetime
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from icer_core.data.parts import as_text
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.file import File
from icer_core.reading.formats.guards import errors_reported_as
from icer_core.reading.formats.sheet_size import Reach, reach, says_it_is_small, sheet_members
from icer_core.reading.tables.columns import Columns
from icer_core.reading.tables.header import HEAD_ROWS, find_header
from icer_core.reading.tables.table import Table, make_table

_CELL_BYTES = 32  # what the library takes for a cell, even an empty one
_MANY_CELLS = 10**6


def read(file: File, reading: Reading) -> list[Table]:
    sheets = {}
    damaged = file.damaged("a workbook without a password")
    with errors_reported_as(damaged), ExitStack() as stack:
        stream, members = stack.enter_context(file.path.open("rb")), {}
        if zipfile.is_zipfile(file.path):
            archive = stack.enter_context(zipfile.ZipFile(file.path))
            reading.check_size(file.name, sum(m.file_size for m in archive.infolist()))
            members = sheet_members(archive)
        workbook = CalamineWorkbook.from_filelike(stream)
        for about in workbook.sheets_metadata:
            own = reading.of(about.name)
            if about.typ != SheetTypeEnum.WorkSheet or own.leaves_out(about.name):
                continue
            hidden = about.visible != SheetVisibleEnum.Visible
            if hidden and not own.asks_for(about.name):
                reading.notes.append(f"The hidden sheet {about.name!r} was ignored.")
                continue
            source = f"sheet {about.name!r} of {file.name}"
            member = members.get(about.name)
            if member and (reading.max_bytes or not says_it_is_small(archive, member)):
                _check_reach(reach(archive, member), source, reading)
            sheet = workbook.get_sheet_by_name(about.name)
            if sheet.end is not None:
                n_cells = (sheet.end[0] + 1) * (sheet.end[1] + 1)
                reading.check_size(source, _CELL_BYTES * n_cells)
                reading.count_bytes(source, 4 * n_cells)
                sheets[about.name] = sheet.to_python(skip_empty_area=False)
    return [_table(name, rows, file, len(sheets) == 1, reading) for name, rows in sheets.items()]


def _check_reach(found: Reach, source: str, reading: Reading) -> None:
    if found.n_cells > max(_MANY_CELLS, 100 * found.n_filled):
        raise InputError(
            f"The {found.n_filled:,} values of {source} are spread as far as the cell "
            f"{found.corner}. Delete the stray cells outside the table."
        )
    reading.check_size(source, _CELL_BYTES * found.n_cells)


def _table(sheet: str, rows: list[list[Any]], file: File, only: bool, reading: Reading) -> Table:
    source = f"sheet {sheet!r} of {file.name}"
    scopes = [s.scope for s in reading.settings if s.option in ("samples_in", "view_kinds")]
    is_named = sheet in (*reading.options.views, *scopes) or reading.of(sheet).options.role
    name = file.stem if only and not is_named else sheet
    reading = reading.of(name, sheet)
    head = [list(map(_text, row)) for row in rows[: HEAD_ROWS + (reading.options.header_row or 0)]]
    found = find_header(head, source, reading)
    columns = [_column(cells) for cells in zip(*rows[found.body :], strict=True)]
    return make_table(name, source, found, Columns.of(columns), reading, origin="sheet")


def _column(cells: Sequence[Any]) -> pa.Array:
    if all(type(cell) is float for cell in cells if cell != ""):
        return pa.array([None if cell == "" else cell for cell in cells], pa.float64())
    texts = [_text(cell) for cell in cells]
    for i, cell in enumerate(cells):  # a true 1.234 among typed numbers must not pass for 1234
        if type(cell) is float and texts[i][-4:-3] == ".":
            texts[i] += "0"
    return pa.array(texts, pa.string())


def _text(cell: Any) -> str:
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        cell = cell.date()
    return as_text(cell)
