"""Tables in and out: CSV, TSV, JSON Lines, JSON, Parquet, xlsx, and pandas or Polars frames."""

from boxwrench.io.tables.frames import is_frame, with_columns
from boxwrench.io.tables.reading import is_table, read_batches, read_table, stack
from boxwrench.io.tables.table import Columns, Table, TableSource
from boxwrench.io.tables.writing import Written, check_writable, write_table

__all__ = [
    "Columns",
    "Table",
    "TableSource",
    "Written",
    "check_writable",
    "is_frame",
    "is_table",
    "read_batches",
    "read_table",
    "stack",
    "with_columns",
    "write_table",
]
