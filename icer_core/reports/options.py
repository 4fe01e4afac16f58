"""The options that a result was made with."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, GetJsonSchemaHandler, TypeAdapter
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema
from typing_extensions import TypedDict

from icer_core.option_set import OptionSet
from icer_core.options import Options
from icer_core.reports.cohorts import CohortOptions


@dataclass(frozen=True)
class DescribedAs:
    """Gives a dict the JSON schema of ``kind``, without checking or changing it on its way out.

    What an earlier release stored must come back as it was, whatever today's rules are.
    """

    kind: Any

    def __get_pydantic_json_schema__(
        self, _own: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        # Only a schema that lies within another one is named, and referred to by that name.
        return handler(core_schema.definitions_schema(TypeAdapter(self.kind).core_schema, []))


def _recorded(name: str, options: type[OptionSet], summary: str) -> DescribedAs:
    """A record has no defaults: an option that it lacks did not exist, or was not given."""
    keys = {
        key: Annotated[field.annotation, Field(description=field.description)]
        for key, field in options.model_fields.items()
    }
    record = TypedDict(name, keys, total=False)  # type: ignore[misc]
    record.__doc__ = summary
    return DescribedAs(record)


FitOptions = Annotated[
    dict[str, Any],
    _recorded("FitOptions", Options, "Training options. An earlier release recorded fewer."),
]
CohortRoles = Annotated[
    dict[str, Any],
    _recorded("CohortRoles", CohortOptions, "The annotations of a cohort that have a role."),
]
