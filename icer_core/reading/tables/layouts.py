"""The known layouts of tools' tables, which ``layouts.toml`` lists and explains."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

from icer_core.data.alignment import loose_keys
from icer_core.data.inspection import Axis

_EDGE = 40


@dataclass(frozen=True)
class ToolLayout:
    tool: str
    has: list[str]
    above: str | None = None
    role: str = "view"
    samples_in: Axis = "columns"
    ids: list[str] = field(default_factory=list)
    details: str = "(?!)"
    measures: dict[str, str] = field(default_factory=dict)
    least: int = 1
    flags: list[str] = field(default_factory=list)
    long: dict[str, list[str]] = field(default_factory=dict)

    def is_detail(self, column: str) -> bool:
        return bool(re.fullmatch(self.details, column, re.IGNORECASE))

    def samples_by_measure(self, header: Sequence[str]) -> dict[str, dict[int, str]]:
        """For each measure that the header has, the sample of each of its columns."""
        patterns = {name: re.compile(own, re.IGNORECASE) for name, own in self.measures.items()}
        found = {
            name: {j: m[1] for j, column in enumerate(header) if (m := own.fullmatch(column))}
            for name, own in patterns.items()
        }
        return {name: own for name, own in found.items() if len(set(own.values())) >= self.least}


_TEXT = files(__package__).joinpath("layouts.toml").read_text("utf-8")
_LAYOUTS = [ToolLayout(**entry) for entry in tomllib.loads(_TEXT)["layout"]]
_NEEDS = [set(loose_keys(layout.has)) for layout in _LAYOUTS]


def recognise(header: Sequence[str], above: Iterable[str] = ()) -> ToolLayout | None:
    """``above`` holds the first cell of each line above the header."""
    keys, above = set(loose_keys([*header[:_EDGE], *header[-_EDGE:]])), list(above)
    for layout, needs in zip(_LAYOUTS, _NEEDS, strict=True):
        if (
            needs <= keys
            and (not layout.above or any(re.match(layout.above, x) for x in above))
            and (not layout.measures or layout.samples_by_measure(header))
        ):
            return layout
    return None


def find_columns(wanted: Sequence[str], header: Sequence[str]) -> list[int]:
    """Those that are there, in the order wanted, whatever their case and punctuation."""
    keys = loose_keys(header) if wanted else []
    return [keys.index(key) for key in loose_keys(wanted) if key in keys]
