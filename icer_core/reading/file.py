"""A file that a user gave, and what its name says. The client uses this, so it loads no reader."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse, takewhile
from operator import eq
from os import PathLike
from pathlib import Path, PurePath
from typing import Any, TypeVar

from icer_core.data import names
from icer_core.errors import InputError
from icer_core.reading.run_files import EARLIER, names_of_run, run_files

Start = TypeVar("Start", str, tuple[str, ...])

BINARY_SUFFIXES = {
    ".npz": "an npz",
    ".npy": "a NumPy array",
    ".parquet": "a Parquet table",
    ".xlsx": "an xlsx workbook",
    ".h5ad": "an h5ad file",
    ".h5mu": "an h5mu file",
    ".h5": "an HDF5 file",
    ".loom": "a loom file",
    ".mtx": "a Matrix Market file",
    ".zip": "a zip archive",
}
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".xls", ".ods", ".mat", ".gct")
MAX_FILES = 1000

# What systems and programs leave in a folder, and what people write about its data
_CLUTTER = re.compile(rf"\..*|__MACOSX|~\$.*|Thumbs\.db|desktop\.ini|{EARLIER}", re.IGNORECASE)
_PROSE = re.compile(
    r"(.*[ _.-])?read_?me([ _.-].*)?|notes(\.txt)?"
    r"|(licen[sc]e|manifest|(md5|sha\d+)sums?|changelog|citation)\b.*|.*\.(md|rst|pdf|docx?|pptx?"
    r"|html?|png|jpe?g|svg|tiff?|log|json|ya?ml|toml|xml|r|rmd|py|ipynb|sh|m|md5)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class File:
    """``name`` is the base name that the user knows, and ``path`` is where the bytes lie.

    Attributes
    ----------
    folders : Those that the user knows it to lie in, the innermost last.
    title : What its view is called where other files have its base name.
    siblings : The other files that make one matrix with it.
    """

    path: Path
    name: str
    folders: tuple[str, ...] = ()
    title: str | None = None
    siblings: tuple["File", ...] = ()

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def suffix(self) -> str:
        return PurePath(self._unzipped_name).suffix.lower()

    @property
    def stem(self) -> str:
        return self.title or self.base_stem

    @cached_property
    def base_stem(self) -> str:
        known = self.suffix in BINARY_SUFFIXES or self.suffix in _TEXT_SUFFIXES
        return PurePath(self._unzipped_name).stem if known else self._unzipped_name

    @cached_property
    def aliases(self) -> tuple[str, ...]:
        """Whatever an option may call it."""
        plain = (self.name, self._unzipped_name, self.base_stem, PurePath(self._unzipped_name).stem)
        paths = ("/".join(self.folders[-depth:]) for depth in range(1, len(self.folders) + 1))
        inside = (f"{path}/{name}" for path in paths for name in (self.name, self.base_stem))
        return tuple(dict.fromkeys((self.stem, *inside, *plain)))

    @property
    def is_clutter(self) -> bool:
        return any(map(_CLUTTER.fullmatch, (*self.folders, self.name)))

    @property
    def is_prose(self) -> bool:
        return bool(_PROSE.fullmatch(self._unzipped_name))

    @property
    def is_never_data(self) -> bool:
        """Even if the user names it. A manifest.csv or a .log may then well be a table."""
        may_be_table = self.suffix in (".csv", ".tsv", ".xlsx", ".log")
        return bool(_CLUTTER.fullmatch(self.name)) or (self.is_prose and not may_be_table)

    @property
    def _unzipped_name(self) -> str:
        return re.sub(r"(?i)\.(gz|bz2|xz)$", "", self.name)

    def damaged(self, kind: str) -> str:
        return (
            f"{self.name} is not {kind}, or it is damaged or was cut short. Save it again, and "
            "check that the whole file was copied."
        )


def as_paths(given: Any) -> list[Any]:
    """The paths, if ``given`` is one or a list of them, and otherwise an empty list."""
    items = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(x, str | PathLike) for x in items):
        return []
    return [x if isinstance(x, File) else Path(x) for x in items]


def as_files(paths: Iterable[str | PathLike[str]]) -> list[File]:
    """Each file, and for a folder the files of data in it and below it."""
    files: list[File] = []
    for given in paths:
        if isinstance(given, File):
            files.append(given)
        elif (path := Path(os.path.abspath(given))).is_dir():
            files += _in_folder(path)
        else:
            files.append(File(Path(given), path.name, path.parent.parts[1:]))
    return files


def _in_folder(top: Path) -> list[File]:
    files = []
    for folder, inner, held in os.walk(top):
        inner[:] = sorted(filterfalse(_CLUTTER.fullmatch, inner), key=_in_natural_order)
        results = {path.name for path in run_files(Path(folder))}
        if results and folder != str(top):
            continue  # a folder of results
        held = [name for name in held if name not in results]
        found = (File(Path(folder, name), name) for name in sorted(held, key=_in_natural_order))
        folders = Path(folder).parts[1:]
        files += [
            replace(f, folders=folders)
            for f in found
            if f.path.is_file() and not (f.is_clutter or f.is_prose)
        ]
        if len(files) > MAX_FILES:
            raise InputError(
                f"The folder {top.name} has over {MAX_FILES:,} files. Name those to read."
            )
    if not files:
        raise InputError(f"The folder {top.name} has no file of data. Check its path.")
    return files


def results_among(files: Sequence[File]) -> set[File]:
    """Those that the reading of their folder would pass over, for one that was zipped or sent.

    These are a run's own files in the top folder, and all that a folder of results below it holds.
    """
    by_folder: dict[tuple[str, ...], dict[str, Path]] = defaultdict(dict)
    for file in files:
        by_folder[file.folders][file.name] = file.path
    runs = {folders: names_of_run(paths) for folders, paths in by_folder.items()}
    top = common_start([*runs] or [()])
    return {f for f in files if f.name in runs[f.folders] or (runs[f.folders] and f.folders != top)}


def common_start(items: Sequence[Start]) -> Start:
    """What all of these texts or tuples start with."""
    first, last = min(items), max(items)
    n_alike = sum(1 for _ in takewhile(bool, map(eq, first, last)))
    return first[:n_alike]


def _in_natural_order(name: str) -> str:
    """A key by which view_10 comes after view_9."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def names_in_plan(files: Iterable[File]) -> dict[tuple[str, ...], str]:
    """By its aliases, a name for each file that no other has."""
    found: dict[tuple[str, ...], str] = {}
    counts = Counter[str]()
    for file in (file for file in files if file.aliases not in found):
        folder = file.title and not file.siblings and file.title.removesuffix(f"/{file.base_stem}")
        name = f"{folder}/{file.name}" if folder else file.name
        counts[name] += 1
        found[file.aliases] = name if counts[name] == 1 else f"{name} ({counts[name]})"
    return found


def with_titles(files: Sequence[File]) -> list[File]:
    """Files of one base name are called after the innermost folder that tells them apart."""

    def folder_of(file: File) -> str | None:
        alike = {f.folders for f in files if f.stem == file.stem}
        if len(alike) == 1 or any(p.fullmatch(file.stem) for p in names.TABLES_WITH_A_ROLE):
            return None
        depths = range(1, max(map(len, alike)) + 1)
        depth = max(
            depths, key=lambda d: len({folders[-d : len(folders) - d + 1] for folders in alike})
        )
        return "".join(file.folders[-depth : len(file.folders) - depth + 1])

    folders = list(map(folder_of, files))
    counts = Counter([*folders, *(file.stem for file in files)])
    return [
        replace(file, title=folder if counts[folder] == 1 else f"{folder}/{file.stem}")
        if folder
        else file
        for file, folder in zip(files, folders, strict=True)
    ]
