"""A plan: every decision of the reader, as a dict that passes through JSON unchanged."""

from typing import Literal

from typing_extensions import TypedDict

Axis = Literal["rows", "columns"]


class Decision(TypedDict):
    """The user gave it, the files show it for certain, or it is a guess and gets a warning."""

    value: str | int | dict[str, str]
    basis: Literal["given", "certain", "guess"]
    reason: str


class Entry(TypedDict):
    """How a file is read, or the sheet, variable or assay in it that `part` names.

    `names` says of single rows and columns whether they are data, set aside or ignored. By its
    `features`, which lay along `features_in`, the file is known under another name.
    """

    file: str
    part: str | None
    format: str | None
    decisions: dict[str, Decision]
    names: dict[str, Decision]
    features: list[str]
    features_in: Axis | None


class Plan(TypedDict):
    """Passed back as the option `plan`, it reads these files or others like them."""

    format: Literal["icer-plan"]
    version: Literal[1]
    files: list[Entry]
