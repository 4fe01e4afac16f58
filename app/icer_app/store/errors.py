"""Why the store refuses."""

import errno
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from safetensors import SafetensorError
from sqlalchemy.exc import OperationalError

from icer_core.errors import IcerError

_POSTGRES_DISK_FULL = "53100"


class NotFoundError(IcerError):
    """This owner has no such job or data set."""


class StateError(IcerError):
    """The job or the data set is not in a state that allows this."""


class GapError(IcerError):
    """The events that follow a position are no longer kept, or this feed never had it."""


class KeyNeededError(IcerError):
    """The service got its first key while a request with none was under way."""


class QueueFullError(IcerError):
    """The owner has as many queued jobs as are allowed."""


class StorageError(IcerError):
    """The object storage does not answer, or refuses."""


class RefusedError(StorageError):
    """The object storage answers, but does not allow this. Waiting will not help."""


class CredentialsError(RefusedError):
    """The credentials for the object storage are missing, wrong or expired."""


class UnerasableError(RefusedError):
    """The bucket keeps versions of a deleted file, and does not let them go."""


class DamageError(IcerError):
    """A stored file is not as it was written."""

    def __init__(self, key: str) -> None:
        super().__init__(
            f"The stored file {key} is damaged. Restore it from a backup, or submit the data again."
        )


@contextmanager
def raising_os_errors() -> Iterator[None]:
    """Around safetensors' ``save_file``, which gives a full disk only as text.

    Writing the bytes of its ``save`` would give an ``OSError``, but needs two more copies of them.
    """
    try:
        yield
    except SafetensorError as error:
        if code := re.search(r"os error (\d+)", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1]))) from None
        raise


def is_worth_waiting(error: Exception) -> bool:
    """Whether a write that failed in this way can be expected to succeed later."""
    if isinstance(error, RefusedError):
        return False
    return isinstance(error, OperationalError | StorageError) or is_disk_full(error)


def is_disk_full(error: Exception) -> bool:
    cause = getattr(error, "orig", error)  # SQLAlchemy wraps the driver's error
    return (
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL
    )
