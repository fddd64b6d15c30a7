"""JSON Lines and JSON: one object a row."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import limits
from boxwrench.io.tables.cells import column_of
from boxwrench.io.tables.delimited import Lines
from boxwrench.io.tables.header import column_names
from boxwrench.io.tables.table import Columns, Table, column_key
from boxwrench.io.text import open_text

Numbered = tuple[int, dict[str, Any]]

_TOO_DEEP = f"values are nested more than {limits.MAX_NESTING} deep, which is the limit."


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For `object_pairs_hook`. By itself, JSON's decoder would drop one of the two values."""
    made = dict(pairs)
    if len(made) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} occurs twice in one object")
    return made


# Python writes a missing number as NaN, which is not JSON but is common in these files.
_decoder = json.JSONDecoder(
    object_pairs_hook=without_repeats,
    parse_constant=lambda word: None if word == "NaN" else float(word),
    strict=False,
)


_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2}))", re.IGNORECASE)


def _whole_character(escape: re.Match[str]) -> str:
    """A text that was cut inside an emoji ends in half a surrogate pair, which UTF-8 lacks."""
    return r"\ufffd" if escape[1] else escape[0]


def _decode(text: str, path: Path, line: int | None = None) -> Any:
    try:
        return _decoder.decode(_ESCAPE.sub(_whole_character, text) if "\\u" in text else text)
    except json.JSONDecodeError as error:
        place = f"{path}, line {line or error.lineno}, character {error.colno}"
        raise BoxwrenchError(f"{place}: not valid JSON ({error.msg}).") from error
    except (RecursionError, ValueError) as error:
        cause = _TOO_DEEP if isinstance(error, RecursionError) else f"{error}."
        raise BoxwrenchError(f"{path}{f', line {line}' if line else ''}: {cause}") from error


def _as_row(value: Any, path: Path, number: int) -> Numbered:
    if not isinstance(value, dict):
        raise BoxwrenchError(
            f'{path}, row {number}: a row must be an object, such as {{"text": "..."}}.'
        )
    return number, value


def _line_row(line: str, path: Path, number: int) -> Numbered:
    # msgspec is faster, but stricter, and blind to a key that occurs twice: so count the keys.
    try:
        row = msgspec.json.decode(line)
        if type(row) is dict and line.count('":') == len(row):
            return number, row
    except (msgspec.DecodeError, RecursionError):
        pass
    return _as_row(_decode(line.lstrip("\ufeff"), path, number), path, number)


def _line_batches(path: Path, encoding: str | None) -> Iterator[list[Numbered]]:
    with open_text(path, encoding) as stream:
        lines = Lines(stream, str(path))
        batch, start = [], 0
        for number, line in enumerate(lines, 1):
            if line.strip():
                batch.append(_line_row(line, path, number))
            if (
                len(batch) == limits.BATCH_ROWS
                or lines.characters - start > limits.BATCH_CHARACTERS
            ):
                yield batch
                batch, start = [], lines.characters
        yield batch


def _skimmed(path: Path, encoding: str | None) -> Iterator[Numbered]:
    """Each line's keys, without the cost of decoding its values."""
    skim = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
    with open_text(path, encoding) as stream:
        for number, line in enumerate(Lines(stream, str(path)), 1):
            try:
                yield number, skim(line)
            except (msgspec.DecodeError, RecursionError):
                if line.strip():
                    yield _line_row(line, path, number)


def _read_lines(path: Path, encoding: str | None) -> Iterator[Table]:
    # A key may first occur on the last line, and every batch must have the same columns.
    keys = _keys(path, _skimmed(path, encoding))
    for batch in _line_batches(path, encoding):
        yield from _tables(path, batch, keys)


def read_json(path: Path, encoding: str | None, columns: Columns) -> Iterator[Table]:
    with open_text(path, encoding) as stream:
        opening = stream.read(1 << 20).lstrip()
        if _is_json_lines(path, opening):
            yield from _read_lines(path, stream.encoding)
            return
        if path.stat().st_size > limits.MAX_JSON_BYTES:
            raise BoxwrenchError(
                f"{path} is over the limit of {limits.MAX_JSON_BYTES:,} bytes for one JSON "
                "document. JSON Lines (.jsonl) has no such limit."
            )
        stream.seek(0)
        values = _row_values(_decode(stream.read(), path), path) if opening else []
    rows = [_as_row(value, path, number) for number, value in enumerate(values, 1)]
    yield from _tables(path, rows, _keys(path, rows))


