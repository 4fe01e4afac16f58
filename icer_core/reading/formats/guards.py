"""Guards around the libraries that decode files, which trust what they read."""

import bz2
import gzip
import lzma
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from scipy import sparse

from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.file import File

# By a compressed file's first bytes. Those of bzip2 give its level, and then the digits of pi.
OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ\0": lzma.open}
OPENERS |= {b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)}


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


@contextmanager
def gunzipped(file: File, reading: Reading) -> Iterator[File]:
    """The file itself, or if it is compressed a plain copy within the limit on the size."""
    with errors_reported_as(file.damaged("a file")), file.path.open("rb") as stream:
        start = stream.read(16)
    if not (opener := next((own for mark, own in OPENERS.items() if start.startswith(mark)), None)):
        yield file
        return
    with tempfile.TemporaryDirectory(dir=reading.scratch, ignore_cleanup_errors=True) as folder:
        plain = replace(file, path=Path(folder, "plain"))
        with opener(file.path) as source, plain.path.open("wb") as copy:
            while True:
                with errors_reported_as(file.damaged("a gzip, bzip2 or xz file")):
                    block = source.read(2**22)
                if not block:
                    break
                reading.check_size(file.name, copy.tell() + len(block))
                copy.write(block)
        yield plain


def checked_sparse(matrix: Any, file: File, reading: Reading) -> Any:
    """SciPy trusts a sparse matrix's indices, and its shape costs memory however few they are."""
    if sparse.issparse(matrix):
        reading.count_bytes(file.name, 4 * sum(matrix.shape))
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        else:
            matrix = matrix.tocsr()
    return matrix
