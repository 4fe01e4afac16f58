"""What one call of the reader carries from file to file, and where it makes each decision."""

import copy
import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from icer_core.data import names
from icer_core.data.inspection import SetAside
from icer_core.data.matching import Layout
from icer_core.data.parts import Part, grouped, quoted
from icer_core.errors import InputError, LimitError
from icer_core.options import EVERY_VIEW, NONE
from icer_core.reading.following import Place, earlier_plans, stem_of
from icer_core.reading.options import LISTS, NAMES, OF_VIEWS, ReadOptions, Setting
from icer_core.reading.plan import DECISIONS, certain, given, guess, new_entry
from icer_core.reports.plans import Axis, Decision, Entry

_N_FEATURES = 12  # from each end, which is as far in as a row or a column is set aside by its look


@dataclass
class Parts:
    """The parts that the files hold. ``given_labels`` come from a file given as labels.

    ``sample_maps`` are tables of text, with a sample's names in each row.
    """

    views: list[Part] = field(default_factory=list)
    labels: list[Part] = field(default_factory=list)
    given_labels: list[Part] = field(default_factory=list)
    masks: list[Part] = field(default_factory=list)
    annotations: list[Part] = field(default_factory=list)
    sample_maps: list[Part] = field(default_factory=list)

    def add_column(self, column: Part, reading: "Reading") -> None:
        """Add a column that describes the samples: as labels by its name, or as an annotation."""
        asked = reading.options.labels_from
        reading.register_names(column.name)
        if column.name == asked if asked else names.LABEL_COLUMN.fullmatch(column.name):
            reading.decide("labels_from", lambda: certain(column.name, "Its name says so."))
            self.labels.append(column)
        else:
            self.annotations.append(column)

    def split_off(self, view: Part, aside: Container[str]) -> Part:
        """The view without these features, which become annotations."""
        for j, name in enumerate(view.features or []):
            if name in aside:
                values = view.values[:, [j]]
                values = (values if isinstance(values, np.ndarray) else values.toarray())[:, 0]
                if not any(isinstance(cell, str) for cell in values.tolist()):
                    values = values.astype(float)
                self.annotations.append(replace(view.describing(name, values), is_spare=True))
        return view.without_features(aside)

    def with_rows(self) -> list[list[Part]]:
        """The lists of the parts that have a row per sample, the views first."""
        return [self.views, self.masks, self.labels, self.given_labels, self.annotations]


