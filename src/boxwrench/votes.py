"""The votes that rules cast on rows, stored sparsely."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from boxwrench.errors import BoxwrenchError

ABSTAIN = -1

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]


class VoteColumns(NamedTuple):
    """Votes as a matrix with one column for each (rule, class) pair that is ever cast."""

    matrix: sparse.csr_array
    rules: Ints
    labels: Ints


def ranges(starts: Ints, stops: Ints) -> Ints:
    """The concatenation of `range(start, stop)` for each pair."""
    lengths = stops - starts
    return np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


@dataclass(frozen=True, eq=False)
class Votes:
    """The votes of rules on rows, stored sparsely.

    There is one entry for each vote cast: rule `rules[i]` gives row `rows[i]` the class
    `labels[i]`. `n_rows` counts the rows, with a vote or without, and `rule_names` names the rules.

    Entries are sorted by row, rule and class. A rule that votes for a group of classes has one
    entry for each, and they share its vote. With `has_default`, the last rule is the default class:
    it votes exactly where no other rule does.

    The entries are what is left once any votes against a class have been counted. `signed` then has
    the votes as they were cast, with `~k` for one against class k.
    """

    rows: Ints
    rules: Ints
    labels: Ints
    n_rows: int
    rule_names: tuple[str, ...]
    has_default: bool = False
    signed: "Votes | None" = None

    @classmethod
    def from_entries(
        cls,
        rows: ArrayLike,
        rules: ArrayLike,
        labels: ArrayLike,
        n_rows: int,
        rule_names: Sequence[str],
    ) -> "Votes":
        """Votes from distinct entries in any order.

        `rows`, `rules`, `labels`, `n_rows` and `rule_names` are as the class describes them.
        """
        row, rule, label = (np.asarray(part, dtype=np.int32) for part in (rows, rules, labels))
        order = np.lexsort((label, row.astype(np.int64) * len(rule_names) + rule))
        return cls(row[order], rule[order], label[order], n_rows, tuple(rule_names))

    @classmethod
    def empty(cls, n_rows: int) -> "Votes":
        """The votes of no rule on `n_rows` rows."""
        return cls.from_entries([], [], [], n_rows, [])

    @classmethod
    def from_dense(cls, matrix: ArrayLike, rule_names: Sequence[str] | None = None) -> "Votes":
        """Votes from a rows × rules integer `matrix`, with −1 for abstain.

        `rule_names` names its columns.
        """
        dense = _as_vote_array(matrix)
        rows, rules = np.unravel_index(np.flatnonzero(dense != ABSTAIN), dense.shape)
        names = rule_names or [f"rule {index}" for index in range(dense.shape[1])]
        return cls.from_entries(rows, rules, dense[rows, rules], len(dense), names)

    @classmethod
    def concat(cls, parts: Sequence["Votes"]) -> "Votes":
        """The same rules' votes on several sets of rows, one of these `parts` after another."""
        starts = np.cumsum([0, *(part.n_rows for part in parts)]).tolist()
        is_signed = any(part.signed is not None for part in parts)
        return replace(
            parts[0],
            signed=cls.concat([part.as_cast for part in parts]) if is_signed else None,
            rows=np.concatenate([part.rows + starts[i] for i, part in enumerate(parts)]),
            rules=np.concatenate([part.rules for part in parts]),
            labels=np.concatenate([part.labels for part in parts]),
            n_rows=starts[-1],
        )

    @property
    def n_rules(self) -> int:
        return len(self.rule_names)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_rules

    def __len__(self) -> int:
        return self.n_rows

    @cached_property
    def covered(self) -> Mask:
        """The rows with any vote, the default class included."""
        return np.bincount(self.rows, minlength=self.n_rows) > 0

    @cached_property
    def shares(self) -> Floats:
        """Each entry's weight: 1, or 1/n where its rule votes for a group of n classes."""
        starts_vote = np.ones(len(self.rows), dtype=bool)
        starts_vote[1:] = (np.diff(self.rows) != 0) | (np.diff(self.rules) != 0)
        vote = np.cumsum(starts_vote) - 1
        return 1.0 / np.bincount(vote)[vote]

    @property
    def as_cast(self) -> "Votes":
        return self if self.signed is None else self.signed

    def against(self) -> "Votes":
        """The votes against a class, each with that class."""
        opposed = self.as_cast.where(self.as_cast.labels < 0)
        return Votes.from_entries(
            opposed.rows, opposed.rules, ~opposed.labels, self.n_rows, self.rule_names
        )

    def where(self, kept: Mask) -> "Votes":
        """Only the entries where the mask `kept` is true."""
        rows, rules, labels = self.rows[kept], self.rules[kept], self.labels[kept]
        return replace(self, rows=rows, rules=rules, labels=labels, signed=None)

    def take(self, rows: ArrayLike) -> "Votes":
        """The votes on the rows with the indices `rows`, in that order."""
        wanted = np.asarray(rows, dtype=np.int64)
        starts = np.searchsorted(self.rows, wanted, side="left")
        stops = np.searchsorted(self.rows, wanted, side="right")
        entries = ranges(starts, stops)
        return replace(
            self,
            rows=np.repeat(np.arange(len(wanted), dtype=np.int32), stops - starts),
            rules=self.rules[entries],
            labels=self.labels[entries],
            n_rows=len(wanted),
            signed=None if self.signed is None else self.signed.take(wanted),
        )

    def with_default(self, label: int) -> "Votes":
        """Add a last rule that votes `label` where no other rule does."""
        silent = np.flatnonzero(~self.covered)
        votes = Votes.from_entries(
            np.concatenate([self.rows, silent]),
            np.concatenate([self.rules, np.full(len(silent), self.n_rules)]),
            np.concatenate([self.labels, np.full(len(silent), label)]),
            self.n_rows,
            (*self.rule_names, "default"),
        )
        return replace(votes, has_default=True)

    def without_default(self) -> "Votes":
        """The votes of the rules proper. Reported coverage is that of these."""
        if not self.has_default:
            return self
        return replace(
            self.where(self.rules != self.n_rules - 1),
            rule_names=self.rule_names[:-1],
            has_default=False,
            signed=None if self.signed is None else self.signed.without_default(),
        )

    def tally(self, n_classes: int) -> sparse.csr_array:
        """Rows × `n_classes`: the votes that each class gets."""
        return sparse.csr_array(
            (self.shares, (self.rows, self.labels)), shape=(self.n_rows, n_classes)
        )

    def unanimous(self, n_classes: int) -> Ints:
        """Each row's class, of `n_classes`, where all its votes name the same one, else −1."""
        tally = self.tally(n_classes)
        agreed = np.flatnonzero(np.diff(tally.indptr) == 1)
        labels = np.full(self.n_rows, ABSTAIN)
        labels[agreed] = tally.indices[tally.indptr[agreed]]
        return labels

    def columns(self, n_classes: int) -> VoteColumns:
        """A sparse column for each rule and each of the `n_classes` that it votes for."""
        pairs, column = np.unique(
            self.rules.astype(np.int64) * n_classes + self.labels, return_inverse=True
        )
        matrix = sparse.csr_array(
            (self.shares, (self.rows, column)), shape=(self.n_rows, len(pairs))
        )
        return VoteColumns(matrix, pairs // n_classes, pairs % n_classes)

    def to_dense(self) -> Ints:
        """A rows × rules array with −1 for abstain, as Snorkel and WRENCH use."""
        if (shared := self.rules[self.shares < 1]).size:
            raise BoxwrenchError(
                f"Rule {self.rule_names[shared[0]]!r} votes for a group of classes, which a "
                "matrix with one class in each cell cannot hold."
            )
        dense = np.full(self.shape, ABSTAIN, dtype=np.int32)
        dense[self.rows, self.rules] = self.labels
        return dense


def _as_vote_array(matrix: ArrayLike) -> Ints:
    expected = "Votes must be a rows × rules array of class indices, with -1 for abstain"
    if sparse.issparse(matrix):
        raise BoxwrenchError(f"{expected}: a SciPy matrix cannot tell class 0 from no vote.")
    try:
        dense = np.asarray(matrix)
    except ValueError as error:
        raise BoxwrenchError(f"{expected}; these rows differ in length.") from error
    if dense.ndim != 2 or dense.dtype.kind not in "iuf":
        raise BoxwrenchError(f"{expected}; got shape {dense.shape} and type {dense.dtype}.")
    invalid = (dense < ABSTAIN) | (dense > np.iinfo(np.int32).max)
    if dense.dtype.kind == "f":
        invalid |= dense != np.floor(dense)
    if invalid.any():
        row, rule = np.argwhere(invalid)[0]
        raise BoxwrenchError(f"{expected}; rule {rule} votes {dense[row, rule]} on row {row}.")
    return dense
