"""What one call of the reader carries from file to file."""

import copy
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from icer_core.data import names
from icer_core.data.inspection import Axis, SetAside
from icer_core.data.matching import Layout
from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError, LimitError
from icer_core.options import EVERY_VIEW, NONE
from icer_core.reading.options import DEFAULTS, LISTS, NAMES, OF_VIEWS, ReadOptions


@dataclass
class Parts:
    """The parts that the files hold. ``given_labels`` come from a file given as labels.

    ``sample_maps`` are tables of text, with a sample's names in each row. ``controls`` are the
    control features that were taken from the views.
    """

    views: list[Part] = field(default_factory=list)
    labels: list[Part] = field(default_factory=list)
    given_labels: list[Part] = field(default_factory=list)
    masks: list[Part] = field(default_factory=list)
    annotations: list[Part] = field(default_factory=list)
    sample_maps: list[Part] = field(default_factory=list)
    controls: list[Part] = field(default_factory=list)

    def add_column(self, column: Part, reading: "Reading") -> None:
        """Add a column that describes the samples: as labels by its name, or as an annotation."""
        asked = reading.options.labels_from
        is_labels = column.name == asked if asked else names.LABEL_COLUMN.fullmatch(column.name)
        (self.labels if is_labels else self.annotations).append(column)

    def with_rows(self) -> list[list[Part]]:
        """The lists of the parts that have a row per sample, the views first."""
        return [self.views, self.masks, self.labels, self.given_labels, self.annotations]


