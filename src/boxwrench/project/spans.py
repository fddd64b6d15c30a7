"""Tagging projects. Spans that the table came with stay in it, and sheets add to them as JSON."""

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


def span_answers(sheet: Table, kind: str) -> dict[str, Answer]:
    """Spans count the characters of the sheet's own text, against which they are checked."""
    sheet_ids(sheet)
    cells = as_text(sheet.frame[sheet.require("label", "")]).str.strip_chars()
    answers = answers_in(sheet, cells.set(is_missing(cells) | (cells == ""), None))
    texts = sheet.strings(sheet.require("text", ""))
    checked = replace(sheet, frame=pl.DataFrame({"text": texts, "spans": cells}))
    kind_named(kind).read_table(checked, Columns(), None)
    return answers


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
