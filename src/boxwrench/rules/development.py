"""Keeping the rows that were read to write the rules out of validation and test."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from boxwrench.task import Split, Task


def set_development_aside(task: Task, fingerprints: Collection[str]) -> Task:
    """Move the labelled rows with these fingerprints into `task.development`, one of each.

    Every copy leaves validation and test. The pool keeps its rows, as it is used without labels.
    """
    if not fingerprints:
        return task
    recorded, unseen = set(fingerprints), set(fingerprints)
    parts = []
    if task.development is not None:
        parts.append(task.development)
        unseen -= set(task.development.rows.fingerprints())
    kept = []
    for split in (task.train, task.valid, task.test):
        labelled = split.labelled_rows
        marks = split.rows.take(labelled).fingerprints()
        first = []
        for row, mark in zip(labelled, marks, strict=True):
            if mark in unseen:
                unseen.remove(mark)
                first.append(row)
        parts.append(split.take(first))
        read = labelled[np.array([mark in recorded for mark in marks], dtype=bool)]
        kept.append(np.delete(np.arange(len(split)), read))
    development = Split.concat(parts)
    _, valid, test = kept
    return replace(
        task,
        valid=task.valid.take(valid),
        test=task.test.take(test),
        development=development if len(development) else None,
        folds=None if task.folds is None else task.folds[test],
    )
