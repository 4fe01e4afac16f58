"""The decisions that a plan may hold, and a plan as a user edits it and passes it back."""

import difflib
import json
from collections.abc import Collection, Iterable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from icer_core.errors import InputError
from icer_core.option_set import reason_for
from icer_core.reports.plans import Axis, Decision, Entry, Plan


def _check_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("no text encoding has that name") from None
    return name


Encoding = Annotated[str, AfterValidator(_check_encoding)]
Delimiter = Literal["auto", "comma", "semicolon", "tab", "space", "bar"]
Decimal = Literal["auto", "point", "comma"]
Row = Annotated[int, Field(ge=0, le=1000)]
MatchIds = Literal["auto", "exact", "loose", "position"]
RepeatedIds = Literal["refuse", "first", "mean"]
Stack = Literal["auto", "yes", "no"]
MaskMeans = Literal["auto", "observed", "missing"]

_ANY_ROLES = Literal["view", "labels", "mask", "ignored"]
TableRole = Literal[
    _ANY_ROLES, "annotations", "mixed", "long", "sample_map", "outcomes", "features"
]
ArrayRole = Literal[_ANY_ROLES, "sample_ids", "feature_names", "view_names", "other"]

DECISIONS: dict[str, Any] = {
    "role": Literal[TableRole, ArrayRole],
    "view": Annotated[str, Field(min_length=1)],
    "encoding": Encoding,
    "delimiter": Delimiter,
    "header_row": Annotated[int, Field(ge=0)],
    "decimal": Decimal,
    "id_column": str,
    "samples_in": Axis,
    "columns": dict[Literal["sample", "feature", "value", "view"], str],
    "layer": str,
    "labels_from": str,
    "mask_from": str,
    "mask_means": MaskMeans,
    "stack": Stack,
    "match_ids": MatchIds,
    "repeated_ids": RepeatedIds,
}
_FIELDS: dict[str, Any] = {
    "file": str,
    "part": str | None,
    "format": str | None,
    "decisions": dict[str, Any],
    "names": dict[str, Any],
    "features": list[str],
    "features_in": Axis | None,
}
IS_VIEW = "It holds numbers, by sample and feature."
_adapter = cache(TypeAdapter)


def given(value: Any, reason: str = "It was set by an option or a plan.") -> Decision:
    return Decision(value=value, basis="given", reason=reason)


def certain(value: Any, reason: str) -> Decision:
    return Decision(value=value, basis="certain", reason=reason)


def guess(value: Any, reason: str) -> Decision:
    """Its reason becomes a warning, so it names the file and the remedy."""
    return Decision(value=value, basis="guess", reason=reason)


def new_entry(file: str, part: str | None = None) -> Entry:
    return Entry(
        file=file, part=part, format=None, decisions={}, names={}, features=[], features_in=None
    )


def new_plan(entries: Iterable[Entry]) -> Plan:
    return Plan(format="icer-plan", version=1, files=list(entries))


def plan_or_path(plan: Any) -> Any:
    """A text from Python or a flag may name a file. One that came over HTTP never does."""
    return Path(plan) if isinstance(plan, str) and not plan.lstrip().startswith("{") else plan


def parse_plan(plan: Any) -> Plan:
    """Check a dict, its JSON or the path of that, and fill in what an edit may leave out."""
    try:
        plan = Path(plan).read_bytes() if isinstance(plan, PathLike) else plan
        plan = json.loads(plan) if isinstance(plan, str | bytes) else plan
    except OSError as error:
        raise InputError(f"The plan {str(plan)!r} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"The plan is not valid JSON: {error}. Correct it there.") from None
    if not isinstance(plan, dict) or not isinstance(plan.get("files"), list):
        raise InputError(
            'The plan has no list "files". Start from the one that icer inspect --save-plan writes.'
        )
    _check_keys(plan, Plan.__annotations__, "The plan")
    if (plan.get("format", "icer-plan"), plan.get("version", 1)) != ("icer-plan", 1):
        raise InputError("The plan is not an icer-plan of version 1. Save it again.")
    entries: dict[tuple[str, str | None], Entry] = {}
    for entry in map(_parse_entry, plan["files"]):
        if entries.setdefault((entry["file"], entry["part"]), entry) is not entry:
            raise InputError(f"The plan has two entries for {describe(entry)}. Merge them.")
    return new_plan(entries.values())


def describe(entry: Entry) -> str:
    file = f"{entry['file']!r:.80}"
    return file if entry["part"] is None else f"{entry['part']!r:.60} in {file}"


def _parse_entry(written: Any) -> Any:
    if not isinstance(written, dict) or "file" not in written:
        raise InputError(
            f'The plan has the entry {written!r:.60}. Give each a "file" and its name.'
        )
    where = f"The plan's entry for {written['file']!r:.80}"
    _check_keys(written, _FIELDS, where)
    entry: Any = new_entry("")
    entry |= {key: _checked(x, _FIELDS[key], key, where) for key, x in written.items()}
    where = f"The plan's entry for {describe(entry)}"
    _check_keys(entry["decisions"], DECISIONS, where)
    for key, decision in entry["decisions"].items():
        entry["decisions"][key] = _parse_decision(decision, DECISIONS[key], key, where)
    for name, decision in entry["names"].items():
        uses = Literal["data", "aside", "ignored"]
        entry["names"][name] = _parse_decision(decision, uses, f"{name!r:.60}", where)
    return entry


def _parse_decision(written: Any, kind: Any, key: str, where: str) -> Any:
    """A bare value will do."""
    fields = written if isinstance(written, dict) and "value" in written else {"value": written}
    value = _checked(fields["value"], kind, key, where)
    return _checked({**given(value), **fields, "value": value}, Decision, key, where)


def _checked(value: Any, kind: Any, key: str, where: str) -> Any:
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        fault = reason_for(error.errors()[0])
        raise InputError(f"{where} has {value!r:.60} for {key}. {fault}.") from None


def _check_keys(written: Iterable[Any], known: Collection[str], where: str) -> None:
    for key in written:
        if key not in known:
            close = difflib.get_close_matches(str(key), known, n=1)
            remedy = f"did you mean {close[0]!r}?" if close else f"use {', '.join(known)}."
            raise InputError(f"{where} has the unknown key {key!r:.60}: {remedy}")
