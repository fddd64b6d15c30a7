"""A project's distinct texts as a rule's author may see them, with their labels and votes.

Random rows that have been drawn are hidden. A rule that was fitted to them would flatter the score.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from boxwrench.kinds import supports
from boxwrench.kinds.multi_label.rules import SetRules
from boxwrench.project import tasks
from boxwrench.project.live import Snapshot
from boxwrench.project.records import Label
from boxwrench.project.texts import Texts
from boxwrench.rules import Pattern, RuleSet
from boxwrench.rules.analysis.statistics import Firings
from boxwrench.rules.matching import MatchCache
from boxwrench.rules.ruleset import Rule
from boxwrench.task import NONE, Rows, class_key
from boxwrench.votes import Ints, Mask, Votes


class Distinct(NamedTuple):
    """In the reverse of the order of drawing, so a list's head is no one's next random row."""

    ids: pl.Series
    rows: Rows
    matches: MatchCache

    @classmethod
    def of(cls, texts: Texts) -> "Distinct":
        rows = texts.rows.take(texts.order[::-1])
        return cls(texts.ids[texts.order[::-1]], rows, MatchCache(rows))


def distinct(now: Snapshot) -> Distinct:
    return now.live.keep("distinct", now.texts, lambda: Distinct.of(now.texts))


@dataclass(frozen=True, eq=False)
class Cast:
    """Rules' votes on the distinct rows, with `~k` for one against class k."""

    votes: Votes
    classes: tuple[str, ...]

    @classmethod
    def of(cls, now: Snapshot, rules: RuleSet, *more: Rule) -> "Cast":
        """The `more` rules may vote for any of the project's classes, declared or not."""
        rules, several = tasks.following(rules, now.ledger), now.settings.multi_label
        classes = tuple(tasks.classes_of(now.ledger, now.rules, several))
        if not several and NONE not in classes:
            classes += (NONE,)
        if declared := rules.declared_classes:
            keys = set(map(class_key, declared))
            declared += tuple(name for name in classes if class_key(name) not in keys)
        rules = replace(rules, default=None, group_vote="spread", declared_classes=declared)
        rules = SetRules.of(rules) if several else rules
        rules = replace(rules, rules=(*rules.rules, *more))
        votes, classes = rules.apply_cached(distinct(now).matches, classes)
        return cls(votes.as_cast, classes)

    @classmethod
    def of_task(cls, now: Snapshot) -> "Cast":
        """From the votes that a fit uses, where running the rules twice would be slow."""
        votes = now.task.whole.votes.without_default().take(now.texts.order[::-1])
        return cls(votes.as_cast, now.task.classes)

    @cached_property
    def firings(self) -> Firings:
        return Firings.of(self.votes)

    @cached_property
    def named(self) -> Ints:
        """The class that each entry speaks of."""
        return np.maximum(self.votes.labels, ~self.votes.labels)

    @cached_property
    def is_against(self) -> Mask:
        """Of each firing."""
        return self.firings.any_entry(self.votes.labels < 0)

    def matches(self, rule: int) -> Mask:
        return np.bincount(self.votes.rows[self.votes.rules == rule], None, len(self.votes)) > 0

    def rules_on(self, row: int) -> list[str]:
        start, stop = np.searchsorted(self.firings.rows, [row, row + 1])
        return [self.votes.rule_names[rule] for rule in self.firings.rules[start:stop]]

    def conflicts(self, exclusive: bool) -> Mask:
        """The rows where no answer would satisfy every rule."""
        votes, n_rows = self.votes, len(self.votes)
        in_favour, opposed = (
            sparse.csr_array(
                (np.ones(some.sum()), (votes.rows[some], self.named[some])),
                shape=(n_rows, len(self.classes)),
            )
            for some in (votes.labels >= 0, votes.labels < 0)
        )
        if not exclusive or not self.classes:
            return in_favour.multiply(opposed).sum(axis=1) > 0
        voters = np.bincount(self.firings.rows[~self.is_against], minlength=n_rows)
        unopposed = in_favour - in_favour.multiply(opposed > 0)
        return unopposed.max(axis=1).toarray().ravel() < voters


def only_patterns(rules: RuleSet) -> bool:
    return all(isinstance(rule, Pattern) for rule in rules.rules)


def cast(now: Snapshot) -> Cast:
    """The votes of the project's rules. A new label does not run them again."""

    def make() -> Cast:
        return Cast.of(now, now.rules) if only_patterns(now.rules) else Cast.of_task(now)

    return now.live.keep("cast", (now.texts, now.rules, now.ledger.renamed), make)


@dataclass(frozen=True, eq=False)
class Corpus:
    """`predictions` has `id`, `prediction` and `confidence`, for any of the rows."""

    now: Snapshot
    cast: Cast
    predictions: pl.DataFrame | None = None

    @property
    def ids(self) -> pl.Series:
        return distinct(self.now).ids

    @property
    def rows(self) -> Rows:
        return distinct(self.now).rows

    @property
    def exclusive(self) -> bool:
        return supports(self.now.settings.kind, "exclusive classes")

    def matching(self, rule: Pattern) -> Mask:
        """The visible rows on which the rule fires."""
        fired, _ = distinct(self.now).matches.fire([rule])
        return self.visible & (np.bincount(fired, minlength=len(self.ids)) > 0)

    def among(self, ids: list[str]) -> Mask:
        return self.ids.is_in(pl.Series(ids, dtype=pl.String).implode()).to_numpy()

    @cached_property
    def visible(self) -> Mask:
        drawn = self.now.ledger.drawn
        return ~self.among([own for own, entry in drawn.items() if entry.drawn == "random"])

    @cached_property
    def labels(self) -> dict[int, Label]:
        """Of the visible rows."""
        every = self.now.ledger.labels
        rows = np.flatnonzero(self.among(list(every)) & self.visible)
        return {row: every[own] for row, own in zip(rows.tolist(), self.ids[rows], strict=True)}

    @cached_property
    def is_labelled(self) -> Mask:
        return np.bincount(np.fromiter(self.labels, dtype=int), minlength=len(self.ids)) > 0

    @cached_property
    def predicted(self) -> pl.DataFrame:
        """`prediction` and `confidence` of each row, or nulls."""
        empty = pl.DataFrame(schema={"id": str, "prediction": str, "confidence": float})
        known = empty if self.predictions is None else self.predictions.unique("id")
        return self.ids.to_frame().join(known, on="id", how="left", maintain_order="left")

    def judge(self, cast: Cast) -> tuple[Mask, Mask]:
        """For each firing: whether its row has a visible label, and whether that bears it out."""
        index = {class_key(name): k for k, name in enumerate(cast.classes)}
        given = [
            row * len(index) + index[key]
            for row, label in self.labels.items()
            for key in map(class_key, label.names or (NONE,))
            if key in index
        ]
        hits = np.isin(cast.votes.rows.astype(np.int64) * len(index) + cast.named, given)
        judged = self.is_labelled[cast.firings.rows]
        return judged, judged & (cast.firings.any_entry(hits) != cast.is_against)
