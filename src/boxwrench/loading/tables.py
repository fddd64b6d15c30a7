"""A table as a task: which rows are the pool, validation and test."""

from dataclasses import dataclass, replace

import numpy as np

from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.labels import (
    label_indices,
    label_names,
    merged,
    warn_of_mismatches,
    warn_of_unread_labels,
)
from boxwrench.kinds.tagging.reading import is_tagging, tagged_rows
from boxwrench.kinds.tagging.tags import METRIC
from boxwrench.progress import note
from boxwrench.rules import RuleSet
from boxwrench.task import Rows, Split, Task
from boxwrench.votes import Ints, Mask, Votes

CROSS_VALIDATE_BELOW = 1_000
FOLDS = 5
MOST_HELD_OUT = 5_000


@dataclass
class _Parts:
    """The indices of each split's rows."""

    pool: Ints
    valid: Ints
    test: Ints
    folds: Ints | None = None


def task_from_table(
    name: str, table: Table, columns: Columns, rules: RuleSet | None, hold_out: bool
) -> Task:
    if not len(table):
        raise BoxwrenchError(f"{table.name} is empty: it has no rows.")
    marks = table.splits(columns).fill_null("")
    in_train, in_test = (marks == "train").to_numpy(), (marks == "test").to_numpy()
    tagging = is_tagging(table, columns, rules)
    whole, classes = (tagged_rows if tagging else _whole)(table, columns, rules)
    has_targets = np.diff(whole.rows.offsets) > 0
    labelled = np.isin(np.arange(len(whole)), whole.labelled_rows) & has_targets
    read, development = _development(table.name, whole, labelled, rules)
    if (unscored := np.flatnonzero(in_test & ~labelled)).size:
        warn(
            f"{table.place(unscored[0])}: test rows without a label cannot be scored, and are "
            f"left out ({len(unscored):,} in all)."
        )
    free = labelled & ~read
    parts = _Parts(
        pool=np.flatnonzero(in_train | ~(labelled | in_test)),
        valid=np.flatnonzero(free & ~in_test & ~(in_train & hold_out)),
        test=np.flatnonzero(free & in_test),
    )
    if hold_out:
        _hold_out(parts, whole.rows, np.flatnonzero(free & in_train))
    valid = whole.take(parts.valid)
    test = whole.take(parts.test) if parts.folds is None else valid
    task = Task(name, classes, whole.take(parts.pool), valid, test, development, parts.folds)
    return replace(task, metric=METRIC) if tagging else task


def _whole(table: Table, columns: Columns, rules: RuleSet | None) -> tuple[Split, tuple[str, ...]]:
    rows, labels = table.rows(columns), table.labels(columns)
    if not rows.frame["text"].str.contains(r"\S").any():
        raise BoxwrenchError(f"{table.name} has no text in any row. See --text-column.")
    declared = None if rules is None else rules.declared_classes
    of_labels = label_names(table, labels, declared)
    of_rules = () if rules is None else rules.class_names
    classes = declared or tuple(merged(of_labels, of_rules))
    if columns.label is None and table.find("label") is None:
        warn_of_unread_labels(table, of_rules)
    if declared is None:
        warn_of_mismatches(of_labels, of_rules)
    if rules is None:
        votes = Votes.from_entries([], [], [], len(rows), [])
    else:
        votes, classes = rules.apply_open(rows, classes)
    ids = list(map(str, table.row_numbers.tolist()))
    return Split(rows, label_indices(labels, classes), votes, ids), classes


def _development(
    name: str, whole: Split, labelled: Mask, rules: RuleSet | None
) -> tuple[Mask, Split | None]:
    """Every labelled row that was read to write the rules, and a split with one copy of each."""
    read = np.zeros(len(whole), dtype=bool)
    if rules is None or not rules.development or not labelled.any():
        return read, None
    candidates = np.flatnonzero(labelled)
    marks = np.array(whole.rows.take(candidates).fingerprints())
    recorded = np.isin(marks, rules.development)
    if not recorded.any() and set(rules.development).isdisjoint(whole.rows.fingerprints()):
        warn(
            f"The rules record development rows, but none is in {name}. If they were drawn from "
            "it, give the same --text-column, or the rules are scored on rows read to write them."
        )
    read[candidates[recorded]] = True
    _, first = np.unique(marks[recorded], return_index=True)
    return read, whole.take(candidates[recorded][np.sort(first)]) if first.size else None


def _hold_out(parts: _Parts, rows: Rows, gold: Ints) -> None:
    """Make up the splits that the table does not mark. `gold` are the pool's labelled rows."""
    if not parts.valid.size and gold.size:
        mostly_labelled = 2 * len(gold) > len(parts.pool)
        parts.valid = _draw(rows, gold, 0.5 if mostly_labelled else 1)
        parts.pool = np.setdiff1d(parts.pool, parts.valid)
        note(f"No labelled row is marked valid, so {len(parts.valid):,} train rows are held out.")
    elif not parts.pool.size and parts.valid.size:
        held = _draw(rows, parts.valid, 0.5)
        parts.pool, parts.valid = np.setdiff1d(parts.valid, held), held
        note(f"Every row is labelled, so {len(parts.pool):,} form a pool with its labels hidden.")
    elif 4 * len(parts.pool) < len(parts.valid):
        warn(
            f"The rules have a pool of only {len(parts.pool):,} rows to label, beside "
            f"{len(parts.valid):,} labelled ones. Mark more rows train in a split column."
        )
    if parts.test.size or not parts.valid.size:
        return
    if len(parts.valid) < CROSS_VALIDATE_BELOW:
        places = _places(rows, parts.valid)
        parts.test = parts.valid
        parts.folds = np.unique(places * FOLDS // len(places), return_inverse=True)[1]
    else:
        parts.valid, parts.test = halves(rows, parts.valid)


def halves(rows: Rows, among: Ints) -> tuple[Ints, Ints]:
    first = 2 * _places(rows, among) < len(among)
    return among[first], among[~first]


def _draw(rows: Rows, among: Ints, share: float) -> Ints:
    return among[_places(rows, among) < min(share * len(among), MOST_HELD_OUT)]


def _places(rows: Rows, among: Ints) -> Ints:
    """Each row's place in a shuffle by the hash of its text. Equal texts share the first place.

    So neither the order of the rows nor their labels has a say in the split that a row gets.
    """
    marks = np.array(Rows(rows.frame.select("text")).take(among).fingerprints())
    return np.searchsorted(np.sort(marks), marks)
