"""Finding jobs and groups by their tags, which each row holds as a JSON list."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, exists, func

from icer_app.store.database import Database


def having_tags(
    database: Database, column: ColumnElement, tags: Iterable[str]
) -> list[ColumnElement[bool]]:
    """The conditions under which the list in ``column`` has all of the ``tags``."""
    on_sqlite = database.url.get_backend_name() == "sqlite"
    each = func.json_each if on_sqlite else func.json_array_elements_text
    return [exists().where(each(column).table_valued("value").c.value == tag) for tag in tags]
