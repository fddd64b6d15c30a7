"""What labelling reports: counts for the whole table, and lists of names for each row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from boxwrench.io.tables.limits import MAX_CLASSES
from boxwrench.votes import Ints, Votes


@dataclass
class LabelSummary:
    """Counts of rows. `covered` leaves out those that only the default class labels."""

    rows: int = 0
    covered: int = 0
    tied: int = 0
    opposed: int = 0  # rules fire, but the votes against leave no label
    surplus: int = 0  # labels, not rows: those after a row's first, or beside a tie
    guarded: int = 0  # cells, not rows
    by_class: Counter[str] = field(default_factory=Counter)
    counts_spans: bool = False  # in tagging, `by_class` and `tied` count spans
    by_rule: Counter[str] = field(default_factory=Counter, repr=False)  # where each fires
    clean_classes: Counter[str] = field(default_factory=Counter, repr=False)
    marks: Counter[str] = field(default_factory=Counter, repr=False)  # for no label
    voted_classes: set[str] = field(default_factory=set, repr=False)

    def add(self, other: "LabelSummary") -> None:
        self.rows += other.rows
        self.covered += other.covered
        self.tied += other.tied
        self.opposed += other.opposed
        self.surplus += other.surplus
        self.guarded += other.guarded
        self.counts_spans |= other.counts_spans
        self.by_class.update(other.by_class)
        self.by_rule.update(other.by_rule)
        self.marks.update(other.marks)
        self.voted_classes |= other.voted_classes
        if len(self.clean_classes) < MAX_CLASSES:
            self.clean_classes.update(other.clean_classes)


def fires_by_rule(votes: Votes) -> Counter[str]:
    """A vote for a group of classes counts once."""
    new = (np.diff(votes.rows, prepend=-1) != 0) | (np.diff(votes.rules, prepend=-1) != 0)
    names = votes.rule_names[:-1] if votes.has_default else votes.rule_names
    return Counter(dict(zip(names, np.bincount(votes.rules[new]).tolist(), strict=False)))


def joined(
    rows: Ints, indices: Ints, names: Sequence[str], n_rows: int, joiner: str = "; "
) -> pl.Series:
    """For each row, the names at its indices in one string. `rows` is sorted."""
    new = (np.diff(rows, prepend=-1) != 0) | (np.diff(indices, prepend=-1) != 0)
    named = pl.DataFrame(
        {"row": rows[new], "name": pl.Series(names, dtype=pl.String).gather(indices[new])}
    )
    if not np.diff(rows[new]).all():  # grouping is slow, and often each row has one name
        lists = named.set_sorted("row").group_by("row", maintain_order=True).agg("name")
        named = lists.with_columns(pl.col("name").list.join(joiner))
    return pl.repeat(None, n_rows, dtype=pl.String, eager=True).scatter(named["row"], named["name"])
