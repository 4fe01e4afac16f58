"""A Matrix Market file: with Cell Ranger's files of barcodes and features, or as a plain matrix."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from icer_core.data import names
from icer_core.errors import InputError
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.context import Parts, Reading
from icer_core.reading.file import File
from icer_core.reading.formats.guards import checked_sparse, errors_reported_as, gunzipped

if TYPE_CHECKING:
    import pandas as pd

# As Cell Ranger, STARsolo, kallisto, alevin, Parse and the Expression Atlas name them
_SIBLINGS = [
    re.compile(rf"(?i)(.*?)({words})(?:\.names)?(\.(tsv|txt|csv|bed))?(\.gz)?")
    for words in ("barcodes|cell_metadata|rows", "features|(?:all_)?genes|peaks|cols")
]


def bundle(files: Sequence[File]) -> list[File]:
    """The files, with those that name a matrix's rows and columns as its siblings.

    They lie in its folder and start as it does, as GEO's GSM1_matrix.mtx and GSM1_barcodes.tsv.
    """
    bundled = list(files)
    for matrix in (file for file in files if file.suffix == ".mtx"):
        near = [file for file in files if file.folders == matrix.folders]
        found = [
            {
                f: m[1].rstrip("_.-")
                for f in near
                if (m := pattern.fullmatch(f.name))
                and re.match(rf"{re.escape(m[1].rstrip('_.-'))}(?!\d)", matrix.name)
            }
            for pattern in _SIBLINGS
        ]
        if any(found) and not all(found):
            raise InputError(
                f"{matrix.name} needs both its file of barcodes and its file of features."
            )
        if all(found):
            siblings = tuple(max(own, key=lambda f: len(f.name)) for own in found)
            prefix = found[0][siblings[0]].removesuffix(".mtx")
            whole = replace(matrix, siblings=siblings, title=prefix or None)
            used = {*found[0], *found[1]}
            bundled = [whole if f is matrix else f for f in bundled if f not in used]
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
    if sorted(matrix.shape) == sorted((len(barcodes) - 1, len(features) - 1)):
        barcodes, features = barcodes[1:], features.iloc[1:, :2]  # below their headers
    if names.KNOWN_FEATURE.fullmatch(barcodes.iat[0, 0]):  # the rows are the genes
        barcodes, features = features, barcodes
    elif "rows" in file.siblings[0].name.rpartition("_")[2]:
        matrix = matrix.T  # which matters only if it is square
    if matrix.shape == (len(features), len(barcodes)):
        matrix = matrix.T
    elif matrix.shape != (len(barcodes), len(features)):
        raise InputError(
            f"{file.name} has shape {matrix.shape}, but there are {len(features):,} features and "
            f"{len(barcodes):,} barcodes. Give the three files of one run."
        )
    columns: list[Any] = [features[j].tolist() for j in features]
    if file.siblings[1].name.lower().removesuffix(".gz").endswith(".bed"):
        regions = zip(*columns, strict=True)
        columns = [[f"{chrom}:{start}-{end}" for chrom, start, end, *_ in regions]]
    ids, (symbols, types) = columns[0], (*columns, None, None)[1:3]
    cells = barcodes.iloc[:, 0].tolist()
    return [counts_as_parts(file.stem, matrix, cells, ids, symbols, types, reading)]


def _lines(file: File, reading: Reading) -> "pd.DataFrame":
    import pandas as pd

    with gunzipped(file, reading) as plain, errors_reported_as(file.damaged("a list of names")):
        reading.count_bytes(file.name, plain.path.stat().st_size)
        sep = "," if file.suffix == ".csv" else "\t"
        lines = pd.read_csv(
            plain.path, sep=sep, header=None, dtype=str, na_filter=False, compression=None
        )
        # R's write.csv numbers the rows, under an empty name.
        return lines.iloc[:, int(lines.iat[0, 0] == "" and lines.iat[1, 0] == "1") :]
