"""Tables of documents: `text` with spans of its characters, or `tokens` with their tags."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, blaming, warn
from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.cells import MISSING_MARKS, as_text, is_missing, values_of
from boxwrench.kinds.tagging.io.offsets import check_own_texts, in_characters
from boxwrench.kinds.tagging.io.spans import (
    Span,
    TypeIndex,
    as_entities,
    checked_spans,
    holds_tags,
    parsed_spans,
    spans_of_tags,
)
from boxwrench.kinds.tagging.tags import Entities
from boxwrench.kinds.tagging.tokens import character_edges, rows_of_tokens, tokenize, tokens_touched
from boxwrench.task import UNKNOWN, Rows, class_key
from boxwrench.votes import Ints

_SPAN_HEADERS = ("spans", "entities", "label", "labels")
_TAG_HEADERS = ("tags", "ner_tags", "label", "labels")
_OPENS_SPANS = re.compile(
    r"""\s*\[\s*(?:[\[(]\s*["']?\d|\{.*["'](?:start|start_offset|begin)["'])""", re.DOTALL
)
_CELLS_TO_JUDGE = 100
_FEW_SPANS = 5


def _filled(table: Table, header: str) -> list[str]:
    """The first cells that are neither empty nor an empty list, as they would be typed."""
    column = table.frame[header].drop_nulls()
    if column.dtype == pl.List:
        column = column.filter(column.list.len() > 0).head(_CELLS_TO_JUDGE)
    cells = as_text(column).str.strip_chars()
    return cells.filter(~is_missing(cells) & (cells != "[]")).head(_CELLS_TO_JUDGE).to_list()


def _tokens_header(table: Table) -> str | None:
    header = table.find("tokens")
    is_list = header and any(re.match(r'\[\s*"', cell) for cell in _filled(table, header))
    return header if is_list else None


def _label_header(table: Table, columns: Columns) -> str | None:
    """The column of spans or tags. A `label` column of class names means that there is none."""
    has_tokens = _tokens_header(table) is not None
    names = (*_TAG_HEADERS, *_SPAN_HEADERS) if has_tokens else _SPAN_HEADERS
    plain = table.find(columns.label or "label")
    for header in [plain] if plain and _filled(table, plain) else map(table.find, names):
        for cell in _filled(table, header) if header else ():
            if _OPENS_SPANS.match(cell[:2_000]) or (has_tokens and cell.startswith("[")):
                return header
    return None


def has_spans(table: Table, columns: Columns) -> bool:
    """Whether the table itself shows that its task is tagging."""
    tokens_only = _tokens_header(table) is not None and not any(map(table.find, columns.text))
    return tokens_only or _label_header(table, columns) is not None


def documents_of(table: Table, columns: Columns, joiners: str = "") -> Rows:
    """The rows in the tokens form, without any column that may hold their entities."""
    hidden = set(filter(None, [columns.label, *map(table.find, (*_SPAN_HEADERS, *_TAG_HEADERS))]))
    given = _tokens_header(table)
    frame = table.frame.drop(hidden - set(columns.text), given or (), strict=False)
    visible = msgspec.structs.replace(columns, label=None)
    if columns.label is not None and (header := table.find(columns.label)):
        frame = frame.drop(header, strict=False)
    if given is None:
        return tokenize(replace(table, frame=frame).rows(visible), joiners)
    tokens = [_tokens(table, row, cell) for row, cell in enumerate(_lists(table, given))]
    spaced = rows_of_tokens(tokens).frame
    if not any(map(table.find, columns.text)):
        frame, visible = spaced.select("text").hstack(frame), Columns(split=columns.split)
    rows = replace(table, frame=frame).rows(visible)
    starts = [
        _starts(table, row, *pair) for row, pair in enumerate(zip(rows.texts, tokens, strict=True))
    ]
    added = spaced["tokens"], pl.Series("token_starts", starts, dtype=pl.List(pl.Int64))
    return Rows(rows.frame.with_columns(added), "tokens")


def _lists(table: Table, header: str) -> list[Any]:
    """A column's cells. A spreadsheet holds a list as JSON text."""
    cells = values_of(table.frame[header])
    for row, cell in enumerate(cells):
        try:
            if isinstance(cell, str):
                cells[row] = None if class_key(cell) in {"", *MISSING_MARKS} else json.loads(cell)
            elif hasattr(cell, "tolist"):
                cells[row] = cell.tolist()
        except (ValueError, RecursionError) as error:
            raise BoxwrenchError(
                f"{table.place(row)}: column {header!r} holds {cell!r:.60}, which is not a list "
                "in JSON, with square brackets and double quotes."
            ) from error
    return cells


def _tokens(table: Table, row: int, cell: Any) -> list[str]:
    if cell is not None and not (isinstance(cell, list) and all(isinstance(t, str) for t in cell)):
        raise BoxwrenchError(f"{table.place(row)}: `tokens` must be a list of strings.")
    return cell or []


def _starts(table: Table, row: int, text: str, tokens: Sequence[str]) -> list[int]:
    starts, end = [], 0
    for token in tokens:
        if (start := text.find(token, end)) < 0:
            raise BoxwrenchError(
                f"{table.place(row)}: the text lacks the token {token!r:.40} after character "
                f"{end}. Mend it, or remove the column of text or of tokens."
            )
        starts.append(start)
        end = start + len(token)
    return starts


def tags_of(table: Table, columns: Columns, rows: Rows, types: TypeIndex) -> Ints:
    """Each token's tag, or `UNKNOWN` in a row whose cell is empty. An empty list means all O."""
    tags = np.full(rows.offsets[-1], UNKNOWN)
    header = _label_header(table, columns) or table.find("spans") or table.find("label")
    if columns.label is not None:
        header = table.require(columns.label, "--label-column")
    if header is None:
        _warn_of_unread_labels(table)
        return tags
    texts, has_tokens = rows.texts, _tokens_header(table) is not None
    labelled, owners, by_token, by_character, given = [], [], [], [], {}
    for row, cell in enumerate(_lists(table, header)):
        if cell is None:
            continue
        labelled.append(row)
        origin, end = rows.offsets[row : row + 2].tolist()
        with blaming(table.place(row)):
            if has_tokens and (holds_tags(cell) or header.lower().endswith("tags")):
                by_token += types.numbered(spans_of_tags(cell, end - origin), origin)
            else:
                given[row] = parsed_spans(cell)
    for row, spans in in_characters(texts, given, table.name).items():
        with blaming(table.place(row)):
            by_character += types.numbered(checked_spans(spans, len(texts[row]), "characters"))
            check_own_texts(texts[row], spans)
        owners += [(row, span) for span in spans]
    aligned = _on_tokens(table, rows, owners, as_entities(by_character))
    entities = Entities(*np.hstack([as_entities(by_token), aligned]))
    known = rows.targets_of(labelled)
    tags[known] = entities.tags(len(tags))[known]
    return tags


def _warn_of_unread_labels(table: Table) -> None:
    for header in filter(None, map(table.find, dict.fromkeys((*_SPAN_HEADERS, *_TAG_HEADERS)))):
        if cells := _filled(table, header):
            warn(
                f"{table.name}: no row is labelled, as column {header!r} holds {cells[0]!r:.60}. "
                'Labels are JSON: spans, as in [[0, 5, "TYPE"]], or a list of tags beside a list '
                "of `tokens`."
            )


def _on_tokens(
    table: Table, rows: Rows, owners: list[tuple[int, Span]], spans: Entities
) -> Entities:
    """Spans of characters as spans of tokens. Those that cut a word get all of it."""
    documents = np.array([row for row, _ in owners], dtype=np.int64)
    first, last = tokens_touched(rows, documents, spans.starts, spans.stops)

    def described(index: np.intp) -> str:
        row, span = owners[index]
        marked = rows.frame["text"][row][span.start : span.stop]
        return f"{table.place(row)}: the span {span}, {marked!r:.40},"

    if (empty := np.flatnonzero(first >= last)).size:
        raise BoxwrenchError(f"{described(empty[0])} holds no token.")
    if (shared := np.flatnonzero(first[1:] < last[:-1]) + 1).size:
        raise BoxwrenchError(
            f"{described(shared[0])} shares a word with the span before it, but a token has only "
            "one tag. Mend the spans, or give the table a column of `tokens`."
        )
    starts, stops = character_edges(rows)
    late = np.flatnonzero(starts[first] < spans.starts)
    if len(late) > max(len(owners) / 2, _FEW_SPANS):
        raise BoxwrenchError(
            f"{described(late[0])} begins inside a word, as {len(late):,} of {len(owners):,} spans "
            "do, so the offsets seem shifted. They count Unicode characters from 0. To mark parts "
            "of words, give the table a column of `tokens`."
        )
    cut = np.flatnonzero((starts[first] < spans.starts) | (stops[last - 1] > spans.stops))
    if cut.size:
        warn(
            f"{described(cut[0])} begins or ends inside a word, and was widened to whole words "
            f"({len(cut):,} of {len(owners):,} spans). Offsets count Unicode characters from 0, "
            "and exclude the end."
        )
    return Entities(first, last, spans.types)
