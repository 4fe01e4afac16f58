"""A view of numbers and categories: from its cells to features, and back.

A cell is a float, a text, or None for a gap. A column of categories gives a 0/1 feature named
``column=level`` for each level, with NaN in all of them for a gap.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from icer_core.data import names
from icer_core.data.alignment import first_repeated
from icer_core.data.dataset import Dataset, Matrix
from icer_core.data.parts import as_text, grouped, quoted
from icer_core.data.vectors import check_text
from icer_core.errors import InputError

Cell: TypeAlias = float | str | None
Columns: TypeAlias = Mapping[str, Sequence[Cell]]
ColumnLevels: TypeAlias = dict[str, list[str]]

_MOST_LEVELS, _MOST_KEPT_LEVELS = 50, 1000
_MOST_CODES = 8  # more distinct numbers than this are measurements, whatever stands among them
_NUMBER = r"[-+]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_PLAIN = re.compile(_NUMBER)
_BOUND = re.compile(f"(?:[<>]=?|[\u2264\u2265]) *({_NUMBER})")
_DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3})\3\d{2,4})([ T].*)?")


@dataclass
class Encoded:
    """``unfit`` gives the reason for each column that was left out."""

    view: str
    features: list[str] = field(default_factory=list)
    levels: ColumnLevels = field(default_factory=dict)
    unfit: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    _values: list[np.ndarray] = field(default_factory=list)

    def matrix(self) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.column_stack(self._values).astype(np.float32)

    def add_numbers(self, column: str, cells: Sequence[Cell]) -> None:
        numbers = {cell: _number(cell) for cell in dict.fromkeys(cells)}
        if words := [cell for cell, number in numbers.items() if number is None]:
            raise InputError(
                f"The column {column!r:.60} of view {self.view!r} holds numbers, but also "
                f"{quoted(words, 3)}. Correct or empty those cells."
            )
        if bounds := [cell for cell in numbers if _bound(cell)]:
            self._warn(column, f"each bound such as {quoted(bounds, 2)} was read as its number")
        self.features.append(column)
        self._values.append(np.array([numbers[cell] for cell in cells], float))

    def add_levels(self, column: str, cells: Sequence[Cell], levels: list[str]) -> None:
        exact = {level: k for k, level in enumerate(levels)}
        loose = {_key(level): k for level, k in reversed(exact.items())}
        found = {
            cell: exact.get(as_text(cell), loose.get(_key(cell), -1))
            for cell in dict.fromkeys(cells)
            if cell is not None
        }
        if unseen := [as_text(cell) for cell, k in found.items() if k < 0]:
            self._warn(column, f"{quoted(unseen)} was not seen in the fit, and counts as a gap")
        codes = np.array([-1 if cell is None else found[cell] for cell in cells], int)
        self.levels[column] = levels
        self.features += [f"{column}={level}" for level in levels]
        self._values += [np.where(codes < 0, np.nan, codes == k) for k in range(len(levels))]

    def add_column(self, column: str, cells: Sequence[Cell], declared: bool, kept: bool) -> None:
        """As numbers or as categories, whichever it holds. ``kept`` keeps it as it is written."""
        counts = Counter(cell for cell in cells if cell is not None)
        numbers = {cell: _number(cell) for cell in counts}
        words = [cell for cell, number in numbers.items() if number is None]
        numeric = [
            cell for cell, number in numbers.items() if number is not None and number == number
        ]
        measured = len(numeric) > max(_MOST_CODES, len(words))
        # <50 and >=50 with no plain number among them are two ranges.
        plain = any(not _bound(cell) for cell in numeric)
        if not counts or (not declared and (measured or (plain and not words))):
            self.add_numbers(column, cells)
        elif reason := _why_unfit(counts, declared or kept):
            self.unfit[column] = reason
            self._warn(column, f"there are {reason}, so it was left out")
        else:
            if plain and not declared:
                self._warn(column, f"{words[0]!r:.60} makes the numbers beside it categories too")
            self.add_levels(column, cells, self._levels(column, counts, declared or kept))

    def _levels(self, column: str, counts: Counter, as_written: bool) -> list[str]:
        texts = (as_text(cell) for cell, _ in counts.most_common())
        spellings = grouped(texts, str if as_written else _key)
        if variants := next((own for own in spellings.values() if len(set(own)) > 1), None):
            self._warn(
                column,
                f"{quoted(variants)} were read as one level. To tell them apart, name the column "
                "in keep, or give it the dtype category",
            )
        levels = sorted(own[0] for own in spellings.values())
        check_text(f"The values of {column!r:.60}", levels)
        return levels

    def _warn(self, column: str, fault: str) -> None:
        self.warnings.append(f"In the column {column!r:.60} of view {self.view!r}, {fault}.")


def encode(view: str, columns: Columns, declared: Container[str], kept: Container[str]) -> Encoded:
    """The columns of a view's observed rows. Those ``declared`` hold categories for certain."""
    encoded = Encoded(view)
    for column, cells in columns.items():
        encoded.add_column(column, cells, column in declared, column in kept)
    if not encoded.features:
        raise InputError(
            f"View {view!r} has no column of numbers or categories. {encoded.warnings[0]}"
        )
    if repeated := first_repeated(encoded.features):
        raise InputError(f"View {view!r} would have two features {repeated[0]!r:.60}. Rename one.")
    return encoded


