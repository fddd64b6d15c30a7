"""What follows from a task's texts alone: the end model's inputs, and the neighbour graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from boxwrench.end_models.base import Featurizer, Learner
from boxwrench.end_models.features import Features
from boxwrench.errors import BoxwrenchWarning, ignoring
from boxwrench.fitting.graph import NEIGHBOURS, Graph
from boxwrench.folds import content_ranks, text_groups
from boxwrench.task import Role, Rows, Task, class_key
from boxwrench.text import name_as_words
from boxwrench.votes import Ints

# The graph serves every budget and fold, so it holds a sample of the pool: fewer rows where texts
# are long and classes many.
_FEWEST_ROWS, _MOST_ROWS = 3_000, 15_000
_MOST_TERMS_TIMES_CLASSES = 40_000_000


class PoolSample(NamedTuple):
    """The first rows of the pool, and their graph, unless they are too few for one."""

    inputs: Features
    graph: Graph | None


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """Rows are numbered as in the task, and held in the order of their content.

    So no sum depends on their order in the table. `pool` is in that order too, which makes any
    prefix of it a random sample. `names` has a row for each class, if rows are plain texts.
    """

    inputs: Any
    places: Ints  # of each row in `inputs`
    ranks: Ints
    groups: Ints
    pool: Ints
    names: Any
    n_classes: int

    @classmethod
    def of(cls, task: Task, learner: Learner) -> tuple["EncodedRows", Featurizer]:
        """The featurizer learns from every row that is neither scored nor unused."""
        rows = task.whole.rows
        groups = text_groups(rows)
        ranks = content_ranks(task.whole, groups)
        order = np.argsort(ranks, kind="stable")
        learned_from = (task.roles != 0) & ~task.has(Role.TEST)
        featurizer = learner.fit_featurizer(rows.take(order[learned_from[order]]))
        inputs, names = featurizer.transform(rows.take(order)), None
        if rows.form == "text":
            with ignoring(BoxwrenchWarning):  # a list of names is no sample of the texts' language
                names = featurizer.transform(_name_rows(task))
        pool = order[task.has(Role.POOL)[order]]
        encoded = cls(inputs, np.argsort(order), ranks, groups, pool, names, len(task.classes))
        return encoded, featurizer

    def take(self, rows: Ints) -> Any:
        return self.inputs.take(self.places[rows])

    @cached_property
    def pool_inputs(self) -> Any:
        return self.take(self.pool)

    @cached_property
    def pool_sample(self) -> PoolSample:
        """For the linear end model only."""
        pool: Features = self.pool_inputs
        work = (pool.words.nnz + pool.characters.left.nnz + 1) * self.n_classes
        size = int(np.clip(len(pool) * _MOST_TERMS_TIMES_CLASSES / work, _FEWEST_ROWS, _MOST_ROWS))
        sample = pool if len(pool) <= size else pool.take(np.arange(size))
        if len(sample) <= NEIGHBOURS:
            return PoolSample(sample, None)
        with threadpool_limits(1, "blas"):
            return PoolSample(sample, Graph.of(sample))


def _name_rows(task: Task) -> Rows:
    texts = []
    for name in task.classes:
        words, description = name_as_words(name), task.descriptions.get(class_key(name))
        texts.append(f"{words}: {description}" if description else words)
    return Rows.from_texts(texts)
