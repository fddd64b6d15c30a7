"""What a condition looks at: the text, another column, or the words around two entities."""

from typing import NamedTuple

import polars as pl

from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.io.tables.cells import as_names
from boxwrench.io.tables.table import column_key
from boxwrench.task import Rows
from boxwrench.text import UNSPACED

RELATION_VIEWS = ("between", "masked", "near")

# Where a script has no spaces, each character counts as a word.
WORD = rf"(?:[{UNSPACED}]|[^\s\p{{P}}{UNSPACED}][^\s{UNSPACED}]*)"
_GAP = r"[\s\p{P}]*"


class View(NamedTuple):
    column: str = "text"
    case_sensitive: bool = False
    within: int = 0
    entities: tuple[int, ...] = ()


def read_view(rows: Rows, view: View) -> pl.Series:
    """The view's text for each row, as it was written."""
    if rows.form == "relation" and view.column in RELATION_VIEWS:
        return rows.frame.select(_relation_view(view)).to_series()
    if view.entities:
        raise BoxwrenchError("it speaks of two entities, and these rows are not relations.")
    column = rows.frame[_find_column(view.column, rows.frame.columns)]
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise BoxwrenchError(f"the column {column.name!r} holds neither text nor numbers.")
    return as_names(column).fill_null("")


def _find_column(name: str, columns: list[str]) -> str:
    alike = [column for column in columns if column_key(column) == column_key(name)]
    if name not in columns and len(alike) != 1:
        raise BoxwrenchError(
            f"there is no column {name!r}.{did_you_mean(name, columns)} "
            f"Rules can read {listed(columns, most=30)}."
        )
    return name if name in columns else alike[0]


def _relation_view(view: View) -> pl.Expr:
    text = pl.col("text").str
    start = {entity: pl.col(f"span{entity}").list.get(0).cast(pl.Int64) for entity in (1, 2)}
    stop = {entity: pl.col(f"span{entity}").list.get(1).cast(pl.Int64) for entity in (1, 2)}
    if view.column == "near":
        sides = [_last_words(text.head(start[entity]), view.within) for entity in view.entities]
        sides += [_first_words(text.slice(stop[entity]), view.within) for entity in view.entities]
        return pl.concat_str(sides, separator="\0")
    gap_start = pl.min_horizontal(stop.values())
    between = text.slice(gap_start, (pl.max_horizontal(start.values()) - gap_start).clip(0))
    if view.column == "between":
        return between
    in_order = start[1] <= start[2]
    return pl.concat_str(
        text.head(pl.min_horizontal(start.values())),
        pl.when(in_order).then(pl.lit("<1>")).otherwise(pl.lit("<2>")),
        between,
        pl.when(in_order).then(pl.lit("<2>")).otherwise(pl.lit("<1>")),
        text.slice(pl.max_horizontal(stop.values())),
    )


def _first_words(text: pl.Expr, count: int) -> pl.Expr:
    return text.str.extract_all(_GAP + WORD).list.head(count).list.join("")


def _last_words(text: pl.Expr, count: int) -> pl.Expr:
    return text.str.extract_all(WORD + _GAP).list.tail(count).list.join("")


def shown_texts(rows: Rows, most: int) -> list[str]:
    """Texts for a person to read: cut at `most` characters, with any entities in brackets."""
    texts = rows.texts
    if rows.form == "relation":
        for row, spans in enumerate(rows.frame.select("span1", "span2").iter_rows()):
            marks = [(start, f"[{n}: ") for n, (start, _) in enumerate(spans, 1)]
            marks += [(stop, "]") for _, stop in spans]
            for place, mark in sorted(marks, key=lambda m: (-m[0], m[1])):
                texts[row] = texts[row][:place] + mark + texts[row][place:]
    return [shortened(text, most) for text in texts]


def shortened(text: str, most: int) -> str:
    return f"{text[:most]}..." if len(text) > most else text
