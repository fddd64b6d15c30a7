"""CSV and TSV, as spreadsheets save them and people type them.

The standard library parses them. Polars is faster, but refuses a stray quote, and cannot say
which row has too many cells.

The separator is a comma, semicolon, tab or bar, or that of a `sep=` line. Repeats of the header
are left out, short rows are filled and counted, and a stray quote inside a cell stays. What has two
readings is an error: a row with more cells than the header, a quote that is never closed, or two
stray quotes that enclose whole rows.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat, takewhile
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, counted, warn
from boxwrench.io.tables import header, limits
from boxwrench.io.tables.table import Columns, Table
from boxwrench.io.text import open_text

_SEPARATORS = ",\t;|"
_ONE_COLUMN = "\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\s]*', re.IGNORECASE)
_FENCE = re.compile(r"\s*(?:`{3,}|~{3,})\s*\w*\s*")
_QUOTING = 'Put a cell that holds a quote in quotes, and write each quote inside it as "".'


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
        records = _Records(chain(head, rest), layout, name, skipped=1 if declared else 0)
        rows = iter(records)
        *above, titles = list(islice(rows, layout.header_row + 1)) or [[]]
        header.note_titles(name, above)
        if any(map(_is_fence, above)):
            rows = _within_fence(rows, name)
        if layout.separator == _ONE_COLUMN:
            rows = _without_blank_end(rows)
        for table in _tables(name, titles, rows, lines, len(above) + 2):
            records.refuse_enclosed_rows(table.frame)
            yield replace(table, separator=layout.separator)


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
        separator = min(named, key=lambda one: (named[one], -len(grids[one][named[one]])))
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


class _Records:
    """A file's records. It remembers those of several lines, which may be rows run together."""

    def __init__(self, lines: Iterator[str], layout: Layout, name: str, skipped: int) -> None:
        self._lines, self._layout, self._name, self._skipped = lines, layout, name, skipped
        self._long: list[tuple[int, int, list[str]]] = []

    def __iter__(self) -> Iterator[list[str]]:
        last, finished = "", 0
        separator, padded, _ = self._layout

        def remembered() -> Iterator[str]:
            nonlocal last
            for last in self._lines:  # noqa: UP028
                yield last

        reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=padded, strict=True)
        while True:
            try:
                for record in reader:
                    if (line := reader.line_num) > finished + 1:
                        self._long.append((finished + 1, line, record))
                    finished = line
                    yield record
                return
            except csv.Error as error:
                if reader.line_num > finished + 1:
                    raise BoxwrenchError(
                        f"{self._name}, line {finished + 1 + self._skipped}: a quote opens a cell "
                        "and is not closed where the cell ends (read up to line "
                        f"{reader.line_num + self._skipped}). {_QUOTING}"
                    ) from error
                finished = reader.line_num
                yield _split_as_typed(last.rstrip("\r\n"), separator)

    def refuse_enclosed_rows(self, frame: pl.DataFrame) -> None:
        """In a file written without quoting, two stray quotes make one cell of many rows."""
        long, self._long = self._long, []
        alike = [
            (first, last, rows)
            for first, last, record in long
            if (rows := self._as_rows(record, frame.width))
        ]
        # Where most cells of several lines are plainly single cells, the writer did quote.
        if not alike or (len(long) > 2 * len(alike) and self._layout.separator != "\t"):
            return
        shapes = [set(_shapes(column.drop_nulls().head(1000))) for column in frame]
        for first, last, rows in alike:
            if self._layout.separator == "\t" or all(_fits(row, shapes) for row in rows):
                raise BoxwrenchError(
                    f"{self._name}, lines {first + self._skipped} to {last + self._skipped}: "
                    f"quotes make one cell of lines that look like rows. {_QUOTING} If it is one "
                    "cell, save the table as xlsx, JSON Lines or Parquet."
                )

    def _as_rows(self, record: list[str], width: int) -> list[list[str]]:
        """The record's lines as rows, if each has the table's width. The quoted cell is blank."""
        separator, padded, _ = self._layout
        broken = [at for at, cell in enumerate(record) if "\n" in cell or "\r" in cell]
        if len(broken) != 1 or width < 2:
            return []
        [at] = broken
        if f"{separator} " in record[at] and separator != "\t" and not padded:  # as in prose
            return []
        plain = [c if c is record[at] else c.replace(separator, "") for c in record[:width]]
        lines = re.split(r"[\r\n]+", separator.join(plain))
        rows = [line.split(separator) for line in lines]
        if any(len(row) != width for row in rows):
            return []
        return [[*row[:at], "", *row[at + 1 :]] for row in rows]


