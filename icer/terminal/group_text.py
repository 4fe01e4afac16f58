"""A group's table and its agreement matrix, for a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from icer.terminal.printable import aligned, printable
from icer_core.reports.jobs import GroupRow, GroupTable

_MOST_SHARES = 6  # with more views the lines would wrap, and the CSV has them all


def group_text(table: GroupTable) -> str:
    """A column that is empty in every row is left out, and the jobs' errors come last."""
    rows, axes = table["rows"], table["axes"]
    views = table["views"] if len(table["views"]) <= _MOST_SHARES else []
    columns = [(axis, [_value(row["options"][axis]) for row in rows]) for axis in axes]
    if any(row["status"] != "succeeded" for row in rows):
        columns.append(("status", [row["status"] for row in rows]))
    sides = "<" * len(columns)
    if any(row["n_clusters"] not in (None, row["options"].get("n_clusters")) for row in rows):
        columns.append(("K", [str(row["n_clusters"] or "-") for row in rows]))
    for cells in zip(*(_figures(row, views) for row in rows), strict=True):
        if any(value is not None for _, value in cells):
            columns.append((cells[0][0], [_figure(value) for _, value in cells]))
    columns.append(("job", [row["job_id"] for row in rows]))
    lines = [*zip(*([heading, *cells] for heading, cells in columns), strict=True)]
    errors = [f"Job {row['job_id']} failed. {row['error']}" for row in rows if row["error"]]
    text = aligned(lines, sides.ljust(len(columns) - 1, ">") + "<")
    return "\n".join(printable(line).rstrip() for line in (*text, *errors))


def agreement_text(table: GroupTable) -> str:
    """The jobs are numbered, so that a column is no wider than its figures."""
    numbers = [str(number) for number in range(1, len(table["rows"]) + 1)]
    lines = [["", *table["axes"], *numbers]]
    for number, row, figures in zip(numbers, table["rows"], table["agreement"], strict=True):
        values = (_value(row["options"][axis]) for axis in table["axes"])
        lines.append([number, *values, *map(_figure, figures)])
    return "\n".join(aligned(lines, ">" + "<" * len(table["axes"])))


def _figures(row: GroupRow, views: list[str]) -> Iterator[tuple[str, float | None]]:
    yield "stability", row["stability"]
    yield "lowest", row["min_stability"]
    yield "seeds agree", row["seed_agreement"]
    yield "all agree", row["mean_agreement"]
    scores: Mapping[str, Any] = row["scores"] or {}
    yield from ((name.upper(), scores.get(name)) for name in ("acc", "nmi", "ari"))
    yield from ((f"share {view:.12}", (row["shares"] or {}).get(view)) for view in views)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:z.2f}"


def _value(value: Any) -> str:
    """As its flag would be written."""
    if isinstance(value, Mapping):
        pairs = (f"{view}={_value(own)}".removeprefix("*=") for view, own in value.items())
        return ",".join(pairs) or "-"
    if isinstance(value, list):
        return ",".join(value) or "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else str(value).removesuffix(".0" if type(value) is float else "")
