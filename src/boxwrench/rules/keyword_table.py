"""A table of labels and keywords as rules, one for each keyword."""

import re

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
    label, keyword = _header(table, _LABEL_HEADERS), _header(table, _KEYWORD_HEADERS)
    _warn_of_unread(table, {label, keyword})
    names = table.strings(label).fill_null("").str.strip_chars()
    rules: dict[tuple[str, str], Pattern] = {}
    for row, (name, cell) in enumerate(zip(names, table.strings(keyword), strict=True)):
        with blaming(table.place(row)):
            phrases = _phrases(cell or "", column_key(keyword), table.place(row))
            if not name or not phrases:
                raise BoxwrenchError(f"the {'keyword' if name else 'label'} is empty.")
            for phrase in phrases:
                pattern = (
                    Pattern(label=name, contains=phrase)
                    if column_key(keyword) == "contains"
                    else Pattern(label=name, words=phrase)
                )
                rules.setdefault((class_key(name), phrase.casefold()), pattern)
    return RuleSet(tuple(rules.values()))


def _header(table: Table, choices: tuple[str, ...]) -> str:
    for found in filter(None, map(table.find, choices)):
        return found
    raise BoxwrenchError(
        f"{table.name} has no column {choices[0]!r}. Its columns are "
        f"{listed(table.frame.columns)}. A table of rules needs the headers label and keyword."
    )


def _warn_of_unread(table: Table, read: set[str]) -> None:
    filled = [column.name for column in table.frame if column.name not in read and column.count()]
    if unread := [name for name in filled if column_key(name) not in _REMARK_HEADERS]:
        warn(
            f"{table.name}: the rules ignore the column{'s' * (len(unread) > 1)} {listed(unread)}. "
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
