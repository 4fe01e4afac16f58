"""A last look at what the user set: each option and each entry of a plan must have been used."""

from typing import Any, get_args

from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.options import EVERY_VIEW, NONE
from icer_core.reading.context import Reading
from icer_core.reading.options import LISTS, NAMES, OF_VIEWS, Setting
from icer_core.reading.plan import describe, given, new_plan
from icer_core.reports.plans import Plan


def check_options(reading: Reading) -> None:
    """Refuse an option that names nothing, which would otherwise do nothing in silence."""
    applied = {(s.option, s.written) for s in reading.settings if applies(s, reading)}
    for setting in reading.settings:
        if (setting.option, setting.written) in applied:
            continue
        if setting.option in (*LISTS, *NAMES):
            known = [name for held in reading.held.values() for name in held]
        else:
            known = [name for aliases in reading.held for name in aliases[:1]]
        raise InputError(
            f"{setting.option} names {setting.written!r:.60}, which is not in the files. They hold "
            f"{quoted(filter(None, dict.fromkeys(known)), most=12)}.",
            suggest=[setting.option],
        )


def applies(setting: Setting, reading: Reading) -> bool:
    option, scope, value, _ = setting
    if option == "view_kinds" and value != "mixed":  # the other kinds concern only the fit
        return True
    for aliases, held in list(reading.held.items()):
        stacks = reading.of(*aliases).stack_names() if option in OF_VIEWS else ()
        is_here = scope in (EVERY_VIEW, *aliases, *stacks)
        if is_here and (option not in (*LISTS, *NAMES) or value == NONE or value in held):
            return True
    return False


def check_role(roles: Any, reading: Reading) -> None:
    """Tables and arrays each have some roles that the other cannot have."""
    if reading.options.role not in (None, *get_args(roles)):
        raise InputError(
            f"The plan gives {describe(reading.entry)} the role {reading.options.role!r}, which it "
            f"cannot have. Choose among {', '.join(get_args(roles))}."
        )


def finish_plan(reading: Reading) -> Plan:
    """With the names that the user set, which count only where the files have them."""
    for aliases, held in list(reading.held.items()):
        own = reading.of(*aliases)
        if own.place in reading.entries:
            _record_names(own, set(held))
    if reading.earlier.is_users:
        _check_earlier_plan(reading)
    return new_plan(reading.entries.values())


def _record_names(reading: Reading, held: set[str]) -> None:
    options, entry = reading.options, reading.entry
    if entry["decisions"].get("role") == given("ignored"):
        return
    for use, names in (("ignored", options.ignore), ("data", options.keep)):
        for name in sorted(names & held):
            if use == "data" or (entry["file"], name) not in reading.entries:
                entry["names"].setdefault(name, given(use))
    if options.labels_from and held:
        column = options.labels_from if options.labels_from in held else NONE
        reading.record("labels_from", given(column))
    if reading.earlier.is_users:
        return
    if ignored := sorted(options.ignore & held - {s.value for s in reading.asked("ignore")}):
        reading.warn_of_carried("ignore", ",".join(ignored))
    for key in ("match_ids", "repeated_ids"):
        if reading.follows_plan(key) and getattr(options, key) != "refuse":
            reading.warn_of_carried(key, getattr(options, key))


def _check_earlier_plan(reading: Reading) -> None:
    earlier = reading.earlier
    followed = {place: earlier.entry(place) for place in reading.entries}
    unused = [entry for entry in earlier.entries if entry not in followed.values()]
    files = dict.fromkeys(file for file, _ in reading.entries)
    if unused and unused == earlier.entries:
        raise InputError(
            f"The plan is for {quoted(dict.fromkeys(entry['file'] for entry in unused))}, and none "
            f'of {quoted(files)} has such a name or such features. Correct each entry\'s "file".'
        )
    if unused:
        shown = ", ".join(map(describe, unused[:5]))
        reading.warnings.append(f"Nothing in the files fits the plan's entry for {shown}.")
    for place, entry in followed.items():
        held = reading.held_at(place)
        labels = entry["decisions"].get("labels_from", given(NONE))["value"]
        if labels not in (NONE, *held) and not reading.given.labels_from:
            raise InputError(
                f"The plan's entry for {describe(entry)} takes the labels from {labels!r:.60}, "
                "which is not there. Correct that, or set labels_from=none.",
                suggest=["labels_from"],
            )
        # What the reader itself set aside in one cohort need not be in the next.
        uses = {name: x["value"] for name, x in entry["names"].items() if x["basis"] == "given"}
        if absent := [name for name, use in uses.items() if use != "data" and name not in held]:
            reading.warnings.append(
                f"The plan's entry for {describe(entry)} names {quoted(absent)}, which is not "
                "there."
            )
