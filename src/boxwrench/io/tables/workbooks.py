"""Excel workbooks, read and written."""

import datetime
import math
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, listed, warn
from boxwrench.io.tables import header, limits
from boxwrench.io.tables.cells import column_of, to_json, values_of
from boxwrench.io.tables.table import Columns, Table

_ESCAPED = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_EXACT_INTEGERS = 10**15  # Excel keeps 15 digits.
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def read_workbook(path: Path, encoding: str | None, columns: Columns) -> Iterator[Table]:
    try:
        name, grid = _read_sheet(path, columns)
    except BoxwrenchError:
        raise
    except Exception as error:  # openpyxl lets its zip and XML parsers' errors through.
        raise BoxwrenchError(
            f"{path} is not an xlsx workbook, or is damaged or has a password ({error})."
        ) from error
    if not any(grid):
        return
    head = _as_strings(grid[: header.HEAD_ROWS])
    named = header.named_header(head, columns)
    row = header.likely_header(head) if named is None else named
    header.note_titles(name, head[:row])
    width = max(map(len, grid[row:]))
    names, repeated = header.column_names(name, head[row] + [""] * (width - len(head[row])))
    body = grid[row + 1 :]
    cells = [
        column_of(title, [line[index] if index < len(line) else None for line in body])
        for index, title in enumerate(names)
    ]
    kept = [column for column in cells if column.name in head[row] or column.count()]
    numbers = np.arange(len(body)) + row + 2
    yield Table(name, pl.DataFrame(kept), numbers, repeated=repeated)


def _read_sheet(path: Path, columns: Columns) -> tuple[str, list[list[Any]]]:
    """The first visible sheet that has the text column, or else the first that has anything."""
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_UNPACKED_BYTES:
            raise BoxwrenchError(
                f"{path} unpacks to over {limits.MAX_UNPACKED_BYTES:,} bytes, which is the limit. "
                "Save it as CSV."
            )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions.
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            heads = {
                sheet.title: _as_strings(islice(_rows(sheet, path), header.HEAD_ROWS))
                for sheet in visible
            }
            named = [
                title for title in heads if header.named_header(heads[title], columns) is not None
            ]
            chosen = (named or [title for title in heads if any(heads[title])] or list(heads))[0]
            if len(named) > 1:
                warn(f"{path}: only sheet {chosen!r} was read, and not {listed(named[1:])}.")
            name = f"{path}, sheet {chosen!r}" if len(visible) > 1 else str(path)
            grid = list(_rows(book[chosen], path))
    while grid and not grid[-1]:
        grid.pop()
    return name, grid


def _rows(sheet: Any, path: Path) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # Some programs state a size that is not the sheet's.
    widest = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        widest = max(widest, len(cells))
        if number > limits.XLSX_ROWS or number * widest > limits.MAX_CELLS:
            raise BoxwrenchError(
                f"{path}, row {number}: the sheet is past the limit of {limits.XLSX_ROWS:,} rows "
                f"or {limits.MAX_CELLS:,} cells."
            )
        values = [_value(cell) for cell in cells]
        while values and values[-1] is None:
            values.pop()
        yield values


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value) or None
    if type(value) is int and len(shown := cell.number_format) > 1 and not shown.strip("0"):
        return str(value).zfill(len(shown))  # The code 007 is stored as 7, in the format 000.
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value if "h" in cell.number_format.lower() else value.date()
    return value


def _as_strings(rows: Iterable[list[Any]]) -> list[list[str]]:
    return [["" if value is None else str(value) for value in row] for row in rows]


def write_workbook(frames: Iterator[pl.DataFrame], path: Path) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    book = xlsxwriter.Workbook(path, options)
    try:
        _fill_sheet(book, frames, path.name)
    except BaseException:
        with suppress(Exception):
            book.close()
        raise
    book.close()


def _fill_sheet(book: Any, frames: Iterator[pl.DataFrame], name: str) -> None:
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    styles = {kind: book.add_format({"num_format": shown}) for kind, shown in _TIME_FORMATS.items()}
    first = next(frames)
    if first.width > limits.MAX_COLUMNS:
        raise BoxwrenchError(f"{name}: a sheet holds at most {limits.MAX_COLUMNS:,} columns.")
    for index, column in enumerate(first):
        longest = max(len(str(value)) for value in [column.name, *values_of(column.head(100))])
        sheet.set_column(index, index, min(longest + 3, 80))
        sheet.write_string(0, index, column.name)
    row = 1
    for frame in chain([first], frames):
        if row + frame.height > limits.XLSX_ROWS:
            raise BoxwrenchError(
                f"{name}: a sheet holds at most {limits.XLSX_ROWS:,} rows. Write CSV or Parquet."
            )
        for values in zip(*map(values_of, frame), strict=True):
            for index, value in enumerate(values):
                if value is not None and _write_cell(sheet, row, index, value, styles):
                    raise BoxwrenchError(
                        f"{name}, row {row + 1}, column {frame.columns[index]!r}: a cell holds at "
                        f"most {limits.XLSX_CELL_CHARACTERS:,} characters. Write CSV or Parquet."
                    )
            row += 1


def _write_cell(sheet: Any, row: int, column: int, value: Any, styles: dict[type, Any]) -> int:
    """Write a value in the type that keeps it, else as text. Returns 0 if it fits."""
    if isinstance(value, bool):
        return sheet.write_boolean(row, column, value)
    if isinstance(value, float) and math.isfinite(value):
        return sheet.write_number(row, column, value)
    if isinstance(value, int | Decimal) and abs(value) < _EXACT_INTEGERS:
        return sheet.write_number(row, column, value)
    if type(value) in styles:
        if getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900:
            return sheet.write_datetime(row, column, value, styles[type(value)])
        value = value.isoformat()
    text = to_json(value).decode() if isinstance(value, list | dict | bytes) else str(value)
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and write it unescaped.
        return sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    return sheet.write_string(row, column, text)
