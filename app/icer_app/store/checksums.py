"""The SHA-256 of a stored file. Files of ICER 0.1 have none.

A row keeps that of a data set or a result. A file that can be made anew ends in its own.
"""

import hashlib
from pathlib import Path

from safetensors import SafetensorError, safe_open

from icer_app.store.errors import DamageError


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_file(path: Path, key: str, expected: str | None) -> None:
    """Without a checksum, only a safetensors file's header and length can be checked."""
    if expected is not None:
        if checksum(path) != expected:
            raise DamageError(key)
    elif key.endswith(".safetensors"):
        try:
            safe_open(path, framework="numpy")
        except SafetensorError:
            raise DamageError(key) from None


def with_checksum(content: bytes) -> bytes:
    return content + hashlib.sha256(content).digest()


def checked_content(stored: bytes) -> bytes | None:
    """What ``with_checksum`` was given, or None if the file has changed."""
    content = stored[: -hashlib.sha256().digest_size]
    return content if with_checksum(content) == stored else None
