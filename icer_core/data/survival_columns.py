"""Annotations as a time, an event and covariates. They are checked before a job is queued."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.groups import column_names
from icer_core.data.parts import as_text, quoted
from icer_core.errors import InputError
from icer_core.options import Options
from icer_core.reports.survival import AskedColumns, SurvivalColumns

_MOST_LEVELS = 20
_UNKNOWN = re.compile(
    r"|'?[-.?]+|n/?a|nan|null|unknown|missing|not (available|applicable|reported|evaluated)|\[.*\]",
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
INVERSE_NAME = re.compile(r"\b(censor\w*|cnsr|alive|living|survived)\b")
# Gaps bias the curves if the dead, or the living, keep under this part of what the others keep.
# It must be beyond doubt, unless they keep next to nothing, which a small cohort shows less surely.
_KEPT, _KEPT_CHANCE = 0.75, 0.001
_NOTHING_KEPT, _NOTHING_KEPT_CHANCE = 0.1, 0.06
_FEWEST_GAPS = 3  # one or two gaps are a slip, and no pattern

_ONE_OR_TWO = "Give one, or two: the time of the event, and that of the last follow-up."
_GIVE_PAIR = (
    "Give two time columns, the event's and the last follow-up's, as in "
    "days_to_death,days_to_last_follow_up (in Python, as a data frame), or fill in the times."
)
_FILL = "Fill in their times, or give other columns: the event's time, then the last follow-up."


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


def chosen_columns(options: Mapping[str, Any]) -> AskedColumns | None:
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


def columns_among(annotations: Mapping[str, Annotation], asked: AskedColumns) -> SurvivalColumns:
    times, event = column_names(asked["time"], annotations), asked["event"]
    return {
        "time": ",".join(times),
        "times": times,
        "event": event,
        "covariates": asked["covariates"],
    }


def outcome_names(columns: SurvivalColumns) -> list[str]:
    return [*columns["times"], columns["event"]]


def name_times(time: Any, default: str) -> dict[str, Any]:
    """A Python caller's time by name: one column, or two as a data frame, a pair or an array."""
    if isinstance(time, Mapping) or hasattr(time, "columns"):
        named = [(str(name), values) for name, values in time.items()]
    elif getattr(time, "ndim", 1) == 2:
        named = [(default, values) for values in time.T]
    elif isinstance(time, list | tuple) and time and np.ndim(time[0]) == 1:
        named = [(_own_name(values, default), values) for values in time]
    else:
        named = [(_own_name(time, default), time)]
    if len(named) not in (1, 2):
        raise InputError(f"The time has {len(named):,} columns. {_ONE_OR_TWO}")
    if len(named) > len(dict(named)):
        return {default: named[0][1], "last_follow_up": named[1][1]}
    return dict(named)


def name_outcome(time: Any, event: Any) -> dict[str, Any]:
    """A Python caller's one or two times, and then the event, each under a name of its own."""
    times, name = name_times(time, "time"), _own_name(event, "event")
    while name in times:
        name += "_event"
    return times | {name: event}


def read_follow_up(annotations: Mapping[str, Annotation], asked: AskedColumns) -> FollowUp:
    columns = columns_among(annotations, asked)
    time_names, event_name = columns["times"], columns["event"]
    names = [*time_names, event_name, *columns["covariates"]]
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
    if len(time_names) not in (1, 2):
        raise InputError(f"The time names {len(time_names)} columns. {_ONE_OR_TWO}")
    event = _events(event_name, annotations[event_name])
    times = [_times(name, annotations[name]) for name in time_names]
    time = times[0] if len(times) == 1 else _joined(times[0], times[1], event)
    if (wrong := (time < 0) | np.isinf(time)).any():
        raise InputError(
            f"The time {columns['time']!r:.80} is negative or infinite for {wrong.sum():,} "
            f"sample(s), as in {time[wrong][0]:g}. Correct those, or leave their cells empty to "
            "leave them out."
        )
    if np.isnan(time + event).all():
        raise InputError(
            f"No sample has both a time in {columns['time']!r:.80} and an event in "
            f"{event_name!r:.80}. Check that the table's IDs are those of the views."
        )
    _check_time_gaps(time, event, columns["time"], len(times) > 1)
    _check_event_gaps(time, event, event_name)
    covariates = {name: _covariate(name, annotations[name]) for name in columns["covariates"]}
    return FollowUp(time, event, covariates, columns)


def _joined(first: np.ndarray, second: np.ndarray, event: np.ndarray) -> np.ndarray:
    """The event's time where it happened, and else the later of the two times.

    The event's is the ``first``, unless it is the ``second`` that most of the censored lack.
    """
    censored = event == 0
    if (first[censored] > 0).sum() > censored.sum() / 2 > (second[censored] > 0).sum():
        first, second = second, first
    return np.where(event == 1, first, np.fmax(first, second))