def _is_json_lines(path: Path, opening: str) -> bool:
    """Each of the two forms is often saved under the other's ending."""
    if path.suffix.lower() != ".json":
        return not opening.startswith("[")
    first, _, rest = opening.partition("\n")
    return first.startswith("{") and first.rstrip().endswith("}") and rest.lstrip()[:1] == "{"


def _row_values(document: Any, path: Path) -> list[Any]:
    """The rows of a list, of an object that wraps one list, or of an object of columns."""
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list)]
        wrapped = [value for value in lists if value and isinstance(value[0], dict)]
        if len(lists) == len(document) > len(wrapped) and len(set(map(len, lists))) == 1:
            return [dict(zip(document, cells, strict=True)) for cells in zip(*lists, strict=True)]
        if len(wrapped) == 1:
            return wrapped[0]
        if _is_by_index(document):
            ids = next(iter(document.values()))
            return [{name: cells[row] for name, cells in document.items()} for row in ids]
    raise BoxwrenchError(
        f'{path} must hold one list of rows, such as [{{"text": "..."}}]. '
        'In pandas, save it with orient="records".'
    )


def _is_by_index(document: dict[str, Any]) -> bool:
    """Whether this is pandas' default, {"text": {"0": "..."}}."""
    ids = next(iter(document.values()), None)
    return (
        isinstance(ids, dict)
        and all(map(str.isdecimal, ids))
        and all(
            isinstance(cells, dict) and cells.keys() == ids.keys() for cells in document.values()
        )
    )


def _keys(path: Path, rows: Iterable[Numbered]) -> dict[str, list[str]]:
    """Each column's keys. `Text` and `text` are one column, unless some row has both."""
    keys: dict[str, Any] = {}
    alike: dict[str, list[str]] = {}
    varied: list[list[str]] = []
    apart: set[str] = set()
    for _, row in rows:
        before = len(keys)
        keys.update(row)
        if len(keys) > before:
            if len(keys) > limits.MAX_COLUMNS:
                break
            for key in islice(keys, before, None):
                alike.setdefault(column_key(key), []).append(key)
            varied = [group for group in alike.values() if len(group) > 1]
        for group in varied:
            if len(row.keys() & group) > 1:
                apart.add(group[0])
    column_names(str(path), list(keys))
    groups = {key: alike[column_key(key)] for key in keys}
    return {
        key: [key] if group[0] in apart else group
        for key, group in groups.items()
        if group[0] in apart or key == group[0]
    }


def _is_too_deep(values: list[Any]) -> bool:
    for _ in range(limits.MAX_NESTING + 1):
        if not {list, dict}.intersection(map(type, values)):
            return False
        nested = (value for value in values if isinstance(value, list | dict))
        values = [
            item
            for value in nested
            for item in (value.values() if isinstance(value, dict) else value)
        ]
    return True


def _tables(path: Path, rows: list[Numbered], keys: dict[str, list[str]]) -> Iterator[Table]:
    size = min(limits.BATCH_ROWS, limits.BATCH_CELLS // max(len(keys), 1))
    for start in range(0, len(rows) if keys else 0, size):
        batch = rows[start : start + size]
        frame = pl.DataFrame({name: _column(path, batch, keys[name]) for name in keys})
        yield Table(str(path), frame, np.array([number for number, _ in batch]))


def _column(path: Path, batch: list[Numbered], keys: list[str]) -> pl.Series:
    first, *others = keys
    values = [row.get(first) for _, row in batch]
    for key in others:
        values = [row.get(key, value) for (_, row), value in zip(batch, values, strict=True)]
    if _is_too_deep(values):
        row = next(row for row, value in enumerate(values) if _is_too_deep([value]))
        raise BoxwrenchError(f"{path}, row {batch[row][0]}: {_TOO_DEEP}")
    return column_of(first, values)
