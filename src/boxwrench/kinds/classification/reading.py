"""A table whose rows have classes, as rows with labels and votes."""

from collections.abc import Callable, Sequence

import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.label_cells import read_labels, warn_of_marks
from boxwrench.io.tables.labels import (
    check_against_rules,
    label_indices,
    merged,
    warn_of_unread_labels,
)
from boxwrench.rules import RuleSet
from boxwrench.task import Split
from boxwrench.votes import Ints, Votes


def classified_rows(
    table: Table,
    columns: Columns,
    rules: RuleSet | None,
    indices: Callable[[pl.Series, Sequence[str]], Ints] = label_indices,
) -> tuple[Split, tuple[str, ...]]:
    rows, labels = table.rows(columns), read_labels(table, columns, rules)
    if not rows.frame["text"].str.contains(r"\S").any():
        raise BoxwrenchError(f"{table.name} has no text in any row. See --text-column.")
    declared = None if rules is None else rules.declared_classes
    warn_of_marks(table.name, labels.marks)
    of_rules = () if rules is None else rules.class_names
    classes = declared or tuple(merged(labels.counts, of_rules))
    if columns.label is None and table.find("label") is None:
        warn_of_unread_labels(table, of_rules)
    if declared is None:
        check_against_rules(table.name, labels.counts, of_rules)
    if rules is None:
        votes = Votes.empty(len(rows))
    else:
        votes, classes = rules.apply_open(rows, classes)
    ids = list(map(str, table.row_numbers.tolist()))
    return Split(rows, indices(labels.names, classes), votes, ids), classes
