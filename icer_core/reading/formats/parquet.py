"""A Parquet file as one table."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from icer_core.reading.context import Reading
from icer_core.reading.file import File
from icer_core.reading.formats.guards import errors_reported_as
from icer_core.reading.tables.table import Table, table_of_arrow

_BATCH_BYTES = 2**25


def read(file: File, reading: Reading) -> list[Table]:
    with errors_reported_as(file.damaged("a Parquet table")), pq.ParquetFile(file.path) as source:
        about, schema = source.metadata, source.schema_arrow
        groups = [about.row_group(g) for g in range(about.num_row_groups)]
        n_cells = sum(group.num_rows for group in groups) * about.num_columns
        declared = max(4 * n_cells, sum(group.total_byte_size for group in groups))
        reading.check_size(file.name, declared)
        n_repeated = _size_of_repeats(source, file, reading) if reading.max_bytes else 0
        data = source.read(use_threads=False)
        reading.count_bytes(file.name, max(declared, n_repeated, data.get_total_buffer_size()))
        # pandas writes its index last, or, if it is a range, only describes it.
        for index in reversed((data.schema.pandas_metadata or {}).get("index_columns", [])):
            if isinstance(index, dict):
                ids = range(index["start"], index["stop"], index["step"])
                if len(ids) == data.num_rows and (index["name"] or ids != range(len(ids))):
                    data = data.add_column(0, str(index["name"] or ""), pa.array(ids))
            elif (j := data.schema.get_field_index(index)) >= 0:
                data = data.remove_column(j).add_column(0, index, data.column(j))
        index_names = (schema.pandas_metadata or {}).get("index_columns", [])
        n_index = sum(isinstance(index, str) or bool(index["name"]) for index in index_names)
        return [table_of_arrow(file.stem, file.name, data, reading, n_index)]


def _size_of_repeats(source: pq.ParquetFile, file: File, reading: Reading) -> int:
    """The bytes of the texts and lists, which a file may store once for any number of rows."""
    about, total = source.metadata, 0
    for j in range(about.num_columns):
        column = about.schema.column(j)
        if not column.max_repetition_level and "BYTE_ARRAY" not in column.physical_type:
            continue
        chunks = [about.row_group(g).column(j) for g in range(about.num_row_groups)]
        total += sum(chunk.num_values for chunk in chunks) * max(column.length, 4)
        reading.check_size(file.name, total)
        if column.physical_type != "BYTE_ARRAY":
            continue
        # No text is longer than its chunk, and a dictionary is not expanded by counting its uses.
        by_prefix = any(name.startswith("DELTA") for chunk in chunks for name in chunk.encodings)
        longest = max((chunk.total_uncompressed_size for chunk in chunks), default=1)
        n_rows = max(1, _BATCH_BYTES // max(1, longest)) if by_prefix else 2**20
        as_codes = [] if by_prefix else [column.path]
        with pq.ParquetFile(file.path, metadata=about, read_dictionary=as_codes) as again:
            for batch in again.reader.iter_batches(n_rows, range(len(chunks)), [j], False):
                total += _text_bytes(batch.column(0))
                reading.check_size(file.name, total)
    return total


def _text_bytes(values: pa.Array) -> int:
    if pa.types.is_nested(values.type):
        inner = values.flatten() if pa.types.is_struct(values.type) else [values.values]
        return sum(map(_text_bytes, inner))
    if pa.types.is_dictionary(values.type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    return int(values.nbytes)