class Reading:
    """The options, the bytes decoded so far, and what the user will be told.

    Attributes
    ----------
    fitted : For new samples, the model's layout. No two of their views need share a sample.
    names : What an option may call the file or sheet at hand, the usual name first. See ``of``.
    scratch : The folder for unpacked files. The default is the system's.
    options : Each option's one value for that file or sheet.
    """

    def __init__(
        self,
        given: ReadOptions,
        max_bytes: int | None,
        fitted: Layout | None = None,
        scratch: Path | None = None,
    ) -> None:
        self.given, self.fitted, self.scratch = given, fitted, scratch
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.aside: list[SetAside] = []
        self.files: set[str] = set()
        self.n_files = 0
        self.lacking_layer: list[str] = []
        self.names: tuple[str, ...] = ()
        self._max_bytes = max_bytes
        self._sizes: list[int] = []
        self._held: dict[tuple[str, ...], dict[str, None]] = {}
        self.options = self._resolve()

    def of(self, *aliases: str) -> Self:
        """The same reading, at the file, or the sheet or view within it, that has these names."""
        own = copy.copy(self)
        own.names = tuple(dict.fromkeys((*aliases, *self.names)))
        self._held.setdefault(own.names, {})
        own.options = own._resolve()
        return own

    @property
    def file(self) -> str:
        """What a message puts before ``=`` in an option for the file at hand."""
        return self.names[0]

    @property
    def as_released(self) -> bool:
        """Whether these are the samples of a model whose own were read by the rules of 0.1.0."""
        return self.fitted is not None and "reader" not in self.fitted.read_with

    def remembered(self, key: str) -> Any:
        return self.fitted.read_with.get(key, {}) if self.fitted else {}

    def needed_by_model(self, view: str, features: Iterable[str]) -> set[str]:
        """Those that the model was fitted to: all, if it knows this view's only by their place."""
        if (fitted := self.fitted) is None:
            return set()
        if view in fitted.view_names and not fitted.features(view):
            return set(features)
        return {name for name in features if any(name in own for own in fitted.columns.values())}

    def _resolve(self) -> Any:
        given = self.given
        bare, named = given.bare(self.files), given.named(self.names)
        of_stack = given.named([word for word in self._words() if word not in self.files])
        named = {k: v for k, v in of_stack.items() if k in OF_VIEWS} | named
        options = DEFAULTS | self._carried({*bare, *named}) | bare | named
        for option in ("ignore", "keep", "id_column"):
            options[option] = [*named.get(option, ()), *bare.get(option, ())] or options[option]
        for option in (option for option in NAMES if options[option] is None):
            # What was asked of another file is not to be had from this one.
            options[option] = next(
                (x for x in given.items(option) if not x.endswith(f"={NONE}")), None
            )
        return SimpleNamespace(**options)

    def _words(self) -> Iterator[str]:
        """What a stack of this file and others may be called: rna, for rna_1 or batch2_rna."""
        for name in (name for name in self.names if "/" not in name or name == self.file):
            yield from re.split(r"[\W_]+", name)
            yield re.sub(r"[\W_]*\d+$|[\W_][^\W_]+$", "", name)

    def _carried(self, overruled: set[str]) -> dict[str, Any]:
        by_name = self.remembered("options")
        name = next((name for name in self.names if name in by_name), None)
        carried = {k: v for k, v in by_name.get(name, {}).items() if k not in overruled}
        if carried:
            shown = ", ".join(f"{k}={','.join(v) if k in LISTS else v}" for k, v in carried.items())
            self.warnings.append(
                f"{shown:.200} carried over from the fit, where it was given for {name!r}. Set it "
                "anew if this file is written otherwise."
            )
        return carried

    @property
    def is_limited(self) -> bool:
        return self._max_bytes is not None

    def check_size(self, what: str, n_bytes: int) -> None:
        """Refuse ``n_bytes`` more if they exceed the limit. ``count_bytes`` also adds them."""
        if self._max_bytes is not None and (total := sum(self._sizes) + n_bytes) > self._max_bytes:
            raise LimitError(
                f"With {what} the data takes {total:,} bytes once decoded, and the limit is "
                f"{self._max_bytes:,}. Send fewer samples or features."
            )

    def count_bytes(self, what: str, n_bytes: int) -> None:
        self.check_size(what, n_bytes)
        self._sizes[:] = [sum(self._sizes) + n_bytes]

    def trial(self, *aliases: str) -> "Reading":
        """A reading under the same options and limit, of which nothing is kept."""
        other = Reading(self.given, self._max_bytes, self.fitted, self.scratch)
        other.files = self.files
        return other.of(*aliases)

    def register_names(self, *aliases: str) -> None:
        """Remember names that an option could refer to, for ``check_names``."""
        self._held.setdefault(self.names, {}).update(dict.fromkeys(aliases))

    def ignores(self, *aliases: str) -> bool:
        """Whether the user leaves out the thing that goes by these names."""
        self.register_names(*aliases)
        if ignored := any(name in self.options.ignore for name in aliases):
            self.notes.append(f"{aliases[0]!r} was ignored, as asked.")
        return ignored

    def ignored_among(self, present: Container[str]) -> set[str]:
        self.register_names(*(name for name in self.options.keep if name in present))
        return {name for name in self.options.ignore if name in present and self.ignores(name)}

    def keeps_view(self, *aliases: str) -> bool:
        return not self.ignores(*aliases) and self.selects(*aliases)

    def selects(self, *aliases: str) -> bool:
        """Whether the option ``views`` leaves room for the view that goes by these names."""
        self.register_names(*aliases)
        if not self.options.views or any(name in self.options.views for name in aliases):
            return True
        self.notes.append(f"{aliases[0]!r} was ignored: it is not among the views asked for.")
        return False

    def set_aside(
        self, found: Iterable[str], axis: Axis | None, reason: str, doubtful: bool = False
    ) -> set[str]:
        """Record and name those that the user does not keep. ``reason`` is a sentence about one."""
        found = list(dict.fromkeys(found))
        self.register_names(*found)
        if aside := [name for name in found if name not in self.options.keep]:
            self.aside += [
                SetAside(file=self.file, name=n, axis=axis, reason=reason) for n in aside
            ]
            (self.warnings if doubtful else self.notes).append(
                f"Set aside from {self.file!r}: {quoted(aside, most=12)}. {reason} To read it as "
                f"data, set keep={self.file}={aside[0]:.60}."
            )
        return set(aside)

    def note_transposed(self, what: str) -> None:
        self.notes.append(f"{what} was transposed: its samples are in columns.")

    def check_names(self) -> None:
        """Refuse an option that names nothing, which would otherwise do nothing in silence."""
        for option in sorted(self.given.model_fields_set):
            value = getattr(self.given, option)
            if option in LISTS or option in NAMES:
                unknown = [item for item in self.given.items(option) if not self._holds(item)]
                known = [name for held in self._held.values() for name in held]
            elif isinstance(value, dict):
                known = [name for aliases in self._held for name in aliases[:1]]
                others = [name for aliases in self._held for name in aliases]
                words = (
                    [w for aliases in self._held for w in self.of(*aliases)._words()]
                    if option in OF_VIEWS
                    else []
                )
                unknown = [name for name in value if name not in (*others, *words, EVERY_VIEW)]
                if option == "view_kinds":  # the other kinds concern only the fit
                    unknown = [name for name in unknown if value[name] == "mixed"]
            else:
                continue
            if unknown:
                raise InputError(
                    f"{option} names {unknown[0]!r:.60}, which is not in the files. They hold "
                    f"{quoted(filter(None, dict.fromkeys(known)), most=12)}.",
                    suggest=[option],
                )

    def _holds(self, item: str) -> bool:
        file, _, name = item.partition("=")
        return item == NONE or any(
            item in held or (file in aliases and (name in held or name == NONE))
            for aliases, held in self._held.items()
        )
