"""The oracle route: the same rows exist in both languages, so their votes can be copied."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.task import UNKNOWN, Split, Task, class_key
from boxwrench.votes import Votes


def _splits(task: Task) -> dict[str, Split]:
    named = {"train": task.train, "valid": task.valid, "test": task.test}
    return named | ({"development": task.development} if task.development else {})


def _map_splits(task: Task, change: Callable[[str, Split], Split]) -> Task:
    changed: dict[str, Any] = {name: change(name, split) for name, split in _splits(task).items()}
    if task.test is task.valid:
        changed["test"] = changed["valid"]
    return replace(task, **changed)


def with_same_classes(task: Task, other: Task) -> tuple[Task, Task]:
    """Both tasks with one list of classes: `task`'s, and then those that only `other` has."""
    names = {class_key(name): name for name in task.classes}
    names |= {class_key(name): name for name in other.classes if class_key(name) not in names}
    place = {key: index for index, key in enumerate(names)}
    # The last entry serves the index -1, so that an unknown label stays unknown.
    moved = np.array([*(place[class_key(name)] for name in other.classes), UNKNOWN])

    def renumbered(name: str, split: Split) -> Split:
        old = split.votes
        new = Votes.from_entries(old.rows, old.rules, moved[old.labels], len(old), old.rule_names)
        votes = replace(new, has_default=old.has_default)
        return replace(split, labels=moved[split.labels], votes=votes)

    classes = tuple(names.values())
    return replace(task, classes=classes), replace(_map_splits(other, renumbered), classes=classes)


def oracle(task: Task, source: Task) -> Task:
    """`source`'s splits, labels and votes, on the rows of `task` that have the same ids."""
    task, source = with_same_classes(task, source)
    everything = Split.concat(list(_splits(task).values()))
    homes = [name for name, split in _splits(task).items() for _ in split.ids]
    problem = f"{task.name} is not parallel to {source.name}"

    def parallel(name: str, split: Split) -> Split:
        # A table's ids are unique, while WRENCH's start again in each split: its own comes last.
        order = sorted(range(len(homes)), key=lambda index: homes[index] == name)
        place = {everything.ids[index]: index for index in order}
        if missing := [row_id for row_id in split.ids if row_id not in place]:
            raise BoxwrenchError(f"{problem}: it has no row {missing[0]}.")
        found = everything.take([place[row_id] for row_id in split.ids])
        both = (found.labels != UNKNOWN) & (split.labels != UNKNOWN)
        if (differing := np.flatnonzero(both & (found.labels != split.labels))).size:
            raise BoxwrenchError(f"{problem}: row {split.ids[differing[0]]} has another label.")
        return replace(split, rows=found.rows)

    return replace(_map_splits(source, parallel), name=task.name)


def numbered_like(task: Task, source: Task) -> Task:
    """A table's task with the ids of a parallel table's, which must agree on labels and splits."""
    own, theirs = (
        [int(row_id) for split in _splits(each).values() for row_id in split.ids]
        for each in (task, source)
    )
    problem = f"{task.name} is not parallel to {source.name}"
    if (size := max(own) - min(own) + 1) != (other := max(theirs) - min(theirs) + 1):
        raise BoxwrenchError(f"{problem}: it has {size:,} rows, not {other:,}.")
    shift = min(theirs) - min(own)  # a header or a title counts as a row

    def shifted(name: str, split: Split) -> Split:
        return replace(split, ids=[str(int(row_id) + shift) for row_id in split.ids])

    task = _map_splits(task, shifted)
    labelled = {s.ids[row] for s in _splits(source).values() for row in s.labelled_rows}
    marked_test = source.test.ids if source.folds is None else []
    # Rules' development rows leave the other splits, and their copies leave the task.
    spent = set(map(str, set(np.add(own, shift).tolist()) - set(theirs)))
    spent |= set(source.development.ids if source.development else ())
    for wanted, given, fault in (
        (task.valid.ids, labelled, "has a label"),
        (task.test.ids, set(marked_test), "has the split test"),
    ):
        if lost := set(wanted) - given - spent:
            raise BoxwrenchError(
                f"{problem}: its row {min(map(int, lost)) - shift} {fault}, and the other's does "
                "not. Give both tables the same label and split columns."
            )
    return task


def divide_pool(task: Task, source: Task, share: float) -> tuple[Task, Task]:
    """Two parallel tasks with no pool row in common: `task` keeps a random `share` of its own."""
    drawn = np.random.default_rng(0).permutation(len(task.train))[: round(share * len(task.train))]
    pool = task.train.take(np.sort(drawn))
    taken = set(pool.ids)
    rest = [row for row, row_id in enumerate(source.train.ids) if row_id not in taken]
    return replace(task, train=pool), replace(source, train=source.train.take(rest))
