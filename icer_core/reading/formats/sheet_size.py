"""How far the sheets of an xlsx workbook reach, found before a library fills in all their cells."""

import posixpath
import re
import zipfile
from typing import NamedTuple
from xml.etree import ElementTree

# A cell that has only a format closes itself, and takes no room.
_CELL = re.compile(rb"""r=["']([A-Z]{1,3})(\d{1,9})["'][^<>/]*+>""")
_SMALL = re.compile(rb'<dimension ref="\w+:[A-Z]{1,2}\d{1,4}"')
_BLOCK, _LONGEST_TAG = 2**22, 2**10


class Reach(NamedTuple):
    """From A1 to the ``corner``, a sheet has ``n_cells``, of which ``n_filled`` hold something."""

    corner: str
    n_cells: int
    n_filled: int


def sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    """The member that holds each sheet, by the sheet's name. Only xlsx gives any."""
    listing, links = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not {listing, links} <= set(archive.namelist()):
        return {}
    targets = {
        x.get("Id"): x.get("Target", "") for x in ElementTree.fromstring(archive.read(links))
    }
    return {
        sheet.get("name", ""): posixpath.join("/xl", targets[value]).removeprefix("/")
        for sheet in ElementTree.fromstring(archive.read(listing)).iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in targets
    }


def says_it_is_small(archive: zipfile.ZipFile, member: str) -> bool:
    with archive.open(member) as stream:
        return bool(_SMALL.search(stream.read(2 * _LONGEST_TAG)))


def reach(archive: zipfile.ZipFile, member: str) -> Reach:
    letters, last_row, n_filled, rest = {b"A"}, 1, 0, b""
    with archive.open(member) as stream:
        while block := stream.read(_BLOCK):
            text = rest + block
            rest = text[text.rfind(b">") + 1 :][-_LONGEST_TAG:]
            if cells := _CELL.findall(text):
                columns, rows = zip(*cells, strict=True)
                letters.update(columns)
                last_row, n_filled = max(last_row, *map(int, set(rows))), n_filled + len(cells)
    last = max(letters, key=lambda name: (len(name), name))
    n_columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last)))
    return Reach(f"{last.decode()}{last_row}", n_columns * last_row, n_filled)
