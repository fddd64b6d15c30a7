"""Majority vote."""

import numpy as np

from boxwrench.label_models.base import LabelModel
from boxwrench.metrics import top_classes
from boxwrench.votes import Floats, Ints, Votes


def vote_shares(votes: Votes, n_classes: int) -> Floats:
    shares = votes.tally(n_classes).toarray()
    shares[~votes.covered] = 1
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


class MajorityVote(LabelModel):
    """Each class's share of a row's votes. Rows without votes are uniform.

    It needs no fitting and ignores clean labels. If `class_balance` is given, the classes that
    lead a row divide their probability in that proportion: it decides ties and uncovered rows.
    """

    uses_labels = False
    needs_fitting = False

    def _fit(self, votes: Votes, y: Ints) -> None:
        pass

    def _predict_proba(self, votes: Votes) -> Floats:
        shares = vote_shares(votes, self.n_classes)
        if (prior := self._given_prior()) is None:
            return shares
        top = top_classes(shares)
        leading_share = np.sum(shares, axis=1, where=top)
        return np.where(top, np.outer(leading_share / (top @ prior), prior), shares)
