"""The SHA-256 of a stored file, which its row keeps. Files of ICER 0.1 have none."""

import hashlib
from pathlib import Path

from safetensors import SafetensorError, safe_open

from app.store.errors import DamageError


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
