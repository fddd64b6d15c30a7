"""The rows that a label model is fitted to, when a whole table is labelled."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from boxwrench import progress
from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.label_cells import LabelCells, read_labels
from boxwrench.io.tables.labels import merged
from boxwrench.rules import RuleSet
from boxwrench.task import class_key
from boxwrench.votes import Floats, Votes

SAMPLE_ROWS = 100_000


class Sample:
    """The votes on a uniform sample of the rows, and on one of the rows with a clean label.

    Each row draws a random number and the lowest stay, so rules run on few rows of a large table.
    """

    def __init__(self, rules: RuleSet, columns: Columns, seed: int) -> None:
        self._rules, self._columns = rules, columns
        self._random = np.random.default_rng(seed)
        self._draws: Floats = np.empty(0)
        self.classes = rules.declared_classes or tuple(merged(rules.class_names))
        self.votes = Votes.empty(0)
        self.labels = pl.Series(dtype=pl.String)

    def read(self, batches: Iterable[Table], needs_fitting: bool) -> None:
        """Every batch or, for a label model that needs no fitting, the classes of the first."""
        if not needs_fitting:
            self._add_classes(next(iter(batches)))
            return
        with progress.step("Drawing a sample for the label model") as advance:
            for batch in batches:
                self._add(batch)
                advance(len(batch))

    def _add_classes(self, table: Table) -> LabelCells:
        cells = read_labels(table, self._columns, self._rules)
        known = set(map(class_key, self.classes))
        self.classes += tuple(name for name in cells.counts if class_key(name) not in known)
        return cells

    def _add(self, table: Table) -> None:
        is_test = table.splits(self._columns).eq_missing("test")
        labels = pl.concat([self.labels, self._add_classes(table).names.set(is_test, None)])
        known = labels.is_not_null().to_numpy()
        draws = np.concatenate([self._draws, self._random.random(len(table))])
        lowest = np.argsort(draws, kind="stable")
        kept = np.union1d(lowest[:SAMPLE_ROWS], lowest[known[lowest]][:SAMPLE_ROWS])
        before = len(self.labels)
        rows = table.rows(self._columns).take(kept[kept >= before] - before)
        votes, self.classes = self._rules.apply_open(rows, self.classes)
        self.votes = (
            Votes.concat([self.votes.take(kept[kept < before]), votes]) if before else votes
        )
        self.labels, self._draws = labels[kept], draws[kept]
