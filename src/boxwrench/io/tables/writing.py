"""Writing a table, batch by batch, in the format that its name ends in."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from boxwrench.errors import BoxwrenchError, counted
from boxwrench.io.files import PathLike, atomic_file
from boxwrench.io.tables.cells import as_text, runs_as_formula, to_json, values_of
from boxwrench.io.tables.parquet import write_parquet
from boxwrench.io.tables.workbook_writing import Choices, write_workbook

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
# Types that Polars writes as the general route does, in a fraction of the time.
_PLAIN_JSON = {pl.String(), pl.Int64(), pl.Float64(), pl.Boolean(), pl.Null()}


class Written(NamedTuple):
    """How many rows were written, and how many cells were kept from running as formulas."""

    rows: int
    guarded: int


def guard_notice(cells: int) -> str:
    return (
        f"Guarded {counted(cells, 'cell')} that a spreadsheet would run as a formula, "
        "with a leading apostrophe. --verbatim turns this off."
    )


def _json_lines(frame: pl.DataFrame) -> bytes:
    if _PLAIN_JSON.issuperset(frame.dtypes):
        return frame.write_ndjson().encode()
    names, rows = frame.columns, zip(*map(values_of, frame), strict=True)
    return b"".join(to_json(dict(zip(names, row, strict=True))) + b"\n" for row in rows)


def _write_json_lines(frames: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(map(_json_lines, frames))


def _write_json(frames: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        file.write(b"[")
        for index, lines in enumerate(filter(None, map(_json_lines, frames))):
            file.write((b",\n" if index else b"\n") + lines[:-1].replace(b"\n", b",\n"))
        file.write(b"\n]\n")


_WRITERS = {
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".json": _write_json,
    ".parquet": write_parquet,
}


def _write_delimited(frames: Iterator[pl.DataFrame], path: Path, verbatim: bool) -> int:
    first = next(frames)
    header = pl.DataFrame([first.columns], orient="row")
    guarded, separator = 0, _SEPARATORS[path.suffix.lower()]
    with path.open("wb") as file:
        for frame in chain([header, first], frames):
            texts = pl.DataFrame([as_text(column) for column in frame])
            typed = [column.name for column in frame if not column.dtype.is_numeric()]
            # All cells in one pass, since a call for each of thousands of columns is slow.
            if typed and not verbatim:
                cells = pl.concat([texts[name].alias("") for name in typed])
                risky = runs_as_formula(cells)
                for at in (risky.arg_true() // len(frame)).unique():
                    own = risky.slice(at * len(frame), len(frame))
                    column = texts[typed[at]]
                    texts = texts.with_columns(
                        ("'" + column).zip_with(own, column).alias(typed[at])
                    )
                guarded += int(risky.sum())
            texts.write_csv(file, include_header=False, separator=separator)
    return guarded


def check_writable(path: PathLike | None) -> None:
    """Refuse a name that gives no format, before any work is done."""
    endings = [*_SEPARATORS, *_WRITERS, ".xlsx"]
    if path is not None and Path(path).suffix.lower() not in endings:
        raise BoxwrenchError(f"Cannot write {path}: its name must end in {', '.join(endings)}.")


def write_table(
    frames: pl.DataFrame | Iterable[pl.DataFrame],
    path: PathLike,
    *,
    verbatim: bool = False,
    choices: Choices | None = None,
) -> Written:
    """Write a frame, or one or more batches with the same columns. A failure leaves no file.

    In CSV and TSV, a cell that a spreadsheet would run gets an apostrophe, unless `verbatim`.
    In xlsx, `choices` gives columns a drop-down.
    """
    check_writable(path)
    rows = guarded = 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal rows
        for frame in [frames] if isinstance(frames, pl.DataFrame) else frames:
            rows += frame.height
            yield frame

    with atomic_file(path) as temporary:
        if temporary.suffix.lower() == ".xlsx":
            write_workbook(counted(), temporary, choices or {})
        elif writer := _WRITERS.get(temporary.suffix.lower()):
            writer(counted(), temporary)
        else:
            guarded = _write_delimited(counted(), temporary, verbatim)
    return Written(rows, guarded)
