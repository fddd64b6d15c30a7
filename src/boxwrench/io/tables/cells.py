"""Cells of any type as a column, and a column of any type as text."""

import datetime
import uuid
from collections.abc import Iterable, Sequence
from decimal import Decimal
from enum import Enum
from typing import Any

import msgspec
import numpy as np
import polars as pl

# A column whose cells share no type holds each as JSON, so that it can be written back as it was.
# JSON has no dates, so the second field names the type of those.
MIXED = pl.Struct({"boxwrench.json": pl.String, "type": pl.String})

# How R, Excel, pandas and databases write a missing value, in lower case. Excel's is translated.
MISSING_MARKS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "#nv", "#n/d"})
SPREADSHEET_ERRORS = frozenset(
    {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!", "#spill!", "#calc!", "#error!"}
)

_SCALARS = {str, int, float, bool, bytes, Decimal}
_TIMES = {datetime.date, datetime.datetime, datetime.time, datetime.timedelta}
_TIME_NAMED = {kind.__name__: kind for kind in _TIMES}
_FORMULA = r"\s*[=+\-@]|[\t\r]"
_HARMLESS = r"^ *[+-]?(?:(?:[0-9][0-9.,]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?%?)? *$"
_WITH_POINT = r"^[+-]?(?:\d+|[1-9]\d{0,2}(?:,\d\d)*(?:[,\s'’]\d{3})+)(?:\.\d+)?$"
_WITH_COMMA = r"^[+-]?(?:\d+|[1-9]\d{0,2}(?:[.\s'’]\d{3})+)(?:,\d+)?$"


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


to_json = msgspec.json.Encoder(enc_hook=_plain).encode


def _typed(name: str, values: Sequence[Any]) -> pl.Series | None:
    """The values as a column of one type, if that loses nothing."""
    types = set(map(type, values)) - {type(None)}
    try:
        if len(types) <= 1 and types <= _SCALARS | _TIMES:
            return pl.Series(name, values)
        if types == {int, float}:
            exact = all(abs(value) <= 2**53 for value in values if type(value) is int)
            return pl.Series(name, values, dtype=pl.Float64) if exact else None
        if types in ({list}, {dict}) and _has_one_shape(values):
            nested = pl.Series(name, values)
            return nested if to_json(nested.to_list()) == to_json(values) else None
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        pass
    return None


def _has_one_shape(values: Sequence[Any]) -> bool:
    present = [value for value in values if value is not None]
    types = set(map(type, present))
    if types == {list}:
        return _has_one_shape([item for value in present for item in value])
    if types == {dict}:
        keys = list(present[0])
        return (
            bool(keys)
            and all(list(value) == keys for value in present)
            and all(_has_one_shape([value[key] for value in present]) for key in keys)
        )
    return len(types) <= 1 and types <= _SCALARS


def _encodable(value: Any) -> Any:
    """A text that was cut inside an emoji ends in half a surrogate pair, which UTF-8 lacks."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    return list(map(_encodable, value)) if isinstance(value, list | tuple) else value


def _built_in(value: Any) -> Any:
    """NumPy's values, and members of a StrEnum or IntEnum, as those that they equal."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Enum) and value == value.value:
        return value.value
    if isinstance(value, str) and type(value) is not str:
        return str.__str__(value)
    is_gap = type(value).__name__ in ("NAType", "NaTType") or (
        type(value) is float and value != value
    )
    return None if is_gap else value


def column_from_python(name: str, values: Iterable[Any]) -> pl.Series:
    """A caller's values, with null for each library's missing value and for nothing else."""
    return column_of(name, [value if type(value) is str else _built_in(value) for value in values])


def column_of(name: str, values: Sequence[Any]) -> pl.Series:
    if (typed := _typed(name, values)) is not None:
        return typed
    try:
        encoded = [None if value is None else to_json(value).decode() for value in values]
    except UnicodeEncodeError:
        return column_of(name, list(map(_encodable, values)))
    types = [type(value).__name__ for value in values]
    frame = pl.DataFrame([encoded, types], schema=MIXED.to_schema(), orient="col")
    cells = pl.when(pl.first().is_not_null()).then(pl.struct(pl.all()))
    return frame.select(cells.alias(name)).to_series()


def values_of(column: pl.Series) -> list[Any]:
    if column.dtype != MIXED:
        return column.to_list()
    return [
        cell and msgspec.json.decode(cell, type=_TIME_NAMED.get(kind, Any))
        for cell, kind in column.struct.unnest().iter_rows()
    ]


def _text_of(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    plain = msgspec.to_builtins(value, enc_hook=_plain)
    return plain if isinstance(plain, str) else to_json(plain).decode()


def as_text(column: pl.Series) -> pl.Series:
    """Each cell as it would be typed. Lists and objects become JSON."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(column.name, map(_text_of, values_of(column)), dtype=pl.String)
    return column if column.dtype == pl.String else column.cast(pl.String)


def without_mixed(frame: pl.DataFrame) -> pl.DataFrame:
    """For Parquet and for a caller: a column has one type there, so mixed ones become text."""
    return frame.with_columns(as_text(c) for c in frame if c.dtype in (MIXED, pl.Object))


def as_names(column: pl.Series) -> pl.Series:
    """Like `as_text`, but 1.0 is "1" and NaN is null: pandas stores integers with gaps that way."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == MIXED:
        texts = as_text(column)
        return texts.str.strip_suffix(".0").zip_with(column.struct[1].eq_missing("float"), texts)
    return as_text(column)


def unreadable(column: pl.Series, lists: bool) -> pl.Series:
    """The cells that are not one text, number or time or, with `lists`, a list."""
    if column.dtype == MIXED:
        readable = {kind.__name__ for kind in (*_SCALARS - {bytes}, *_TIMES, uuid.UUID)}
        readable |= {"list", "tuple", "set"} if lists else set()
        return column.is_not_null() & ~column.struct[1].is_in(readable)
    is_list = column.dtype in (pl.List, pl.Array)
    return column.is_not_null() & (column.dtype.is_nested() and not (lists and is_list))


def is_missing(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars().str.to_lowercase().fill_null("").is_in({"", *MISSING_MARKS})


def as_numbers(texts: pl.Series) -> pl.Series:
    """Numbers as people write them, or null. So is 1,300, unless others show what a comma means."""
    simple = texts.cast(pl.Float64, strict=False).fill_nan(None)
    if is_missing(texts.filter(simple.is_null())).all():
        return simple
    bare = texts.str.replace_all(r"^(-?) ?\p{Sc} ?| ?\p{Sc}$", "${1}").str.replace("−", "-")
    with_point, with_comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
    says_point, says_comma = (with_point & ~with_comma).any(), (with_comma & ~with_point).any()
    by_comma = with_comma & (~with_point | (says_comma and not says_point))
    by_point = with_point & (
        ~with_comma | (says_point and not says_comma) | ~bare.str.contains(",")
    )
    digits = bare.str.replace_all(r"[\s'’]", "")
    plain = digits.str.replace_all(",", "").zip_with(by_point, bare)
    plain = digits.str.replace_all(r"\.", "").str.replace(",", ".").zip_with(by_comma, plain)
    return plain.cast(pl.Float64, strict=False).fill_nan(None)


def runs_as_formula(texts: pl.Series) -> pl.Series:
    return (texts.str.contains(f"^(?:{_FORMULA})") & ~texts.str.contains(_HARMLESS)).fill_null(
        False
    )


def unguarded(texts: pl.Series) -> pl.Series:
    """Take off the apostrophe that keeps a spreadsheet from running a cell."""
    if not texts.str.starts_with("'").any():
        return texts
    return texts.str.replace(f"^'({_FORMULA})", "${1}")


def stack_types(schemas: Sequence[pl.Schema]) -> pl.Schema:
    """For each column, a type that holds what all of the batches have in it, or else text."""
    return pl.Schema(
        {name: _common({schema[name] for schema in schemas}) or pl.String for name in schemas[0]}
    )


def _common(types: set[Any]) -> Any:
    found = types - {pl.Null()}
    if len(found) <= 1:
        return found.pop() if found else pl.Null()
    if all(dtype.is_integer() for dtype in found):
        return pl.Int128() if found & {pl.Int128(), pl.UInt64()} else pl.Int64()
    if all(dtype.is_numeric() for dtype in found):
        return pl.Float64()
    if all(isinstance(dtype, pl.List) for dtype in found):
        inner = _common({dtype.inner for dtype in found})
        return inner and pl.List(inner)
    return None


def cast_to(frame: pl.DataFrame, types: pl.Schema) -> pl.DataFrame:
    return pl.DataFrame(
        [
            as_text(column) if types[column.name] == pl.String else column.cast(types[column.name])
            for column in frame
        ]
    )
