"""Tagging projects. Spans that the table came with stay in it, and sheets add to them as JSON."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.cells import as_text, is_missing
from boxwrench.io.tables.table import numbered
from boxwrench.kinds import kind_named
from boxwrench.loading.tables import task_from_table
from boxwrench.project.sheets import Answer, answers_in, sheet_ids
from boxwrench.rules import RuleSet
from boxwrench.task import Role, Task

if TYPE_CHECKING:
    from boxwrench.project.live import Snapshot


def span_answers(sheet: Table) -> dict[str, Answer]:
    sheet_ids(sheet)
    return answers_in(sheet, _cells(sheet))


def check_spans(
    sheet: Table, texts: Mapping[str, str], kind: str, declared: tuple[str, ...] | None
) -> None:
    """Against the texts that will be stored, by id, as the sheet's own may have been edited."""
    own = sheet_ids(sheet).replace_strict(texts, default=None, return_dtype=pl.String)
    given = replace(sheet, frame=pl.DataFrame({"text": own, "spans": _cells(sheet)}))
    rules = RuleSet((), declared_classes=declared)
    kind_named(kind).read_table(given.filter(given.frame["spans"].is_not_null()), Columns(), rules)


def _cells(sheet: Table) -> pl.Series:
    cells = as_text(sheet.frame[sheet.require("label", "")]).str.strip_chars()
    return cells.set(is_missing(cells) | (cells == ""), None)


def tagged_task(now: "Snapshot") -> Task:
    settings, labels = now.settings, list(now.labels.values())
    kind, classes = kind_named(settings.kind), [name for name, _ in now.ledger.classes.values()]
    given = {"text": [each.text for each in labels], "spans": [each.cell for each in labels]}
    added = numbered(str(now.live.store.path), pl.DataFrame(given))
    if labels:
        classes += kind.scored_classes(kind.read_table(added, Columns(), None)[1])
    every = now.ledger.as_now([*classes, *now.rules.class_names])
    rules: RuleSet = replace(now.rules, kind=settings.kind, declared_classes=every or None)
    task = task_from_table(Path(settings.table).stem, now.texts.table, settings.columns, rules)
    if settings.drawn != "random":
        own = task.has(Role.VALID | Role.DEVELOPMENT)
        task = task.revoking(Role.VALID, own).granting(Role.DEVELOPMENT | Role.CHOSEN, own)
    if labels:
        task = task.extended(kind.read_table(added, Columns(), rules)[0], Role.VALID)
    return task
