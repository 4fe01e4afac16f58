"""A Python caller's IDs, tags and keys, checked before they go into an address or a header."""

from collections.abc import Sequence
from typing import Any, TypeAlias
from uuid import UUID, uuid4

from icer_core import InputError

Tags: TypeAlias = str | Sequence[str] | set[str] | None

_LISTED_BY = {"job": "icer jobs", "data set": "icer datasets list", "group": "icer groups list"}


def as_id(given: Any, noun: str) -> str:
    """``given`` is an ID, or the job, data set or group that has it."""
    if not is_id(text := str(getattr(given, "id", given))):
        raise InputError(f"{given!r:.80} is not a {noun}'s ID. `{_LISTED_BY[noun]}` lists them.")
    return str(UUID(text))


def is_id(text: str) -> bool:
    try:
        UUID(text)
    except ValueError:
        return False
    return True


def optional_id(given: Any, noun: str) -> str | None:
    return None if given is None else as_id(given, noun)


def as_tags(given: Tags) -> list[str]:
    """A text is one tag, whatever it holds."""
    if given is None:
        return []
    tags: list[Any] = [*given] if isinstance(given, list | tuple | set) else [given]
    for tag in tags:
        # A byte that the shell could not decode arrives as a surrogate, which no URL can carry.
        if not (isinstance(tag, str) and tag) or any("\ud800" <= c <= "\udfff" for c in tag):
            raise InputError(f"Got {tag!r:.80} as a tag. Give a text, or a list of texts.")
    return sorted(tags) if isinstance(given, set) else tags


def idempotent(key: str | None = None) -> dict[str, str]:
    """The header by which a repeated request makes nothing a second time."""
    key = key or uuid4().hex
    if not (key.isascii() and key.isprintable() and key == key.strip()):
        raise InputError(f"idempotency_key is {key!r:.80}. Write one line of ASCII.")
    return {"Idempotency-Key": key}


def without_absent(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}
