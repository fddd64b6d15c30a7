"""Votes carried between tasks that have the same rows: in two languages, or with finer classes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from boxwrench.errors import BoxwrenchError, listed
from boxwrench.task import Split, Task
from boxwrench.votes import Votes, ranges


def map_splits(task: Task, change: Callable[[Split], Split]) -> Task:
    train, valid, test = map(change, (task.train, task.valid, task.test))
    development = change(task.development) if task.development else None
    return replace(task, train=train, valid=valid, test=test, development=development)


def copy_votes(source: Task, target: Task) -> Task:
    """`target`'s rows and labels, with the splits and votes of the rows of the same id in `source`."""
    rows = Split.concat([target.train, target.valid, target.test])
    place = {row_id: index for index, row_id in enumerate(rows.ids)}

    def parallel(split: Split) -> Split:
        if missing := [row_id for row_id in split.ids if row_id not in place]:
            raise BoxwrenchError(
                f"{target.name} is not parallel to {source.name}: it has no row {listed(missing)}."
            )
        return replace(rows.take([place[row_id] for row_id in split.ids]), votes=split.votes)

    copied = map_splits(source, parallel)
    return replace(copied, name=target.name, classes=target.classes, metric=target.metric)


def refine_votes(coarse: Task, fine: Task, parents: Sequence[str], seed: int | None = None) -> Task:
    """`fine`, with `coarse`'s votes. `parents[i]` is the coarse class that holds fine class i.

    A vote is spread over its class's subclasses or, with a `seed`, goes to a random one of them.
    """
    parent_of = np.array([coarse.classes.index(parent) for parent in parents])
    children = np.argsort(parent_of, kind="stable")
    starts = np.searchsorted(parent_of[children], np.arange(len(coarse.classes) + 1))
    generator = np.random.default_rng(seed or 0)

    def refined(split: Split) -> Split:
        votes = split.votes
        first, last = starts[votes.labels], starts[votes.labels + 1]
        if seed is not None:
            first = generator.integers(first, last)
            last = first + 1
        rows, rules = np.repeat(votes.rows, last - first), np.repeat(votes.rules, last - first)
        labels = children[ranges(first, last)]
        new = Votes.from_entries(rows, rules, labels, votes.n_rows, votes.rule_names)
        return replace(split, votes=replace(new, has_default=votes.has_default))

    return map_splits(copy_votes(coarse, fine), refined)
