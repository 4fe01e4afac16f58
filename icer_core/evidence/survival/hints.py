"""The annotations that look like survival, so that they can be offered. Nothing acts on them."""

import re
from collections.abc import Mapping

import numpy as np

from icer_core.data.dataset import Annotation
from icer_core.data.survival_columns import (
    INVERSE_NAME,
    as_numbers,
    columns_among,
    known_levels,
    name_words,
    read_follow_up,
)
from icer_core.errors import InputError
from icer_core.reports.survival import AskedColumns, SurvivalColumns

_ENDPOINTS = r"os|pfs|pfi|dfs|dfi|dss|rfs|efs"
_EVENTS = (
    rf"events?|dead|death|died|deceased|vital|f?ustat|relaps\w+|recur\w+|progress\w+|{_ENDPOINTS}"
)
_UNITS = rf"days?|weeks?|months?|years?|(fu|s|surv\w*|event|{_ENDPOINTS})?time|duration|t\d"
_EVENT_NAME = re.compile(rf"\b({_EVENTS})\b|^((surv\w*|patient) )?status$")
_FOLLOW_UP_NAME = re.compile(r"\b(follow ?up|fu|last (contact|seen|visit|known))\b")
_TIME_NAME = re.compile(rf"\b({_UNITS}|survival|follow ?up|{_ENDPOINTS})\b")
# A time counts if its name is a bare unit or speaks of an outcome, unlike storage_time.
_OUTCOME_NAME = re.compile(
    rf"^(({_UNITS}|in)\b ?)+$|\b({_EVENTS}|surv\w*|free)\b|{_FOLLOW_UP_NAME.pattern}"
)
_OTHER_TIME_NAME = re.compile(r"\b(age|year of)\b")
_MOST_CODES = 5  # a number with so few values is a code, and no time
_MOST_TRIED = 50  # each try reads whole columns


def likely_columns(annotations: Mapping[str, Annotation]) -> tuple[list[str], list[str]]:
    """Those that look like times and like events, by name and by value, if there are both."""
    times, events = [], []
    for name, values in annotations.items():
        words = name_words(name)
        could_be_time = (
            _TIME_NAME.search(words)
            and _OUTCOME_NAME.search(words)
            and not _OTHER_TIME_NAME.search(words)
        )
        could_be_event = _EVENT_NAME.search(words) or INVERSE_NAME.search(words)
        if not (could_be_time or could_be_event):
            continue
        numbers = as_numbers(values)
        levels = known_levels(values) if numbers is None else np.unique(numbers[~np.isnan(numbers)])
        if could_be_event and len(levels) == 2:
            events.append(name)
        elif could_be_time and numbers is not None and len(levels) > _MOST_CODES:
            times.append(name)
    return (times, events) if times and events else ([], [])


def likely_pair(annotations: Mapping[str, Annotation]) -> SurvivalColumns | None:
    """The time and the event whose names have most in common, such as OS_MONTHS and OS_STATUS.

    Columns that can be read go first. A time that the living lack gets the last follow-up too.
    """
    times, events = likely_columns(annotations)
    order = [*annotations]
    follow_ups = [name for name in times if _FOLLOW_UP_NAME.search(name_words(name))]

    def kinship(pair: tuple[str, str]) -> tuple[int, bool, bool]:
        time, event = pair
        shared = _subjects(time) & _subjects(event)
        beside = abs(order.index(time) - order.index(event)) == 1
        return len(shared), time not in follow_ups, beside

    pairs = sorted(((t, e) for t in times for e in events), key=kinship, reverse=True)
    choices = [
        AskedColumns(time=named, event=event, covariates=[])
        for time, event in pairs
        for named in ([time], *([time, last] for last in follow_ups if last != time))
    ]
    readable = (columns for columns in choices[:_MOST_TRIED] if _is_readable(annotations, columns))
    return columns_among(annotations, next(readable, choices[0])) if choices else None


def _subjects(name: str) -> set[str]:
    """Its words, with one for death, so that vital_status goes with days_to_death."""
    return {*re.sub(r"\b(dead|died|deceased|vital)\b", "death", name_words(name)).split()}


def _is_readable(annotations: Mapping[str, Annotation], columns: AskedColumns) -> bool:
    try:
        read_follow_up(annotations, columns)
    except InputError:
        return False
    return True
