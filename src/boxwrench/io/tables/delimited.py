"""CSV and TSV, as spreadsheets save them and people type them.

The standard library parses them. Polars is faster, but refuses a stray quote, and cannot say
which row has too many cells.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.tables import header, limits
from boxwrench.io.tables.table import Columns, Table
from boxwrench.io.text import open_text

_SEPARATORS = ",\t;|"
_ONE_COLUMN = "\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\s]*', re.IGNORECASE)


class Layout(NamedTuple):
    separator: str
    padded: bool
    header_row: int


class Lines:
    """A file's lines, refused past the limit, with a count of the characters read."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name = stream, name
        self.characters = 0

    def __iter__(self) -> Iterator[str]:
        read, most = self._stream.readline, limits.MAX_ROW_CHARACTERS
        while line := read(most + 1):
            if len(line) > most:
                raise BoxwrenchError(f"{self._name} has a line of over {most:,} characters.")
            self.characters += len(line)
            yield line


def read_delimited(path: Path, encoding: str | None, columns: Columns) -> Iterator[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.MAX_ROW_CHARACTERS))
    name = str(path)
    with open_text(path, encoding) as stream:
        lines = Lines(stream, name)
        rest = iter(lines)
        head = _opening_lines(rest)
        if not any(map(str.strip, head)):
            return
        if "\0" in head[0]:
            raise BoxwrenchError(f"{name} is not text. If it is UTF-16, say so with --encoding.")
        separators = "\t" + _SEPARATORS if path.suffix.lower() == ".tsv" else _SEPARATORS
        if declared := _SEPARATOR_LINE.fullmatch(head[0]):
            separators, head = declared[1], head[1:]
        layout = _find_layout(head, separators, columns)
        records = _records(chain(head, rest), layout, name)
        *above, titles = list(islice(records, layout.header_row + 1)) or [[]]
        header.note_titles(name, above)
        for table in _tables(name, titles, records, lines, len(above) + 2):
            if layout.separator == "\t":
                _warn_of_enclosed_rows(table)
            yield table


def _opening_lines(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, 4 * header.HEAD_ROWS):
        head.append(line)
        if (size := size + len(line)) > limits.MAX_ROW_CHARACTERS:
            break
    return head


def _find_layout(head: list[str], separators: str, columns: Columns) -> Layout:
    grids = {
        separator: list(
            islice(csv.reader(head, delimiter=separator, skipinitialspace=True), header.HEAD_ROWS)
        )
        for separator in separators
    }
    named = {
        separator: row
        for separator, grid in grids.items()
        if (row := header.named_header(grid, columns)) is not None
    }
    if named:
        separator = max(named, key=lambda option: len(grids[option][named[option]]))
        row = named[separator]
    else:
        separator = max(grids, key=lambda option: _regular_rows(grids[option]))
        row = header.likely_header(grids[separator])
    titles = next(islice(csv.reader(head, delimiter=separator), row, None), [])
    if len(titles) < 2:
        return Layout(_ONE_COLUMN, False, row)
    return Layout(separator, all(title.startswith(" ") for title in titles[1:]), row)


def _regular_rows(grid: header.Grid) -> int:
    return max(Counter(len(row) for row in grid if len(row) > 1).values(), default=0)


def _records(lines: Iterator[str], layout: Layout, name: str) -> Iterator[list[str]]:
    last = ""

    def remembered() -> Iterator[str]:
        nonlocal last
        for last in lines:  # noqa: UP028
            yield last

    reader = csv.reader(
        remembered(), delimiter=layout.separator, skipinitialspace=layout.padded, strict=True
    )
    finished = 0
    while True:
        try:
            for record in reader:
                finished = reader.line_num
                yield record
            return
        except csv.Error as error:
            if reader.line_num > finished + 1:
                raise BoxwrenchError(
                    f"{name}, line {finished + 1}: a quote opens a cell and is not closed where "
                    f"the cell ends (read up to line {reader.line_num}). Put the whole cell in "
                    'quotes, and write each quote inside it as "".'
                ) from error
            finished = reader.line_num
            yield _split_as_typed(last.rstrip("\r\n"), layout.separator)


def _split_as_typed(line: str, separator: str) -> list[str]:
    """Split a line in which a cell starts with a quotation, but is not quoted as a whole."""
    mark = re.escape(separator)
    cell = rf'{mark}(?: *"((?:[^"]|"")*+)" *(?={mark}|$)|([^{mark}]*))'
    return [
        quoted.replace('""', '"') or bare for quoted, bare in re.findall(cell, separator + line)
    ]


def _tables(
    name: str, titles: list[str], records: Iterator[list[str]], lines: Lines, first: int
) -> Iterator[Table]:
    names, repeated = header.column_names(name, titles)
    is_opening = True
    while cells := _next_cells(records, lines, len(names), name, first):
        flat = pl.Series(cells, dtype=pl.String).replace("", None)
        columns = [flat.gather_every(len(names), at).alias(title) for at, title in enumerate(names)]
        # Spreadsheets save columns that once held something as a run of separators.
        while is_opening and len(names) > 1 and not (titles[-1].strip() or columns[-1].count()):
            del titles[-1], names[-1], columns[-1]
        numbers = np.arange(first, first + len(columns[0]))
        table = Table(name, pl.DataFrame(columns), numbers, repeated=repeated, may_be_guarded=True)
        yield _without_repeated_header(table, titles)
        first, is_opening = first + len(table), False


def _next_cells(
    records: Iterator[list[str]], lines: Lines, width: int, name: str, first: int
) -> list[str]:
    """A batch as one flat list, which is several times faster to collect than a list of rows."""
    cells: list[str] = []
    stop = lines.characters + limits.BATCH_CHARACTERS
    for record in islice(records, min(limits.BATCH_ROWS, limits.BATCH_CELLS // max(width, 1))):
        if len(record) != width:
            if header.filled(record[width:]):
                raise BoxwrenchError(
                    f"{name}, row {first + len(cells) // max(width, 1)}: {len(record):,} cells "
                    f"under {width:,} headers. A cell that holds the separator must be in quotes."
                )
            record = record[:width] + [""] * (width - len(record))
        cells += record
        if lines.characters > stop:
            break
    return cells


def _warn_of_enclosed_rows(table: Table) -> None:
    """TSV is often written without quoting, so two stray quotes can make one cell of many rows."""
    for column in table.frame:
        breaks = column.str.count_matches("\n", literal=True)
        tabs = column.str.count_matches("\t", literal=True)
        for row in ((breaks > 0) & (tabs == breaks * (table.frame.width - 1))).arg_true()[:1]:
            warn(
                f"{table.place(row)}: quotes make one cell of {breaks[row] + 1:,} lines that look "
                'like rows. If they are, put such cells in quotes, with "" for each quote inside.'
            )


def _without_repeated_header(table: Table, titles: Sequence[str]) -> Table:
    """Files that were joined end to end keep each one's header."""
    if len(titles) < 2:
        return table
    same = table.frame.to_series().str.strip_prefix("\ufeff").eq_missing(titles[0] or None)
    for column, title in zip(table.frame.get_columns()[1:], titles[1:], strict=True):
        same &= column.eq_missing(title or None)
    return table.filter(~same) if same.any() else table
