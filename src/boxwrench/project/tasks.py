"""A project as a task. Labelled rows stay in the pool, so a new label changes no feature."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from boxwrench.io.tables import Columns
from boxwrench.io.tables.label_cells import Known, label_type, read_labels
from boxwrench.io.tables.table import numbered
from boxwrench.kinds import kind_named
from boxwrench.loading.tables import task_from_table
from boxwrench.project.ledger import Ledger
from boxwrench.project.records import Label
from boxwrench.project.settings import Settings
from boxwrench.project.sheets import ID_PREFIX
from boxwrench.project.texts import Texts, stored_rows
from boxwrench.rules import RuleSet, load_rules
from boxwrench.rules.writing import recording_rules
from boxwrench.task import JOINER, NONE, Role, Rows, Task, class_key

_LABEL, _SPLIT = "label in the project", "split in the project"


def read_rules(path: Path) -> RuleSet:
    """A project's rules file may have no rules yet."""
    return recording_rules(path) if path.suffix.lower() == ".toml" else load_rules(path)


def following(rules: RuleSet, ledger: Ledger) -> RuleSet:
    """The rules, with a vote for a class's former name going to its present one."""
    if not ledger.renamed:
        return rules
    groups: dict[str, tuple[str, ...]] = {old: (new,) for old, new in ledger.renamed.items()}
    groups |= {name: ledger.as_now(members) for name, members in rules.groups.items()}
    declared = rules.declared_classes
    if declared is not None:  # rules may vote by its indices, so it only grows
        known = set(map(class_key, declared))
        declared += tuple({n: 0 for n in ledger.renamed.values() if class_key(n) not in known})
    return replace(rules, groups=groups, declared_classes=declared)


def classes_of(ledger: Ledger, rules: RuleSet, multi_label: bool) -> dict[str, str]:
    """Those of the store and of the rules, in alphabetical order, with their descriptions."""
    found = {class_key(name): (name, "") for name in ledger.as_now(rules.class_names)}
    found |= ledger.classes
    return dict(found[key] for key in sorted(found) if not (multi_label and key == NONE))


def names_in(cell: str, multi_label: bool) -> tuple[str, ...]:
    """A label as `read_labels` gives it, taken apart."""
    if not multi_label:
        return (cell,)
    return () if cell == NONE else tuple(cell.split(JOINER))


def tested_cells(texts: Texts, settings: Settings, ledger: Ledger) -> pl.Series:
    """Each row's label if it is marked test. Those never enter the store."""
    cells = pl.repeat(None, len(texts.ids), dtype=pl.String, eager=True)
    if not texts.is_test.any():
        return cells
    known = Known([*(name for name, _ in ledger.classes.values()), *ledger.renamed])
    read = read_labels(texts.table.filter(pl.Series(texts.is_test)), settings.columns, known).names
    now = {
        cell: JOINER.join(ledger.as_now(names_in(cell, settings.multi_label))) or NONE
        for cell in read.drop_nulls().unique()
    }
    return cells.scatter(np.flatnonzero(texts.is_test), read.replace(now))


def unlabelled_task(
    texts: Texts, tested: pl.Series, gone: Sequence[Label], classes: Mapping[str, str], of: Settings
) -> Task:
    """The table's rows, and then the labelled texts that it has lost. No rule has voted yet."""
    frame = texts.rows.frame
    if gone:
        lost = stored_rows(gone).frame
        blank = {c.name: pl.lit("") for c in frame if c.dtype == pl.String and c.name not in lost}
        frame = Rows.concat([texts.rows, Rows(lost.with_columns(**blank))]).frame
    is_test = pl.Series(np.append(texts.is_test, np.zeros(len(gone), dtype=bool)))
    frame = frame.with_columns(
        tested.extend_constant(None, len(gone)).alias(_LABEL),
        pl.when(is_test).then(pl.lit("test")).alias(_SPLIT),
    )
    numbers = np.append(texts.table.row_numbers, np.zeros(len(gone), dtype=int))
    table = replace(numbered(texts.table.name, frame), row_numbers=numbers)
    in_tests = (
        name for cell in tested.drop_nulls().unique() for name in names_in(cell, of.multi_label)
    )
    known = set(map(class_key, classes))
    every = (*classes, *sorted({name for name in in_tests if class_key(name) not in known}))
    columns = Columns(label=_LABEL, split=_SPLIT, multi_label=of.multi_label)
    declaring = RuleSet((), declared_classes=every, kind=of.kind)
    task = task_from_table(Path(of.table).stem, table, columns, declaring)
    described = {class_key(name): classes.get(name, "") for name in every}
    return replace(
        task,
        whole=replace(task.whole, ids=[*task.whole.ids[: len(texts.ids)], *(g.id for g in gone)]),
        metric=of.metric or task.metric,
        descriptions=described if any(described.values()) else {},
        label_type=label_type(texts.table, of.columns),
    )


def with_labels(
    task: Task, tested: pl.Series, labels: Mapping[int, Label], seen: Collection[str]
) -> Task:
    """Random labels may be spent and may score. The others are development rows.

    `seen` has the fingerprints of the rows that were read to write the rules.
    """
    rows = np.fromiter(labels, dtype=np.int64)
    cells = tested.extend_constant(None, len(task.whole) - len(tested)).clone()
    cells.scatter(rows, pl.Series([each.cell for each in labels.values()], dtype=pl.String))
    indices = kind_named(task.kind).label_indices(cells, task.classes)
    read = {ID_PREFIX + mark for mark in seen}
    is_chosen = np.array([each.drawn == "chosen" for each in labels.values()], dtype=bool)
    is_read = np.array([each.id in read for each in labels.values()], dtype=bool)
    return (
        replace(task, whole=replace(task.whole, labels=indices))
        .granting(Role.VALID, rows[~is_chosen & ~is_read])
        .granting(Role.DEVELOPMENT, rows[is_chosen | is_read])
        .granting(Role.CHOSEN, rows[is_chosen])
    )
