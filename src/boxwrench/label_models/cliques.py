"""What can be told of rules without labels: which are copies, and how precise they look."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from boxwrench.label_models.additive import column_keys, in_known_columns, membership
from boxwrench.label_models.patterns import Patterns
from boxwrench.votes import Floats, Ints, VoteColumns, Votes

_COPY_CORRELATION = 0.9
_PRIOR_CONFLICTS = 5.0
_USUAL_LIFT = 0.75  # that of rules halfway between chance and perfect
_NO_RULE = 3.0  # puts a yes-or-no covariate on the scale of the log-ratios


@dataclass(frozen=True, eq=False)
class Cliques:
    """A clique is a (rule, class) pair together with all its copies, exact or nearly so."""

    keys: Ints  # every (rule, class) pair, as `column_keys` numbers them
    of_key: Ints  # the clique of each pair
    n_classes: int

    @classmethod
    def find(cls, patterns: Patterns, n_classes: int) -> Self:
        from scipy.sparse.csgraph import connected_components

        columns = patterns.votes.columns(n_classes)
        keys = column_keys(columns, n_classes)
        return cls(keys, connected_components(_copies(columns, patterns.counts))[1], n_classes)

    @cached_property
    def labels(self) -> Ints:
        return self.keys[np.unique(self.of_key, return_index=True)[1]] % self.n_classes

    def indicators(self, votes: Votes) -> sparse.csr_array:
        """Rows × cliques: a clique counts once on a row, however many of its copies vote."""
        cast = in_known_columns(votes, self.keys, self.n_classes).tocoo()
        n_cliques = len(self.labels)
        cells, cell = np.unique(
            cast.row.astype(np.int64) * n_cliques + self.of_key[cast.col], return_inverse=True
        )
        shares = np.zeros(len(cells))
        np.maximum.at(shares, cell, cast.data)
        return sparse.csr_array(
            (shares, np.divmod(cells, n_cliques)), shape=(len(votes), n_cliques)
        )

    def unseen_tally(self, votes: Votes) -> sparse.csr_array:
        """Rows × classes: the tally of votes of a kind that was never cast during the fit."""
        new = ~np.isin(votes.rules.astype(np.int64) * self.n_classes + votes.labels, self.keys)
        return sparse.csr_array(
            (votes.shares[new], (votes.rows[new], votes.labels[new])),
            shape=(len(votes), self.n_classes),
        )

    def covariates(self, patterns: Patterns, prior: Floats) -> tuple[Floats, Floats]:
        """Cliques × 3 and classes × 2: signs of precision, and of being left uncovered.

        A clique's covariates are how seldom its class is voted for, how seldom it is contradicted,
        and how seldom it votes. Each is a log-ratio to the typical vote, so 0 is ordinary. A
        class's covariates are how often it is voted for, and whether it never is.
        """
        fired, labels = self.indicators(patterns.votes), self.labels
        n_votes, met, expected = self._conflicts(fired, patterns)
        if not n_votes.any():
            return np.zeros((len(labels), 3)), np.zeros((self.n_classes, 2))
        expected *= met.sum() / max(expected.sum(), 1e-12)
        n_rows = patterns.counts @ (fired @ membership(labels, self.n_classes).T).minimum(1)
        of_cliques = -np.log(
            [
                ((n_rows + 1) / prior)[labels],
                (met + _PRIOR_CONFLICTS) / (expected + _PRIOR_CONFLICTS),
                n_votes + 1,
            ]
        )
        of_cliques -= np.average(of_cliques, axis=1, weights=n_votes, keepdims=True)
        has_rule, volume = n_rows > 0, np.log(n_rows + 1)
        of_classes = [has_rule * (volume - volume[has_rule].mean()), _NO_RULE * ~has_rule]
        return (of_cliques * (n_votes > 0)).T, np.transpose(of_classes)

    def typical_precision(self, patterns: Patterns) -> float:
        """The precision at which independent rules would conflict as seldom as these do.

        Rules that are a fraction r of the way from chance to perfect conflict 1 − r² times as often
        as rules that fire at random.
        """
        _, met, expected = self._conflicts(self.indicators(patterns.votes), patterns)
        pseudo_count = 2 * _PRIOR_CONFLICTS  # each conflict is met from both sides
        lift = (met.sum() + _USUAL_LIFT * pseudo_count) / (expected.sum() + pseudo_count)
        chance = 1 / self.n_classes
        return chance + (1 - chance) * float(np.sqrt(max(1 - lift, 0)))

    def _conflicts(
        self, fired: sparse.csr_array, patterns: Patterns
    ) -> tuple[Floats, Floats, Floats]:
        """Each clique's votes, its meetings with other classes' votes, and those due to chance.

        A rule that fires at random meets them in proportion to coverage; a precise one, less.
        Raw agreement would instead favour whichever class has the most rules.
        """
        labels = self.labels
        rules = self.keys // self.n_classes
        n_votes = patterns.counts @ fired
        if patterns.votes.has_default:  # it never meets another rule, which says nothing of either
            n_votes[self.of_key[rules == patterns.votes.n_rules - 1]] = 0
        if not n_votes.any():
            return n_votes, n_votes, n_votes
        by_rule = sparse.csr_array((np.ones(len(rules)), (rules, self.of_key)))
        siblings = (by_rule.T @ by_rule).tocoo()  # cliques of one rule, which are not its opponents
        siblings.data = 1.0 * (labels[siblings.row] != labels[siblings.col])
        together = _together(fired, patterns.counts)
        together.data *= labels[together.row] != labels[together.col]
        met = together.sum(axis=1) - together.multiply(siblings).sum(axis=1)
        opposed = n_votes.sum() - np.bincount(labels, n_votes)[labels] - siblings.tocsr() @ n_votes
        return n_votes, met, n_votes * opposed / patterns.counts.sum()


def _together(matrix: sparse.csr_array, counts: Ints) -> sparse.coo_array:
    """For each pair of columns, the rows on which both vote."""
    return (matrix.T @ matrix.multiply(counts[:, None]).tocsr()).tocoo()


def _copies(columns: VoteColumns, counts: Ints) -> sparse.csr_array:
    """Links the columns that vote for one class on the same rows, or very nearly."""
    together = _together(columns.matrix, counts / counts.sum())
    first, second = together.row, together.col
    squares, means = together.diagonal(), counts @ columns.matrix / counts.sum()
    stds = np.sqrt(np.maximum(squares - means**2, 0))
    covariances = together.data - means[first] * means[second]
    # Correlation alone is undefined for a rule that always fires, and overlap alone is high for
    # any two good rules of a dominant class.
    least = _COPY_CORRELATION - 1e-9
    copied = (
        (columns.labels[first] == columns.labels[second])
        & (together.data >= least * np.sqrt(squares[first] * squares[second]))
        & (covariances >= least * stds[first] * stds[second] - 1e-12)
    )
    return sparse.csr_array((copied[copied], (first[copied], second[copied])), shape=together.shape)
