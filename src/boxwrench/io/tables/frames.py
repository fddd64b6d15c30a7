"""pandas and Polars frames. pandas is never imported: a caller who has a frame already did."""

import sys
from dataclasses import replace
from typing import Any

import polars as pl

from boxwrench.io.tables.cells import column_from_python
from boxwrench.io.tables.header import column_names
from boxwrench.io.tables.table import Table, numbered

_NAME = "The frame"


def is_frame(source: object) -> bool:
    pandas = sys.modules.get("pandas")
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or (
        pandas is not None and isinstance(source, pandas.DataFrame)
    )


def read_frame(frame: Any) -> Table:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        whole = frame.lazy().collect()
        objects = [column_from_python(c.name, c) for c in whole if c.dtype == pl.Object]
        return numbered(_NAME, whole.with_columns(objects))
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    names, repeated = column_names(_NAME, [str(name) for name in frame.columns])
    columns = [_from_pandas(name, frame.iloc[:, index]) for index, name in enumerate(names)]
    return replace(numbered(_NAME, pl.DataFrame(columns)), repeated=repeated)


def _from_pandas(name: str, series: Any) -> pl.Series:
    # Through Python values, because Polars' converter needs PyArrow and refuses mixed columns.
    values = series.dt.to_pydatetime() if series.dtype.kind == "M" else series
    return column_from_python(name, values.tolist())


def with_columns(frame: Any, added: pl.DataFrame) -> Any:
    """A copy of `frame`, of the same kind and with the same index, with more columns."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.with_columns(added.get_columns())
    return frame.assign(
        **{c.name: c.to_list() if c.dtype.is_nested() else c.to_numpy() for c in added}
    )
