"""Time by the database's clock, the only one that gateways and workers all share."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import DateTime, Dialect, TypeDecorator
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class UtcDateTime(TypeDecorator[datetime]):
    """A time that comes back in UTC, although SQLite stores no zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class _Clock(FunctionElement[datetime]):
    type = UtcDateTime()
    inherit_cache = True


def now(plus_seconds: float = 0) -> FunctionElement[datetime]:
    """A SQL expression for the time at which its statement runs."""
    return _Clock(float(plus_seconds))


@compiles(_Clock)
def _compile_clock(clock: _Clock, compiler: SQLCompiler, **options: Any) -> str:
    seconds = compiler.process(clock.clauses, **options)
    if compiler.dialect.name == "postgresql":
        return f"(statement_timestamp() + make_interval(secs => {seconds}))"
    # SQLite compares times as text, so the milliseconds are padded to SQLAlchemy's microseconds.
    return f"strftime('%Y-%m-%d %H:%M:%f000', 'now', {seconds} || ' seconds')"