def _check_time_gaps(time: np.ndarray, event: np.ndarray, name: str, is_pair: bool) -> None:
    """Refuse gaps that follow the event. Some tables write 0 for a time that does not apply."""
    groups = {"censored samples": event == 0, "samples with the event": event == 1}
    rules = (
        ("empty", ~np.isnan(time), _KEPT, _KEPT_CHANCE),
        ("empty", ~np.isnan(time), _NOTHING_KEPT, _NOTHING_KEPT_CHANCE),
        ("empty or 0", time > 0, _NOTHING_KEPT, _KEPT_CHANCE),
    )
    for gap, kept, bar, chance in rules:
        for (who, own), (others_name, others) in permutations(groups.items()):
            gaps, other_gaps = int((own & ~kept).sum()), int((others & ~kept).sum())
            if gaps < _FEWEST_GAPS or not others.any():
                continue
            table = [[gaps, own.sum() - gaps], [other_gaps, others.sum() - other_gaps]]
            is_uneven = kept[own].mean() < bar * kept[others].mean()
            if is_uneven and stats.fisher_exact(table, "greater").pvalue < chance:
                raise InputError(
                    f"The time {name!r:.120} is {gap} for {gaps:,} of the {own.sum():,} {who}, "
                    f"but for {other_gaps:,} of the {others.sum():,} {others_name}. Without them "
                    f"the curves and the test would be false. {_FILL if is_pair else _GIVE_PAIR}"
                )


def _check_event_gaps(time: np.ndarray, event: np.ndarray, name: str) -> None:
    """Refuse an event that is written for one group only, with the other's cells left empty."""
    timed = event[~np.isnan(time)]
    gaps, codes = int(np.isnan(timed).sum()), np.unique(timed[~np.isnan(timed)])
    if len(codes) == 1 and gaps >= _FEWEST_GAPS and gaps > (1 - _KEPT) * len(timed):
        raise InputError(
            f"The event {name!r:.80} has one value only, and is empty for {gaps:,} of the "
            f"{len(timed):,} samples with a time. Write 1 for the event and 0 for a censored "
            "sample. Where it is not known, leave the time empty too."
        )


def _times(name: str, values: Annotation) -> np.ndarray:
    if (times := as_numbers(values)) is None:
        texts = [level for level in known_levels(values) if as_numbers([level]) is None]
        raise InputError(
            f"The time {name!r:.80} holds {quoted(texts, 3)}. Give numbers, such as the days from "
            "the diagnosis to the event or to the last follow-up."
        )
    return times


def _events(name: str, values: Annotation) -> np.ndarray:
    if isinstance(values, np.ndarray):
        numbers = np.unique(values[~np.isnan(values)]).tolist()
        _event_codes(name, [*map(as_text, numbers)])
        return values
    codes = _event_codes(name, known_levels(values))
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
        if said is None and not numbered and INVERSE_NAME.search(name_words(name)):
            raise InputError(
                f"The name of the event {name!r:.80} suggests that 1 or TRUE marks the samples "
                "without the event. Give a column such as 'event', in which it marks the others."
            )
        codes[level] = float(meanings == {1.0})
    return codes


def _covariate(name: str, values: Annotation) -> Annotation:
    if (numbers := as_numbers(values)) is not None:
        return np.where(np.isfinite(numbers), numbers, np.nan)
    if len(levels := {*known_levels(values)}) > _MOST_LEVELS:
        raise InputError(
            f"The covariate {name!r:.80} is text with {len(levels):,} levels, such as "
            f"{quoted(sorted(levels)[-2:])}. Give numbers, or merge it into {_MOST_LEVELS} levels "
            "or fewer."
        )
    return [value if value in levels else None for value in values]


def as_numbers(values: Annotation) -> np.ndarray | None:
    """Text counts too, if it is numbers among marks such as [Not Available]."""
    if isinstance(values, np.ndarray):
        return values
    try:
        numbers: dict[str | None, float] = {level: float(level) for level in known_levels(values)}
    except ValueError:
        return None
    return np.array([numbers.get(value, np.nan) for value in values])


def known_levels(values: Iterable[str | None]) -> list[str]:
    """In order of appearance, and without marks such as [Not Available]."""
    known = (value for value in dict.fromkeys(values) if value is not None)
    return [value for value in known if not _UNKNOWN.fullmatch(value.strip())]


def _own_name(values: Any, default: str) -> str:
    name = getattr(values, "name", None)
    return name if name and isinstance(name, str) else default


def name_words(name: str) -> str:
    """In lower case, with a space between them."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()
