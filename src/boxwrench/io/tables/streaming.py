"""Adding columns to a table, a batch at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from boxwrench import progress
from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike
from boxwrench.io.parallel import parallel_map
from boxwrench.io.tables import (
    Columns,
    Table,
    TableSource,
    is_frame,
    read_batches,
    stack,
    with_columns,
    write_table,
)
from boxwrench.io.tables.cells import without_mixed


def add_columns(
    source: TableSource,
    annotate: Callable[[Table], Any],
    *,
    columns: Columns,
    out: PathLike | None = None,
    prefix: str = "",
    encoding: str | None = None,
    verbatim: bool = False,
    description: str = "Labelling",
    collect: Callable[[Any], pl.DataFrame] = lambda added: added,
    jobs: int = 1,
    cluster: str | None = None,
) -> Any:
    """Put the columns that `annotate` makes of each batch to the right of the table's own.

    With `out`, only one batch is in memory at a time, and the result is a `Written`. Without, it
    is a frame: of the source's kind and with its index, or a Polars frame for a file.

    `annotate` may run in another process. `collect` runs here, and takes the columns from each of
    its results.
    """
    sent: deque[Table] = deque()

    def sending() -> Iterator[Table]:
        for table in read_batches(source, encoding, columns):
            sent.append(table)
            yield table

    with (
        parallel_map(annotate, sending(), jobs=jobs, cluster=cluster) as results,
        progress.step(description) as advance,
    ):
        batches = _prefixed(((sent.popleft(), collect(result)) for result in results), prefix)
        if out is None and is_frame(source):
            return with_columns(source, pl.concat([added for _, added in batches]))

        def widened() -> Iterator[Table]:
            for table, added in batches:
                yield replace(table, frame=table.frame.hstack(added))
                advance(len(table))

        if out is None:
            return without_mixed(stack(list(widened())).frame)
        return write_table((table.frame for table in widened()), out, verbatim=verbatim)


def _prefixed(
    batches: Iterable[tuple[Table, pl.DataFrame]], prefix: str
) -> Iterator[tuple[Table, pl.DataFrame]]:
    for table, columns in batches:
        added = columns.rename(lambda name: prefix + name)
        for name in added.columns:
            if (taken := table.find(name)) is not None:
                raise BoxwrenchError(
                    f"{table.name} already has a column {taken!r}. Remove it, or give the added "
                    "columns other names with --prefix."
                )
        yield table, added
