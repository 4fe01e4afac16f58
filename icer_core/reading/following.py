"""A plan that was made earlier, and which of its entries is for which of today's files.

A user's plan is followed to the letter. A model's settles whatever would be a guess, but new
samples may be written otherwise than its own were, so what they show for certain goes first.
An entry with neither a format nor features was not made by reading a file. It is an edit, and
is laid over the rest of the user's plan or over the model's.
"""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from icer_core.data.matching import Layout
from icer_core.data.names import words_in
from icer_core.data.parts import grouped
from icer_core.options import NONE
from icer_core.reading.file import File
from icer_core.reading.plan import DECISIONS, certain, given, new_entry
from icer_core.reports.plans import Entry

Place: TypeAlias = tuple[str, str | None]  # a file, and a part of it or None

OPENING = ("encoding", "delimiter", "header_row", "decimal")
SAMPLE_FILES = "a file for each sample"  # the format of the table that is made of such files
UNRECORDED = ("stack", "mask_from")  # which the reader records as names of views and as roles
_SHOWN_BY_NEW_FILES = (*OPENING, "id_column", "samples_in", "columns", "layer", *UNRECORDED)


class EarlierPlan:
    """The user's entries, or without any the model's."""

    def __init__(self, entries: list[Entry], fitted: Layout | None) -> None:
        self.is_users = bool(entries)
        self.entries = entries or _entries_of_model(fitted)
        self._by_place = {(entry["file"], entry["part"]): entry for entry in self.entries}
        self._features = fitted.columns if fitted else {}
        self._planned_file: dict[str, str] = {}
        self._matched_by_name: set[str] = set()
        self._recognised: dict[Place, Entry] = {}
        self._for_any = new_entry("")
        if fitted and "reader" not in fitted.read_with:
            self._for_any["decisions"]["match_ids"] = certain("exact", "0.1.0 changed no IDs.")

    def match_names(self, files: Mapping[tuple[str, ...], str]) -> None:
        """``files`` gives each file's name in a plan by all that an option may call it."""
        planned = dict.fromkeys(entry["file"] for entry in self.entries)
        by_stem = {stem_of(name): name for name in planned if name not in files.values()}
        by_stem |= {name: name for name in by_stem.values()}
        for aliases, file in files.items():
            alike = [by_stem[alias] for alias in aliases if alias in by_stem]
            if file in planned or alike:
                self._planned_file[file] = file if file in planned else alike[0]
                self._matched_by_name.add(self._planned_file[file])

    def knows(self, file: str) -> bool:
        return file in self._planned_file

    def entry(self, place: Place) -> Entry:
        """A part that its file lacked goes by its own name, as a sheet that was a file."""
        file, part = place
        own = self._by_place.get((self._planned_file.get(file, ""), part))
        if found := self._recognised.get(place) or own:
            return found
        if part is None or (self.is_users and self.knows(file)):
            return self._for_any
        named = (e for e in self._free() if part == (e["part"] or stem_of(e["file"])))
        return next(named, self._for_any)

    def settled(self, place: Place) -> tuple[dict[str, Any], dict[str, Any]]:
        """The decisions that hold whatever the file shows, and likewise the use of each name."""
        entry = self.entry(place)
        values: dict[Any, Any] = {
            key: decision["value"]
            for key, decision in entry["decisions"].items()
            if self.is_users
            or key == "view"
            or (decision["basis"] == "given" and key not in _SHOWN_BY_NEW_FILES)
        }
        if "delimiter" in values and _suffix(entry["file"]) not in ("", _suffix(place[0])):
            del values["delimiter"]
        if not self.is_users and values.get("role") in ("view", "long"):
            del values["role"]
        uses = entry["names"].items()
        return values, {
            name: x["value"] for name, x in uses if self.is_users or x["basis"] == "given"
        }

    def candidates(self) -> list[Entry]:
        """An entry for each way in which the tables of the plan are opened."""
        tables = [e for e in self._free() if e["features"] and e["format"] != SAMPLE_FILES]
        return list({repr(opening(entry)): entry for entry in tables}.values())

    def find(self, file: str, names: Collection[str], merged: bool = False) -> Entry | None:
        """The entry whose features these are. Among several, the file's own name decides."""
        ranks = []
        for entry in self._free():
            own = set(entry["features"]).union(self._features.get(view_of(entry), ()))
            shared = len(own.intersection(names))
            # Another cohort may lack most features, but one name in common is chance.
            is_many = 4 * shared >= min(len(own), len(names)) and shared >= min(2, len(own))
            if shared and is_many and (merged or entry["format"] != SAMPLE_FILES):
                overlap = (shared / len(own), shared) if self.is_users else ()
                ranks.append(((_n_shared_words(file, entry), overlap), entry))
        return _only_best(ranks)

    def find_unnamed(self, file: str, files: Collection[str]) -> Entry | None:
        """Of the entries with no features, the one that is called more like it than other files."""
        with_features = {entry["file"] for entry in self.entries if entry["features"]}
        free = [entry for entry in self._free() if entry["file"] not in with_features]
        if free and len(files) == len({entry["file"] for entry in self.entries}) == 1:
            return free[0]
        ranks = []
        for entry in {entry["file"]: entry for entry in reversed(free)}.values():
            count = _n_shared_words(file, entry)
            if count and count == max(_n_shared_words(other, entry) for other in files):
                ranks.append((count, entry))
        return _only_best(ranks)

    def bind(self, place: Place, entry: Entry, is_whole_file: bool = False) -> None:
        """From now on the file goes by this entry's file, and the place by the entry itself."""
        self._planned_file.setdefault(place[0], entry["file"])
        if not is_whole_file:
            self._recognised[place] = entry

    def unbind(self, file: str) -> None:
        self._planned_file.pop(file, None)
        self._recognised = {k: entry for k, entry in self._recognised.items() if k[0] != file}

    def _free(self) -> list[Entry]:
        """An entry of a user's is for one file. A model's view may come in several."""
        if not self.is_users:
            return self.entries
        taken = set(map(id, self._recognised.values()))
        free = (entry for entry in self.entries if entry["file"] not in self._matched_by_name)
        return [entry for entry in free if id(entry) not in taken]


