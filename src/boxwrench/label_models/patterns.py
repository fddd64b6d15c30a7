"""Rows with the same votes, taken once: most rows repeat a few patterns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boxwrench.hashing import Hashes, scramble, sum_hashes
from boxwrench.metrics import ratio
from boxwrench.votes import Floats, Ints, Votes


@dataclass(frozen=True, eq=False)
class Patterns:
    """The distinct rows of some votes: `counts[i]` rows have `votes` row i and label `y[i]`."""

    votes: Votes
    y: Ints
    counts: Ints

    @classmethod
    def of(cls, votes: Votes, y: Ints | None = None) -> Self:
        labels = np.full(votes.n_rows, -1) if y is None else y
        entries = scramble((votes.rules.astype(np.int64) + 1) << 32 | votes.labels)
        keys = sum_hashes(votes.rows, entries, votes.n_rows) + scramble(labels)
        _, first, counts = np.unique(keys, return_index=True, return_counts=True)
        return cls(votes.take(first), labels[first], counts)

    @property
    def entry_weights(self) -> Floats:
        """For each entry of `votes`, how many votes of the original rows it stands for."""
        return self.votes.shares * self.counts[self.votes.rows]

    def accuracies(self, probabilities: Floats) -> Floats:
        """For each rule, the mean probability of what it voted for; 0 if it never voted."""
        votes = self.votes
        right = self.counts[votes.rows] * probabilities[votes.rows, votes.labels]
        return ratio(
            np.bincount(votes.rules, right, votes.n_rules),
            np.bincount(votes.rules, self.entry_weights, votes.n_rules),
        )

    def pin(self, probabilities: Floats) -> Floats:
        """Make the rows that have a clean label certain of it, in place."""
        labelled = np.flatnonzero(self.y >= 0)
        probabilities[labelled] = 0
        probabilities[labelled, self.y[labelled]] = 1
        return probabilities

    def signatures(self) -> Hashes:
        """A hash of each pattern that no reordering of rows or rules changes.

        A rule is known by the company it keeps, not by its position, and a pattern by its rules.
        """
        votes = self.votes
        own = scramble(scramble(self.y) + self.counts.astype(np.uint64))
        labels = scramble(votes.labels)
        hashes = own
        for _ in range(3):
            rules = sum_hashes(votes.rules, scramble(hashes[votes.rows] + labels), votes.n_rules)
            entries = scramble(rules[votes.rules] + labels)
            hashes = own + sum_hashes(votes.rows, entries, votes.n_rows)
        return scramble(hashes)
