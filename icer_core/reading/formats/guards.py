"""Guards around the libraries that decode files, which trust what they read."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from scipy import sparse

from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.file import File


@contextmanager
def errors_reported_as(message: str) -> Iterator[None]:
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


def checked_sparse(matrix: Any, file: File, reading: Reading) -> Any:
    """SciPy trusts a sparse matrix's indices, and its shape costs memory however few they are."""
    if sparse.issparse(matrix):
        reading.count_bytes(file.name, 4 * sum(matrix.shape))
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        else:
            matrix = matrix.tocsr()
    return matrix