def encode_as(view: str, columns: Columns, features: list[str], levels: ColumnLevels) -> Encoded:
    """Those of new samples' columns that a model has, with its ``features`` and ``levels``."""
    encoded = Encoded(view)
    for column in (column for column in columns_of(features, levels) if column in columns):
        if column in levels:
            encoded.add_levels(column, columns[column], levels[column])
        else:
            encoded.add_numbers(column, columns[column])
    if not encoded.features:
        raise lacking_features(view, columns_of(features, levels))
    return encoded


def decode(rows: Matrix, features: list[str], levels: ColumnLevels) -> dict[str, Sequence[Cell]]:
    """The columns that gave these features."""
    values = rows if isinstance(rows, np.ndarray) else rows.toarray()
    places = {name: j for j, name in enumerate(features)}
    columns: dict[str, Sequence[Cell]] = {}
    for column in columns_of(features, levels):
        if own := levels.get(column):
            ones = values[:, [places[f"{column}={level}"] for level in own]] == 1
            columns[column] = [own[row.argmax()] if row.any() else None for row in ones]
        else:
            columns[column] = as_cells(values[:, places[column]].tolist())
    return columns


def columns_of(features: Iterable[str], levels: ColumnLevels) -> list[str]:
    owners = {f"{column}={level}": column for column, own in levels.items() for level in own}
    return list(dict.fromkeys(owners.get(name, name) for name in features))


def view_columns(dataset: Dataset, v: int) -> list[str]:
    return columns_of(dataset.features(v), dataset.levels.get(dataset.view_names[v], {}))


def as_cells(values: Iterable[object]) -> list[Cell]:
    """Numbers and text as cells. Among words, none and missing may well be levels."""

    def cell(value: object) -> Cell:
        if isinstance(value, str):
            text = value.strip()
            is_gap = text in names.NA_VALUES and text.lower() not in names.NA_OR_LEVEL
            return None if is_gap or not text else text
        if isinstance(value, int | float | np.integer | np.floating | np.bool_):
            return None if value != value else float(value)
        return None if value is None else str(value)

    return list(map(cell, values))


def lacking_features(view: str, lacking: list[str]) -> InputError:
    return InputError(
        f"View {view!r} lacks {len(lacking)} of the model's features: {quoted(lacking, 8)}. "
        "Check that it is the right table, and that it names its features as the fit's did."
    )


def _why_unfit(counts: Counter, wanted: bool) -> str | None:
    if not wanted and all(_DATE.fullmatch(as_text(cell)) for cell in counts):
        return "dates, which are of use only as a number such as an age"
    own_to_each = len(counts) >= 5 and len(counts) > 0.8 * counts.total()
    most = _MOST_KEPT_LEVELS if wanted else _MOST_LEVELS
    if len(counts) > most or (own_to_each and not wanted):
        return f"{len(counts):,} distinct texts, which are names or remarks and not categories"
    return None


def _bound(cell: Cell) -> re.Match[str] | None:
    return _BOUND.fullmatch(cell.replace(",", ".")) if isinstance(cell, str) else None


def _number(cell: Cell) -> float | None:
    """What a cell stands for among numbers, which is NaN for a gap and None for a word."""
    if not isinstance(cell, str):
        return np.nan if cell is None else cell
    if bound := _bound(cell):
        return float(bound[1])
    if cell in names.NA_VALUES or names.UNKNOWN.fullmatch(cell):
        return np.nan
    return float(cell) if _PLAIN.fullmatch(cell) else {"true": 1.0, "false": 0.0}.get(cell.lower())


def _key(cell: float | str) -> str:
    """Alike for the spellings of a level: in any case and spacing, and 1 as 1.0, 01 or TRUE."""
    text = "".join(unicodedata.normalize("NFKC", as_text(cell)).casefold().split()).rstrip(".")
    try:
        return f"{float({'true': '1', 'false': '0'}.get(text, text)):.7g}"
    except ValueError:
        return text
