"""A last look at what the user set: each option and each entry of a plan must have been used."""

from typing import Any, get_args

from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.options import EVERY_VIEW, NONE
from icer_core.reading.context import Reading
from icer_core.reading.following import UNRECORDED, Place
from icer_core.reading.options import LISTS, NAMES, OF_VIEWS, Setting
from icer_core.reading.plan import describe, given, new_plan
from icer_core.reports.plans import Entry, Plan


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
        if own.place in reading.entries and own.entry["decisions"].get("role") != given("ignored"):
            _record_given(own, set(held))
            _warn_of_carried(own, set(held))
    _check_entries(reading)
    return new_plan(reading.entries.values())


def _record_given(reading: Reading, held: set[str]) -> None:
    options, entry = reading.options, reading.entry
    # An ignored sheet or variable has an entry of its own.
    ignored = (name for name in options.ignore if (entry["file"], name) not in reading.entries)
    for use, names in (("ignored", ignored), ("data", options.keep)):
        for name in sorted(held.intersection(names)):
            entry["names"].setdefault(name, given(use))
    if options.labels_from and held:
        column = options.labels_from if options.labels_from in held else NONE
        reading.record("labels_from", given(column))
    for key in filter(reading.follows_plan, UNRECORDED if entry["part"] is None else ()):
        reading.record(key, given(getattr(options, key)))


def _warn_of_carried(reading: Reading, held: set[str]) -> None:
    if reading.earlier.is_users:
        return
    options, (carried, uses) = reading.options, reading.earlier.settled(reading.place)
    unasked = options.ignore & held - {s.value for s in reading.asked("ignore")}
    if ignored := sorted(name for name in unasked if uses.get(name) == "ignored"):
        reading.warn_of_carried("ignore", ",".join(ignored))
    for key in filter(reading.follows_plan, ("match_ids", "repeated_ids")):
        if carried.get(key) == getattr(options, key) not in ("auto", "refuse"):
            reading.warn_of_carried(key, carried[key])


def _check_entries(reading: Reading) -> None:
    plans = [plan for plan in (reading.earlier, reading.edits) if plan.is_users]
    followed = [(place, plan.entry(place)) for plan in plans for place in reading.entries]
    entries, used = [x for plan in plans for x in plan.entries], [x for _, x in followed]
    unused = [entry for entry in entries if entry not in used]
    if unused and unused == entries:
        files = dict.fromkeys(file for file, _ in reading.entries)
        raise InputError(
            f"The plan is for {quoted(dict.fromkeys(entry['file'] for entry in unused))}, and none "
            f'of {quoted(files)} has such a name or such features. Correct each entry\'s "file".'
        )
    if unused:
        shown = ", ".join(map(describe, unused[:5]))
        reading.warnings.append(f"Nothing in the files fits the plan's entry for {shown}.")
    for place, entry in followed:
        _check_names(entry, place, reading)


def _check_names(entry: Entry, place: Place, reading: Reading) -> None:
    held, where = reading.held_at(place), f"The plan's entry for {describe(entry)}"
    edit = reading.edits.entry(place)
    for key in NAMES:
        name = entry["decisions"].get(key, given(NONE))["value"]
        is_replaced = entry is not edit and key in edit["decisions"]
        if not (getattr(reading.given, key) or is_replaced) and name not in (NONE, *held):
            raise InputError(
                f"{where} takes the {key.removesuffix('_from')} from {name!r:.60}, which is not "
                f"there. Correct that, or set {key}=none.",
                suggest=[key],
            )
    # What the reader itself set aside in one cohort need not be in the next.
    uses = {name: x["value"] for name, x in entry["names"].items() if x["basis"] == "given"}
    if absent := [name for name, use in uses.items() if use != "data" and name not in held]:
        reading.warnings.append(f"{where} names {quoted(absent)}, which is not there.")
