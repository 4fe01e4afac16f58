"""The reading options. Each settles one ambiguity, and the message about it names the option.

A bare value is for every file, and a mapping holds values by the name of a file, sheet or view.
"""

import re
from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias, TypeVar

from pydantic import Field, ValidationError, field_validator
from pydantic import ValidatorFunctionWrapHandler as Handler
from pydantic_core import PydanticCustomError

from icer_core.option_set import OptionSet, from_json, split_pairs
from icer_core.options import EVERY_VIEW, Kind
from icer_core.reading.plan import (
    Decimal,
    Delimiter,
    Encoding,
    MaskMeans,
    MatchIds,
    RepeatedIds,
    Row,
    Stack,
    parse_plan,
)
from icer_core.reports.plans import Axis

T = TypeVar("T")
PerFile: TypeAlias = T | dict[str, T]

LISTS = ("views", "ignore", "keep", "id_column")
NAMES = ("labels_from", "mask_from")
OF_VIEWS = ("view_kinds", "layer")
_MAPPINGS = ("samples_in", *OF_VIEWS)
_OF_TEXT = ("header_row", "delimiter", "decimal", "encoding")
_VALUES = (*_OF_TEXT, "match_ids", "repeated_ids", "stack", "mask_means")


class Setting(NamedTuple):
    """An option's value for the file, sheet or view ``scope``, or for every one.

    Settings that were ``written`` alike are the ways to understand one text.
    """

    option: str
    scope: str
    value: Any
    written: str


def _value(default: Any, description: str) -> Any:
    return Field(
        default,
        description=f"{description} For one file, write name=value.",
        json_schema_extra={"x-per-file": True},
    )


def _by_name(description: str) -> Any:
    return Field(default_factory=dict, description=description)


