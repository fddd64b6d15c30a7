"""Labelling a table with rules that vote on each class apart."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.label_cells import read_labels
from boxwrench.kinds.label_summary import LabelSummary, fires_by_rule, joined
from boxwrench.kinds.multi_label.label_model import ByClass
from boxwrench.kinds.multi_label.reading import set_indices
from boxwrench.kinds.sample import Sample
from boxwrench.metrics import TIE_TOLERANCE
from boxwrench.rules import RuleSet
from boxwrench.task import JOINER, NONE


@dataclass(frozen=True)
class SetLabeller:
    """All that labelling a batch needs. It keeps no state, so batches can go to other processes."""

    rules: RuleSet
    classes: tuple[str, ...]
    model: ByClass
    columns: Columns

    def __call__(self, table: Table) -> tuple[pl.DataFrame, LabelSummary]:
        clean, size = read_labels(table, self.columns, self.rules), len(table)
        votes, classes = self.rules.apply_open(table.rows(self.columns), self.classes)
        cells, chances = self.model.chances(votes)
        won, tied = chances > 0.5 + TIE_TOLERANCE, np.abs(chances - 0.5) <= TIE_TOLERANCE
        # Silence is no vote, so a row is (none) only if every class is voted down.
        has_none = np.bincount(cells.rows[~won & ~tied], minlength=size) == max(len(classes), 1)
        names = joined(cells.rows[won], cells.labels[won], classes, size, JOINER)
        names = names.scatter(np.flatnonzero(has_none), NONE)
        least, said = np.full(size, np.nan), won | has_none[cells.rows]
        np.fmin.at(least, cells.rows[said], np.maximum(chances, 1 - chances)[said])
        cast = votes.as_cast
        added = pl.DataFrame(
            {
                "weak_label": names,
                "weak_confidence": pl.Series(least.round(6)).fill_nan(None),
                "tied": joined(cells.rows[tied], cells.labels[tied], classes, size),
                "rules_fired": joined(cast.rows, cast.rules, cast.rule_names, size),
            }
        )
        by_class = +Counter(
            dict(zip(classes, np.bincount(cells.labels[won]).tolist(), strict=False))
        )
        by_class += Counter({NONE: int(has_none.sum())})
        answered = int((names.is_not_null() | added["tied"].is_not_null()).sum())
        return added, LabelSummary(
            rows=size,
            covered=int(votes.without_default().covered.sum()),
            tied=added["tied"].count(),
            opposed=int(cast.covered.sum()) - answered,
            surplus=by_class.total() + added["tied"].count() - answered,
            by_class=by_class,
            by_rule=fires_by_rule(cast),
            clean_classes=clean.counts,
            marks=clean.marks,
            voted_classes={classes[index] for index in np.unique(votes.labels)},
        )


def make_labeller(
    batches: Iterable[Table], rules: RuleSet, label_model: Any, columns: Columns, seed: int
) -> SetLabeller:
    sample, model = Sample(rules, columns, seed), ByClass(label_model, 0, seed)
    sample.read(batches, model.needs_fitting)
    if model.needs_fitting:
        model.fit(sample.votes, set_indices(sample.labels, sample.classes))
    return SetLabeller(rules, sample.classes, model, columns)
