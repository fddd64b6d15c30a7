"""A table as a task: each row gets the role that its label and its split give it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import permutations

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.label_cells import label_type
from boxwrench.kinds.detection import kind_of_table
from boxwrench.rules import RuleSet
from boxwrench.rules.development import set_development_aside
from boxwrench.task import Role, Task
from boxwrench.votes import Ints

_MOST_TEXT_COLUMNS = 3


def task_from_table(name: str, table: Table, columns: Columns, rules: RuleSet | None) -> Task:
    """Labelled rows that are marked `train` are in the pool, and their labels may be spent too."""
    if not len(table):
        raise BoxwrenchError(f"{table.name} is empty: it has no rows.")
    marks = table.splits(columns).fill_null("")
    in_train, in_test = (marks == "train").to_numpy(), (marks == "test").to_numpy()
    kind = kind_of_table(table, columns, rules)
    whole, classes = kind.read_table(table, columns, rules)
    has_targets = np.diff(whole.rows.offsets) > 0
    labelled = np.isin(np.arange(len(whole)), whole.labelled_rows) & has_targets
    if (unscored := np.flatnonzero(in_test & ~labelled)).size:
        warn(
            f"{table.place(unscored[0])}: test rows without a label cannot be scored, and are "
            f"left out ({len(unscored):,} in all)."
        )
    no_roles = np.zeros(len(whole), dtype=int)
    task = (
        Task(name, classes, whole, no_roles, metric=kind.default_metric, kind=kind.name)
        .granting(Role.POOL, in_train | ~(labelled | in_test))
        .granting(Role.VALID, labelled & ~in_test)
        .granting(Role.TEST, labelled & in_test)
    )
    is_open = rules is None or rules.declared_classes is None
    task = replace(task, label_type=label_type(table, columns), open_classes=is_open)
    if rules is not None:
        task = replace(task, kept_rules=kind.rules_for(task, rules).kept(classes))
    if rules is not None and rules.development and labelled.any():
        task = set_development_aside(task, rules.development)
        if not task.development and set(rules.development).isdisjoint(whole.rows.fingerprints()):
            rows = _drawn_under_other_columns(table, columns, rules.development)
            task = set_development_aside(task, whole.rows.take(rows).fingerprints())
    return _without_copies_of_test_rows(task, table.name)


def _drawn_under_other_columns(table: Table, columns: Columns, recorded: Sequence[str]) -> Ints:
    """Rows are recorded by their text, which another choice of text columns changes."""
    hidden = {table.header(columns.label, "label"), table.header(columns.split, "split")}
    texts = [c for c in table.frame if c.dtype == pl.String and c.name not in hidden and c.count()]
    texts.sort(key=lambda column: column.str.len_bytes().sum(), reverse=True)
    names = [column.name for column in texts[:_MOST_TEXT_COLUMNS]]
    for choice in (choice for size in (1, 2, 3) for choice in permutations(names, size)):
        with suppress(BoxwrenchError):  # as where a relation's entities are not in those columns
            marks = table.rows(Columns(choice, columns.label, columns.split)).fingerprints()
            if (rows := np.flatnonzero(np.isin(marks, recorded))).size:
                return rows
    warn(
        f"The rules record development rows, but none is in {table.name}. If they were drawn from "
        "it before its texts were edited, the rules are scored on rows read to write them."
    )
    return np.empty(0, dtype=np.int64)


def _without_copies_of_test_rows(task: Task, name: str) -> Task:
    """No text is both trained on with its label and scored. Most labels are never given up."""
    valid, test = task.rows_with(Role.VALID), task.rows_with(Role.TEST)
    if not valid.size or not test.size:
        return task
    of_valid, of_test = (task.whole.rows.take(rows).fingerprints() for rows in (valid, test))
    copies = valid[np.isin(of_valid, of_test)]
    if not copies.size:
        return task
    if 2 * len(copies) > len(valid):
        repeated = test[np.isin(of_test, of_valid)]
        warn(
            f"Most labelled texts of {name} are marked test too. Test rows that repeat one are "
            f"not scored ({len(repeated):,} in all)."
        )
        return task.revoking(Role.TEST, repeated)
    warn(
        f"Labelled rows of {name} that repeat a test text are not trained on "
        f"({len(copies):,} in all)."
    )
    return task.revoking(Role.POOL | Role.VALID, copies)
