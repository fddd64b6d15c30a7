"""The rules of any rules file, read as rules that vote on each class apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.rules import RuleSet
from boxwrench.rules.against import distinct, settled
from boxwrench.rules.classes import ClassIndex
from boxwrench.rules.functions import FunctionRule
from boxwrench.rules.patterns import Against, Label, as_tuple
from boxwrench.task import JOINER, NONE, UNKNOWN, class_key, has_label
from boxwrench.votes import Ints, Votes

_AGAINST_ALL = np.iinfo(np.int32).min  # until the last rule has run, classes may be added


@dataclass(frozen=True, eq=False)
class SetRules(RuleSet):
    """A list or a group is a whole vote for each of its classes, and (none) is one against all."""

    @classmethod
    def of(cls, rules: RuleSet) -> "SetRules":
        if rules.kind not in (None, "multi_label"):
            raise BoxwrenchError(
                f'The rules say kind = "{rules.kind}", and this task has several classes a row.'
            )
        if type(rules) not in (RuleSet, cls):
            raise BoxwrenchError("--transfer needs one class a row.")
        with_lists = tuple(
            replace(rule, takes_lists=True) if isinstance(rule, FunctionRule) else rule
            for rule in rules.rules
        )
        return cls.copy_of(rules, rules=with_lists, group_vote="spread")

    def _class_index(self, classes: Sequence[str]) -> ClassIndex:
        return _SetIndex(classes, self.declared_classes, self.groups, self.constants)

    def _settle(self, signed: Votes, n_classes: int) -> Votes:
        against_all = signed.labels == _AGAINST_ALL
        sizes = np.where(against_all, n_classes, 1)
        labels = signed.labels.repeat(sizes)
        labels[against_all.repeat(sizes)] = np.tile(~np.arange(n_classes), against_all.sum())
        rows, rules = signed.rows.repeat(sizes), signed.rules.repeat(sizes)
        spread = replace(signed, rows=rows, rules=rules, labels=labels)
        return settled(distinct(spread, slice(None)), n_classes, exclusive=False)


class _SetIndex(ClassIndex):
    def resolve(self, label: Label | Against, may_add: bool) -> list[int]:
        is_against = isinstance(label, Against)
        given = as_tuple(label.label if isinstance(label, Against) else label)
        votes = [one for vote in given for one in _parts(vote)]
        if NONE not in (class_key(str(vote)) for vote in votes):
            indices = super().resolve(tuple(votes), may_add)
            return [~index for index in indices] if is_against else indices
        if is_against or len(votes) > 1:
            raise BoxwrenchError(f"{NONE} votes against every class, so it must be a label alone.")
        return [_AGAINST_ALL]


def _parts(vote: str | int) -> Sequence[str | int]:
    return vote.split(JOINER) if isinstance(vote, str) else [vote]


class Cells(NamedTuple):
    """Each pair of a row and a class on which a rule votes, in order, as one binary problem.

    `votes` has a row for each pair: 1 is a vote for its class, and 0 a vote against.
    """

    rows: Ints
    labels: Ints
    votes: Votes

    @classmethod
    def of(cls, votes: Votes) -> "Cells":
        cast = votes.as_cast
        labels = np.maximum(cast.labels, ~cast.labels)
        width = labels.max(initial=0) + 1
        cells, cell = np.unique(cast.rows.astype(np.int64) * width + labels, return_inverse=True)
        binary = Votes.from_entries(cell, cast.rules, cast.labels >= 0, len(cells), cast.rule_names)
        return cls(cells // width, cells % width, binary)

    def truth(self, labels: Ints) -> Ints:
        """For each pair, 1 or 0 by the row's clean label, and `UNKNOWN` where it has none."""
        own = np.atleast_2d(labels[self.rows].T)
        return np.where(has_label(labels)[self.rows], (own == self.labels).any(axis=0), UNKNOWN)
