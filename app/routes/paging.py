"""Lists, newest first, a page at a time. Rows that come or go meanwhile shift no page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query
from sqlalchemy import Row

from icer_core.errors import InputError


@dataclass(frozen=True)
class _Page:
    limit: int
    before_seq: int | None

    def cut(self, rows: Sequence[Row]) -> tuple[Sequence[Row], str | None]:
        """This page and the next one's cursor, from up to ``limit + 1`` rows."""
        more = len(rows) > self.limit
        return rows[: self.limit], str(rows[self.limit - 1].seq) if more else None


async def _page(
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    cursor: Annotated[str | None, Query(description="The previous page's next_cursor.")] = None,
) -> _Page:
    if cursor is not None and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise InputError(f"cursor is {cursor!r:.80}. Use the previous page's next_cursor.")
    return _Page(limit, int(cursor) if cursor else None)


Page = Annotated[_Page, Depends(_page)]
