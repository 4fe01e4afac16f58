"""The checksums of the files that were read, by which a manifest knows them again."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from icer_core.reading.file import as_files, common_start, results_among
from icer_core.reports.manifest import FileRecord


def record_files(paths: Mapping[Any, Sequence[Any]]) -> list[FileRecord]:
    """``paths`` are by their role, and the views' are under None. A pipe cannot be read again."""
    listed = [(role, file) for role, own in paths.items() for file in as_files(own)]
    passed_over = results_among([file for role, file in listed if role is None])
    listed = [
        (role, file)
        for role, file in listed
        if file.path.is_file() and (role or not (file.is_never_data or file in passed_over))
    ]
    if not listed:
        return []
    checksums = {file.path: checksum(file.path) for _, file in listed}
    names_repeat = len({file.name for _, file in listed}) < len({p.resolve() for p in checksums})
    n_shared = len(common_start([file.folders for _, file in listed]))
    return [
        {
            "name": "/".join((*file.folders[n_shared:], file.name)) if names_repeat else file.name,
            "role": role or "data",
            "n_bytes": file.path.stat().st_size,
            "sha256": checksums[file.path],
        }
        for role, file in listed
    ]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
