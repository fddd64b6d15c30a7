"""Keeping the rows that were read to write the rules out of validation and test."""

from collections.abc import Collection

import numpy as np

from boxwrench.task import Role, Task


def set_development_aside(task: Task, fingerprints: Collection[str]) -> Task:
    """Make development rows of the labelled rows with these fingerprints, one of each.

    Every copy leaves validation and test. The pool keeps its rows, as it is used without labels.
    """
    if not fingerprints:
        return task
    whole, recorded, labelled = task.whole, set(fingerprints), task.whole.labelled_rows
    marks = zip(labelled.tolist(), whole.rows.take(labelled).fingerprints(), strict=True)
    read = {row: mark for row, mark in marks if mark in recorded}
    is_set_aside, in_pool = task.has(Role.DEVELOPMENT), task.has(Role.POOL)

    def precedence(row: int) -> tuple[object, ...]:
        labels = whole.labels[whole.rows.targets_of([row])].tolist()
        return not is_set_aside[row], not in_pool[row], whole.rows.frame["text"][row], labels, row

    first = {read[row]: row for row in sorted(read, key=precedence, reverse=True)}
    task = task.revoking(Role.VALID | Role.TEST, np.fromiter(read, dtype=int))
    return task.granting(Role.DEVELOPMENT, np.fromiter(first.values(), dtype=int))
