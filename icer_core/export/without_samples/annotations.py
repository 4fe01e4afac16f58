"""Tables of annotations and survival, less what they say of one or two samples or of a person."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import median
from typing import Any, NamedTuple

from icer_core.evidence.colouring import FEWEST_ALIKE
from icer_core.export.without_samples.texts import HIDDEN
from icer_core.reports.annotations import Association
from icer_core.reports.findings import Findings
from icer_core.reports.survival import Survival

# These match the last words of an annotation's name, written in lower case with spaces between.
_PERSON = "pat(ient)?|pt|subj(ect)?|participant|individual|donor|person|sample|specimen"
_IDENTIFIER = re.compile(
    rf"(.* )?(({_PERSON})s? ?(id|name|no|nr|num|number|code)?|(case|record) ?(id|no|nr|number)"
    r"|id|identifier|ident|uuid|barcode|mrn|record|accession|(first|last|full|sur|given) ?name)"
    r"|name|pid|usubjid|subjid"
)
_GROUP = "batch|plate|run|lane|chip|site|cent(er|re)|study|project|cluster|class|(sub)?type|group"
_OF_A_GROUP = re.compile(rf"(.* )?({_GROUP}) id")
# A word that says what its levels are, however they look.
_NO_PEOPLE = re.compile(
    rf"\b({_GROUP}|file|hospital|tissue|stage|grade|year|date|day|time(point)?)\b"
)
_FULL_NAME = re.compile(r"[^\W\d_]{2,},? [^\W\d_]{2,}")
_DIGITS = re.compile(r"\d+")
_LONG_NUMBER = re.compile(r"\d{3}|[^\W\d_]\W?\d\d")  # as in 1042 or P07, but not in a dose of 10
_MANY_CODES = 6  # stages and grades such as T1 to T4 are fewer
_POOLED = re.compile(r"\(([\d,]+) rarer levels?\)")
# Ten or more levels of up to five samples each are mostly people, each with a few biopsies.
_MANY_LEVELS, _SAMPLES_OF_A_PERSON = 10, 5
_FEWEST_FOR_QUARTILES = 10  # three quantiles of fewer values give away a good part of them


class Levels(NamedTuple):
    """An ``association`` as it is shown, and the ``names`` that its shown levels have there."""

    association: dict[str, Any]
    names: dict[str, str]


def hide_levels(
    association: Association, findings: Findings, ids: set[str], small: set[int]
) -> Levels:
    """The ``small`` clusters get None in each row."""
    concentrated = [c for c in association["concentrated"] if c["cluster"] not in small]
    n_missing, quartiles = association["n_missing"], None
    if association["kind"] == "categorical":
        by_cluster, names = _counts(association, ids, small)
    elif _is_numeric_id(association, ids):
        by_cluster, names = {"median": [None] * len(association["by_cluster"]["median"])}, {}
    else:
        by_cluster = {"median": _medians(association, findings)}
        quartiles = _quartiles(association, findings)
        names = {end: end for c in concentrated for end in c["levels"]}
    renamed = [
        {**c, "levels": [names.get(level, HIDDEN) for level in c["levels"]]} for c in concentrated
    ]
    shown = {
        **association,
        "by_cluster": by_cluster,
        "concentrated": renamed,
        "n_missing": n_missing and [None if k in small else n for k, n in enumerate(n_missing)],
        "quartiles": quartiles,
    }
    return Levels(shown, names)


def shown_level(
    levels: Mapping[str, Levels], annotation: str | None, level: str | None
) -> str | None:
    """Hidden unless the annotation's table has a row for it."""
    names = levels[annotation].names if annotation and annotation in levels else {}
    return None if level is None else names.get(level, HIDDEN)


def hide_in_survival(survival: Survival, levels: Mapping[str, Levels]) -> dict[str, Any]:
    """With the covariates' levels as the annotations' tables show them."""
    ratios = [
        {
            **ratio,
            "level": shown_level(levels, ratio["covariate"], ratio["level"]),
            "reference": shown_level(levels, ratio["covariate"], ratio["reference"]),
        }
        for ratio in survival["covariate_ratios"]
    ]
    return {**_without_tiny_curves(survival), "covariate_ratios": ratios}


def _without_tiny_curves(survival: Survival) -> Survival:
    """The curve of one or two samples is their own times and events.

    The totals, the end of the axis and the note on clusters with no event would give those away.
    """
    tiny = [c["cluster"] for c in survival["curves"] if c["n_samples"] < FEWEST_ALIKE]
    if not tiny:
        return survival
    curves = [c for c in survival["curves"] if c["cluster"] not in tiny]
    last = max((c["time"][-1] for c in curves), default=0)
    ticks = [time for time in survival["risk_times"] if time <= last]
    notes = [note for note in survival["notes"] if "no hazard ratio for cluster" not in note]
    notes.append(
        f"This report leaves out cluster(s) {', '.join(map(str, tiny))}, where fewer than "
        f"{FEWEST_ALIKE} samples have a time and an event."
    )
    return {
        **survival,
        "n_samples": sum(c["n_samples"] for c in curves),
        "n_events": sum(c["n_events"] for c in curves),
        "risk_times": ticks,
        "curves": [{**c, "numbers_at_risk": c["numbers_at_risk"][: len(ticks)]} for c in curves],
        "hazard_ratios": [r for r in survival["hazard_ratios"] if r["cluster"] not in tiny],
        "notes": notes,
    }


