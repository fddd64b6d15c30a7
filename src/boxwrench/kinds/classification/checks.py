"""What the classes of a task do to weaken a study's answer."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from boxwrench.errors import listed
from boxwrench.task import Split, Task

_SKEWED = 0.75
_FEW_VOTES = 30


def absent_classes(task: Task) -> Iterator[str]:
    splits = {"validation split": task.valid, "test split": task.test}
    for name, split in (splits if task.folds is None else {"labelled rows": task.valid}).items():
        if absent := _absent(task.classes, split.labels):
            yield f"No row of the {name} has {absent}."
    if absent := _absent(task.classes, task.train.votes.labels):
        yield f"No rule votes for {absent}, which only clean labels can teach."


def class_weaknesses(task: Task, metric: str) -> Iterator[str]:
    yield from absent_classes(task)
    yield from _useless_votes(task.valid, len(task.classes))
    counts = np.bincount(task.test.labels)
    if metric in ("accuracy", "micro_f1", "weighted_f1") and counts.max() >= _SKEWED * counts.sum():
        yield (
            f"The task is very skewed: {counts.max() / counts.sum():.0%} of the test rows are "
            f"{task.classes[counts.argmax()]!r}, so {metric} says little. Try --metric macro_f1."
        )


def _useless_votes(labelled: Split, n_classes: int) -> Iterator[str]:
    votes = labelled.votes.without_default()
    if votes.shares.sum() < _FEW_VOTES:
        return
    right = np.average(votes.labels == labelled.labels[votes.rows], weights=votes.shares)
    class_shares = np.bincount(labelled.labels, minlength=n_classes) / len(labelled)
    chance = np.average(class_shares[votes.labels], weights=votes.shares)
    if right - chance < 0.05 * (1 - chance):
        yield (
            f"The rules' votes are right {right:.0%} of the time on the labelled rows, where "
            f"chance would give {chance:.0%}. Do rules and labels number the classes alike?"
        )


def _absent(classes: Sequence[str], labels: Any) -> str:
    names = [classes[label] for label in np.setdiff1d(np.arange(len(classes)), labels)]
    if len(names) > 1:
        return f"the {len(names):,} classes {listed(names, most=5)}"
    return f"the class {listed(names)}" if names else ""
