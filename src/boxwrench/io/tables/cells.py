"""Cells of any type as a column, and a column of any type as text."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec
import polars as pl

# A column whose cells share no type holds each as JSON, so that it can be written back as it was.
MIXED = pl.Struct({"boxwrench.json": pl.String})

_SCALARS = {str, int, float, bool, bytes, Decimal}
_TIMES = {datetime.date, datetime.datetime, datetime.time, datetime.timedelta}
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
            numbers = pl.Series(name, values, dtype=pl.Float64)
            return numbers if numbers.to_list() == list(values) else None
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
    cell = pl.col("boxwrench.json")
    frame = pl.DataFrame({"boxwrench.json": encoded}, schema=MIXED.to_schema())
    return frame.select(pl.when(cell.is_not_null()).then(pl.struct(cell)).alias(name)).to_series()


def values_of(column: pl.Series) -> list[Any]:
    if column.dtype != MIXED:
        return column.to_list()
    return [cell and msgspec.json.decode(cell) for cell in column.struct[0]]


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
    """For each column, a type that holds what all of the batches have in it."""
    types = {}
    for name in schemas[0]:
        found = {schema[name] for schema in schemas} - {pl.Null()}
        if len(found) <= 1:
            types[name] = found.pop() if found else pl.Null()
        elif all(dtype.is_integer() for dtype in found):
            types[name] = pl.Int128() if found & {pl.Int128(), pl.UInt64()} else pl.Int64()
        else:
            types[name] = pl.Float64() if all(t.is_numeric() for t in found) else pl.String()
    return pl.Schema(types)


def cast_to(frame: pl.DataFrame, types: pl.Schema) -> pl.DataFrame:
    return pl.DataFrame(
        [
            as_text(column) if types[column.name] == pl.String else column.cast(types[column.name])
            for column in frame
        ]
    )