def earlier_plans(plan: Mapping[str, Any] | None, fitted: Layout | None) -> tuple[EarlierPlan, ...]:
    """The plan to follow, and the edits to it."""
    entries: list[Entry] = plan["files"] if plan else []
    read = {entry["file"] for entry in entries if entry["format"] or entry["features"]}
    by_kind = grouped(entries, lambda entry: entry["file"] in read)
    return EarlierPlan(by_kind.get(True, []), fitted), EarlierPlan(by_kind.get(False, []), None)


def opening(entry: Entry) -> list[Any]:
    """What must be known before a table can be opened."""
    decided = [entry["decisions"][key] for key in OPENING if key in entry["decisions"]]
    ignored = [name for name, use in entry["names"].items() if use["value"] == "ignored"]
    return [*((own["value"], own["basis"] == "given") for own in decided), *ignored]


def view_of(entry: Entry) -> str:
    return str(entry["decisions"]["view"]["value"]) if "view" in entry["decisions"] else ""


def _entries_of_model(fitted: Layout | None) -> list[Entry]:
    """A model of 0.2.0 has no plan, but the options that were given by name."""
    if fitted is None:
        return []
    if "plan" in fitted.read_with:
        return list(fitted.read_with["plan"]["files"])
    entries = []
    for name, options in fitted.read_with.get("options", {}).items():
        entry = new_entry(name)
        entry["features"] = fitted.features(name) or [] if name in fitted.view_names else []
        for key, value in options.items():
            if key in ("ignore", "keep"):
                use = given("data" if key == "keep" else "ignored")
                entry["names"] |= dict.fromkeys(value, use)
            elif key == "mask_from" and value != NONE:
                entries.append(new_entry(name, value) | {"decisions": {"role": given("mask")}})
            elif key in DECISIONS:
                entry["decisions"][key] = given(value[0] if key == "id_column" else value)
        entries.append(entry)
    return entries


def _only_best(ranks: Iterable[tuple[Any, Entry]]) -> Entry | None:
    """The entry that ranks highest, unless that of another view ranks as high."""
    ranks = list(ranks)
    top = max((rank for rank, _ in ranks), default=None)
    best = [entry for rank, entry in ranks if rank == top]
    views = {view_of(own) or own["file"] for own in best if view_of(own) or not own["part"]}
    return best[0] if best and len(views) < 2 else None


def _n_shared_words(file: str, entry: Entry) -> int:
    planned = f"{stem_of(entry['file'])} {entry['part'] or ''}"
    return len(set(words_in(stem_of(file).casefold())) & set(words_in(planned.casefold())))


def stem_of(name: str) -> str:
    folder, slash, base = name.rpartition("/")
    return folder + slash + File(Path(), base).base_stem


def _suffix(name: str) -> str:
    return File(Path(), name).suffix if stem_of(name) != name else ""
