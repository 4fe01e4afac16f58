"""What one call of the reader carries from file to file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from icer_core.data import names
from icer_core.data.parts import Part, listing
from icer_core.errors import InputError, LimitError
from icer_core.reading.options import EVERY_VIEW, ReadOptions

NONE = "none"


@dataclass
class Found:
    """The parts that the files hold. ``given_labels`` come from a file given as labels.

    ``holders`` gives the name of the file or table that holds a view which has a name of its own.
    """

    views: list[Part] = field(default_factory=list)
    labels: list[Part] = field(default_factory=list)
    given_labels: list[Part] = field(default_factory=list)
    masks: list[Part] = field(default_factory=list)
    annotations: list[Part] = field(default_factory=list)
    holders: dict[str, str] = field(default_factory=dict)

    def describe(self, column: Part, reading: "Reading") -> None:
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

    def check_room(self, what: str, n_bytes: int) -> None:
        total = self._n_bytes + n_bytes
        if self._max_bytes is not None and total > self._max_bytes:
            raise LimitError(
                f"With {what} the data takes {total:,} bytes once decoded, and the limit is "
                f"{self._max_bytes:,}. Send fewer samples or features."
            )

    def charge(self, what: str, n_bytes: int) -> None:
        self.check_room(what, n_bytes)
        self._n_bytes += n_bytes

    def meet(self, *called: str) -> None:
        """Remember names that an option could mean."""
        self._names.update(dict.fromkeys(called))

    def ignores(self, *called: str) -> bool:
        """Whether the user leaves out the thing that goes by these names."""
        self.meet(*called)
        if ignored := any(name in self.options.ignore for name in called):
            self.notes.append(f"{called[0]!r} was ignored, as asked.")
        return ignored

    def selects(self, *called: str) -> bool:
        """Whether the option ``views`` leaves room for the view that goes by these names."""
        self.meet(*called)
        if not self.options.views or any(name in self.options.views for name in called):
            return True
        self.notes.append(f"{called[0]!r} was ignored: it is not among the views asked for.")
        return False

    def check_names(self) -> None:
        """Refuse an option that names nothing, which would otherwise do nothing in silence."""
        for option in ("views", "ignore", "samples_in", "id_column", "labels_from", "mask_from"):
            given = getattr(self.options, option) or []
            for name in [given] if isinstance(given, str) else given:
                if name not in self._names and name not in (NONE, EVERY_VIEW):
                    raise InputError(
                        f"{option} names {name!r:.60}, which is not in the files. They hold "
                        f"{listing(filter(None, self._names), most=12)}.",
                        suggest=[option],
                    )


@contextmanager
def blaming_the_file(message: str) -> Iterator[None]:
    """Turn whatever a format's library raises into ``message``.

    The libraries share no exception class, Rust's panics are not even an ``Exception``, and their
    texts hold folders or advise ``allow_pickle``.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError, ImportError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise InputError(message) from error
