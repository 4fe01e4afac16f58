"""The arrays of an npz, or the one matrix of a SciPy sparse npz."""

import zipfile

from numpy.lib import format as npy
from scipy import sparse

from icer_core.errors import InputError
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.context import Reading
from icer_core.reading.file import File
from icer_core.reading.formats.guards import checked_sparse, errors_reported_as
from icer_core.reading.formats.npy import decoded_size


def read(file: File, reading: Reading) -> list[Variable]:
    with zipfile.ZipFile(file.path) as archive:
        members = {}
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            if name in members:
                raise InputError(
                    f"{file.name} holds {name!r} twice. Save it again with numpy.savez."
                )
            members[name] = member
            what = f"{name!r} in {file.name}"
            with errors_reported_as(_damaged(what)), archive.open(member) as stream:
                reading.count_bytes(what, decoded_size(stream, member.file_size, what))
        if {"format", "shape", "data"} <= members.keys():
            with errors_reported_as(file.damaged("a SciPy sparse matrix")):
                matrix = checked_sparse(sparse.load_npz(file.path), file, reading)
            return [Variable(file.stem, matrix, file, is_whole_file=True)]
        variables = []
        for name, member in members.items():
            what = f"{name!r} in {file.name}"
            with errors_reported_as(_damaged(what)), archive.open(member) as stream:
                variables.append(Variable(name, npy.read_array(stream, allow_pickle=False), file))
    return variables


def _damaged(what: str) -> str:
    return (
        f"{what} is damaged, or is not a NumPy array. Save it again with numpy.savez, and check "
        "that the whole file was copied."
    )
