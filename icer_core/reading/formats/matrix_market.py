"""A Matrix Market file: with Cell Ranger's files of barcodes and features, or as a plain matrix."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from icer_core.errors import InputError
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.context import Parts, Reading
from icer_core.reading.file import File
from icer_core.reading.formats.guards import checked_sparse, errors_reported_as, gunzipped

if TYPE_CHECKING:
    import pandas as pd

_SIBLINGS = ("barcodes", "features|genes|peaks")


def bundle(files: Sequence[File]) -> list[File]:
    """The files, with those that name a matrix's rows and columns as its siblings.

    They lie in its folder and have its prefix, as in GEO's GSM1_matrix.mtx and GSM1_barcodes.tsv.
    """
    bundled = list(files)
    for matrix in (file for file in files if file.suffix == ".mtx"):
        prefix = re.sub(r"(?i)(matrix|counts?)$", "", matrix.stem)
        near = [file for file in files if file.folders == matrix.folders]
        patterns = (
            f"{re.escape(prefix)}[_.-]?({words})" + r"\.(tsv|txt|bed)(\.gz)?" for words in _SIBLINGS
        )
        found = [[f for f in near if re.fullmatch(p, f.name, re.IGNORECASE)][:1] for p in patterns]
        if any(found) and not all(found):
            raise InputError(
                f"{matrix.name} needs both its file of barcodes and its file of features."
            )
        if siblings := tuple(file for own in found for file in own):
            whole = replace(matrix, siblings=siblings, title=prefix.strip("_.-") or None)
            bundled = [whole if f is matrix else f for f in bundled if f not in siblings]
    return bundled


def read(file: File, reading: Reading) -> list[Variable | Parts]:
    from scipy import io

    from icer_core.reading.cells import counts_as_parts

    with errors_reported_as(file.damaged("a Matrix Market file")):
        reading.count_bytes(file.name, 16 * io.mminfo(file.path)[2])
        matrix = checked_sparse(io.mmread(file.path, spmatrix=False), file, reading)
    if not file.siblings:
        return [Variable(file.stem, matrix, file, is_whole_file=True)]
    barcodes, features = (_lines(sibling, reading) for sibling in file.siblings)
    if matrix.shape == (len(features), len(barcodes)):
        matrix = matrix.T
    elif matrix.shape != (len(barcodes), len(features)):
        raise InputError(
            f"{file.name} has shape {matrix.shape}, but there are {len(features):,} features and "
            f"{len(barcodes):,} barcodes. Give the three files of one run, with no header."
        )
    columns: list[Any] = [features[j].tolist() for j in features]
    if file.siblings[1].name.lower().removesuffix(".gz").endswith(".bed"):
        columns = [
            [f"{chrom}:{start}-{end}" for chrom, start, end, *_ in zip(*columns, strict=True)]
        ]
    ids, (symbols, types) = columns[0], (*columns, None, None)[1:3]
    return [counts_as_parts(file.stem, matrix, barcodes[0].tolist(), ids, symbols, types, reading)]


def _lines(file: File, reading: Reading) -> "pd.DataFrame":
    import pandas as pd

    with gunzipped(file, reading) as plain, errors_reported_as(file.damaged("a list of names")):
        reading.count_bytes(file.name, plain.path.stat().st_size)
        return pd.read_csv(
            plain.path, sep="\t", header=None, dtype=str, na_filter=False, compression=None
        )
