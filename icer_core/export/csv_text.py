"""CSV in which a name from a user's file stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from typing import Any

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """None and NaN give an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def records_csv(records: Iterable[Mapping[str, object]], kind: type) -> str:
    """A column for each field of the ``TypedDict`` that the records are."""
    columns = list(kind.__annotations__)
    return csv_text([columns, *([record[column] for column in columns] for record in records)])


def contribution_rows(views: Iterable[Mapping[str, Any]]) -> list[list[Any]]:
    """A header, and a row per view."""
    header = ["view", "shapley", "share", "share_low", "share_high", "observed_fraction", "check"]
    rows = [
        [v["name"], v["shapley"], v["share"], *v["interval"], v["observed_fraction"], v["check"]]
        for v in views
    ]
    return [header, *rows]


def _cell(value: object) -> object:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    return value if value == value else None
