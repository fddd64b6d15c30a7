"""Parquet files, and folders of them."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import limits
from boxwrench.io.tables.cells import MIXED, as_text, cast_to, stack_types
from boxwrench.io.tables.table import Columns, Table, numbered

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def shards(folder: Path) -> list[Path]:
    """A folder's Parquet files in order of name, without Spark's and others' bookkeeping."""
    files = sorted(path for path in folder.glob("*.parquet") if path.name[0] not in "._")
    partitions = sorted(path for path in folder.glob("*=*") if path.is_dir())
    return files + [file for partition in partitions for file in shards(partition)]


def partition_cells(shard: Path, folder: Path) -> dict[str, pl.Expr]:
    """The columns that folders such as `year=2024` stand for, as text."""
    pairs = (unquote(part).partition("=") for part in shard.parent.relative_to(folder).parts)
    return {key: pl.lit(None if cell == _NO_VALUE else cell, pl.String) for key, _, cell in pairs}


def read_parquet(path: Path, encoding: str | None, columns: Columns) -> Iterator[Table]:
    try:
        scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        first = 1
        for frame in scan.collect_batches(chunk_size=_batch_rows(scan), lazy=True):
            yield numbered(str(path), frame, first)
            first += frame.height
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise BoxwrenchError(f"{path} is not a Parquet file, or is damaged ({cause}).") from error


def _batch_rows(scan: pl.LazyFrame) -> int:
    head = scan.head(1000).collect()
    fitting = limits.BATCH_CHARACTERS * head.height // max(int(head.estimated_size()), 1)
    return max(1, min(limits.BATCH_ROWS, fitting))


def write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    # A file has one schema, which is known only after the last batch. Until then they wait on disk.
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        parts: list[Path] = []
        schemas = []
        for frame in frames:
            plain = frame.with_columns(as_text(c) for c in frame if c.dtype in (MIXED, pl.Object))
            parts.append(Path(folder).resolve() / f"{len(parts)}.arrow")
            plain.write_ipc(parts[-1], compression="lz4")
            schemas.append(plain.schema)
        _unify(parts, schemas)
        pl.scan_ipc(parts, glob=False).sink_parquet(path)


def _unify(parts: Sequence[Path], schemas: Sequence[pl.Schema]) -> None:
    types = stack_types(schemas)
    for part, schema in zip(parts, schemas, strict=True):
        if schema != types:
            cast_to(pl.read_ipc(part.read_bytes()), types).write_ipc(part, compression="lz4")
