"""A Parquet file as one table."""

import pyarrow as pa
import pyarrow.parquet as pq

from icer_core.reading.context import Reading
from icer_core.reading.file import File
from icer_core.reading.formats.guards import errors_reported_as
from icer_core.reading.tables.table import Table, table_of_arrow


def read(file: File, reading: Reading) -> list[Table]:
    with errors_reported_as(file.damaged("a Parquet table")), pq.ParquetFile(file.path) as source:
        about = source.metadata
        groups = [about.row_group(g) for g in range(about.num_row_groups)]
        n_cells = sum(group.num_rows for group in groups) * about.num_columns
        declared = max(4 * n_cells, sum(group.total_byte_size for group in groups))
        reading.check_size(file.name, declared)
        data = source.read(use_threads=False)
        reading.count_bytes(file.name, max(declared, data.get_total_buffer_size()))
        # pandas writes its index last, or, if it is a range, only describes it.
        for index in reversed((data.schema.pandas_metadata or {}).get("index_columns", [])):
            if isinstance(index, dict):
                ids = range(index["start"], index["stop"], index["step"])
                if len(ids) == data.num_rows and (index["name"] or ids != range(len(ids))):
                    data = data.add_column(0, str(index["name"] or ""), pa.array(ids))
            elif (j := data.schema.get_field_index(index)) >= 0:
                data = data.remove_column(j).add_column(0, index, data.column(j))
        index_names = (source.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        n_index = sum(isinstance(index, str) or bool(index["name"]) for index in index_names)
        return [table_of_arrow(file.stem, file.name, data, reading, n_index)]
