"""A project's labels as a table."""

from pathlib import Path

import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike
from boxwrench.io.tables import check_writable, write_table
from boxwrench.io.tables.cells import without_mixed
from boxwrench.io.tables.label_cells import in_type, label_type
from boxwrench.io.tables.writing import guard_notice
from boxwrench.progress import note
from boxwrench.project import changes, tasks
from boxwrench.project.ledger import Ledger
from boxwrench.project.live import Live

_COLUMNS = ("id", "text", "label", "drawn", "by", "time")


def labels(ledger: Ledger) -> pl.DataFrame:
    rows = [(e.id, e.text, e.cell, e.drawn, e.by, e.time) for e in ledger.labels.values()]
    return pl.DataFrame(rows, schema=dict.fromkeys(_COLUMNS, pl.String), orient="row")


def export(live: Live, out: PathLike, whole_table: bool) -> pl.DataFrame:
    check_writable(out)
    if Path(out).exists():
        raise BoxwrenchError(f"{out} exists and may hold labels. Name a new file with --out.")
    frame = _labelled_table(live) if whole_table else labels(live.store.read())
    if guarded := write_table(frame, out).guarded:
        note(guard_notice(guarded).removesuffix(" --verbatim turns this off."))
    return without_mixed(frame)


def _labelled_table(live: Live) -> pl.DataFrame:
    """Every copy of a text gets its label."""
    changes.require_classes(live.settings)
    texts, ledger, columns = live.texts(), live.store.read(), live.settings.columns
    given = {row: label.cell for row, label in ledger.labels.items()}
    cells = texts.ids.replace_strict(given, default=None, return_dtype=pl.String)
    cells = tasks.tested_cells(texts, live.settings, ledger).zip_with(
        pl.Series(texts.is_test), cells
    )
    cells = in_type(cells, cells.drop_nulls().unique(), label_type(texts.table, columns))
    if lost := len(given.keys() - set(texts.ids.filter(cells.is_not_null()))):
        note(f"{lost:,} labelled texts are no longer in the table, and so not in this copy.")
    header = texts.table.header(columns.label, "label") or "label"
    return texts.table.frame.with_columns(cells.alias(header))
