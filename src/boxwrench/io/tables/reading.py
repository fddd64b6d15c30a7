"""Reading a table, whole or in batches, from any source."""

import os
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, counted, did_you_mean
from boxwrench.io.files import as_input
from boxwrench.io.tables import limits
from boxwrench.io.tables.cells import cast_to, stack_types
from boxwrench.io.tables.delimited import read_delimited
from boxwrench.io.tables.frames import is_frame, read_frame
from boxwrench.io.tables.json_rows import read_json
from boxwrench.io.tables.parquet import read_parquet, shards
from boxwrench.io.tables.table import Columns, Table, TableSource
from boxwrench.io.tables.workbooks import read_workbook
from boxwrench.progress import note

_READERS = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".json": read_json,
    ".parquet": read_parquet,
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
}
_DEFAULT_COLUMNS = Columns()


def is_table(source: object) -> bool:
    """Whether this is a frame, a file name with a table's ending, or a folder of Parquet files."""
    if not isinstance(source, str | os.PathLike):
        return is_frame(source)
    path = Path(source)
    return bool(shards(path)) if path.is_dir() else path.suffix.lower() in _READERS


def read_batches(
    source: TableSource, encoding: str | None = None, columns: Columns = _DEFAULT_COLUMNS
) -> Generator[Table, None, None]:
    """A table's rows in order, a batch at a time. Every batch has rows, and the same columns.

    `columns` helps to find the header under title rows, and the sheet in a workbook. Files lose
    their wholly empty rows. Frames and single columns keep them, so that results line up.
    """
    frame = is_frame(source)
    rows = dropped = 0
    for batch in _frame_batches(source) if frame else _file_batches(source, encoding, columns):
        table = batch if frame or batch.frame.width == 1 else batch.without_empty_rows()
        rows, dropped = rows + len(table), dropped + table.dropped
        if len(table):
            yield table
    if not rows:
        raise BoxwrenchError(f"{'The frame' if frame else source} is empty: it has no rows.")
    if dropped:
        note(f"{source}: dropped {counted(dropped, 'empty row')}.")


def read_table(
    source: TableSource, encoding: str | None = None, columns: Columns = _DEFAULT_COLUMNS
) -> Table:
    """All of a table's rows, as `read_batches` gives them."""
    batches, cells = [], 0
    for batch in read_batches(source, encoding, columns):
        batches.append(batch)
        if (cells := cells + len(batch) * batch.frame.width) > limits.MAX_CELLS:
            raise BoxwrenchError(
                f"{batch.name} has over {limits.MAX_CELLS:,} cells, which is the limit for a "
                "table in memory. Use a sample of it; label and predict have no such limit."
            )
    return stack(batches)


def stack(batches: list[Table]) -> Table:
    """Batches of one table as one."""
    if len(batches) == 1:
        return batches[0]
    types = stack_types([batch.frame.schema for batch in batches])
    return replace(
        batches[0],
        frame=pl.concat([cast_to(batch.frame, types) for batch in batches]),
        row_numbers=np.concatenate([batch.row_numbers for batch in batches]),
        dropped=sum(batch.dropped for batch in batches),
    )


def _frame_batches(source: TableSource) -> Iterator[Table]:
    table = read_frame(source)
    for start in range(0, len(table), limits.BATCH_ROWS):
        part = slice(start, start + limits.BATCH_ROWS)
        yield replace(table, frame=table.frame[part], row_numbers=table.row_numbers[part])


def _file_batches(source: TableSource, encoding: str | None, columns: Columns) -> Iterator[Table]:
    if not isinstance(source, str | os.PathLike):
        raise BoxwrenchError(
            f"A table is a path, or a pandas or Polars DataFrame; got {type(source).__name__}."
        )
    path = as_input(source)
    if not path.exists():
        beside = os.listdir(path.parent) if path.parent.is_dir() else []  # noqa: PTH208
        raise BoxwrenchError(f"{path} does not exist.{did_you_mean(path.name, beside)}")
    if not is_table(path):
        raise BoxwrenchError(
            f"{path} is not a table. A table is a file that ends in {', '.join(_READERS)}, "
            "or a folder of .parquet files."
        )
    if columns.sheet is not None and _READERS.get(path.suffix.lower()) is not read_workbook:
        raise BoxwrenchError(f"{path} is not a workbook, so it has no sheet {columns.sheet!r}.")
    if path.is_dir():
        return read_parquet(path, encoding, columns)
    if not path.is_file():
        raise BoxwrenchError(f"{path} is a pipe or a device. Save the table to a file first.")
    return _READERS[path.suffix.lower()](path, encoding, columns)
