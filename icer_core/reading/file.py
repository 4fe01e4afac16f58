"""A file that a user gave, and what its name says. The client uses this, so it loads no reader."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

BINARY_SUFFIXES = {
    ".npz": "an npz",
    ".npy": "a NumPy array",
    ".parquet": "a Parquet table",
    ".xlsx": "an xlsx workbook",
    ".h5ad": "an h5ad file",
    ".h5mu": "an h5mu file",
}
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".xls", ".ods", ".mat")


@dataclass(frozen=True)
class File:
    """``name`` is the base name that the user knows, and ``path`` is where the bytes lie."""

    path: Path
    name: str

    @property
    def suffix(self) -> str:
        return Path(self._unzipped_name).suffix.lower()

    @property
    def stem(self) -> str:
        known = self.suffix in BINARY_SUFFIXES or self.suffix in _TEXT_SUFFIXES
        return Path(self._unzipped_name).stem if known else self._unzipped_name

    @property
    def _unzipped_name(self) -> str:
        return self.name[:-3] if self.name.lower().endswith(".gz") else self.name

    def damaged(self, kind: str) -> str:
        return (
            f"{self.name} is not {kind}, or it is damaged or was cut short. Save it again, and "
            "check that the whole file was copied."
        )


def as_paths(given: Any) -> list[Path]:
    """The paths, if ``given`` is one or a list of them, and otherwise an empty list."""
    items = given if isinstance(given, list | tuple) else [given]
    return list(map(Path, items)) if all(isinstance(x, str | PathLike) for x in items) else []
