"""The type of what a call gives, down to a data frame's columns and a dict's keys."""

import inspect
import numbers
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass
class Header:
    """That of a CSV file."""

    columns: list[str]


@dataclass
class Names:
    """Names with no value to describe, of which only those in the docs count."""

    names: set[str]


def answer_lines(place, value, shown):
    """Nothing is promised of None, and nothing of the entries of an empty list."""
    yield place
    if value is None:
        return
    if isinstance(value, Header):
        for j, name in enumerate(value.columns):
            if not _is_late_in_a_series(name):
                yield f"{place} column {j} is {name}"
    elif isinstance(value, Names):
        yield from (f"{place} has {name}" for name in filter(shown, value.names))
    elif isinstance(value, pd.DataFrame | pd.Series):
        yield from _table(place, value)
    elif isinstance(value, np.ndarray):
        yield f"{place}: {value.ndim}-d array of {_kind(value.ravel())}"
    elif isinstance(value, dict):
        yield f"{place}: dict"
        for key, entry in value.items():
            yield from answer_lines(f"{place}[{key!r}]", entry, shown)
    elif isinstance(value, list):
        yield f"{place}: list"
        for entry in value:
            yield from answer_lines(f"{place}[*]", entry, shown)
    elif inspect.isclass(value) or isinstance(value, Exception):
        kind = value if inspect.isclass(value) else type(value)
        yield from (f"{place}: {base.__name__}" for base in kind.__mro__ if shown(base.__name__))
    else:
        yield f"{place}: {_type_name(value)}"


def _table(place, table):
    yield f"{place}: {type(table).__name__}"
    yield f"{place}.index: {_kind(table.index)}"
    if table.index.name:
        yield f"{place}.index is named {table.index.name}"
    if isinstance(table, pd.Series):
        yield f"{place}.values: {_kind(table)}"
        return
    for name, column in table.items():
        if _is_late_in_a_series(name):
            continue
        yield f"{place}[{name!r}]"
        if column.notna().any():
            yield f"{place}[{name!r}]: {_kind(column)}"


def _is_late_in_a_series(column):
    """The docs do not say how many of z0, z1, ... or of alternative_1, ... there are."""
    number = re.search(r"\d+$", str(column))
    return number is not None and int(number[0]) > 1


def _kind(values):
    return pd.api.types.infer_dtype(values, skipna=True)


def _type_name(value):
    if isinstance(value, bool | np.bool_):
        return "bool"
    if isinstance(value, numbers.Number):
        return "int" if isinstance(value, numbers.Integral) else "float"
    # The docs promise one of matplotlib's figures, or a Dataset. Which subclass it is, is a detail.
    promised = [
        base
        for base in type(value).__mro__
        if base.__module__ == "matplotlib.figure" or base.__name__ == "Dataset"
    ]
    return (promised[0] if promised else type(value)).__name__
