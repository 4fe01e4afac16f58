"""What one call of the reader carries from file to file."""

from collections.abc import Container
from dataclasses import dataclass, field

from icer_core.data import names
from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError, LimitError
from icer_core.reading.options import EVERY_VIEW, ReadOptions

NONE = "none"


@dataclass
class Parts:
    """The parts that the files hold. ``given_labels`` come from a file given as labels.

    ``sources`` names the file or table of each view that is not named after it.
    """

    views: list[Part] = field(default_factory=list)
    labels: list[Part] = field(default_factory=list)
    given_labels: list[Part] = field(default_factory=list)
    masks: list[Part] = field(default_factory=list)
    annotations: list[Part] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)

    def add_column(self, column: Part, reading: "Reading") -> None:
        """Add a column that describes the samples: as labels by its name, or as an annotation."""
        asked = reading.options.labels_from
        is_labels = column.name == asked if asked else names.LABEL_COLUMN.fullmatch(column.name)
        (self.labels if is_labels else self.annotations).append(column)


class Reading:
    """The options, the bytes decoded so far, and what the user will be told.

    ``to_fit`` is False for a model's new samples, of which no two views need share one.
    """

    def __init__(self, options: ReadOptions, max_bytes: int | None, to_fit: bool = True) -> None:
        self.options, self.to_fit = options, to_fit
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._max_bytes = max_bytes
        self._n_bytes = 0
        self._names: dict[str, None] = {}

    def check_size(self, what: str, n_bytes: int) -> None:
        """Refuse ``n_bytes`` more if they exceed the limit. ``count_bytes`` also adds them."""
        total = self._n_bytes + n_bytes
        if self._max_bytes is not None and total > self._max_bytes:
            raise LimitError(
                f"With {what} the data takes {total:,} bytes once decoded, and the limit is "
                f"{self._max_bytes:,}. Send fewer samples or features."
            )

    def count_bytes(self, what: str, n_bytes: int) -> None:
        self.check_size(what, n_bytes)
        self._n_bytes += n_bytes

    def register_names(self, *aliases: str) -> None:
        """Remember names that an option could refer to, for ``check_names``."""
        self._names.update(dict.fromkeys(aliases))

    def ignores(self, *aliases: str) -> bool:
        """Whether the user leaves out the thing that goes by these names."""
        self.register_names(*aliases)
        if ignored := any(name in self.options.ignore for name in aliases):
            self.notes.append(f"{aliases[0]!r} was ignored, as asked.")
        return ignored

    def ignored_among(self, present: Container[str]) -> set[str]:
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

    def note_transposed(self, what: str) -> None:
        self.notes.append(f"{what} was transposed: its samples are in columns.")

    def check_names(self) -> None:
        """Refuse an option that names nothing, which would otherwise do nothing in silence."""
        for option in ("views", "ignore", "samples_in", "id_column", "labels_from", "mask_from"):
            given = getattr(self.options, option) or []
            for name in [given] if isinstance(given, str) else given:
                if name not in self._names and name not in (NONE, EVERY_VIEW):
                    raise InputError(
                        f"{option} names {name!r:.60}, which is not in the files. They hold "
                        f"{quoted(filter(None, self._names), most=12)}.",
                        suggest=[option],
                    )
