"""The training flags of ``icer sweep``, each of which may have several values."""

from collections.abc import Mapping, Sequence
from typing import Any, get_origin

import click

from icer_core import InputError
from icer_core.options import Options


def parse_grid(flags: Mapping[str, Sequence[Any]]) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    """The options that have several values, and those that have one."""
    grid, fixed = {}, {}
    for name, given in flags.items():
        values = [_parse(name, value) for own in given for value in _split(name, own)]
        if len(values) > 1:
            grid[name] = values
        elif values:
            fixed[name] = values[0]
    if not grid:
        raise click.UsageError("Give some flag several values, as in -k 2,3,4 --seed 0,1,2.")
    return grid, fixed


def _split(name: str, given: Any) -> list[Any]:
    """A comma parts two values, unless the option's own flag reads it as part of one."""
    if not isinstance(given, str) or name.endswith("_from"):  # a switch, or a list of columns
        return [given]
    by_view = get_origin(Options.model_fields[name].annotation) is dict
    if by_view and ("=" in given or given.lstrip().startswith("{")):
        return [given]
    values = [value.strip() for value in given.split(",")]
    if len(values) > 1 and not all(values):
        raise InputError(f"{name} is {given!r:.80}. Put a value on both sides of each comma.")
    return values


def _parse(name: str, value: Any) -> Any:
    """As JSON holds it. The service judges each combination, so any K will do here."""
    return Options.parse({"n_clusters": "auto", name: value}).model_dump(mode="json")[name]
