"""What ICER raises. Each message says what was found, where, and how to fix it."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any


class IcerError(Exception):
    """The root of ICER's own exceptions."""


class InputError(IcerError, ValueError):
    """The data or the options cannot be used as given.

    ``suggestions`` has a dict such as ``{"option": "samples_in"}`` for each reading option that
    the message offers as a remedy, so that no program has to search the message for them. It also
    has the ``file`` to name before ``=`` where it concerns one, and the ``values`` if known.
    """

    def __init__(
        self,
        *args: object,
        suggest: Iterable[str] = (),
        file: str | None = None,
        values: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        super().__init__(*args)
        self.suggestions: list[dict[str, Any]] = [{"option": option} for option in suggest]
        for suggestion in self.suggestions:
            if file:
                suggestion["file"] = file
            if choices := (values or {}).get(suggestion["option"]):
                suggestion["values"] = list(choices)


class LimitError(InputError):
    """The data is larger than a configured limit."""


class DeviceError(IcerError, RuntimeError):
    """The device is absent or has run out of memory."""


class IcerWarning(UserWarning):
    """The fit went ahead, but something about the data or the result needs a look."""


def warn_each(messages: Iterable[str], depth: int = 0) -> None:
    """Warn at the user's call of a public method. ``depth`` counts the private calls in between."""
    for message in messages:
        warnings.warn(message, IcerWarning, stacklevel=3 + depth)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Show no warning. Once the block has ended, the list holds each ``IcerWarning``'s text."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=IcerWarning) as caught:
        yield messages
    messages += [str(w.message) for w in caught if issubclass(w.category, IcerWarning)]
