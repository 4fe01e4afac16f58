"""Names and tables that are safe to print."""

from collections.abc import Iterator, Sequence


def printable(text: str) -> str:
    """A name from a file may hold line breaks or escape codes, which a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def aligned(rows: Sequence[Sequence[str]], sides: str = "<") -> Iterator[str]:
    """A table's lines. ``sides`` has < or > for the first columns, and the others go right."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{side}{n}" for side, n in zip(sides.ljust(len(widths), ">"), widths, strict=True)]
    for row in cells:
        yield "  ".join(map(format, row, formats))
