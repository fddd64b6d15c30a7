"""Expectation-maximisation over each rule's confusion matrix, with abstaining as an outcome.

If abstaining counted as missing, a rule with one class would cast that class whatever the truth,
and tell nothing. A rule's outcomes here are the classes that it was seen to cast, and abstaining.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from boxwrench.label_models import checks
from boxwrench.label_models.additive import AdditiveModel, membership, normalize_scores
from boxwrench.label_models.majority import vote_shares
from boxwrench.label_models.patterns import Patterns
from boxwrench.votes import Floats, Ints, VoteColumns, Votes

# The last bits of a sum depend on the order of rows and rules. Where the votes favour two classes
# equally, EM would amplify those bits until they chose the winner, so sums are rounded.
_DECIMALS = 8


class Counts(NamedTuple):
    """Counts or pseudo-counts, with a last axis over the true classes."""

    votes: Floats | float  # for each (rule, class) column
    abstains: Floats | float  # for each rule
    rows: Floats | float


def log_likelihoods(
    votes: Floats, abstains: Floats, rules: Ints, log: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """What each vote adds to a silent row's log-likelihood, and that log-likelihood."""
    totals = membership(rules, len(abstains)) @ votes + abstains
    silent = log(abstains)
    return log(votes) - silent[rules], (silent - log(totals)).sum(axis=0)


class ConfusionModel(AdditiveModel):
    """The loop that Dawid-Skene and IBCC share. They differ in their priors and their logarithm."""

    max_rounds: int
    tolerance: float

    def _pseudo_counts(self, patterns: Patterns, columns: VoteColumns) -> Counts:
        raise NotImplementedError

    def _log(self, counts: Floats) -> Floats:
        raise NotImplementedError

    def _fit(self, votes: Votes, y: Ints) -> None:
        checks.require_count("max_rounds", self.max_rounds)
        checks.require_positive("tolerance", self.tolerance, or_zero=True)
        patterns = Patterns.of(votes, y)
        columns = patterns.votes.columns(self.n_classes)
        cast = columns.matrix.multiply(patterns.counts[:, None]).T.tocsc()
        by_rule = membership(columns.rules, votes.n_rules)
        pseudo, given = self._pseudo_counts(patterns, columns), self._given_prior()
        posterior = patterns.pin(vote_shares(patterns.votes, self.n_classes))
        before: Floats = np.zeros(1)
        self.converged_, self.n_rounds_ = False, 0
        while self.n_rounds_ < self.max_rounds and not self.converged_:
            rows = (patterns.counts @ posterior).round(_DECIMALS)
            counts = (cast @ posterior).round(_DECIMALS)
            abstains = np.maximum(rows - by_rule @ counts, 0)
            weights, silent = log_likelihoods(
                counts + pseudo.votes, abstains + pseudo.abstains, columns.rules, self._log
            )
            bias = silent + (self._log(rows + pseudo.rows) if given is None else np.log(given))
            scores = columns.matrix @ weights
            scores += bias
            posterior = patterns.pin(normalize_scores(scores))
            # The joint probabilities of each vote and class, and the prior: all the parameters.
            now = np.vstack([counts, rows]) / votes.n_rows
            self.converged_ = bool(np.abs(now - before).sum() < self.tolerance)
            self.n_rounds_, before = self.n_rounds_ + 1, now
        self._keep(columns, weights, bias)
        self.prior_ = rows / rows.sum() if given is None else given
        self.accuracies_ = patterns.accuracies(posterior)
