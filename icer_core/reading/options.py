"""The reading options. Each settles one ambiguity, and the message about it names the option.

A bare value is for every file, and ``name=value`` for the file, sheet or view of that name.
"""

from collections.abc import Container, Mapping, Sequence
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import Field, ValidationError, field_validator
from pydantic import ValidatorFunctionWrapHandler as Handler
from pydantic_core import PydanticCustomError

from icer_core.data.inspection import Axis
from icer_core.option_set import OptionSet
from icer_core.options import EVERY_VIEW, Kind

T = TypeVar("T")
PerFile: TypeAlias = T | dict[str, T]
Row: TypeAlias = Annotated[int, Field(ge=0, le=1000)]

LISTS = ("views", "ignore", "keep", "id_column")
NAMES = ("labels_from", "mask_from")
OF_VIEWS = ("view_kinds", "layer")
_MAPPINGS = ("samples_in", *OF_VIEWS)
_VALUES = (
    "match_ids",
    "repeated_ids",
    "stack",
    "mask_means",
    "header_row",
    "delimiter",
    "decimal",
    "encoding",
)


def _value(default: Any, description: str) -> Any:
    return Field(
        default,
        description=f"{description} For one file, write name=value.",
        json_schema_extra={"x-per-file": True},
    )


class ReadOptions(OptionSet):
    """How to read files whose meaning is not clear. Most files need none of these."""

    views: list[str] = Field(
        default_factory=list,
        description="The variables, sheets or files that are the views, as name,name.",
    )
    ignore: list[str] = Field(
        default_factory=list,
        description="Variables, sheets, columns or rows to leave out, as name,name or for one "
        "file as file=name.",
    )
    keep: list[str] = Field(
        default_factory=list,
        description="Columns, rows or entries to read as data although the reader would set them "
        "aside, as name,name or for one file as file=name.",
    )
    samples_in: dict[str, Axis] = Field(
        default_factory=dict,
        description="Where the samples lie: rows or columns, or for some views as "
        "name=columns,name=rows.",
    )
    id_column: list[str] = Field(
        default_factory=list,
        description="The column that holds the sample IDs, or file=name,file=name if the tables "
        "differ; none if they have no IDs.",
    )
    view_kinds: dict[str, Kind] = Field(
        default_factory=dict,
        description="The tables of numbers and categories, as name=mixed,name=mixed.",
    )
    layer: dict[str, str] = Field(
        default_factory=dict,
        description="The layer or obsm entry of an AnnData to read in place of X, or which of a "
        "table's measures; for some views as view=name.",
    )
    stack: PerFile[Literal["auto", "yes", "no"]] = _value(
        "auto",
        "Whether files with the same features are stacked as one view. auto stacks those that "
        "share no sample, and yes takes an ID in two of them for two samples.",
    )
    match_ids: PerFile[Literal["auto", "exact", "loose", "position"]] = _value(
        "auto",
        "How tables are joined: on exact IDs, loosely (whatever the case, the punctuation and "
        "leading zeros), or by position. auto sees through a prefix or suffix, and stops at IDs "
        "that nearly match.",
    )
    repeated_ids: PerFile[Literal["refuse", "first", "mean"]] = _value(
        "refuse",
        "What to do with rows of a table that share an ID: refuse them, keep the first, or take "
        "their mean.",
    )
    labels_from: str | None = Field(
        None, description="The variable or column that holds the true labels; none for no labels."
    )
    mask_from: str | None = Field(
        None, description="The variable that holds the mask; none for no mask."
    )
    mask_means: PerFile[Literal["auto", "observed", "missing"]] = _value(
        "auto", "What 1 means in the mask. auto is observed, but stops if the data says otherwise."
    )
    header_row: PerFile[Row] | None = _value(
        None, "The row of a table that holds the column names, counted from 1; 0 if there is none."
    )
    delimiter: PerFile[Literal["auto", "comma", "semicolon", "tab", "space", "bar"]] = _value(
        "auto", "What separates the cells of text tables."
    )
    decimal: PerFile[Literal["auto", "point", "comma"]] = _value(
        "auto", "The decimal mark of numbers in text. The other mark groups thousands."
    )
    encoding: PerFile[str] = _value(
        "utf-8", "The encoding of text tables, such as cp1252 or utf-16."
    )

    @field_validator(*LISTS, mode="before")
    @classmethod
    def _split_list(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            return [
                f"{file}={name}"
                for file, own in value.items()
                for name in ([own] if isinstance(own, str) else own)
            ]
        return _split(value) if isinstance(value, str) else value

    @field_validator(*NAMES, mode="before")
    @classmethod
    def _join_pairs(cls, value: Any) -> Any:
        return ",".join(cls._split_list(value)) if isinstance(value, Mapping) else value

    @field_validator(*_MAPPINGS, mode="before")
    @classmethod
    def _split_mapping(cls, value: Any) -> Any:
        return _pairs(value) if isinstance(value, str) else value

    @field_validator(*_VALUES, mode="wrap")
    @classmethod
    def _one_or_by_file(cls, value: Any, validate: Handler) -> Any:
        value = _pairs(value) if isinstance(value, str) and "=" in value else value
        try:
            return validate(value)
        except ValidationError as error:
            fault = error.errors()[-isinstance(value, Mapping)]["msg"]
            raise PydanticCustomError("value", "{fault}", {"fault": fault}) from None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: PerFile[str]) -> PerFile[str]:
        try:
            for encoding in value.values() if isinstance(value, dict) else [value]:
                "a".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError("no text encoding has that name") from None
        return value

    def axis_of(self, *names: str) -> Axis | None:
        """Where the user says that the samples lie, for a view that goes by these names."""
        keys = (*names, EVERY_VIEW)
        return next((self.samples_in[key] for key in keys if key in self.samples_in), None)

    def items(self, option: str) -> list[str]:
        """The names in an option that holds names, each bare or as ``file=name``."""
        value = getattr(self, option)
        if option in LISTS or not value:
            return value or []
        return _split(value) if all("=" in item for item in _split(value)) else [value]

    def bare(self, files: Container[str]) -> dict[str, Any]:
        """The options that were given for every file. A column's own name may hold an ``=``."""
        found: dict[str, Any] = {}
        for option in self.model_fields_set:
            if option in LISTS or option in NAMES:
                own = [
                    item
                    for item in self.items(option)
                    if "=" not in item or item.partition("=")[0] not in files
                ]
                value = (own if option in LISTS else own[0]) if own else None
            elif isinstance(value := getattr(self, option), dict):
                value = value.get(EVERY_VIEW)
            found |= {} if value is None else {option: value}
        return found

    def named(self, names: Sequence[str]) -> dict[str, Any]:
        """The options that were given for what goes by these names, of which the first wins."""
        found: dict[str, Any] = {}
        for option in sorted(self.model_fields_set):
            if option in LISTS or option in NAMES:
                items = self.items(option)
                own = [
                    item.removeprefix(f"{n}=")
                    for n in names
                    for item in items
                    if item.startswith(f"{n}=")
                ]
                found |= (
                    {option: [*dict.fromkeys(own)] if option in LISTS else own[0]} if own else {}
                )
            elif isinstance(value := getattr(self, option), dict):
                found |= next(({option: value[name]} for name in names if name in value), {})
        return found


DEFAULTS: dict[str, Any] = {**dict(ReadOptions()), **dict.fromkeys(_MAPPINGS)}
CHOICES = {
    "samples_in": ["rows", "columns"],
    "view_kinds": ["mixed"],
    **{
        name: [value for value in choices if value != DEFAULTS[name]]
        for name, field in ReadOptions.model_json_schema()["properties"].items()
        if (choices := field.get("anyOf", [field])[0].get("enum"))
    },
}


def _split(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _pairs(text: str) -> dict[str, str]:
    pairs = (item.rpartition("=") for item in _split(text))
    return {name.strip() or EVERY_VIEW: value.strip() for name, _, value in pairs}
