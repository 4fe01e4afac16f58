"""What ICER raises. Each message says what was found, where, and how to fix it."""


class IcerError(Exception):
    """The root of ICER's own exceptions."""


class InputError(IcerError, ValueError):
    """The data or the options cannot be used as given."""


class LimitError(InputError):
    """The data is larger than a configured limit."""


class DeviceError(IcerError, RuntimeError):
    """The device is absent or has run out of memory."""


class IcerWarning(UserWarning):
    """The fit went ahead, but something about the data or the result needs a look."""
