"""A grid of options, from the request's fields to the options of each job."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any
from uuid import UUID

from pydantic import Field, create_model

from icer_app.uploads.submission import MAX_NAME_LENGTH, Named, Tagged, without_blanks
from icer_core.errors import InputError
from icer_core.option_set import OptionSet
from icer_core.options import Options

MAX_JOBS = 200  # the table compares every pair of them
EXAMPLE = '{"dataset_id": "ID", "grid": {"n_clusters": [2, 3, 4], "seed": [0, 1]}}'


class _GroupFields(Tagged, Named):
    dataset_id: UUID = Field(description="The stored data set that every job fits.")
    grid: dict[str, Any] = Field(
        description="The options that vary, each with a list of its values, as in "
        '{"n_clusters": [2, 3, 4], "seed": [0, 1]}.'
    )


# These two know only the options' names. Values are checked together, as each job's Options.
_UNCHECKED: dict[str, Any] = dict.fromkeys(Options.model_fields, (Any, None))
GroupForm = create_model("GroupForm", __base__=_GroupFields, **_UNCHECKED)
_Axes = create_model("Axes", __base__=OptionSet, **_UNCHECKED)


@dataclass(frozen=True)
class Grid:
    """``combinations`` has each job's options, by the words for its place in the grid."""

    fields: dict[str, Any]
    dataset_id: UUID
    name: str | None
    tags: list[str]
    combinations: dict[str, Options]

    @property
    def axes(self) -> dict[str, list[Any]]:
        """The values as the jobs have them, whichever way they were written."""
        jobs = [options.model_dump(mode="json") for options in self.combinations.values()]
        return {
            axis: list({json.dumps(job[axis]): job[axis] for job in jobs}.values())
            for axis in self.fields["grid"]
        }

    @property
    def fits(self) -> list[tuple[str, Options]]:
        """Each job's name and options. A long name of the group gives way to the combination."""
        named = []
        for words, options in self.combinations.items():
            room = max(MAX_NAME_LENGTH - len(words) - 1, 0)
            name = f"{(self.name or '')[:room]} {words}".strip()
            named.append((name[:MAX_NAME_LENGTH], options))
        return named


def parse_grid(given: Mapping[str, Any]) -> Grid:
    """Raise ``InputError`` unless every combination makes a job of its own."""
    fields = without_blanks(given, GroupForm)
    form = GroupForm.parse(fields)
    fixed = {name: value for name, value in fields.items() if name in Options.model_fields}
    _check_axes(form.grid, fixed)
    combinations: dict[str, Options] = {}
    for values in product(*form.grid.values()):
        chosen = dict(zip(form.grid, values, strict=True))
        words = " ".join(f"{axis}={_as_word(value)}" for axis, value in chosen.items())
        with naming_combination(words):
            options = Options.parse(fixed | chosen)
        if words in combinations or options in combinations.values():
            raise InputError(
                f"The grid makes the job with {words:.200} twice. List each value only once."
            )
        combinations[words] = options
    return Grid(fields | {"grid": form.grid}, form.dataset_id, form.name, form.tags, combinations)


@contextmanager
def naming_combination(words: str) -> Iterator[None]:
    """Say which of a grid's jobs is at fault. A job by itself has no ``words``."""
    try:
        yield
    except InputError as error:
        if not words:
            raise
        raise InputError(f"No job was queued, since one fails ({words:.200}): {error}") from None


def _check_axes(grid: dict[str, Any], fixed: dict[str, Any]) -> None:
    if not grid:
        raise InputError(f"grid is empty. List the values of some options, as in {EXAMPLE}.")
    try:
        _Axes.parse(dict.fromkeys(grid, True))
    except InputError as error:
        raise InputError(f"In grid, only training options can vary. {error}") from None
    for axis, values in grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"In grid, {axis} is {values!r:.80}. Give a list of values.")
        if axis in fixed:
            raise InputError(f"{axis} is both in grid and beside it. Give it in one place.")
    if (n_jobs := math.prod(map(len, grid.values()))) > MAX_JOBS:
        raise InputError(
            f"The grid makes {n_jobs:,} jobs, and a group has at most {MAX_JOBS}. List fewer "
            "values, or send several grids."
        )


def _as_word(value: Any) -> str:
    is_plain = isinstance(value, str) and value.isprintable()
    return value if is_plain else json.dumps(value, ensure_ascii=False)
