"""The oracle route: the same rows exist in both languages, so their votes can be copied."""

from dataclasses import replace

import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.task import UNKNOWN, Role, Task, class_key
from boxwrench.votes import Votes


def with_same_classes(task: Task, other: Task) -> tuple[Task, Task]:
    """Both tasks with one list of classes: `task`'s, and then those that only `other` has."""
    names = {class_key(name): name for name in task.classes}
    names |= {class_key(name): name for name in other.classes if class_key(name) not in names}
    place = {key: index for index, key in enumerate(names)}
    # The last entry serves the index -1, so that an unknown label stays unknown.
    moved = np.array([*(place[class_key(name)] for name in other.classes), UNKNOWN])
    old, classes = other.whole.votes, tuple(names.values())
    new = Votes.from_entries(old.rows, old.rules, moved[old.labels], len(old), old.rule_names)
    votes = replace(new, has_default=old.has_default)
    whole = replace(other.whole, labels=moved[other.whole.labels], votes=votes)
    return replace(task, classes=classes), replace(other, classes=classes, whole=whole)


def oracle(task: Task, source: Task) -> Task:
    """`source`'s roles, labels and votes, on the rows of `task` that have the same ids."""
    task, source = with_same_classes(task, source.without_unused())
    problem, theirs = f"{task.name} is not parallel to {source.name}", source.whole
    by_id = {row_id: row for row, row_id in enumerate(task.whole.ids)}
    if missing := [row_id for row_id in theirs.ids if row_id not in by_id]:
        raise BoxwrenchError(f"{problem}: it has no row {missing[0]}.")
    # A table's ids are unique, while WRENCH's start again in each split.
    by_key = {key: row for row, key in enumerate(_ids_with_splits(task))}
    found = task.whole.take([by_key.get(key, by_id[key[0]]) for key in _ids_with_splits(source)])
    both = (found.labels != UNKNOWN) & (theirs.labels != UNKNOWN)
    if (differing := np.flatnonzero(both & (found.labels != theirs.labels))).size:
        raise BoxwrenchError(f"{problem}: row {theirs.ids[differing[0]]} has another label.")
    return replace(source, name=task.name, whole=replace(theirs, rows=found.rows))


def _ids_with_splits(task: Task) -> list[tuple[str, int]]:
    return list(zip(task.whole.ids, task.revoking(Role.DEVELOPMENT).roles.tolist(), strict=True))


def numbered_like(task: Task, source: Task) -> Task:
    """A table's task with the ids of a parallel table's, which must agree on labels and splits."""
    own, theirs = (np.array(each.whole.ids, dtype=int) for each in (task, source))
    problem = f"{task.name} is not parallel to {source.name}"
    if (size := np.ptp(own) + 1) != (other := np.ptp(theirs) + 1):
        raise BoxwrenchError(f"{problem}: it has {size:,} rows, not {other:,}.")
    shift = theirs.min() - own.min()  # a header or a title counts as a row
    marked_test = theirs[source.has(Role.TEST) & ~source.has(Role.VALID)]
    # Development rows leave the other splits, and so do copies of them and of test rows.
    spent = theirs[source.has(Role.DEVELOPMENT) | (source.roles == 0)]
    for role, given, fault in (
        (Role.VALID, theirs[source.whole.labelled_rows], "has a label"),
        (Role.TEST, marked_test, "has the split test"),
    ):
        if (lost := np.setdiff1d(own[task.has(role)] + shift, np.append(given, spent))).size:
            raise BoxwrenchError(
                f"{problem}: its row {lost[0] - shift} {fault}, and the other's does not. Give "
                "both tables the same label and split columns."
            )
    return replace(task, whole=replace(task.whole, ids=[str(number) for number in own + shift]))


def divide_pool(task: Task, source: Task, share: float) -> tuple[Task, Task]:
    """Two parallel tasks with no pool row in common: `task` keeps a random `share` of its own."""
    pool = np.random.default_rng(0).permutation(task.rows_with(Role.POOL))
    task = task.revoking(Role.POOL, pool[round(share * len(pool)) :]).without_unused()
    taken = np.isin(source.whole.ids, task.train.ids)
    return task, source.revoking(Role.POOL, taken).without_unused()
