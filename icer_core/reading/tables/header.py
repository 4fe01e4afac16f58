"""Where a table's header is, among titles, notes and rows of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import dropwhile

from icer_core.data import names
from icer_core.data.matching import Layout
from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.plan import certain, guess
from icer_core.reading.tables.layouts import recognise
from icer_core.reading.tables.numbers import is_na, is_number
from icer_core.reports.plans import Decision

HEAD_ROWS = 120
_EDGE, _DATA_ROWS = 20, 5
_YEAR = re.compile(r"(1[89]|20)\d\d")


@dataclass(frozen=True)
class Head:
    """What stands above a table's data.

    Attributes
    ----------
    names : The cells of the header, if there is one.
    body : The index of the first row of data.
    shift : Whether the header has no cell for the first column, as R writes it.
    above : The first cell of each row above the header.
    captions : The named rows of text between the header and the data.
    details : The columns that the format declares to be no data.
    """

    names: list[str] | None
    body: int = 0
    shift: bool = False
    above: list[str] = field(default_factory=list)
    captions: list[list[str]] = field(default_factory=list)
    details: list[str] = field(default_factory=list)


def find_header(head: Sequence[list[str]], source: str, reading: Reading) -> Head:
    """``head`` holds the cells of the first rows, empty rows included."""
    # Both ends of a wide table tell as much as the whole.
    resume = max(_EDGE, max(map(len, head), default=0) - _EDGE)
    edges = (list(map(str.strip, row[:_EDGE] + row[resume:])) for row in head)
    rows = {i: row for i, row in enumerate(edges) if any(row)}
    if not rows:
        raise InputError(f"Every cell of {source} is empty. Save it again with its data.")
    top = _FirstRows(rows, source, reading.file)
    shown, filled = _row_of_model(head, reading.fitted), [0, *(i + 1 for i in rows)]
    row = reading.decide("header_row", lambda: _weigh(head, top), shown, among=filled)
    if row and row - 1 not in rows:
        raise InputError(
            f"header_row is {row}, but that row of {source} is empty. Name another, as "
            f"header_row={reading.file}=ROW.",
            suggest=["header_row"],
            file=reading.file,
        )
    if row == 3 and (gct := _head_of_gct(head)):
        return gct
    if row:
        return _with_header(head, row - 1, top, reading)
    body = top.first_below_titles()
    reading.notes.append(f"There is no header in {source}, so its first row is data.")
    _report_skipped([i for i in rows if i < body], body, top, reading)
    return Head(None, body)


def _with_header(
    head: Sequence[list[str]], header: int, top: "_FirstRows", reading: Reading
) -> Head:
    body = top.first_below_header(header)
    if body > max(top.rows):
        raise InputError(f"There is a header in {top.source}, but no rows of data. Save it again.")
    above, below = [i for i in top.rows if i < header], range(header + 1, body)
    captions = [i for i in below if top.is_named(i) and not top.is_subheader(i, header)]
    _report_skipped([*above, *(i for i in below if i not in captions)], body, top, reading)
    cells = head[header]
    could_be_data = reading.follows_plan("header_row") and top.seems_to_be_data(header)
    if could_be_data and reading.unexpected(cells) == cells:
        reading.warnings.append(
            f"The plan takes row {header + 1} of {top.source} for its header, but it holds numbers "
            f"such as {quoted(cells[1:3])}. If it is data, set header_row={reading.file}=ROW."
        )
    texts = [list(map(str.strip, head[i])) for i in captions]
    return Head(cells, body, top.lacks_corner(header), list(map(top.first_cell, above)), texts)


def _weigh(head: Sequence[list[str]], top: "_FirstRows") -> Decision:
    if _head_of_gct(head):
        return certain(3, "The format GCT has it there.")
    firsts, n_data = list(top.rows)[:_EDGE], 0
    for k, i in enumerate(firsts):
        if top.is_data(i):
            if (n_data := n_data + 1) > _DATA_ROWS:  # a few may be details above a tool's header
                break
        elif recognise(head[i], map(top.first_cell, firsts[:k])):
            return certain(i + 1, "It is the header of a known tool.")
    decision = top.header()
    if decision["value"] == 0:
        top.refuse_narrow_header()
    return decision


def _row_of_model(head: Sequence[list[str]], fitted: Layout | None) -> Decision | None:
    """Below the first row, numbers are a model's names only by chance."""
    if not fitted:
        return None
    for i, row in enumerate(head[:_EDGE]):
        cells = [cell.strip() for cell in row if cell.strip()]
        is_names = len(set(cells)) == len(cells) > 1 and not (i and is_number(cells[-1]))
        if is_names and fitted.all_columns >= {*cells[1:]} and fitted.views_with(cells):
            return certain(i + 1, "It names the model's features.")
    return None


