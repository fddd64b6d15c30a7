"""Weighted majority vote (Li and Yu 2014), and WRENCH's variant with a weight for each class."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from boxwrench.errors import BoxwrenchError
from boxwrench.label_models.additive import normalize_scores
from boxwrench.label_models.base import LabelModel
from boxwrench.label_models.patterns import Patterns
from boxwrench.metrics import top_classes
from boxwrench.votes import Floats, Ints, Votes

_MAX_ROUNDS = 50


class WeightedVote(LabelModel):
    """A vote in which a rule of accuracy a weighs log((K − 1) a / (1 − a)).

    Accuracies start equal, and are re-estimated as each rule's agreement with the winners, or with
    the clean label where a row has one, until they settle.

    Args:
        weigh: "rules" for the above. "classes" weighs a vote by its class's prior, as WRENCH does.
    """

    def __init__(
        self,
        n_classes: int,
        *,
        class_balance: ArrayLike | None = None,
        weigh: Literal["rules", "classes"] = "rules",
    ) -> None:
        super().__init__(n_classes, class_balance=class_balance)
        self.weigh = weigh

    def _fit(self, votes: Votes, y: Ints) -> None:
        if self.weigh not in ("rules", "classes"):
            raise BoxwrenchError(f"weigh must be 'rules' or 'classes'; got {self.weigh!r}.")
        self.prior_ = self._prior(y)
        if self.weigh == "rules":
            self._fit_accuracies(Patterns.of(votes, y))

    def _fit_accuracies(self, patterns: Patterns) -> None:
        votes = patterns.votes
        n_votes = np.bincount(votes.rules, patterns.entry_weights, votes.n_rules)
        scores = votes.tally(self.n_classes).toarray()
        self.accuracies_: Floats = np.zeros(votes.n_rules)
        for _ in range(_MAX_ROUNDS):
            top = top_classes(scores)
            winners = patterns.pin(top / top.sum(axis=1, keepdims=True))
            before = self.accuracies_
            self.accuracies_ = (patterns.accuracies(winners) * n_votes + 2) / (n_votes + 3)
            if np.allclose(before, self.accuracies_):
                break
            scores = self._scores(votes)

    def _scores(self, votes: Votes) -> Floats:
        weights = np.log((self.n_classes - 1) * self.accuracies_ / (1 - self.accuracies_))
        tally = sparse.csr_array(
            (weights[votes.rules] * votes.shares, (votes.rows, votes.labels)),
            shape=(votes.n_rows, self.n_classes),
        )
        return tally.toarray() + np.log(self.prior_)

    def _predict_proba(self, votes: Votes) -> Floats:
        if self.weigh == "rules":
            return normalize_scores(self._scores(votes))
        tally = votes.tally(self.n_classes).toarray() * self.prior_
        tally[~votes.covered] = 1
        return tally / tally.sum(axis=1, keepdims=True)
