"""One NumPy array, read only after its header has shown it to be safe."""

import math
from typing import IO

import numpy as np
from numpy.lib import format as npy

from icer_core.errors import InputError
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.context import Reading
from icer_core.reading.file import File
from icer_core.reading.formats.guards import errors_reported_as


def read(file: File, reading: Reading) -> list[Variable]:
    with errors_reported_as(file.damaged("a NumPy array")), file.path.open("rb") as stream:
        reading.count_bytes(file.name, decoded_size(stream, file.path.stat().st_size, file.name))
        # Mapped, the observed rows go from the file to float32 with no copy of the whole between.
        array = np.asarray(np.load(file.path, mmap_mode="r", allow_pickle=False))
    return [Variable(file.stem, array, file, is_whole_file=True)]


def decoded_size(stream: IO[bytes], n_stored: int, what: str) -> int:
    """The bytes that an array takes as it is or as float32, whichever is more."""
    version = npy.read_magic(stream)
    read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            f"{what} holds pickled Python objects, which are never loaded. Save each view as a "
            "numeric array of its own, a sparse one with scipy.sparse.save_npz, and convert text "
            "with .astype(str)."
        )
    count = math.prod(shape)
    if min(shape, default=0) < 0 or count * dtype.itemsize > n_stored:
        raise InputError(
            f"The header of {what} declares shape {shape}, but the file holds only {n_stored:,} "
            "bytes for it. Save it again, and check that the whole file was copied."
        )
    return int(count * max(dtype.itemsize, 4))
