"""Finding the header in a grid of cells that may start with titles and empty rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import count

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables.limits import MAX_COLUMNS
from boxwrench.io.tables.table import Columns, column_key
from boxwrench.progress import note

HEAD_ROWS = 50
_MOST_TITLES_OVER_ONE_COLUMN = 3  # there, nothing else tells a title from a value

Grid = Sequence[Sequence[str]]


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def named_header(head: Grid, columns: Columns) -> int | None:
    """The first row that names the text column and has only titles or notes above it."""
    text, label = column_key(columns.text[0]), column_key(columns.label or "label")
    widest = above = 0
    for index, row in enumerate(head):
        keys = {column_key(cell) for cell in row if len(cell) < 1000}
        # Without these signs the match may be a value, such as "text" in a column of media types.
        only_titles = widest < filled(row) or (widest < 2 and above <= _MOST_TITLES_OVER_ONE_COLUMN)
        if text in keys and (only_titles or label in keys or not filled(head[index - 1])):
            return index
        widest, above = max(widest, filled(row)), above + bool(filled(row))
    return None


def likely_header(head: Grid) -> int:
    """The first row with several cells, where most rows have several; else the first with any."""
    sizes = [filled(row) for row in head]
    several = 2 * sum(size > 1 for size in sizes) >= sum(size > 0 for size in sizes)
    return next((index for index, size in enumerate(sizes) if size > several), 0)


def note_titles(name: str, above: Grid) -> None:
    if any(map(filled, above)):
        note(f"{name}: the header is row {len(above) + 1}; the rows above it are left out.")


def column_names(name: str, header: Sequence[str]) -> tuple[list[str], frozenset[str]]:
    """A distinct name for each column, and the headers that occur more than once."""
    if len(header) > MAX_COLUMNS:
        raise BoxwrenchError(f"{name} has more than {MAX_COLUMNS:,} columns, which is the limit.")
    names: dict[str, None] = {}
    typed = Counter(header)
    for position, cell in enumerate(header, 1):
        if cell in names or not cell.strip():
            stem = cell if cell.strip() else "column"
            spare = (f"{stem}_{number}" for number in count(position))
            cell = next(other for other in spare if other not in typed and other not in names)
        names[cell] = None
    return list(names), frozenset(cell for cell, times in typed.items() if times > 1)
