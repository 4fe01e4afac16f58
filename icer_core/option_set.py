"""What the training options and the reading options share: parsing, with a message per fault."""

import difflib
import json
from collections.abc import Container, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from icer_core.errors import InputError


class OptionSet(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Validate ``given``, where None stands for the default, or raise ``InputError``.

        A list or a mapping may come as JSON, as it does in a form's field or in a flag.
        """
        values = {k: v if k == "name" else from_json(v) for k, v in given.items() if v is not None}
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = [e for e in error.errors() if e["type"] != "default_factory_not_called"]
            raise InputError(" ".join(map(cls._explain, faults))) from None

    @classmethod
    def _explain(cls, fault: ErrorDetails) -> str:
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            if close := difflib.get_close_matches(name, cls.model_fields, n=1):
                return f"Unknown field {name!r}: did you mean {close[0]!r}?"
            return f"Unknown field {name!r}: remove it, or use {', '.join(cls.model_fields)}."
        if fault["type"] == "missing":
            return f"The field {name!r} is missing: add it. {cls.model_fields[name].description}"
        if isinstance(error := fault.get("ctx", {}).get("error"), InputError):
            return str(error)
        return f"{name} is {fault['input']!r:.80}. {reason_for(fault)}."


def from_json(value: Any) -> Any:
    """The mapping or the list of names that a text holds, or else the value as it is."""
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return value
    try:
        decoded = json.loads(value, object_pairs_hook=without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError):
        return value
    is_names = all(isinstance(item, str) for item in decoded)
    return decoded if is_names else value


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON parser would keep the last, and so quietly leave out a part of the request."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise InputError(f"The key {key!r:.80} comes twice in one object. Give it once.")
    return found


def split_pairs(text: str, bare_values: Container[str] = ()) -> dict[str, str]:
    """The short form name=value,name=value, with a bare value under the empty name.

    A comma with a space after it lies within a name, unless it ends a value.
    """
    items: list[str] = []
    for piece in text.split(","):
        last = items[-1].strip() if items else ""
        is_open = last and "=" not in last and last not in bare_values and not last.isdecimal()
        if is_open and piece.startswith(" "):
            items[-1] += f",{piece}"
        else:
            items.append(piece)
    parts = (item.rpartition("=") for item in items if item.strip())
    pairs = [(name.strip(), value.strip()) for name, _, value in parts]
    first: dict[str, str] = {}
    for name, value in pairs:
        scope = "all" if name in ("", "*") else repr(name)
        if first.setdefault(scope, value) != value:
            raise ValueError(
                f"It has both {first[scope]!r:.80} and {value!r:.80} for {scope:.80}. Give one "
                "value, or one for each name as name=value,name=value"
            )
    return dict(pairs)


def reason_for(fault: ErrorDetails) -> str:
    """A validator's own message, or else pydantic's."""
    return str(fault["ctx"]["error"]) if fault["type"] == "value_error" else fault["msg"]
