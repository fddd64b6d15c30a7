"""Writing an Excel workbook, in which text is only ever text."""

import datetime
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import limits
from boxwrench.io.tables.cells import to_json, values_of

Choices = Mapping[str, Sequence[str]]  # by column

_EXACT_INTEGERS = 10**15  # Excel keeps 15 digits.
_LONGEST_SHOWN_AS_TEXT = 255  # In the text format, some versions show a longer cell as ####.
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_workbook(frames: Iterator[pl.DataFrame], path: Path, choices: Choices) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    book = xlsxwriter.Workbook(path, options)
    try:
        _fill_sheet(book, frames, path.name, choices)
    except BaseException:
        with suppress(Exception):
            book.close()
        raise
    book.close()


def _fill_sheet(book: Any, frames: Iterator[pl.DataFrame], name: str, choices: Choices) -> None:
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    styles = {kind: book.add_format({"num_format": shown}) for kind, shown in _TIME_FORMATS.items()}
    typed_as_text = book.add_format({"num_format": "@"})  # or a label 007 would become 7
    first = next(frames)
    if first.width > limits.MAX_COLUMNS:
        raise BoxwrenchError(f"{name}: a sheet holds at most {limits.MAX_COLUMNS:,} columns.")
    for index, column in enumerate(first):
        longest = max(len(str(value)) for value in [column.name, *values_of(column.head(100))])
        is_to_fill_in = column.dtype == pl.String and column.has_nulls()
        style = typed_as_text if is_to_fill_in and longest <= _LONGEST_SHOWN_AS_TEXT else None
        longest = max([longest, *map(len, choices.get(column.name, ()))])
        if choices and longest > 80 and not is_to_fill_in:  # a text to read before choosing
            style = book.add_format({"text_wrap": True})
        sheet.set_column(index, index, min(longest + 3, 80), style)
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
    for header, names in choices.items():
        _add_drop_down(book, sheet, first.get_column_index(header), row - 1, names)


def _add_drop_down(book: Any, sheet: Any, column: int, rows: int, names: Sequence[str]) -> None:
    """From a hidden sheet, as a list in place holds only 255 characters. Typing stays allowed."""
    if not names or not rows:
        return
    hidden = book.add_worksheet(f"choices{column}")
    hidden.hide()
    for row, name in enumerate(names):
        _write_cell(hidden, row, 0, name, {})
    source = f"={hidden.name}!$A$1:$A${len(names)}"
    rule = {"validate": "list", "source": source, "show_error": False}
    sheet.data_validation(1, column, rows, column, rule)


def _write_cell(sheet: Any, row: int, column: int, value: Any, styles: dict[type, Any]) -> int:
    """Write a value in the type that keeps it, else as text. Returns 0 if it fits."""
    if isinstance(value, bool):
        return sheet.write_boolean(row, column, value)
    if isinstance(value, float) and math.isfinite(value):
        return sheet.write_number(row, column, value)
    if isinstance(value, int | Decimal) and -_EXACT_INTEGERS < value < _EXACT_INTEGERS:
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
