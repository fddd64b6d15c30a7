"""Independent Bayesian classifier combination (Kim and Ghahramani 2012), fitted variationally."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma

from boxwrench.label_models.confusion import ConfusionModel, Counts
from boxwrench.label_models.patterns import Patterns
from boxwrench.votes import Floats, Ints, VoteColumns

RIGHT_VOTES, WRONG_VOTES = 4.0, 1.0


def vote_prior(cast: Ints, true: Ints) -> Floats:
    """The Dirichlet prior's count for casting one class when the truth is another, or the same."""
    return np.where(cast == true, RIGHT_VOTES, WRONG_VOTES)


def abstain_prior(patterns: Patterns, columns: VoteColumns) -> float:
    """The prior's count for abstaining, such that it expects rules to be as silent as these are.

    A flat prior would expect a keyword on half of all rows, and so empty every small class.
    """
    n_votes = patterns.entry_weights.sum()
    n_rules = patterns.votes.n_rules
    n_abstains = patterns.counts.sum() * n_rules - n_votes
    return max(1.0, len(columns.rules) * WRONG_VOTES * n_abstains / max(n_votes * n_rules, 1))


class IBCC(ConfusionModel):
    """Dawid-Skene with Dirichlet priors that expect a rule to be right more often than not.

    Args:
        max_rounds: The fit stops here if it has not converged; `converged_` tells which.
        tolerance: Convergence is a total change in the parameters below this.
    """

    def __init__(
        self,
        n_classes: int,
        *,
        class_balance: ArrayLike | None = None,
        max_rounds: int = 500,
        tolerance: float = 1e-4,
    ) -> None:
        super().__init__(n_classes, class_balance=class_balance)
        self.max_rounds = max_rounds
        self.tolerance = tolerance

    def _pseudo_counts(self, patterns: Patterns, columns: VoteColumns) -> Counts:
        votes = vote_prior(columns.labels[:, None], np.arange(self.n_classes))
        return Counts(votes, abstain_prior(patterns, columns), 1.0)

    def _log(self, counts: Floats) -> Floats:
        return digamma(counts)
