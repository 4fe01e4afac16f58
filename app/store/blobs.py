"""Files that the gateway and the workers share, in a folder. Rows name them by key."""

import os
import tempfile
from pathlib import Path

from app.settings import SetupError


class Blobs:
    def __init__(self, root: Path) -> None:
        self._root = root
        try:
            for folder in ("incoming", "datasets"):
                (root / folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(
                f"Cannot create {error.filename}: {error.strerror}. Set ICER_DATA_DIR to a folder "
                "that this user can write."
            ) from None

    def scratch(self) -> Path:
        """A new folder for files on their way to ``put``. The caller removes it."""
        return Path(tempfile.mkdtemp(dir=self._root / "incoming"))

    def put(self, key: str, source: Path) -> None:
        """Move ``source`` into place. Once this returns, the file survives a power cut."""
        _sync(source)
        _sync(source.replace(self.path(key)).parent)

    def path(self, key: str) -> Path:
        return self._root / key

    def delete(self, key: str) -> None:
        self.path(key).unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