class ReadOptions(OptionSet):
    """How to read files whose meaning is not clear. Most files need none of these."""

    plan: dict[str, Any] | None = Field(
        None, description="A plan to read the files by, as icer inspect --save-plan writes it."
    )
    views: dict[str, list[str]] = _by_name(
        "The variables, sheets or files that are the views, as name,name."
    )
    ignore: dict[str, list[str]] = _by_name(
        "Variables, sheets, columns or rows to leave out, as name,name or for one file as "
        "file=name."
    )
    keep: dict[str, list[str]] = _by_name(
        "Columns, rows or entries to read as data although the reader would set them aside, as "
        "name,name or for one file as file=name."
    )
    samples_in: dict[str, Axis] = _by_name(
        "Where the samples lie: rows or columns, or for some views as name=columns,name=rows."
    )
    id_column: dict[str, list[str]] = _by_name(
        "The column that holds the sample IDs, or file=name,file=name if the tables differ; none "
        "if they have no IDs."
    )
    view_kinds: dict[str, Kind] = _by_name(
        "The tables of numbers and categories, as name=mixed,name=mixed."
    )
    layer: dict[str, str] = _by_name(
        "The layer or obsm entry of an AnnData to read in place of X, or which of a table's "
        "measures; for some views as view=name."
    )
    stack: PerFile[Stack] = _value(
        "auto",
        "Whether files with the same features are stacked as one view. auto stacks those that "
        "share no sample, and yes takes an ID in two of them for two samples.",
    )
    match_ids: PerFile[MatchIds] = _value(
        "auto",
        "How tables are joined: on exact IDs, loosely (whatever the case, the punctuation and "
        "leading zeros), or by position. auto sees through a prefix or suffix, and stops at IDs "
        "that nearly match.",
    )
    repeated_ids: PerFile[RepeatedIds] = _value(
        "refuse",
        "What to do with rows of a table that share an ID: refuse them, keep the first, or take "
        "their mean.",
    )
    labels_from: PerFile[str] | None = _value(
        None, "The variable or column that holds the true labels; none for no labels."
    )
    mask_from: PerFile[str] | None = _value(
        None, "The variable that holds the mask; none for no mask."
    )
    mask_means: PerFile[MaskMeans] = _value(
        "auto", "What 1 means in the mask. auto is observed, but stops if the data says otherwise."
    )
    header_row: PerFile[Row] | None = _value(
        None, "The row of a table that holds the column names, counted from 1; 0 if there is none."
    )
    delimiter: PerFile[Delimiter] = _value("auto", "What separates the cells of text tables.")
    decimal: PerFile[Decimal] = _value(
        "auto", "The decimal mark of numbers in text. The other mark groups thousands."
    )
    encoding: PerFile[Encoding] = _value(
        "utf-8", "The encoding of text tables, such as cp1252 or utf-16."
    )

    @field_validator("plan", mode="before")
    @classmethod
    def _check_plan(cls, value: Any) -> Any:
        return parse_plan(value)

    @field_validator(*LISTS, mode="before")
    @classmethod
    def _lists_by_file(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {file: [own] if isinstance(own, str) else own for file, own in value.items()}
        names = _split(value, ",") if isinstance(value, str) else value
        return {EVERY_VIEW: names} if names else {}

    @field_validator(*NAMES, mode="before")
    @classmethod
    def _names_by_file(cls, value: Any) -> Any:
        items = _split(value, ",") if isinstance(value, str) else []
        return _pairs(value) if len(items) > 1 and all("=" in x for x in items) else value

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
            fault = error.errors()[-1 if isinstance(value, Mapping) else 0]["msg"]
            fault = fault.removeprefix("Value error, ")
            raise PydanticCustomError("value", "{fault}", {"fault": fault}) from None

    def settings(self, files: Container[str]) -> Iterator[Setting]:
        """All that was set. The names of the ``files`` tell file=name from a name with an =."""
        for option in sorted(self.model_fields_set - {"plan"}):
            given = getattr(self, option)
            for scope, own in (given if isinstance(given, dict) else {EVERY_VIEW: given}).items():
                if option not in (*LISTS, *NAMES):
                    yield Setting(option, scope, own, scope)
                    continue
                for name in own if option in LISTS else [own]:
                    if scope == EVERY_VIEW:
                        yield from _short_form(option, name, files)
                    else:
                        yield Setting(option, scope, name, f"{scope}={name}")


CHOICES = {
    "samples_in": ["rows", "columns"],
    "view_kinds": ["mixed"],
    **{
        name: [value for value in choices if value != field["default"]]
        for name, field in ReadOptions.model_json_schema()["properties"].items()
        if (choices := field.get("anyOf", [field])[0].get("enum"))
    },
}
_BARE_VALUES = {"auto", "refuse", *(value for values in CHOICES.values() for value in values)}


def with_commas_in_names(options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The other ways to understand a text such as "Age, years" where names are listed."""
    texts = {k: x for k, x in options.items() if k in LISTS and isinstance(from_json(x), str)}
    tried = [{option: _split(text, ",") for option, text in texts.items()}]
    for separator in (",(?! )", "$^"):  # at a comma with no space after it, and nowhere
        lists = {option: _split(text, separator) for option, text in texts.items()}
        if lists not in tried:
            tried.append(lists)
            yield {**options, **lists}


def _short_form(option: str, text: str, files: Container[str]) -> Iterator[Setting]:
    pairs = [(text[: mark.start()], text[mark.end() :]) for mark in re.finditer("=", text)]
    yield from (Setting(option, scope, name, text) for scope, name in pairs)
    if not any(scope in files for scope, _ in pairs):
        yield Setting(option, EVERY_VIEW, text, text)


def _split(text: str, separator: str) -> list[str]:
    return [name.strip() for name in re.split(separator, text) if name.strip()]


def _pairs(text: str) -> dict[str, str]:
    return {name or EVERY_VIEW: value for name, value in split_pairs(text, _BARE_VALUES).items()}
