"""A table of labels and keywords as rules, one for each keyword."""

import re
from itertools import product
from typing import Any

from boxwrench.errors import BoxwrenchError, blaming, listed, warn
from boxwrench.io.tables import Columns, Table, TableSource, read_table
from boxwrench.io.tables.table import column_key
from boxwrench.rules.patterns import Pattern
from boxwrench.rules.ruleset import RuleSet
from boxwrench.task import class_key

_LABEL_HEADERS = ("label", "class", "category", "intent")
_KEYWORD_HEADERS = ("keyword", "keywords", "word", "words", "phrase", "term", "contains")
_LIST_HEADERS = ("keywords", "words")
_REMARK_HEADERS = ("id", "note", "notes", "comment", "comments", "description")
_SEPARATOR = re.compile(r"[;|\n，；、]|(?<!\d),|,(?!\d)")


def read_keyword_table(source: TableSource) -> RuleSet:
    table = read_table(source, columns=Columns(text=("keyword",))).without_empty_rows()
    label, keyword = _header(table, (*_LABEL_HEADERS, "against")), _header(table, _KEYWORD_HEADERS)
    keys = {label: "label"} | ({against: "against"} if (against := table.find("against")) else {})
    _warn_of_unread(table, {*keys, keyword})
    names = {key: table.strings(header).str.strip_chars().to_list() for header, key in keys.items()}
    test = "contains" if column_key(keyword) == "contains" else "words"
    rules: dict[tuple[str, str, str], Pattern] = {}
    for row, cell in enumerate(table.strings(keyword)):
        with blaming(table.place(row)):
            phrases = _phrases(cell or "", column_key(keyword), table.place(row))
            votes = [(key, column[row]) for key, column in names.items() if column[row]]
            if not votes or not phrases:
                raise BoxwrenchError(f"the {'keyword' if votes else 'label'} is empty.")
            for (key, name), phrase in product(votes, phrases):
                fields: dict[str, Any] = {key: name, test: phrase}
                rules.setdefault((key, class_key(name), phrase.casefold()), Pattern(**fields))
    return RuleSet(tuple(rules.values()))


def _header(table: Table, choices: tuple[str, ...]) -> str:
    if found := next(filter(None, map(table.find, choices)), None):
        return found
    raise BoxwrenchError(
        f"{table.name} has no column {choices[0]!r}. Its columns are "
        f"{listed(table.frame.columns)}. A table of rules needs the headers label and keyword."
    )


def _warn_of_unread(table: Table, read: set[str]) -> None:
    filled = [column.name for column in table.frame if column.name not in read and column.count()]
    if unread := [name for name in filled if column_key(name) not in _REMARK_HEADERS]:
        columns = "columns" if len(unread) > 1 else "column"
        warn(
            f"{table.name}: the rules ignore the {columns} {listed(unread)}. "
            "A table gives one label and its keywords a row; for other conditions, write TOML."
        )


def _phrases(cell: str, header: str, place: str) -> list[str]:
    if header == "contains":
        return [cell] if cell.strip() else []
    parts = [part.strip() for part in _SEPARATOR.split(cell) if part.strip()]
    if header in _LIST_HEADERS:
        return parts
    if len(parts) > 1:
        warn(f"{place}: {cell!r} is read as one phrase. For lists, name the column keywords.")
    return [cell.strip()] if cell.strip() else []
