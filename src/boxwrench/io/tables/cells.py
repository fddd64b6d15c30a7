"""Cells of any type as a column, and a column of any type as text."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec
import polars as pl

# A column whose cells share no type holds each as JSON, so that it can be written back as it was.
# JSON has no dates, so the second field names the type of those.
MIXED = pl.Struct({"boxwrench.json": pl.String, "type": pl.String})

_SCALARS = {str, int, float, bool, bytes, Decimal}
_TIMES = {datetime.date, datetime.datetime, datetime.time, datetime.timedelta}
_TIME_NAMED = {kind.__name__: kind for kind in _TIMES}
_FORMULA = r"\s*[=+\-@]|[\t\r]"
_HARMLESS = r"^ *[+-]?(?:(?:[0-9][0-9.,]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?%?)? *$"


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


def column_of(name: str, values: Sequence[Any]) -> pl.Series:
    if (typed := _typed(name, values)) is not None:
        return typed
    encoded = [None if value is None else to_json(value).decode() for value in values]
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
    return column.cast(pl.String)


def as_names(column: pl.Series) -> pl.Series:
    """Like `as_text`, but 1.0 is "1" and NaN is null: pandas stores integers with gaps that way."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == MIXED:
        texts = as_text(column)
        return texts.str.strip_suffix(".0").zip_with(column.struct[1].eq_missing("float"), texts)
    return as_text(column)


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
