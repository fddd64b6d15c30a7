"""Adding columns to a table, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from boxwrench import progress
from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike, refuse_to_replace
from boxwrench.io.tables import (
    Columns,
    Table,
    TableSource,
    check_writable,
    is_frame,
    read_batches,
    stack,
    with_columns,
    write_table,
)


def check_output(out: PathLike | None, *inputs: object) -> None:
    if out is not None:
        check_writable(out)
        refuse_to_replace(out, *inputs)


def add_columns(
    source: TableSource,
    annotate: Callable[[Table], pl.DataFrame],
    *,
    columns: Columns,
    out: PathLike | None = None,
    prefix: str = "",
    encoding: str | None = None,
    verbatim: bool = False,
    description: str = "Labelling",
) -> Any:
    """Put the columns that `annotate` makes of each batch to the right of the table's own.

    With `out`, only one batch is in memory at a time, and the result is a `Written`. Without, it
    is a frame: of the source's kind and with its index, or a Polars frame for a file.
    """
    check_output(out, source)
    batches = _annotated(read_batches(source, encoding, columns), annotate, prefix)
    with progress.step(description) as advance:
        if out is None and is_frame(source):
            return with_columns(source, pl.concat([added for _, added in batches]))

        def widened() -> Iterator[Table]:
            for table, added in batches:
                yield replace(table, frame=table.frame.hstack(added))
                advance(len(table))

        if out is None:
            return stack(list(widened())).frame
        return write_table((table.frame for table in widened()), out, verbatim=verbatim)


def _annotated(
    batches: Iterable[Table], annotate: Callable[[Table], pl.DataFrame], prefix: str
) -> Iterator[tuple[Table, pl.DataFrame]]:
    for table in batches:
        added = annotate(table).rename(lambda name: prefix + name)
        for name in added.columns:
            if (taken := table.find(name)) is not None:
                raise BoxwrenchError(
                    f"{table.name} already has a column {taken!r}. Remove it, or give the added "
                    "columns other names with --prefix."
                )
        yield table, added
