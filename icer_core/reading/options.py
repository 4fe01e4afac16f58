"""The reading options. Each settles one ambiguity, and the message about it names the option."""

from typing import Any, Literal

from pydantic import Field, field_validator

from icer_core.option_set import OptionSet

Axis = Literal["rows", "columns"]
EVERY_VIEW = "*"


class ReadOptions(OptionSet):
    """How to read files whose meaning is not clear. Most files need none of these."""

    views: list[str] = Field(
        default_factory=list,
        description="The variables, sheets or files that are the views, as name,name.",
    )
    ignore: list[str] = Field(
        default_factory=list,
        description="Variables, sheets, columns or rows to leave out, as name,name.",
    )
    samples_in: dict[str, Axis] = Field(
        default_factory=dict,
        description="Where the samples lie: rows or columns, or for some views as "
        "name=columns,name=rows.",
    )
    id_column: list[str] = Field(
        default_factory=list,
        description="The column that holds the sample IDs, or name,name if the tables differ; "
        "none if they have no IDs.",
    )
    match_ids: Literal["auto", "exact", "loose", "position"] = Field(
        "auto",
        description="How tables are joined: on exact IDs, loosely (whatever the case, the "
        "punctuation and leading zeros), or by position. auto is exact, but stops at IDs that "
        "nearly match.",
    )
    repeated_ids: Literal["refuse", "first", "mean"] = Field(
        "refuse",
        description="What to do with rows of a table that share an ID: refuse them, keep the "
        "first, or take their mean.",
    )
    labels_from: str | None = Field(
        None, description="The variable or column that holds the true labels; none for no labels."
    )
    mask_from: str | None = Field(
        None, description="The variable that holds the mask; none for no mask."
    )
    mask_means: Literal["auto", "observed", "missing"] = Field(
        "auto",
        description="What 1 means in the mask. auto is observed, but stops if the data says "
        "otherwise.",
    )
    header_row: int | None = Field(
        None,
        ge=0,
        le=1000,
        description="The row of each table that holds the column names, counted from 1; 0 if "
        "there is none.",
    )
    delimiter: Literal["auto", "comma", "semicolon", "tab", "space", "bar"] = Field(
        "auto", description="What separates the cells of text tables."
    )
    decimal: Literal["auto", "point", "comma"] = Field(
        "auto", description="The decimal mark of numbers in text. The other mark groups thousands."
    )
    encoding: str = Field(
        "utf-8", description="The encoding of text tables, such as cp1252 or utf-16."
    )

    @field_validator("views", "ignore", "id_column", mode="before")
    @classmethod
    def _split_names(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return [name.strip() for name in value.split(",") if name.strip()]

    @field_validator("samples_in", mode="before")
    @classmethod
    def _split_axes(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        pairs = (item.rpartition("=") for item in cls._split_names(value))
        return {name.strip() or EVERY_VIEW: axis.strip() for name, _, axis in pairs}

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str) -> str:
        try:
            "a".encode(value)
        except (LookupError, ValueError):
            raise ValueError("no text encoding has that name") from None
        return value

    def axis_of(self, *names: str) -> Axis | None:
        """Where the user says that the samples lie, for a view that goes by these names."""
        keys = (*names, EVERY_VIEW)
        return next((self.samples_in[key] for key in keys if key in self.samples_in), None)
