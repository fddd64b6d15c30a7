"""The two entities of a relation table, and where they stand in the text."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars as pl

from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.tables.cells import as_text

if TYPE_CHECKING:
    from boxwrench.io.tables.table import Table

Span = tuple[int, int]

_TYPED_SPAN = re.compile(r"[\s\[(]*(\d{1,9})[\s,;:-]+(\d{1,9})[\s\])]*")


def entity_columns(table: "Table", texts: pl.Series) -> list[pl.Series]:
    """`entity1`, `span1`, `entity2` and `span2`, or nothing if the table has no such entities."""
    headers = [header for name in ("entity1", "entity2") if (header := table.find(name))]
    if len(headers) < 2:
        return []
    columns = []
    spans: list[Span | None] = [None] * len(table)
    for number, header in enumerate(headers, 1):
        entities = table.strings(header).fill_null("").str.strip_chars()
        spans = list(_spans(table, number, texts, entities, taken=spans))
        columns.append(entities.alias(f"entity{number}"))
        columns.append(pl.Series(f"span{number}", spans, dtype=pl.List(pl.Int64)))
    return columns


def _spans(
    table: "Table", number: int, texts: pl.Series, entities: pl.Series, taken: list[Span | None]
) -> Iterator[Span]:
    header = table.find(f"span{number}")
    typed = as_text(table.frame[header]) if header else [None] * len(table)
    elsewhere = []
    for row, (text, entity, cell) in enumerate(zip(texts, entities, typed, strict=True)):
        if not text:
            yield 0, 0
        elif cell:
            start, end = _parse(cell, len(text), f"{table.place(row)}: span{number}")
            if text[start:end].strip().casefold() != entity.casefold():
                elsewhere.append(row)
            yield start, end
        elif found := _locate(entity, text, taken[row]):
            yield found
        else:
            raise BoxwrenchError(
                f"{table.place(row)}: entity{number} {entity!r} is not in the text. "
                f"Correct it, or give its place in a column span{number}."
            )
    if elsewhere:
        warn(
            f"{table.place(elsewhere[0])}: the text at span{number} is not entity{number} "
            f"({len(elsewhere):,} such rows). Spans count characters from 0, without their end."
        )


def _parse(cell: str, length: int, place: str) -> Span:
    match = _TYPED_SPAN.fullmatch(cell)
    if not (match and int(match[1]) <= int(match[2]) <= length):
        raise BoxwrenchError(
            f"{place} is {cell[:40]!r}, not [start, end] within the text's {length:,} characters."
        )
    return int(match[1]), int(match[2])


def _locate(entity: str, text: str, taken: Span | None) -> Span | None:
    """The first mention, preferring one apart from the other entity, and then a whole word."""

    def faults(span: Span) -> tuple[bool, bool]:
        start, end = span
        overlaps = taken is not None and start < taken[1] and taken[0] < end
        return overlaps, text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()

    mentions = re.finditer(re.escape(entity), text, re.IGNORECASE) if entity else ()
    return min((mention.span() for mention in mentions), key=faults, default=None)
