"""Each visible sheet of a workbook as a table."""

import datetime
import zipfile
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from icer_core.data.parts import as_text
from icer_core.reading.context import Reading
from icer_core.reading.file import File
from icer_core.reading.formats.guards import errors_reported_as
from icer_core.reading.tables.header import HEAD_ROWS, find_header
from icer_core.reading.tables.table import Table, make_table


def read(file: File, reading: Reading) -> list[Table]:
    sheets = {}
    damaged = file.damaged("a workbook without a password")
    with errors_reported_as(damaged), file.path.open("rb") as stream:
        if zipfile.is_zipfile(file.path):
            with zipfile.ZipFile(file.path) as archive:
                reading.check_size(file.name, sum(m.file_size for m in archive.infolist()))
        workbook = CalamineWorkbook.from_filelike(stream)
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet or reading.ignores(about.name):
                continue
            hidden = about.visible != SheetVisibleEnum.Visible
            if hidden and about.name not in reading.options.views:
                reading.notes.append(f"The hidden sheet {about.name!r} was ignored.")
                continue
            sheet = workbook.get_sheet_by_name(about.name)
            if sheet.end is not None:
                n_cells = (sheet.end[0] + 1) * (sheet.end[1] + 1)
                reading.count_bytes(f"sheet {about.name!r} of {file.name}", 4 * n_cells)
                sheets[about.name] = sheet.to_python(skip_empty_area=False)
    return [_table(name, rows, file, len(sheets) == 1, reading) for name, rows in sheets.items()]


def _table(sheet: str, rows: list[list[Any]], file: File, only: bool, reading: Reading) -> Table:
    source = f"sheet {sheet!r} of {file.name}"
    named = not only or sheet in (
        *reading.options.views,
        *reading.given.samples_in,
        *reading.given.view_kinds,
    )
    name = sheet if named else file.stem
    reading = reading.of(name, sheet)
    head = [list(map(_text, row)) for row in rows[: HEAD_ROWS + (reading.options.header_row or 0)]]
    found = find_header(head, source, reading)
    columns = [_column(cells) for cells in zip(*rows[found.body :], strict=True)]
    return make_table(name, source, found, columns, reading, origin="sheet")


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