class Reading:
    """The options, the plan so far, and what the user will be told. See ``of``.

    Attributes
    ----------
    fitted : For new samples, the model's layout. No two of their views need share a sample.
    earlier : The plan that the user passed, or else the model's.
    edits : The user's bare entries, which are laid over that.
    entries : The plan that this reading makes.
    names : What an option may call the file or sheet at hand, the usual name first.
    place : What a plan calls it.
    held : By ``names``, those of the rows, columns and parts that an option could refer to.
    scratch : The folder for unpacked files. The default is the system's.
    temporary : Holds those files until the reading ends.
    """

    def __init__(
        self,
        given: ReadOptions,
        max_bytes: int | None,
        fitted: Layout | None = None,
        scratch: Path | None = None,
    ) -> None:
        self.given, self.max_bytes, self.fitted, self.scratch = given, max_bytes, fitted, scratch
        self.earlier, self.edits = earlier_plans(given.plan, fitted)
        self.entries: dict[Place, Entry] = {}
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.aside: list[SetAside] = []
        self.sizes: list[int] = []
        self.files: dict[tuple[str, ...], str] = {}
        self.settings: list[Setting] = list(given.settings(()))
        self.held: dict[tuple[str, ...], dict[str, None]] = {(): {}}
        self.temporary = ExitStack()
        self.names: tuple[str, ...] = ()
        self.place: Place = ("", None)
        self._aliases: set[str] = set()
        self._places: dict[tuple[str, ...], Place] = {(): self.place}

    def add_files(self, files: Mapping[tuple[str, ...], str]) -> None:
        """Each file's name in the plan, by all that an option may call it."""
        self.files.update(files)
        self._aliases.update(alias for aliases in files for alias in aliases)
        self._places.update({aliases: (file, None) for aliases, file in files.items()})
        self.settings[:] = self.given.settings(self._aliases)
        self.earlier.match_names(files)
        self.edits.match_names(files)

    def of(self, *aliases: str) -> Self:
        """The same reading, at the file, or the sheet or view within it, that has these names."""
        own = copy.copy(self)
        own.__dict__.pop("options", None)
        own.names = tuple(dict.fromkeys((*aliases, *self.names)))
        self.held.setdefault(own.names, {})
        if own.names not in self._places:
            ends = (aliases[i:] for i in range(len(aliases)))
            outer = next((end for end in ends if end in self._places), self.names)
            place = self._places.get(outer, self.place)
            is_part = bool(aliases) and aliases[0] not in outer
            self._places[own.names] = (place[0], aliases[0]) if is_part else place
        own.place = self._places[own.names]
        return own

    def at(self, part: Part) -> Self:
        """The same reading, at the table, variable or assay that gave this view."""
        return self.of(part.variable or part.name, part.name, *part.source)

    @property
    def file(self) -> str:
        """What a message puts before ``=`` in an option for the file at hand."""
        return self.names[0]

    @property
    def entry(self) -> Entry:
        return self.entries.setdefault(self.place, new_entry(*self.place))

    @cached_property
    def options(self) -> Any:
        """What is settled here, by an option or else by the earlier plan. The rest is None."""
        planned, uses = self.earlier.settled(self.place)
        for place in ((self.place[0], None), self.place):  # a file's edit holds for its parts too
            edited, names = self.edits.settled(place)
            planned |= {k: x for k, x in edited.items() if k != "view" or place == self.place}
            uses |= names
        values = {key: planned.get(key) for key in (*DECISIONS, *ReadOptions.model_fields)}
        for option in self.given.model_fields_set - {"plan", *LISTS}:
            if asked := self.asked(option):
                values[option] = asked[0].value
            elif option in NAMES and self._is_asked_elsewhere(option):
                values[option] = NONE
        # As a way to match IDs, auto is a rule. Anywhere else it leaves the decision open.
        values |= {key: None for key, x in values.items() if x == "auto" and key != "match_ids"}
        return SimpleNamespace(**values | self._names(uses))

    def _is_asked_elsewhere(self, option: str) -> bool:
        """What was asked of another file is not to be had from this one."""
        return any(own.option == option and own.value != NONE for own in self.settings)

    def _names(self, uses: Mapping[str, str]) -> dict[str, Any]:
        """The options that list names. A file's own views replace those for every file."""
        views, ignore, keep, id_columns = ([s.value for s in self.asked(x)] for x in LISTS)
        own_views = [s.value for s in self.asked("views") if s.scope != EVERY_VIEW]
        planned = grouped(uses, uses.get)
        return {
            "views": own_views or views,
            "id_columns": id_columns,
            "ignore": set(planned.get("ignored", ())).difference(keep).union(ignore),
            "keep": {*keep, *planned.get("data", ())},
            "aside": set(planned.get("aside", ())).difference(keep),
        }

    def asked(self, option: str) -> list[Setting]:
        """The settings of an option that apply here, the most particular first."""
        if not (own := [setting for setting in self.settings if setting.option == option]):
            return []
        scopes = [*self.names, *(self.stack_names() if option in OF_VIEWS else ()), EVERY_VIEW]
        return [s for scope in dict.fromkeys(scopes) for s in own if s.scope == scope]

    def is_asked_of_all(self, option: str) -> bool:
        """Whether it was set for every file, and so need not fit the one at hand."""
        return [setting.scope for setting in self.asked(option)] == [EVERY_VIEW]

    def stack_names(self) -> Iterator[str]:
        """What a stack of this file and others may be called: rna, for rna_1 or batch2_rna."""
        for name in (name for name in self.names if "/" not in name or name == self.file):
            words = *re.split(r"[\W_]+", name), re.sub(r"[\W_]*\d+$|[\W_][^\W_]+$", "", name)
            yield from (word for word in words if word not in self._aliases)

    def follows_plan(self, key: str) -> bool:
        """Whether this is settled by a plan, which may have been made for other files."""
        return getattr(self.options, key) is not None and not self.asked(key)

    def decide(
        self,
        key: str,
        weigh: Callable[[], Decision],
        shown: Decision | None = None,
        among: Container[Any] | None = None,
    ) -> Any:
        """The value that is settled. Only if there is none is the evidence weighed.

        For new samples, ``shown`` is what the model's features show, and ``among`` are the values
        that could apply to this file.
        """
        if (value := getattr(self.options, key)) is not None:
            return self.record(key, given(value))
        earlier = None if self.earlier.is_users else self.as_in_fit(key)
        if shown or not earlier or (among is not None and earlier["value"] not in among):
            return self.record(key, shown or weigh())
        return self.record(key, self._carried(key, earlier, weigh))

    def as_in_fit(self, key: str) -> Decision | None:
        return self.earlier.entry(self.place)["decisions"].get(key)

    def _carried(self, key: str, earlier: Decision, weigh: Callable[[], Decision]) -> Decision:
        """A model's decision replaces a guess or a refusal. The user's replaces more."""
        try:
            found = weigh()
        except InputError:
            found = None
        carried = certain(earlier["value"], "The model's own file was read so.")
        if found and found["value"] == earlier["value"]:
            return carried
        # Nobody gives an encoding or a decimal mark but where the file fails to show its own.
        was_overruled = earlier["basis"] == "given" and key not in ("encoding", "decimal")
        if found and found["basis"] == "certain" and not was_overruled and key != "samples_in":
            return found
        if earlier["basis"] == "given" or not found:
            self.warn_of_carried(key, earlier["value"])
        return carried

    def warn_of_carried(self, key: str, value: Any) -> None:
        entry = self.earlier.entry(self.place)
        self.warnings.append(
            f"{key}={value!s:.200} carried over from the fit, where it held for "
            f"{entry['part'] or stem_of(entry['file'])!r}. Set it anew if this file is written "
            "otherwise."
        )

    def record(self, key: str, decision: Decision) -> Any:
        """Put it in the plan, unless that has one already. A guess gets a warning."""
        self.entry["decisions"].setdefault(key, decision)
        if decision["basis"] == "guess":
            self.warnings.append(decision["reason"])
        return decision["value"]

    def record_features(self, features: list[str], axis: Axis | None = None) -> None:
        """Keep some of the names by which the file at hand can be known."""
        ends = [*self.entry["features"], *features[:_N_FEATURES], *features[-_N_FEATURES:]]
        self.entry["features"] = list(dict.fromkeys(filter(None, ends)))
        self.entry["features_in"] = axis

    def recognise(self, features: Collection[str], is_whole_file: bool = False) -> Self:
        """The same reading, by the earlier plan's entry for these features if none has its name."""
        earlier, (file, part) = self.earlier, self.place
        entry = earlier.entry(self.place)
        if not entry["file"] and not (part is None and earlier.knows(file)):
            entry = earlier.find(part or file, features, merged=True) or entry
        if entry["file"]:
            earlier.bind(self.place, entry, is_whole_file)
        return self.of()

    def unexpected(self, features: Iterable[str], view: str | None = None) -> list[str]:
        """Those that neither the model nor the user's plan has as features.

        A model that knows the features of this ``view`` only by their place expects them all.
        """
        if self.fitted and view in self.fitted.view_names and not self.fitted.features(view or ""):
            return []
        planned = self.earlier.entry(self.place)["features"] if self.earlier.is_users else []
        known, aside = self.fitted.all_columns if self.fitted else (), self.options.aside
        return [x for x in features if x not in known and (x not in planned or x in aside)]

    def remembered(self, key: str) -> Any:
        return self.fitted.read_with.get(key, {}) if self.fitted else {}

    def check_size(self, what: str, n_bytes: int) -> None:
        """Refuse ``n_bytes`` more if they exceed the limit. ``count_bytes`` also adds them."""
        if self.max_bytes is not None and (total := sum(self.sizes) + n_bytes) > self.max_bytes:
            raise LimitError(
                f"With {what} the data takes {total:,} bytes once decoded, and the limit is "
                f"{self.max_bytes:,}. Send fewer samples or features."
            )

    def count_bytes(self, what: str, n_bytes: int) -> None:
        self.check_size(what, n_bytes)
        self.sizes[:] = [sum(self.sizes) + n_bytes]

    def register_names(self, *aliases: str) -> None:
        """Remember names that an option could refer to."""
        self.held[self.names].update(dict.fromkeys(aliases))

    def held_at(self, place: Place) -> set[str]:
        """The names that it holds, which for a file include those in its parts."""
        places = ((self._places[own], held) for own, held in self.held.items())
        return {x for own, held in places if place in (own, (own[0], None)) for x in held}

    def place_of(self, name: str) -> Place | None:
        """What a plan calls the file, sheet or variable that an option calls so."""
        return next((own for names, own in self._places.items() if names[:1] == (name,)), None)

    def ignores(self, *aliases: str) -> bool:
        """Whether the user leaves out the row, column or variable that goes by these names."""
        self.register_names(*aliases)
        if ignored := not self.options.ignore.isdisjoint(aliases):
            self.notes.append(f"{aliases[0]!r} was ignored, as asked.")
        return ignored

    def ignored_among(self, present: Collection[str]) -> set[str]:
        options = self.options
        named = (options.keep | options.ignore | options.aside).intersection(present)
        return {name for name in sorted(named) if self.ignores(name)}

    def leaves_out(self, *aliases: str) -> bool:
        """Whether the user leaves out the whole of what is at hand, which goes by these names.

        In ``ignore=diet=diet`` the second name is a column's.
        """
        self.register_names(*aliases)
        own = self.names if self.place[1] is None else aliases
        named = {s.value for s in self.asked("ignore") if s.scope not in own}
        is_planned = self.options.role == "ignored" and not set(aliases) & set(self.options.views)
        if ignored := is_planned or not named.isdisjoint(aliases):
            self.record("role", given("ignored"))
            self.notes.append(f"{aliases[0]!r} was ignored, as asked.")
        return ignored

    def selects(self, *aliases: str) -> bool:
        """Whether the option ``views`` leaves room for the view at hand."""
        self.register_names(*aliases)
        if not self.options.views or any(name in self.options.views for name in aliases):
            return True
        self.record("role", given("ignored"))
        self.notes.append(f"{aliases[0]!r} was ignored: it is not among the views asked for.")
        return False

    def keeps_view(self, *aliases: str) -> bool:
        """Of the view within the file at hand that goes by these names."""
        own = self.of(*aliases)
        if self.ignores(*aliases) and aliases[0] != self.file:
            own.record("role", given("ignored"))
            return False
        return not own.leaves_out(*aliases) and own.selects(*aliases)

    def asks_for(self, view: str) -> bool:
        """Whether the user has said that what is at hand is a view."""
        return view in self.options.views or self.options.role in ("view", "mixed")

    def set_aside(
        self, found: Iterable[str], axis: Axis | None, reason: str, doubtful: bool = False
    ) -> set[str]:
        """Record and name those that the user does not keep. ``reason`` is a sentence about one."""
        found = list(dict.fromkeys(found))
        self.register_names(*found)
        aside = [name for name in found if name not in self.options.keep]
        doubtful = doubtful and not self.options.aside.issuperset(aside)
        for name in aside:
            make = given if name in self.options.aside else guess if doubtful else certain
            self.entry["names"][name] = make("aside", reason)
        self.report_aside(aside, axis, reason, doubtful)
        return set(aside)

    def report_aside(
        self, aside: list[str], axis: Axis | None, reason: str, doubtful: bool
    ) -> None:
        self.aside += [SetAside(file=self.file, name=n, axis=axis, reason=reason) for n in aside]
        if aside:
            (self.warnings if doubtful else self.notes).append(
                f"Set aside from {self.file!r}: {quoted(aside, most=12)}. {reason} To read it as "
                f"data, set keep={self.file}={aside[0]:.60}."
            )

    def read_in_doubt(self, doubted: Collection[str], warning: str) -> None:
        """Record the guess that these rows or columns are data."""
        self.register_names(*doubted)
        if not self.options.keep.union(self.options.aside).issuperset(doubted):
            self.entry["names"].update(dict.fromkeys(doubted, guess("data", warning)))
            self.warnings.append(warning)

    def note_transposed(self, what: str) -> None:
        self.notes.append(f"{what} was transposed: its samples are in columns.")
