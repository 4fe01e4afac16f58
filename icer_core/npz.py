"""The arrays of an npz file, read only after their headers have shown them to be safe."""

import math
import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from icer_core.errors import InputError, LimitError

_SAVE_AGAIN = "Save it again with numpy.savez, and check that the whole file was copied."


def read_arrays(path: Path, max_bytes: int | None = None) -> dict[str, np.ndarray]:
    """Read every array, in file order. ``max_bytes`` caps their size once they are decoded."""
    if path.stat().st_size == 0:
        raise InputError(f"The file is empty. {_SAVE_AGAIN}")
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
            raise InputError(
                f"The file is not an npz, or it was cut short. {_SAVE_AGAIN}"
            ) from None
        arrays = {}
        member = None
        try:
            total = 0
            for member in archive.infolist():
                total += _decoded_size(archive, member)
                if max_bytes is not None and total > max_bytes:
                    raise LimitError(
                        f"With {_name(member)!r} the arrays take {total:,} bytes once decoded, "
                        f"and the limit is {max_bytes:,}. Send fewer samples or features."
                    )
            for member in archive.infolist():
                if _name(member) in arrays:
                    raise InputError(f"The file holds {_name(member)!r} twice. {_SAVE_AGAIN}")
                with archive.open(member) as stream:
                    arrays[_name(member)] = npy.read_array(stream, allow_pickle=False)
        except (InputError, MemoryError):
            raise
        except Exception:
            # zipfile, its codecs and NumPy's header parser share no exception class, and NumPy's
            # text may advise allow_pickle.
            assert member is not None
            raise InputError(
                f"{_name(member)!r} in the file is damaged, or is not a NumPy array. {_SAVE_AGAIN}"
            ) from None
    return arrays


def _name(member: zipfile.ZipInfo) -> str:
    return member.filename.removesuffix(".npy")


def _decoded_size(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """The bytes that a member takes as it is or as float32, whichever is more."""
    with archive.open(member) as stream:
        version = npy.read_magic(stream)
        read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            f"{_name(member)!r} holds pickled Python objects, which are never loaded. Save each "
            "view as a numeric array of its own, and convert text with .astype(str)."
        )
    count = math.prod(shape)
    if count < 0 or count * dtype.itemsize > member.file_size:
        raise InputError(
            f"The header of {_name(member)!r} declares shape {shape}, but the file holds only "
            f"{member.file_size:,} bytes for it. {_SAVE_AGAIN}"
        )
    return count * max(dtype.itemsize, 4)
