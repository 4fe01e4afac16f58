"""How every output is checked and written, so that no file is lost.

An input is never written to, and a file that is not ICER's kind is never replaced. An earlier
output is moved aside, since its owner may have edited it.

``icer --help`` imports this module, so it must not import NumPy or pandas.
"""

import filecmp
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from icer_core.errors import InputError, warn_each
from icer_core.reading.file import File, as_files
from icer_core.reading.run_files import EARLIER, run_files, starts_with

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AnyPath: TypeAlias = str | PathLike[str]
Recogniser: TypeAlias = Callable[[Path], bool]

_FIGURE_MARK = "Drawn by ICER with Matplotlib"
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


def refuse_inputs(outputs: Sequence[Path], inputs: Iterable[AnyPath], is_run: bool = False) -> None:
    """Refuse an output that is an input, by any link, or that an input folder would offer as data.

    The outputs lie in one folder, and ``inputs`` are the files and folders that are read.
    """
    for given in map(Path, inputs):
        read = [file.path for file in as_files([given])]
        for output in outputs:
            if output.exists() and any(path.exists() and output.samefile(path) for path in read):
                raise InputError(
                    f"The results would overwrite {output}, which is an input. Write elsewhere."
                )
        if given.is_dir():
            _refuse_among_data(outputs[0], given, read, is_run)


def _refuse_among_data(output: Path, top: Path, read: list[Path], is_run: bool) -> None:
    folder = real_path(output).parent
    if not folder.is_relative_to(real_path(top)):
        return
    inner = folder.relative_to(real_path(top)).parts
    file = File(output, output.name, inner)
    if is_run:  # whose files a reader knows, and passes over
        if inner and any(real_path(path.parent) == folder for path in read):
            raise InputError(
                f"{output.parent} holds files of the input {top}, and a folder of results is "
                "not read as data. Give the results a folder of their own."
            )
    elif not (file.is_clutter or file.is_prose or (inner and run_files(folder))):
        raise InputError(
            f"{output} lies in the input {top}, so the next run would read it as data. Write "
            "it outside that folder."
        )


def check_output(path: Path, inputs: Iterable[AnyPath], is_ours: Recogniser) -> None:
    """Refuse, before the work is done, a path that ``writing`` must not or cannot write."""
    refuse_inputs([path], inputs)
    if _is_stream(path):
        path.stat()  # it fails for a descriptor that is not open
        return
    real = real_path(path)
    if real.is_dir() or not can_write_in(real.parent):
        raise InputError(f"Cannot write {path}. Name a file in a folder that you can write to.")
    if real in run_files(real.parent):
        raise InputError(f"{path} is one of the results of a fit. Choose another name.")
    if real.exists() and real.stat().st_size and not is_ours(real):
        raise InputError(
            f"{path} exists, and is not known as ICER's own, so it is not replaced. Move it, or "
            "choose another name."
        )


@contextmanager
def writing(path: Path, is_ours: Recogniser) -> Iterator[Path]:
    """A draft to write to, which takes the place of ``path`` only once it is whole."""
    check_output(path, (), is_ours)
    if (descriptor := _descriptor(path)) is not None:
        # To open it by its name would empty the file that it is redirected to.
        with tempfile.TemporaryDirectory(prefix="icer-") as folder:
            yield (draft := Path(folder, path.name))
            sys.stdout.flush()
            with draft.open("rb") as source, open(descriptor, "wb", closefd=False) as stream:
                shutil.copyfileobj(source, stream)
        return
    if _is_stream(path):
        yield path
        return
    real = real_path(path)
    with tempfile.TemporaryDirectory(prefix=".icer-", dir=real.parent) as folder:
        yield (draft := Path(folder, path.name))
        check_output(path, (), is_ours)  # a file may have come meanwhile
        moved = None
        if real.exists():
            shutil.copymode(real, draft)
            if real.stat().st_size and not filecmp.cmp(real, draft, shallow=False):
                moved = move_aside([real])
        draft.replace(real)
    if moved:
        warn_each([f"The earlier {path} was moved to {moved / real.name}."], depth=2)


def move_aside(files: Sequence[Path]) -> Path:
    """Move these files of one folder into a new folder beside them, which is returned."""
    stamp = datetime.now().astimezone().strftime("%Y-%m-%d-%H%M%S")
    for number in count(1):
        folder = files[0].parent / EARLIER / (stamp if number == 1 else f"{stamp}-{number}")
        folder.parent.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            folder.mkdir()
            break
    for file in files:
        shutil.move(file, folder)
    return folder


def can_write_in(folder: Path) -> bool:
    return folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)


def real_path(path: Path) -> Path:
    """Where its links lead. Unlike ``Path.resolve``, it raises nothing for a loop of links."""
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """A pipe or a device holds nothing to lose, and /dev/stdout is the caller's own open file."""
    return _descriptor(path) is not None or path.is_fifo() or path.is_char_device()


def _descriptor(path: Path) -> int | None:
    name = os.path.abspath(path)
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]+)", name)
    return int(numbered[1]) if numbered else _STANDARD_STREAMS.get(name)


def is_answer_table(path: Path) -> bool:
    """ICER ends a row with CR LF."""
    return starts_with(path, rb"^sample_id,[^\n]*(\r\n|[^\n]\Z)")


def is_figure(path: Path) -> bool:
    return _FIGURE_MARK.encode() in path.read_bytes()


def save_figure(figure: "Figure", path: Path) -> None:
    """With the mark by which ``is_figure`` knows it."""
    key = "Software" if path.suffix.lower() == ".png" else "Creator"
    figure.savefig(path, metadata={key: _FIGURE_MARK})
