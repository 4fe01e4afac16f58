"""Telling paths from data in memory. The client uses this, so it loads none of the readers."""

from os import PathLike
from pathlib import Path
from typing import Any


def as_paths(given: Any) -> list[Path]:
    """The paths, if ``given`` is one or a list of them, and otherwise an empty list."""
    items = given if isinstance(given, list | tuple) else [given]
    return list(map(Path, items)) if all(isinstance(x, str | PathLike) for x in items) else []
