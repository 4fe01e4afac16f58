"""The files of a zip archive, unpacked under the limit on the size of the data."""

import re
import shutil
import zipfile
from pathlib import Path

from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.file import MAX_FILES, File
from icer_core.reading.formats.guards import errors_reported_as


def unpack(file: File, folder: Path, reading: Reading) -> list[File]:
    """A member's name says what it is called, but never where it is written.

    Its folders come by name, as on a disk, and the files of each as they were packed.
    """
    folder.mkdir()
    damaged = file.damaged("a zip archive without a password")
    with errors_reported_as(damaged), zipfile.ZipFile(file.path) as archive:
        members = {}
        for i, member in enumerate(archive.infolist()):
            *folders, name = re.split(r"[/\\]", member.filename)
            folders = [folder for folder in folders if folder.strip(".")]
            own = File(folder / str(i), name, tuple(folders))
            if name and not own.is_clutter:
                members[File(own.path, name, (*file.folders, file.stem, *folders))] = member
        if prose := [own.name for own in members if own.is_prose]:
            reading.notes.append(f"In {file.name}, {quoted(prose)} holds no data, and was ignored.")
        members = {own: member for own, member in members.items() if not own.is_prose}
        if not 0 < len(members) <= MAX_FILES:
            raise InputError(
                f"{file.name} holds {len(members):,} files of data. Give 1 to {MAX_FILES:,}."
            )
        # zipfile reads no more of a member than its declared size.
        on_disk = sum(path.stat().st_size for path in folder.parent.glob("*/*"))
        reading.check_size(file.name, on_disk + sum(own.file_size for own in members.values()))
        for own, member in members.items():
            with archive.open(member) as source, own.path.open("wb") as copy:
                shutil.copyfileobj(source, copy, 2**20)
    return sorted(members, key=lambda own: own.folders)