def _shapes(cells: pl.Series) -> pl.Series:
    """Cells with each number as 0 and each word as a: ids look like ids, and names like names."""
    words = cells.str.strip_chars().str.replace_all(r"[^\W\d]+", "a")
    return words.str.replace_all(r"\d+", "0")


def _fits(row: list[str], shapes: list[set[str]]) -> bool:
    cells = zip(_shapes(pl.Series(row)), shapes, strict=True)
    return any(shape and shape in of_column for shape, of_column in cells)


def _is_fence(record: list[str]) -> bool:
    return header.filled(record) == 1 and bool(_FENCE.fullmatch(record[0]))


def _within_fence(records: Iterator[list[str]], name: str) -> Iterator[list[str]]:
    """A table that was copied from a chat ends with its block of Markdown code."""
    yield from takewhile(lambda record: not _is_fence(record), records)
    if any(map(header.filled, records)):
        warn(f"{name}: the table is in a block of Markdown code, and all below that is left out.")


def _without_blank_end(records: Iterator[list[str]]) -> Iterator[list[str]]:
    """In one column, a blank line is a row without a text, unless the file ends in it."""
    blank = 0
    for record in records:
        if record:
            yield from repeat([""], blank)
            yield record
        blank = 0 if record else blank + 1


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
    is_opening, short = True, _ShortRows()
    while cells := _next_cells(records, lines, titles, name, first, short):
        flat = pl.Series(cells, dtype=pl.String).replace("", None)
        columns = [flat.gather_every(len(names), at).alias(title) for at, title in enumerate(names)]
        # Spreadsheets save columns that once held something as a run of separators.
        while is_opening and len(names) > 1 and not (titles[-1].strip() or columns[-1].count()):
            del titles[-1], names[-1], columns[-1]
        numbers = np.arange(first, first + len(columns[0]))
        table = Table(name, pl.DataFrame(columns), numbers, repeated=repeated)
        yield _without_repeated_header(table, titles)
        first, is_opening = first + len(table), False
    if short.count:
        warn(
            f"{name}, row {short.first}: there are fewer cells than headers, and the last are read "
            f"as empty ({counted(short.count, 'such row')}). A cell that holds a "
            "line break must be in quotes."
        )


@dataclass
class _ShortRows:
    first: int = 0
    count: int = 0


def _next_cells(
    records: Iterator[list[str]],
    lines: Lines,
    titles: list[str],
    name: str,
    first: int,
    short: _ShortRows,
) -> list[str]:
    """A batch as one flat list, which is several times faster to collect than a list of rows."""
    cells: list[str] = []
    width, stop = len(titles), lines.characters + limits.BATCH_CHARACTERS
    for record in islice(records, min(limits.BATCH_ROWS, limits.BATCH_CELLS // max(width, 1))):
        if len(record) != width:
            row = first + len(cells) // max(width, 1)
            if header.filled(record[width:]):
                raise BoxwrenchError(
                    f"{name}, row {row}: {len(record):,} cells "
                    f"under {width:,} headers. A cell that holds the separator must be in quotes."
                )
            if header.filled(record) and header.filled(titles[len(record) :]):
                short.first, short.count = short.first or row, short.count + 1
            record = record[:width] + [""] * (width - len(record))
        cells += record
        if lines.characters > stop:
            break
    return cells


def _without_repeated_header(table: Table, titles: Sequence[str]) -> Table:
    """Files that were joined end to end keep each one's header."""
    if len(titles) < 2:
        return table
    same = table.frame.to_series().str.strip_prefix("\ufeff").eq_missing(titles[0] or None)
    for column, title in zip(table.frame.get_columns()[1:], titles[1:], strict=True):
        if not same.any():
            return table
        same &= column.eq_missing(title or None)
    return table.filter(~same)
