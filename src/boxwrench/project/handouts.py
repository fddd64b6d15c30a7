"""The sheets that a project hands out. It records their rows, so that two never share one."""

from collections.abc import Mapping, Sequence
from functools import partial

import polars as pl

from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.files import PathLike
from boxwrench.io.tables import write_table
from boxwrench.io.tables.cells import without_mixed
from boxwrench.kinds import supports
from boxwrench.project import changes, suspects, tasks
from boxwrench.project.drawing import next_rows
from boxwrench.project.ledger import Entry, Ledger
from boxwrench.project.live import Live, Snapshot
from boxwrench.project.sheets import check_new_sheet, make_sheet
from boxwrench.project.texts import stored_rows
from boxwrench.task import NONE


def next_sheet(
    live: Live, size: int, random_share: float, out: PathLike | None, context: Sequence[str]
) -> pl.DataFrame:
    check_new_sheet(size, out)
    change = 0
    while not change:  # until no one else has drawn one of these rows meanwhile
        now = live.now()
        if not (drawn := next_rows(now, size, random_share)):
            waiting = len(now.ledger.waiting)
            again = f" {waiting:,} are out on sheets, and --waiting gives them again."
            raise BoxwrenchError(
                f"{live.folder} has no rows left to draw.{again if waiting else ''}"
            )
        entries = [
            Entry("draw", (), now.texts.ids[row], *content, drawn[row])
            for row, content in zip(drawn, now.texts.content(drawn), strict=True)
        ]
        sheet = _sheet(now, entries, context)
        change = live.store.append(partial(_unless_taken, entries))
    if len(drawn) < size:
        warn(f"Only {len(drawn):,} distinct rows are left to draw, not {size:,}.")
    _write(now, sheet, out, change)
    return sheet


def _unless_taken(entries: list[Entry], ledger: Ledger) -> list[Entry]:
    return [] if any(entry.id in ledger.drawn for entry in entries) else entries


def waiting_sheet(live: Live, out: PathLike | None, context: Sequence[str]) -> pl.DataFrame:
    check_new_sheet(1, out)
    now = live.now()
    if not now.ledger.waiting:
        raise BoxwrenchError(f"No rows of {live.folder} are out on a sheet.")
    sheet = _sheet(now, list(now.ledger.waiting.values()), context)
    _write(now, sheet, out)
    return sheet


def suspect_sheet(
    live: Live, size: int, out: PathLike | None, context: Sequence[str]
) -> pl.DataFrame:
    check_new_sheet(size, out)
    now = live.now()
    changes.require_classes(live.settings)
    found = suspects.suspects(now).drop("likelihood", "confidence")
    if out is None:
        return found.head(size)
    found = found.filter(~pl.col("id").is_in(list(now.ledger.waiting))).head(size)
    if not found.height:
        raise BoxwrenchError(
            f"{live.folder} has no labels to check yet. Those of random rows are never listed, "
            "as mending only their errors would flatter the score."
        )
    entries = [
        now.ledger.drawn[row]._replace(action="draw", value=(), sheet=None, number=None)
        for row in found["id"]
    ]
    shown = {"given": found["label"], "suggestion": found["suggestion"]}
    sheet = _sheet(now, entries, context, shown)
    _write(now, sheet, out, live.store.append(lambda _: entries))
    return found


def _sheet(
    now: Snapshot,
    entries: Sequence[Entry],
    context: Sequence[str],
    shown: Mapping[str, pl.Series] | None = None,
) -> pl.DataFrame:
    sheet = make_sheet(stored_rows(entries)).with_columns(**(shown or {}))
    table, found = now.texts.table, now.texts.rows_of(sheet["id"])
    rows = pl.Series([found.get(row) for row in sheet["id"]], dtype=pl.UInt32)
    for name in [context] if isinstance(context, str) else context:
        header = table.require(name, "--context")
        is_taken = header.strip().casefold() in sheet.columns
        column = without_mixed(table.frame.select(pl.col(header).gather(rows))).to_series()
        sheet = sheet.with_columns(column.alias(f"{header} in the table" if is_taken else header))
    return sheet


def _write(now: Snapshot, sheet: pl.DataFrame, out: PathLike | None, change: int = 0) -> None:
    """If the sheet cannot be written, its rows are free again."""
    if out is None:
        return
    classes = tasks.classes_of(now.ledger, now.rules, now.settings.multi_label)
    names = list(dict.fromkeys([*classes, NONE])) if supports(now.settings.kind, "sheets") else []
    try:
        write_table(sheet, out, choices={"label": names})
    except BaseException:
        if change:
            changes.undo(now.live.store, change, None)
        raise