def _head_of_gct(rows: Sequence[list[str]]) -> Head | None:
    """The second line of GCT 1.3 counts the columns and the rows that are not data."""
    if len(rows) < 4 or rows[0][:1] != ["#1.3"] or len(sizes := [*filter(None, rows[1])]) != 4:
        return None
    if not all(map(str.isdecimal, sizes)) or (body := 3 + int(sizes[3])) >= len(rows):
        return None
    captions, details = [row for row in rows[3:body] if any(row)], rows[2][1 : 1 + int(sizes[2])]
    return Head(rows[2], body, above=rows[0][:1], captions=captions, details=details)


def _report_skipped(skipped: list[int], body: int, top: "_FirstRows", reading: Reading) -> None:
    """Numbers above the header may be data, so their loss needs a look."""
    is_lost = any(top.is_data(i) and top.is_full(i) and not top.is_comment(i) for i in skipped)
    if skipped:
        (reading.warnings if is_lost and not reading.asked("header_row") else reading.notes).append(
            f"In {top.source} the data starts in row {body + 1}. Above it, "
            f"{quoted(map(top.first_cell, skipped))} began rows that were ignored."
        )


class _FirstRows:
    """The first rows that are not empty. The lower half of them shows what data looks like."""

    def __init__(self, rows: dict[int, list[str]], source: str, file: str) -> None:
        self.rows, self.source, self._file = rows, source, file
        plain = list(dropwhile(self.is_comment, rows)) or list(rows)
        self._start = plain[0] if len(plain) > 1 else min(rows)  # below the opening comments
        lower = [rows[i] for i in plain[len(plain) // 2 :][-20:]]
        self._width = Counter(map(len, lower)).most_common(1)[0][0]
        columns = list(zip(*(row for row in lower if len(row) == self._width), strict=True))
        self._used = [j for j, cells in enumerate(columns) if any(cells)]
        self._numeric = [j for j in self._used if _mostly_numbers(columns[j])]

    def header(self) -> Decision:
        """The number of its row, counted from 1, or 0 if there is none."""
        if len(self.rows) == 1:
            [(i, row)] = self.rows.items()
            is_data = all(is_number(cell) or is_na(cell) for cell in row)
            return certain(0 if is_data else i + 1, "It has one row.")
        if not self._numeric:
            return self._header_over_text()
        if not (candidates := self._rows_of_names()):
            return self._header_of_numbers()
        for test in (self._is_distinct, self._names_ids, lambda i: i >= self._start):
            candidates = [i for i in candidates if test(i)] or candidates
        if len(candidates) > 1:
            raise InputError(
                f"In {self.source}, rows {candidates[0] + 1} and {candidates[1] + 1} could each be "
                f"the header. Set header_row={self._file}=ROW to the one that holds the column "
                "names.",
                suggest=["header_row"],
                file=self._file,
                values={"header_row": [str(i + 1) for i in candidates]},
            )
        return certain(candidates[0] + 1, "It has names above the numbers.")

    def first_cell(self, i: int) -> str:
        return next(filter(None, self.rows[i]))

    def first_below_header(self, header: int) -> int:
        body = header + 1
        while body in self.rows and body < max(self.rows):
            if not self.is_units(body) and not self.is_subheader(body, header):
                break
            body += 1
        return body

    def seems_to_be_data(self, i: int) -> bool:
        return self.is_data(i) and bool(self._corner(i)) and not self._names_ids(i)

    def first_below_titles(self) -> int:
        """A title has one cell, where a header or a row of data has most."""
        rows = (i for i in self.rows if self.is_full(i) or self.is_data(i))
        return next(rows, min(self.rows))

    def is_full(self, i: int) -> bool:
        row = self.rows[i]
        n_filled = sum(map(bool, row))
        if len(self._used) != 2 or n_filled != 1:
            return len(row) >= self._used[-1] and 2 * n_filled > len(self._used)
        # Over two columns, one cell is a title unless it names the second.
        if len(row) > self._used[-1]:
            return not self._corner(i)
        return i + 1 in self.rows and not self._names_ids(i + 1) and not self._is_names(i + 1)

    def is_data(self, i: int) -> bool:
        return len(self.rows[i]) == self._width and _mostly_numbers(self._cells(i))

    def is_comment(self, i: int) -> bool:
        return self.rows[i][0].startswith(("#", "!"))

    def is_subheader(self, i: int, header: int) -> bool:
        """Whether the row names the columns once more, or gives their types."""
        corner = self._corner(i)
        return bool(names.SUBHEADER.fullmatch(corner)) or (
            corner == self._corner(header) != "" and not self.is_data(i)
        )

    def is_units(self, i: int) -> bool:
        cells = self._cells(i)
        all_text = self._is_names(i) and not any(map(is_number, cells))
        is_sample = self.is_named(i) and _has_digit(self._corner(i))  # with ND in every cell
        return all_text and not is_sample and (len(cells) > 1 or not self._corner(i))

    def is_named(self, i: int) -> bool:
        """Whether the row has a name of its own in the column of IDs."""
        return self._used[0] not in self._numeric and not names.UNITS.fullmatch(self._corner(i))

    def refuse_narrow_header(self) -> None:
        """Names right above the data are no title, even if the rows have more cells."""
        body, source = self.first_below_titles(), self.source
        row = self.rows.get(body - 1, [])
        n_names = sum(map(bool, row))
        if n_names > 1 and (self._names_ids(body - 1) or 2 * n_names >= self._width):
            raise InputError(
                f"Row {body} of {source} seems to be the header, with {quoted(filter(None, row))}"
                ", but the rows below have more cells. Quote numbers that have a decimal comma "
                "between commas, name every column, or remove the row if it is a title."
            )

    def lacks_corner(self, i: int) -> bool:
        row, first, last = self.rows[i], self._used[0], self._used[-1]
        if first == last or len(row) < last:
            return False
        corners = [self._corner(k) for k in self.rows if k > i]
        if len(row) == last:  # a name for the IDs belongs over numbers only beside row numbers
            numbered = all(cell.isdecimal() and not cell.startswith("00") for cell in corners)
            misplaced = self._names_ids(i) and not numbered and 1 in self._numeric
            return bool(row[-1]) and not misplaced
        # A spreadsheet pads R's short header at the wrong end.
        could_be_ids = all(cell.isdecimal() or not is_number(cell) for cell in corners)
        padded = not row[last] and last in self._numeric and all(row[first:last])
        return padded and self._is_names(i) and could_be_ids and not self._names_ids(i)

    def _rows_of_names(self) -> list[int]:
        """The last run of rows with text over the numbers. Runs above it are export details."""
        run: list[int] = []
        n_data = 0
        for i in filter(self.is_full, self.rows):
            if self._is_names(i):
                run, n_data = [*run, i] if i - 1 in run else [i], 0
            elif self.is_data(i) and i >= self._start:
                n_data += 1
                # A detail such as "Rows, 20" looks like data only in a table of two columns.
                if len(self._used) > 2 or n_data > 2 or any(map(self._names_ids, run)):
                    break
        return run

    def _header_over_text(self) -> Decision:
        """With no numbers below it, a header is known by not recurring in its columns."""
        top = filter(self.is_full, list(self.rows)[:10])
        named = (i for i in top if self._names_ids(i) or not self._corner(i))
        if (header := next(named, None)) is not None:
            return certain(header + 1, "It heads a column of IDs.")
        header = self.first_below_titles()
        row = self.rows[header]
        below = (r for i, r in self.rows.items() if i > header and len(r) == len(row))
        if any(a == b != "" for r in below for a, b in zip(row, r, strict=True)):
            return certain(0, "The words of its first row recur below.")
        return certain(header + 1, "Its words do not recur below.")

    def _header_of_numbers(self) -> Decision:
        """The first row is numbers, which may be names: IDs, years, wavelengths, or 0, 1, 2."""
        i = self.first_below_titles()
        later = [k for k in self.rows if k > i][:20]
        cells, below = self._cells(i), list(map(self._cells, later))
        has_ids, no_header = self._used[0] not in self._numeric, certain(0, "It starts with data.")
        if self._heads_ids(i, list(map(self._corner, later))):
            return certain(i + 1, "It heads a column of IDs.")
        if not all(map(is_number, cells)) or len(set(cells)) < len(cells) or cells in below:
            return no_header
        has_whole_row = any(all(map(str.isdecimal, row)) for row in below)
        stands_out = _distinct_integers(cells) and not has_whole_row
        if is_enumeration(cells) and (len(cells) > 3 or (stands_out and cells != ["1"])):
            could_be_data = not has_ids and _are_scores(cells, below)
            return self._guess_at_count(i) if could_be_data else certain(i + 1, "It counts up.")
        if _are_years(cells, stands_out) and not any(all(map(_YEAR.fullmatch, x)) for x in below):
            return certain(i + 1, "It holds years, unlike the rows below.")
        in_order = len(cells) > 5 and _is_monotonic(cells) and not any(map(_is_monotonic, below))
        is_word = has_ids and not _has_digit(self._corner(i))
        if in_order or (stands_out and len(cells) > 2) or is_word:
            raise InputError(
                f"Row {i + 1} of {self.source} starts with {quoted(self.rows[i][:3])}, which "
                f"could be column names or data. Set header_row={self._file}={i + 1}, or "
                f"header_row={self._file}=0 if there is no header.",
                suggest=["header_row"],
                file=self._file,
                values={"header_row": [str(i + 1), "0"]},
            )
        return no_header

    def _heads_ids(self, i: int, corners: list[str]) -> bool:
        """Whether the row's first cell is unlike those below it, which name their rows."""
        corner, has_ids = self._corner(i), self._used[0] not in self._numeric
        if self.lacks_corner(i) or self._names_ids(i):
            return True
        if not corner and all(self._cells(i)[1:]) and (has_ids or _distinct_integers(corners)):
            return True
        return has_ids and all(map(_has_digit, corners)) and not _has_digit(corner)

    def _guess_at_count(self, i: int) -> Decision:
        is_names = self._cells(i)[0] == "0"  # pandas numbers its columns from 0
        return guess(
            i + 1 if is_names else 0,
            f"Row {i + 1} of {self.source} counts up, and could be column names or a sample. It "
            f"was read as {'names' if is_names else 'a sample'}. If that is wrong, set "
            f"header_row={self._file}={0 if is_names else i + 1}.",
        )

    def _cells(self, i: int) -> list[str]:
        """The row's cells over the columns of numbers."""
        row = self.rows[i]
        if len(row) == self._used[-1]:
            row = ["", *row]
        return [row[j] for j in self._numeric if j < len(row)]

    def _corner(self, i: int) -> str:
        """The row's cell in the first column that is in use."""
        return "".join(self.rows[i][self._used[0] : self._used[0] + 1])

    def _is_names(self, i: int) -> bool:
        cells = self._cells(i)
        n_text = sum(not is_number(cell) and not is_na(cell) for cell in cells)
        return n_text > 0 and 2 * n_text >= sum(map(bool, cells))

    def _is_distinct(self, i: int) -> bool:
        cells = self._cells(i)
        return all(cells) and len(set(cells)) == len(cells)

    def _names_ids(self, i: int) -> bool:
        return bool(names.ID_HEADER.fullmatch(self._corner(i)))


def is_enumeration(cells: list[str]) -> bool:
    """Whether they are 0, 1, 2 or 1, 2, 3, as programs number what has no name."""
    counts_up = (cell == str(int(cells[0]) + j) for j, cell in enumerate(cells))
    return cells[:1] in (["0"], ["1"]) and all(counts_up)


def _are_years(cells: list[str], stands_out: bool) -> bool:
    """Two counts may lie among the years by chance, but hardly one step apart."""
    if len(cells) < 2 or not all(map(_YEAR.fullmatch, cells)) or not _is_monotonic(cells):
        return False
    return stands_out or len(cells) > 2 or int(cells[1]) - int(cells[0]) == 1


def _are_scores(cells: list[str], below: list[list[str]]) -> bool:
    """Whether the rows below are whole numbers, on a short scale that has these too."""
    values = {cell for row in below for cell in row if not is_na(cell)}
    is_short = len(cells) <= 10 and len(values) <= 11  # as a scale from 0 to 10
    return is_short and values.issuperset(cells) and all(map(str.isdecimal, values))


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_number, cells)) >= max(1, len(cells) - sum(map(is_na, cells)))


def _distinct_integers(cells: list[str]) -> bool:
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _is_monotonic(cells: list[str]) -> bool:
    """Whether numbers only rise or only fall, as wavelengths and times do."""
    try:
        values = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return False
    return values in (sorted(values), sorted(values, reverse=True))
