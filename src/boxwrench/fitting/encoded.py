"""What follows from a task's texts alone: the end model's inputs, and the neighbour graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from boxwrench.end_models.base import Featurizer, Learner
from boxwrench.end_models.features import Features
from boxwrench.errors import BoxwrenchWarning, ignoring
from boxwrench.fitting.graph import NEIGHBOURS
from boxwrench.fitting.sample import PoolSample
from boxwrench.folds import content_ranks, ranks_within, text_groups
from boxwrench.io.cache import digest
from boxwrench.io.threads import Memo, one_blas_thread
from boxwrench.task import Role, Rows, Task, class_key
from boxwrench.text import name_as_words
from boxwrench.votes import Floats, Ints, Mask, Votes

# Encoding takes most of the time, so of a larger pool `auto` reads about this much. Reading 3,700
# rows in place of 6,200 cost up to 1.4 points.
_MOST_BYTES_READ = 5_000_000
_FEWEST_READ, _MOST_READ = 5_000, 40_000
_SHARE_AT_RANDOM = 0.6

# The graph serves every budget and fold, so it holds a sample of the pool: fewer rows where texts
# are long and classes many.
_FEWEST_ROWS, _MOST_ROWS = 3_000, 15_000
_MOST_TERMS_TIMES_CLASSES = 40_000_000


class Reading(NamedTuple):
    """Pool rows, in the pool's order. Each stands for a number of rows that follows its weight."""

    rows: Ints
    weights: Floats


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """Rows are numbered as in the task, and held in the order of their content.

    So no sum depends on their order in the table. `pool` is in that order too, which makes any
    prefix of it a random sample. `names` has a row for each class, if rows are plain texts.

    Of a large pool, only what `auto` reads may be held: the first `n_first` rows, and some with
    votes. `encode` then gives the inputs of any others.
    """

    inputs: Any
    places: Ints  # of each row in `inputs`, or -1
    ranks: Ints
    groups: Ints
    pool: Ints
    name_rows: Rows | None
    names: Any
    n_classes: int
    n_first: int | None = None
    encode: Callable[[Ints], Any] | None = None

    @classmethod
    def of(cls, task: Task, learner: Learner, lazily: bool) -> tuple["EncodedRows", Featurizer]:
        rows = task.whole.rows
        groups = text_groups(rows)
        ranks = content_ranks(task.whole, groups)
        order = np.argsort(ranks, kind="stable")
        pool = order[task.has(Role.POOL)[order]]
        n_first = _how_many_first(rows, pool)
        held = _learned_from(task, pool[:n_first])
        featurizer = learner.fit_featurizer(rows.take(order[held[order]]))
        if lazily and n_first is not None:
            held |= task.has(Role.VALID | Role.DEVELOPMENT | Role.TEST)
            held[_reading(pool, task.whole.votes.take(pool), n_first).rows] = True
            order = order[held[order]]
        name_rows = _name_rows(task) if rows.form == "text" else None
        bare = cls(
            None, order[:0], ranks, groups, pool, name_rows, None, len(task.classes), n_first
        )
        return bare.anew(featurizer, rows, order), featurizer

    def anew(self, featurizer: Featurizer, rows: Rows, held: Ints) -> "EncodedRows":
        """With this featurizer's inputs for the `held` rows, and for the others on demand."""
        order = np.unique(held)
        order = order[np.argsort(self.ranks[order], kind="stable")]
        places = np.full(len(rows), -1)
        places[order] = np.arange(len(order))
        inputs, names = featurizer.transform(rows.take(order)), None
        if self.name_rows is not None:
            with ignoring(BoxwrenchWarning):  # a list of names is no sample of the texts' language
                names = featurizer.transform(self.name_rows)
        encode = partial(_encode, featurizer, rows, Memo(4)) if len(order) < len(rows) else None
        return replace(self, inputs=inputs, places=places, names=names, encode=encode)

    def take(self, rows: Ints) -> Any:
        places = self.places[rows]
        return self.encode(rows) if self.encode and (places < 0).any() else self.inputs.take(places)

    def reading(self, pool_votes: Votes) -> Reading:
        """The rows that `auto` reads."""
        if self.n_first is None:
            return Reading(self.pool, np.ones(len(self.pool)))
        return _reading(self.pool, pool_votes, self.n_first)

    @cached_property
    def pool_inputs(self) -> Any:
        return self.take(self.pool)

    @cached_property
    def pool_sample(self) -> PoolSample | None:
        """For the linear end model only. None if the pool is too small for a graph."""
        pool: Features = self.take(self.pool[: self.n_first])
        work = (pool.words.nnz + pool.characters.left.nnz + 1) * max(self.n_classes, 1)
        size = int(np.clip(len(pool) * _MOST_TERMS_TIMES_CLASSES / work, _FEWEST_ROWS, _MOST_ROWS))
        sample = pool if len(pool) <= size else pool.take(np.arange(size))
        if len(sample) <= NEIGHBOURS:
            return None
        with one_blas_thread:
            return PoolSample(sample, self.names)


def _encode(featurizer: Featurizer, rows: Rows, memo: Memo, wanted: Ints) -> Any:
    return memo.get(digest(wanted), lambda: featurizer.transform(rows.take(wanted)))


def _learned_from(task: Task, first: Ints) -> Mask:
    """The featurizer's rows. Labelling some of the pool changes none, so a workspace lives on."""
    rows = task.has(Role.VALID | Role.DEVELOPMENT)
    if (rows & task.has(Role.POOL)).sum() < len(first):
        rows &= ~task.has(Role.POOL)
    rows[first] = True
    return rows & ~task.has(Role.TEST)


def _how_many_first(rows: Rows, pool: Ints) -> int | None:
    """How many of the pool's rows are read whatever their votes. None is all."""
    size = rows.frame["text"].str.len_bytes().to_numpy()[pool].sum(dtype=np.int64)
    n_read = np.clip(len(pool) * _MOST_BYTES_READ / max(size, 1), _FEWEST_READ, _MOST_READ)
    return None if len(pool) <= n_read or rows.form == "tokens" else int(_SHARE_AT_RANDOM * n_read)


def _reading(pool: Ints, votes: Votes, n_first: int) -> Reading:
    """The first rows, and each rule's first votes up to one quota, so that rare rules teach too."""
    pairs, columns = np.unique(
        votes.rules.astype(np.int64) << 32 | votes.labels, return_inverse=True
    )
    turns = ranks_within(columns)
    earliest = np.full(len(pool), len(pool))
    np.minimum.at(earliest, votes.rows, turns)
    room = min(int(n_first / _SHARE_AT_RANDOM), len(pool) - 1) - n_first
    quota = np.partition(earliest[n_first:], room)[room]
    # How far into the pool each rule is followed, which gives a row's chance of being read.
    stops = np.full(len(pairs), len(pool))
    stops[columns[turns == quota]] = votes.rows[turns == quota]
    reach = np.full(len(pool), n_first)
    np.maximum.at(reach, votes.rows, stops[columns])
    read = np.arange(len(pool)) < reach
    return Reading(pool[read], n_first / reach[read])


def _name_rows(task: Task) -> Rows:
    texts = []
    for name in task.classes:
        words, description = name_as_words(name), task.descriptions.get(class_key(name))
        texts.append(f"{words}: {description}" if description else words)
    return Rows.from_texts(texts)
