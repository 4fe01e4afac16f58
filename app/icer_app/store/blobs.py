"""Files that the gateway and the workers share, in a folder or a bucket, each under a key."""

import os
import shutil
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from icer_app.settings import SetupError
from icer_app.store.errors import StorageError, UnerasableError
from icer_app.store.keys import FOLDERS

_SCRATCH_PREFIX = "icer-scratch-"


class Blobs(ABC):
    """A key is a relative path. Files on their way in or out lie in a local scratch folder."""

    def __init__(self, data_dir: Path, location: str) -> None:
        self.location = location
        self._scratch = _make_folder(data_dir / "incoming")

    @abstractmethod
    def put(self, key: str, source: Path) -> None:
        """Store a file from ``scratch``. It appears whole, and survives a power cut."""

    @abstractmethod
    def fetch(self, key: str) -> AbstractContextManager[Path]:
        """A local path to read. Raises ``FileNotFoundError`` if there is no such file."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """It is no error if there is no such file."""

    @abstractmethod
    def find(self, prefix: str) -> Iterator[tuple[str, float]]:
        """The keys that start with ``prefix``, each with its file's age in seconds."""

    @abstractmethod
    def size(self, key: str) -> int:
        """In bytes, and 0 if there is no such file."""

    def find_with_deleted(self, prefix: str) -> Iterator[tuple[str, float]]:
        """Like ``find``, with the deleted files of which the storage still keeps a version."""
        return self.find(prefix)

    def read(self, key: str) -> bytes:
        with self.fetch(key) as path:
            return path.read_bytes()

    def write(self, key: str, writer: Callable[[Path], object]) -> None:
        """Store what ``writer`` leaves at the path that it is given."""
        with self.scratch() as folder:
            writer(folder / "file")
            self.put(key, folder / "file")

    def check(self) -> None:
        """Raise ``OSError`` or ``StorageError`` if a file could not be stored now."""
        with self.scratch() as folder:
            (folder / "probe").write_bytes(b"\0")

    def check_erasable(self) -> None:
        """Raise ``SetupError`` if deleted files would stay. A full or read-only storage passes."""
        with suppress(OSError, StorageError):
            try:
                self.check()
            except UnerasableError as error:
                raise SetupError(str(error)) from None

    def sweep_remains(self, min_age_seconds: float) -> Iterator[None]:
        """Remove what takes room and is no file. It yields, so that it can be stopped."""
        yield from ()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=self._scratch) as folder:
            yield Path(folder)

    def sweep_scratch(self, min_age_seconds: float) -> None:
        """Remove what killed processes have left."""
        for folder in self._scratch.glob(f"{_SCRATCH_PREFIX}*"):
            with suppress(FileNotFoundError):
                if min(map(_age, [folder, *folder.rglob("*")])) > min_age_seconds:
                    shutil.rmtree(folder)


class FolderBlobs(Blobs):
    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir, str(data_dir))
        self._root = data_dir
        for name in FOLDERS:
            _make_folder(data_dir / name)

    def put(self, key: str, source: Path) -> None:
        _sync(source)
        _sync(source.replace(self._root / key).parent)

    @contextmanager
    def fetch(self, key: str) -> Iterator[Path]:
        yield (self._root / key).resolve(strict=True)

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    def size(self, key: str) -> int:
        with suppress(FileNotFoundError):
            return (self._root / key).stat().st_size
        return 0

    def find(self, prefix: str) -> Iterator[tuple[str, float]]:
        for path in self._root.glob(f"{prefix}*"):
            with suppress(FileNotFoundError):
                yield path.relative_to(self._root).as_posix(), _age(path)


def _make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"Cannot create {error.filename}: {error.strerror}. Set ICER_DATA_DIR to a folder "
            "that this user can write."
        ) from None
    return path


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
