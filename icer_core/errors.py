"""What ICER raises. Each message says what was found, where, and how to fix it."""

from collections.abc import Iterable


class IcerError(Exception):
    """The root of ICER's own exceptions."""


class InputError(IcerError, ValueError):
    """The data or the options cannot be used as given.

    ``suggestions`` has a dict such as ``{"option": "samples_in"}`` for each reading option that
    the message offers as a remedy, so that no program has to search the message for them.
    """

    def __init__(self, *args: object, suggest: Iterable[str] = ()) -> None:
        super().__init__(*args)
        self.suggestions = [{"option": option} for option in suggest]


class LimitError(InputError):
    """The data is larger than a configured limit."""


class DeviceError(IcerError, RuntimeError):
    """The device is absent or has run out of memory."""


class IcerWarning(UserWarning):
    """The fit went ahead, but something about the data or the result needs a look."""
