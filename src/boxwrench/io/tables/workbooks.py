"""Reading a sheet of an Excel workbook."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, listed, warn
from boxwrench.io.tables import header, limits
from boxwrench.io.tables.cells import column_of
from boxwrench.io.tables.table import Columns, Table
from boxwrench.task import class_key

_ESCAPED = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]+(\d+)""")


class _Merge(NamedTuple):
    column: int
    top: int
    end: int


class _Formula(NamedTuple):
    text: str


def read_workbook(path: Path, encoding: str | None, columns: Columns) -> Iterator[Table]:
    try:
        name, grid, merges = _read_sheet(path, columns)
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
    _fill_merges(grid, [merge for merge in merges if merge.top > row])
    body = grid[row + 1 :]
    cells = [
        column_of(title, [line[index] if index < len(line) else None for line in body])
        for index, title in enumerate(names)
    ]
    kept = [column for column in cells if column.name in head[row] or column.count()]
    numbers = np.arange(len(body)) + row + 2
    yield Table(name, pl.DataFrame(kept), numbers, repeated=repeated)


def _read_sheet(path: Path, columns: Columns) -> tuple[str, list[list[Any]], list[_Merge]]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_UNPACKED_BYTES:
            raise BoxwrenchError(
                f"{path} unpacks to over {limits.MAX_UNPACKED_BYTES:,} bytes, which is the limit. "
                "Save it as CSV."
            )
    with _opened(path, results=False) as book:
        title = _choose_sheet(book, path, columns)
        name = f"{path}, sheet {title!r}" if len(book.sheetnames) > 1 else str(path)
        grid = [_values(cells) for cells in _rows(book[title], path)]
        merges = _merges(book[title])
    if any(isinstance(value, _Formula) for row in grid for value in row):
        with _opened(path, results=True) as book:
            _put_results(grid, _rows(book[title], path), name)
    while grid and not grid[-1]:
        grid.pop()
    return name, grid, merges


@contextmanager
def _opened(path: Path, results: bool) -> Iterator[Any]:
    """The workbook, with either its formulas or their stored results."""
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
    from openpyxl.xml.functions import iterparse

    class Reader(ExcelReader):
        def read_strings(self) -> None:
            """openpyxl's own drops the escape from a text that only looks like an escape."""
            if part := self.package.find(SHARED_STRINGS):
                for _, node in iterparse(self.archive.open(part.PartName[1:])):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()

    reader = Reader(path, read_only=True, data_only=results)
    with warnings.catch_warnings(), reader.archive:
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions.
        reader.read()
        yield reader.wb


def _choose_sheet(book: Any, path: Path, columns: Columns) -> str:
    """The visible sheet that has the text column, or else the first that has anything."""
    if columns.sheet is not None:
        titles = {class_key(sheet.title): sheet.title for sheet in book.worksheets}
        if class_key(columns.sheet) not in titles:
            raise BoxwrenchError(
                f"{path} has no sheet {columns.sheet!r}. It has {listed(titles.values(), 30)}."
            )
        return titles[class_key(columns.sheet)]
    heads = {
        sheet.title: _as_strings(map(_values, islice(_rows(sheet, path), header.HEAD_ROWS)))
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    named = [title for title in heads if header.named_header(heads[title], columns) is not None]
    if len(named) > 1:
        raise BoxwrenchError(
            f"{path} has a column {columns.text[0]!r} in the sheets {listed(named, 30)}. Choose "
            "one with --sheet, or save it as a file of its own."
        )
    return (named or [title for title in heads if any(heads[title])] or list(heads))[0]


def _merges(sheet: Any) -> list[_Merge]:
    """openpyxl gives these only with the whole workbook in memory, at ten times the size."""
    from openpyxl.utils import column_index_from_string

    found: set[tuple[bytes, bytes, bytes]] = set()
    with sheet._get_source() as xml:
        tail = b""
        while chunk := xml.read(1 << 20):
            whole, _, tail = (tail + chunk).rpartition(b">")
            found.update(_MERGE.findall(whole))
    return [
        _Merge(column_index_from_string(letters.decode()) - 1, int(top) - 1, int(end))
        for letters, top, end in found
    ]


def _fill_merges(grid: list[list[Any]], merges: list[_Merge]) -> None:
    """Cells that are merged down a column show one value, which only the top one stores."""
    for column, top, end in merges:
        if top < len(grid) and column < len(grid[top]):
            for row in filter(None, grid[top + 1 : end]):
                row += [None] * (column + 1 - len(row))
                row[column] = grid[top][column]


def _rows(sheet: Any, path: Path) -> Iterator[Sequence[Any]]:
    sheet.reset_dimensions()  # Some programs state a size that is not the sheet's.
    widest = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        widest = max(widest, len(cells))
        if number > limits.XLSX_ROWS or number * widest > limits.MAX_CELLS:
            raise BoxwrenchError(
                f"{path}, row {number}: the sheet is past the limit of {limits.XLSX_ROWS:,} rows "
                f"or {limits.MAX_CELLS:,} cells."
            )
        yield cells


def _put_results(grid: list[list[Any]], results: Iterator[Sequence[Any]], name: str) -> None:
    """Replace each formula by its result. pandas saves any text that starts with = without one."""
    bare = []
    for number, (row, cells) in enumerate(zip(grid, results, strict=True), 1):
        for index, (value, cell) in enumerate(zip(row, cells, strict=False)):
            if not isinstance(value, _Formula):
                continue
            if cell.value is None and cell.data_type != "str":
                row[index] = value.text
                bare.append(number)
            else:
                row[index] = _value(cell)
    if bare:
        warn(
            f"{name}, row {bare[0]}: a formula has no stored result, and is read as text "
            f"({len(bare):,} in all). A spreadsheet program stores results when it saves."
        )


def _values(cells: Sequence[Any]) -> list[Any]:
    values = [_value(cell) for cell in cells]
    while values and values[-1] is None:
        values.pop()
    return values


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "f":
        return _Formula(str(getattr(value, "text", value)))
    if isinstance(value, str):
        return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value) or None
    if type(value) is int and len(shown := cell.number_format) > 1 and not shown.strip("0"):
        return str(value).zfill(len(shown))  # The code 007 is stored as 7, in the format 000.
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value if "h" in cell.number_format.lower() else value.date()
    return value


def _as_strings(rows: Iterable[list[Any]]) -> list[list[str]]:
    return [["" if value is None else str(value) for value in row] for row in rows]
