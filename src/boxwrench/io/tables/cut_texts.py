"""Texts that an unquoted comma has cut in two, in a row that still has the right number of cells.

Under `text,label`, the line `Hello, I want a refund` is such a row. The space gives it away.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables.cells import is_missing
from boxwrench.task import class_key

if TYPE_CHECKING:
    from boxwrench.io.tables.table import Columns, Table


def follows_text(table: "Table", header: str, columns: "Columns") -> bool:
    """Whether a comma or semicolon in an unquoted text would push its end into this column."""
    if table.separator not in (",", ";"):
        return False
    before = table.frame.columns[: table.frame.get_column_index(header)][-1:]
    return any(table.find(name) in before for name in columns.text)


def ends_of_texts(times: Mapping[str, int], known: Iterable[str]) -> list[str]:
    """Of a column's cells, with their counts, those that start with a space and seem cut off."""
    spaced = [cell for cell in times if cell[0] == " "]
    plain = {class_key(name) for name in (*known, *times.keys() - spaced)}
    # Some people type a space before every cell. Theirs repeat, or are single words.
    typed = [c for c in spaced if times[c] > 1 or " " not in c.strip() or c[-1] == " "]
    if 2 * sum(times[cell] for cell in typed) > sum(times.values()):
        return []
    return [cell for cell in spaced if class_key(cell) not in plain and cell[-1] != " "]


def refuse_cut_texts(table: "Table", header: str, classes: Iterable[str] | None = None) -> None:
    """For the column after the text, which holds these `classes`, or else anything.

    Any other column may be prose itself, so a phrase is refused there only among single words.
    """
    column = table.frame[header].drop_nulls()
    if not column.str.starts_with(" ").any():
        return
    cells = column.filter(~is_missing(column))
    times = dict(zip(cells.unique(maintain_order=True), cells.unique_counts(), strict=True))
    cut = ends_of_texts(times, classes or ())
    if classes is None:
        has_phrases = any(" " in cell.strip() for cell in times if cell[0] != " ")
        cut = [] if has_phrases else [cell for cell in cut if " " in cell.strip()]
    if cut:
        row = (table.frame[header] == cut[0]).arg_true()[0]
        raise BoxwrenchError(
            f"{table.place(row)}: {cut[0][:80]!r} in column {header!r} may be the end of the text "
            "before it. A text that holds the separator must be in quotes. If the cell is right, "
            "remove the space at its start."
        )