def _counts(
    association: Association, ids: set[str], small: set[int]
) -> tuple[dict[str, list[Any]], dict[str, str]]:
    """Rare levels are counted together, and those that identify someone get numbers for names."""
    common: dict[str, list[Any]] = {}
    rare, n_rare = [], 0
    for level, stored in association["by_cluster"].items():
        counts = [None if k in small else count for k, count in enumerate(stored)]
        if pooled := _POOLED.fullmatch(level):
            rare.append(counts)
            n_rare += int(pooled[1].replace(",", ""))
        elif _total(counts) < FEWEST_ALIKE:
            rare.append(counts)
            n_rare += 1
        else:
            common[level] = counts
    names = {level: level for level in common}
    if _identifies(association["annotation"], common, ids):
        # By their counts, since the stored order is that of the names.
        ordered = sorted(common, key=common.__getitem__, reverse=True)
        names = {level: f"level {i}" for i, level in enumerate(ordered, 1)}
    table = {name: common[level] for level, name in names.items()}
    if rare:
        title = "(1 rarer level)" if n_rare == 1 else f"({n_rare:,} rarer levels)"
        columns = enumerate(zip(*rare, strict=True))
        table[title] = [None if k in small else _total(column) for k, column in columns]
    return table, names


def _total(counts: Iterable[float | None]) -> float:
    return sum(count for count in counts if count is not None)


def _identifies(name: str, counts: Mapping[str, list[Any]], ids: set[str]) -> bool:
    """By its name, or by levels that are many and small, look like people, or are in an ID."""
    if is_named_as_id(name) or not ids.isdisjoint(counts):
        return True
    if len(counts) >= _MANY_LEVELS and median(map(_total, counts.values())) <= _SAMPLES_OF_A_PERSON:
        return True
    if counts and not _NO_PEOPLE.search(_words(name)) and _look_like_people([*counts]):
        return True
    # As P07 is in P07-T1. A plain word or a small number there is rather a tissue or a replicate.
    codes = [level for level in counts if not level.isalpha() and len(level) > 2]
    every_id = "\n".join(ids)
    return any(code in every_id for code in codes)


def _look_like_people(levels: list[str]) -> bool:
    """Full names, or codes that differ only in their numbers."""
    if all(level.istitle() and _FULL_NAME.fullmatch(level) for level in levels):
        return True
    shapes = {_DIGITS.sub("0", level) for level in levels}
    # Cases and controls often have a prefix each.
    if len(shapes) > len(levels) / 2 or not all(map(_DIGITS.search, levels)):
        return False
    many = len(levels) >= _MANY_CODES and shapes != {"0"}
    return many or all(map(_LONG_NUMBER.search, levels))


def _is_numeric_id(association: Association, ids: set[str]) -> bool:
    """A median of record numbers is one of them."""
    medians = [f"{x:.0f}" for x in association["by_cluster"]["median"] if x is not None]
    return is_named_as_id(association["annotation"]) or not ids.isdisjoint(medians)


def is_named_as_id(name: str) -> bool:
    words = _words(name)
    return bool(_IDENTIFIER.fullmatch(words)) and not _OF_A_GROUP.fullmatch(words)


def _words(name: str) -> str:
    split_at_capitals = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[a-z0-9]+", split_at_capitals.lower()))


def _quartiles(association: Association, findings: Findings) -> list[list[float] | None] | None:
    quartiles, n_missing = association["quartiles"], association["n_missing"]
    if quartiles is None or n_missing is None:
        return None
    sizes = {c["cluster"]: c["size"] for c in findings["clusters"]}
    return [
        own if sizes.get(k, 0) - n_missing[k] >= _FEWEST_FOR_QUARTILES else None
        for k, own in enumerate(quartiles)
    ]


def _medians(association: Association, findings: Findings) -> list[float | None]:
    """Of the clusters in which enough samples are sure to have a value.

    The findings do not count those. The map shows some or all of them, and a cluster cannot have
    more gaps than the annotation has.
    """
    scatter, sizes = findings["scatter"], {c["cluster"]: c["size"] for c in findings["clusters"]}
    values = scatter["annotations"].get(association["annotation"], [])
    on_map = Counter(k for k, x in zip(scatter["labels"], values, strict=False) if x is not None)
    n_gaps = sum(sizes.values()) - association["n_samples"]
    return [
        value if max(on_map[k], sizes.get(k, 0) - n_gaps) >= FEWEST_ALIKE else None
        for k, value in enumerate(association["by_cluster"]["median"])
    ]
