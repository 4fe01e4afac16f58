"""What the training options and the reading options share: parsing, with a message per fault."""

import difflib
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from icer_core.errors import InputError


class OptionSet(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Validate ``given``, where None stands for the default, or raise ``InputError``."""
        try:
            return cls.model_validate({k: v for k, v in given.items() if v is not None})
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
        return f"{name} is {fault['input']!r:.80}. {reason_for(fault)}."


def reason_for(fault: ErrorDetails) -> str:
    """A validator's own message, or else pydantic's."""
    return str(fault["ctx"]["error"]) if fault["type"] == "value_error" else fault["msg"]
