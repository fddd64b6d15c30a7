"""FlyingSquid (Fu et al. 2020): accuracies in closed form, from how rules agree in threes."""

import numpy as np
from scipy import sparse
from scipy.special import log_expit, logit

from boxwrench.errors import warn
from boxwrench.label_models.additive import (
    AdditiveModel,
    dense_if_full,
    membership,
    normalize_scores,
)
from boxwrench.metrics import ratio
from boxwrench.votes import Floats, Ints, VoteColumns, Votes

_LEAST = 1e-12


class FlyingSquid(AdditiveModel):
    """Fits each class against the rest, and divides the resulting probabilities by their sum.

    It needs three rules, and assumes that they are independent and that whether one abstains says
    nothing of the class, which is false of keywords. Clean labels set only the prior.
    """

    _min_rules = 3

    def _fit(self, votes: Votes, y: Ints) -> None:
        self.prior_ = prior = self._prior(y)
        columns = votes.columns(self.n_classes)
        # All are rules × classes, with a vote for the class as +1 and any other vote as −1.
        plus = np.zeros((votes.n_rules, self.n_classes))
        plus[columns.rules, columns.labels] = columns.matrix.sum(axis=0) / votes.n_rows
        coverage = plus.sum(axis=1, keepdims=True)
        minus = coverage - plus
        means = _signed_accuracies(columns, votes.n_rules, self.n_classes)
        if not means.any():
            warn(
                "FlyingSquid learns nothing from these votes, as no three rules all overlap one "
                "another. Use majority vote or auto."
            )
        hits = (means + plus - minus + 2 * prior * coverage) / 4
        misses = prior * coverage - hits

        for_class = _log_odds(hits, plus - hits) - logit(prior)
        weights = (_log_odds(misses, minus - misses) - logit(prior))[columns.rules]
        own = np.arange(len(columns.rules)), columns.labels
        weights[own] = for_class[columns.rules, columns.labels]
        self._keep(columns, weights, logit(prior))
        self.accuracies_ = ratio(np.clip(hits, 0, plus).sum(axis=1), coverage[:, 0])

    def _predict_proba(self, votes: Votes) -> Floats:
        scores = self._scores(votes)
        return normalize_scores(log_expit(scores, out=scores))


def _log_odds(true: Floats, false: Floats) -> Floats:
    return np.log(np.maximum(np.abs(true), _LEAST) / np.maximum(np.abs(false), _LEAST))


def _signed_accuracies(columns: VoteColumns, n_rules: int, n_classes: int) -> Floats:
    """Rules × classes: E[vote × truth], each coded ±1 for one class against the rest."""
    by_rule = membership(columns.rules, n_rules)
    together = (columns.matrix.T @ columns.matrix).tocsr() / columns.matrix.shape[0]
    with_rules = together @ by_rule.T
    overlaps = by_rule @ with_rules
    # For rules with one class, the choice of class changes only signs, which the triplets ignore.
    means = np.tile(_triplet_means(overlaps)[:, None], n_classes)
    mixed = np.bincount(columns.rules)[columns.rules] > 1
    for label in np.unique(columns.labels[mixed]):
        own = np.flatnonzero(columns.labels == label)
        place = membership(columns.rules[own], n_rules)
        across = place @ with_rules[own]
        within = place @ together[own][:, own] @ place.T
        means[:, label] = _triplet_means(overlaps - 2 * (across + across.T) + 4 * within)
    return means


def _triplet_means(moments: sparse.csr_array) -> Floats:
    """For each rule j, the mean of √|C_jr C_js / C_rs| over pairs of others; 0 where C_rs = 0."""
    entries, n_rules = moments.tocoo(), moments.shape[0]
    kept = (entries.row != entries.col) & (np.abs(entries.data) > _LEAST)
    roots = sparse.csr_array(
        (np.sqrt(np.abs(entries.data[kept])), (entries.row[kept], entries.col[kept])),
        shape=moments.shape,
    )
    inverses = roots.copy()
    inverses.data = 1 / inverses.data
    sums = roots.multiply(dense_if_full(roots) @ dense_if_full(inverses)).sum(axis=1)
    return sums / ((n_rules - 1) * (n_rules - 2))
