"""Parquet files, and folders of them."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import as_input
from boxwrench.io.tables import limits
from boxwrench.io.tables.cells import cast_to, stack_types, without_mixed
from boxwrench.io.tables.table import Columns, Table, numbered


def shards(folder: Path) -> list[Path]:
    """A folder's Parquet files in order of name, without Spark's and others' bookkeeping."""
    files = sorted(path for path in folder.glob("*.parquet") if path.name[0] not in "._")
    partitions = sorted(path for path in folder.glob("*=*") if path.is_dir())
    return files + [file for partition in partitions for file in shards(partition)]


def _scan_folder(folder: Path) -> pl.LazyFrame:
    """File by file, since a column that is empty in one file has another type there."""
    scans = {shard: _scan_shard(as_input(shard).absolute(), folder) for shard in shards(folder)}
    names = {shard: set(scan.collect_schema()) for shard, scan in scans.items()}
    if others := [shard for shard in names if names[shard] != next(iter(names.values()))]:
        raise BoxwrenchError(f"{others[0]} has other columns than the files before it.")
    return pl.concat(scans.values(), how="diagonal_relaxed", parallel=False)


def _scan_shard(shard: Path, folder: Path) -> pl.LazyFrame:
    """Folders such as `year=2024` are columns of text. Those above the table's own are not."""
    keys, above = (
        {part.partition("=")[0]: pl.String for part in path.parts if "=" in part}
        for path in (shard.parent, folder.absolute())
    )
    if keys == above:
        return pl.scan_parquet(shard, glob=False)
    return pl.scan_parquet(shard, glob=False, hive_partitioning=True, hive_schema=keys).drop(above)


def read_parquet(path: Path, encoding: str | None, columns: Columns) -> Iterator[Table]:
    try:
        scan = _scan_folder(path) if path.is_dir() else pl.scan_parquet(path.resolve(), glob=False)
        first = 1
        for frame in scan.collect_batches(chunk_size=_batch_rows(scan), lazy=True):
            yield numbered(str(path), frame, first)
            first += frame.height
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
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
            plain = without_mixed(frame)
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
