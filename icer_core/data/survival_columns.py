"""Annotations as a time, an event and covariates. They are checked before a job is queued."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.parts import as_text, quoted
from icer_core.errors import InputError
from icer_core.options import Options
from icer_core.reports import SurvivalColumns

_MOST_LEVELS = 20
_UNKNOWN = re.compile(
    r"|[-.?]+|n/?a|nan|null|unknown|missing|not (available|applicable|reported|evaluated)|\[.*\]",
    re.I,
)
# Pairs of no event and event. A flag says neither by itself, so its column's name counts too.
_FLAGS = ("0 1", "0.0 1.0", "false true", "f t", "no yes", "n y")
_WORDS = (
    *("alive dead", "living deceased", "censored event", "censor death", "noevent died"),
    *("diseasefree recurred", "norecurrence recurrence", "norelapse relapse"),
    *("relapsefree relapsed", "noprogression progression", "progressionfree progressed"),
    "recurrencefree recurredprogressed",
)
_FLAG, _WORD = (
    {word: float(i) for pair in pairs for i, word in enumerate(pair.split())}
    for pairs in (_FLAGS, _WORDS)
)
_NUMBERED = re.compile(r"([01])\s*:(.+)")  # as cBioPortal writes it
_INVERSE_NAME = re.compile(r"\b(censor\w*|cnsr|alive|living|survived)\b")
_TIME_NAME = re.compile(
    r"\b(days?|weeks?|months?|years?|\w*time|duration|survival|os|pfs|pfi|dfs|dfi|dss|rfs|efs"
    r"|follow ?up|t\d)\b"
)
_OTHER_TIME_NAME = re.compile(r"\b(age|birth|old|pack|smok\w+|point|pseudotime|year of)\b")
_EVENT_NAME = re.compile(
    r"\b(events?|dead|death|died|deceased|vital|f?ustat|relaps\w+|recur\w+|progress\w+"
    r"|os|pfs|pfi|dfs|dfi|dss|rfs|efs)\b|^((surv\w*|patient) )?status$"
)


class FollowUp(NamedTuple):
    """A value for each sample. ``event`` is 1 or 0, and either it or ``time`` may be NaN."""

    time: np.ndarray
    event: np.ndarray
    covariates: dict[str, Annotation]
    columns: SurvivalColumns


def check_survival(dataset: Dataset, options: Options) -> None:
    """Raise ``InputError`` unless the columns that the options name, if any, can be used."""
    if columns := chosen_columns(dict(options)):
        read_follow_up(dataset.annotations, columns)


def chosen_columns(options: Mapping[str, Any]) -> SurvivalColumns | None:
    time, event = options.get("survival_time_from"), options.get("survival_event_from")
    covariates = options.get("survival_covariates_from") or []
    if time and event:
        return {"time": time, "event": event, "covariates": [*dict.fromkeys(covariates)]}
    if time or event or covariates:
        raise InputError(
            "Survival needs both survival_time_from and survival_event_from: the time, and whether "
            "it ended in the event or the sample was censored."
        )
    return None


def read_follow_up(annotations: Mapping[str, Annotation], columns: SurvivalColumns) -> FollowUp:
    names = [columns["time"], columns["event"], *columns["covariates"]]
    for name in names:
        if name not in annotations:
            known = f"The annotations are {quoted(annotations, 20)}." if annotations else None
            raise InputError(
                f"Survival needs the annotation {name!r:.80}, which the data set lacks. "
                + (known or "It has none: give the clinical table as annotations.")
            )
        if names.count(name) > 1:
            raise InputError(
                f"{name!r:.80} is named twice. The time, the event and each covariate must be "
                "different columns."
            )
    time, event = _times(names[0], annotations[names[0]]), _events(names[1], annotations[names[1]])
    if np.isnan(time + event).all():
        raise InputError(
            f"No sample has both a time in {names[0]!r:.80} and an event in {names[1]!r:.80}. "
            "Check that the table's IDs are those of the views."
        )
    covariates = {name: _covariate(name, annotations[name]) for name in names[2:]}
    return FollowUp(time, event, covariates, columns)


def likely_columns(annotations: Mapping[str, Annotation]) -> tuple[list[str], list[str]]:
    """Those that look like times and like events, by name and by value, if there are both."""
    times, events = [], []
    for name, values in annotations.items():
        words = _words(name)
        could_be_time = _TIME_NAME.search(words) and not _OTHER_TIME_NAME.search(words)
        could_be_event = _EVENT_NAME.search(words) or _INVERSE_NAME.search(words)
        if not (could_be_time or could_be_event):
            continue
        numbers = _numbers(values)
        levels = _levels(values) if numbers is None else np.unique(numbers[~np.isnan(numbers)])
        if could_be_event and len(levels) == 2:
            events.append(name)
        elif could_be_time and numbers is not None and len(levels) > 5:
            times.append(name)
    return (times, events) if times and events else ([], [])


def likely_pair(annotations: Mapping[str, Annotation]) -> SurvivalColumns | None:
    """Of several, the first whose names have most in common, such as OS_MONTHS and OS_STATUS."""
    times, events = likely_columns(annotations)

    def kinship(pair: tuple[str, str]) -> tuple[int, bool]:
        one, other = ({*_words(name).split()} for name in pair)
        order = [*annotations]
        return len(one & other), abs(order.index(pair[0]) - order.index(pair[1])) == 1

    pair = max(((time, event) for time in times for event in events), key=kinship, default=None)
    return {"time": pair[0], "event": pair[1], "covariates": []} if pair else None


def _times(name: str, values: Annotation) -> np.ndarray:
    if (times := _numbers(values)) is None:
        texts = [level for level in _levels(values) if _numbers([level]) is None]
        raise InputError(
            f"The time {name!r:.80} holds {quoted(texts, 3)}. Give numbers, such as the days from "
            "the diagnosis to the event or to the last follow-up."
        )
    if (wrong := (times < 0) | np.isinf(times)).any():
        raise InputError(
            f"The time {name!r:.80} is negative or infinite for {wrong.sum():,} sample(s), as in "
            f"{times[wrong][0]:g}. Correct those, or leave their cells empty to leave them out."
        )
    return times


def _events(name: str, values: Annotation) -> np.ndarray:
    if isinstance(values, np.ndarray):
        numbers = np.unique(values[~np.isnan(values)]).tolist()
        _event_codes(name, [*map(as_text, numbers)])
        return values
    codes = _event_codes(name, _levels(values))
    return np.array([codes.get(value, np.nan) for value in values])


def _event_codes(name: str, levels: Sequence[str]) -> dict[str | None, float]:
    codes: dict[str | None, float] = {}
    for level in levels:
        text = level.strip().lower()
        numbered = _NUMBERED.fullmatch(text)
        said = _WORD.get(re.sub("[^a-z0-9]", "", numbered[2] if numbered else text))
        flag = _FLAG.get(numbered[1] if numbered else text)
        if len(meanings := {said, flag} - {None}) != 1:
            raise InputError(
                f"The event {name!r:.80} holds {quoted(levels, 4)}, which leaves unclear who had "
                "the event. Write 1 for the event and 0 for a censored sample, or TRUE/FALSE or "
                "Dead/Alive."
            )
        if said is None and not numbered and _INVERSE_NAME.search(_words(name)):
            raise InputError(
                f"The name of the event {name!r:.80} suggests that 1 or TRUE marks the samples "
                "without the event. Give a column such as 'event', in which it marks the others."
            )
        codes[level] = float(meanings == {1.0})
    return codes


def _covariate(name: str, values: Annotation) -> Annotation:
    if (numbers := _numbers(values)) is not None:
        return np.where(np.isfinite(numbers), numbers, np.nan)
    if len(levels := {*_levels(values)}) > _MOST_LEVELS:
        raise InputError(
            f"The covariate {name!r:.80} is text with {len(levels):,} levels, such as "
            f"{quoted(sorted(levels)[-2:])}. Give numbers, or merge it into {_MOST_LEVELS} levels "
            "or fewer."
        )
    return [value if value in levels else None for value in values]


def _numbers(values: Annotation) -> np.ndarray | None:
    """Text counts too, if it is numbers among marks such as [Not Available]."""
    if isinstance(values, np.ndarray):
        return values
    try:
        numbers: dict[str | None, float] = {level: float(level) for level in _levels(values)}
    except ValueError:
        return None
    return np.array([numbers.get(value, np.nan) for value in values])


def _levels(values: Iterable[str | None]) -> list[str]:
    known = (value for value in dict.fromkeys(values) if value is not None)
    return [value for value in known if not _UNKNOWN.fullmatch(value.strip())]


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()
