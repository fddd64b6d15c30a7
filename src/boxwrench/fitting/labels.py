"""Clean labels: the only ones that a fit is handed."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from boxwrench.task import Origin, Role, Task, concat_labels
from boxwrench.votes import Ints, ranges


@dataclass(frozen=True, eq=False)
class Labels:
    """The clean labels of one fit.

    `rows` index the task's table, and `origins` says how each came to be labelled. Row i has the
    `values` from `offsets[i]` up to `offsets[i + 1]`: one class, or its tokens' tags. With several
    classes a row, its one value is a row of classes: see `task.indicator`.
    """

    rows: Ints
    values: Ints
    origins: Ints
    offsets: Ints

    @classmethod
    def of_classes(
        cls, rows: ArrayLike, classes: ArrayLike, origin: Origin = Origin.RANDOM
    ) -> "Labels":
        """Labels of one `origin`, where `classes` has a class, or a row of them, for each of
        `rows`.
        """
        indices, values = (np.asarray(part, dtype=np.int64) for part in (rows, classes))
        return cls(indices, values, np.full(len(indices), origin), np.arange(len(indices) + 1))

    @classmethod
    def of(cls, task: Task, rows: ArrayLike, origin: Origin = Origin.RANDOM) -> "Labels":
        """The labels that `task` has for these `rows`, marked with this `origin`."""
        whole = task.whole
        every = cls(
            np.arange(len(whole)), whole.labels, np.full(len(whole), origin), whole.rows.offsets
        )
        return every.take(rows)

    @classmethod
    def development(cls, task: Task) -> "Labels":
        """The labels of the development rows of `task`."""
        rows = task.rows_with(Role.DEVELOPMENT)
        origins = np.where(task.has(Role.CHOSEN)[rows], Origin.CHOSEN, Origin.SEEN)
        return replace(cls.of(task, rows), origins=origins)

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, other: "Labels") -> "Labels":
        return Labels(
            np.append(self.rows, other.rows),
            concat_labels([self.values, other.values]),
            np.append(self.origins, other.origins),
            np.append(self.offsets, self.offsets[-1] + other.offsets[1:]),
        )

    def take(self, places: ArrayLike) -> "Labels":
        """The labels at these `places` in `rows`."""
        wanted = np.asarray(places, dtype=np.int64)
        starts, stops = self.offsets[wanted], self.offsets[wanted + 1]
        offsets = np.append(0, np.cumsum(stops - starts))
        values = self.values[ranges(starts, stops)]
        return Labels(self.rows[wanted], values, self.origins[wanted], offsets)

    def marked(self, origin: Origin) -> "Labels":
        """The same labels, all with this `origin`."""
        return replace(self, origins=np.full(len(self), origin))

    @property
    def random(self) -> "Labels":
        """Those that may judge a model."""
        return self.take(np.flatnonzero(self.origins == Origin.RANDOM))

    def seen_as_random(self) -> "Labels":
        """For a fit without rules, where nothing flatters the rows that were read to write them."""
        seen = self.origins == Origin.SEEN
        return replace(self, origins=np.where(seen, Origin.RANDOM, self.origins))
