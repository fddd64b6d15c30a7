"""A label model for the rules that people write: one class each, sparse, correlated and uneven."""

import numpy as np
from scipy import sparse
from scipy.special import logit

from boxwrench.label_models.additive import membership
from boxwrench.label_models.base import LabelModel
from boxwrench.label_models.cliques import Cliques
from boxwrench.label_models.logistic import Effects, Features, Parameters, fit_map
from boxwrench.label_models.patterns import Patterns
from boxwrench.metrics import TIE_TOLERANCE, top_classes
from boxwrench.votes import Floats, Ints, Votes

# What each of a clique's covariates is worth in a tie, before any label.
_MERIT_OF_COVARIATES = (0.1, 0.3, 0.0)
_PRIOR_SCALES = (0.5, 1.0)
_N_FOLDS = 5
_MOST_CONFIDENCE = 0.9  # in a lone vote, before any label: rules can also be wrong together


class AutoLabelModel(LabelModel):
    """Majority vote, departing from it only as far as the evidence allows.

    Without labels, copies of a rule vote once, and ties go to the rule that looks more precise. A
    lead of one vote always stands, and confidence is higher the less the rules conflict.

    With labels, it learns whom to trust and what uncovered rows tend to be, if cross-validation
    shows a gain; `trusts_labels_` tells. Otherwise the labels only calibrate the vote.

    A class without a vote wins a covered row only if one of the row's rules has significantly more
    labelled rows of that class than of its own.
    """

    _warns_when_overturning = False

    def _fit(self, votes: Votes, y: Ints) -> None:
        patterns = Patterns.of(votes)
        cliques = Cliques.find(patterns, self.n_classes)
        prior = self._prior(y[:0])  # what labels say of the balance is among the effects
        clique_covariates, class_covariates = cliques.covariates(patterns, prior)
        self.columns_, self.voices_ = cliques.keys, cliques.of_key  # as saved models name them
        self.merits_ = clique_covariates @ _MERIT_OF_COVARIATES
        # A lone vote is one that no rule contradicts, so it errs less often than the typical vote.
        self.lone_confidence_ = min((1 + cliques.typical_precision(patterns)) / 2, _MOST_CONFIDENCE)

        effects = Effects(cliques.labels, clique_covariates, class_covariates, prior)
        rows = np.flatnonzero(y >= 0)
        labelled = Patterns.of(votes.take(rows), y[rows])
        features = self._features(labelled.votes)
        prior_scale = _choose_prior_scale(features, labelled, effects)
        gold = _label_counts(labelled.counts, labelled.y, self.n_classes)
        self.scales_, self.weights_, self.justified_ = fit_map(features, gold, effects, prior_scale)
        self.trusts_labels_ = prior_scale > 0

    def _predict_proba(self, votes: Votes) -> Floats:
        parameters = Parameters(self.scales_, self.weights_, self.justified_)
        return self._features(votes).probabilities(parameters)

    def _features(self, votes: Votes) -> Features:
        cliques = Cliques(self.columns_, self.voices_, self.n_classes)
        fired, by_class = cliques.indicators(votes), membership(cliques.labels, self.n_classes).T
        tally = fired @ by_class + cliques.unseen_tally(votes)
        # A vote for a group of classes has no merit with which to prefer one of them.
        merits = (fired == 1).multiply(self.merits_).tocsr() @ by_class
        lead = tally + merits.tanh() / 2
        tally.sort_indices()
        lead.sort_indices()
        # With its lead of 1, a lone vote gets `lone_confidence_`, however many classes there are.
        odds = (self.n_classes - 1) * np.exp(logit(self.lone_confidence_) - 1)
        reach = tally.copy()
        reach.data = np.log1p((odds - 1) * np.minimum(tally.data, 1))
        covered = sparse.csr_array(np.column_stack([votes.covered, ~votes.covered]), dtype=float)
        return Features(reach, lead, sparse.hstack([fired, covered], format="csr"))


def _label_counts(counts: Ints, y: Ints, n_classes: int) -> Floats:
    gold = np.zeros((len(y), n_classes))
    gold[np.arange(len(y)), y] = counts
    return gold


def _choose_prior_scale(features: Features, labelled: Patterns, effects: Effects) -> float:
    """The prior scale that best predicts held-out labels, or 0 if none beats the vote."""
    if labelled.counts.sum() < _N_FOLDS:
        return 0.0
    vote = _cross_validate(features, labelled, effects, 0.0)
    tried = {each: _cross_validate(features, labelled, effects, each) for each in _PRIOR_SCALES}
    gains = {
        prior_scale: likelihood
        for prior_scale, (hits, likelihood) in tried.items()
        if hits >= vote[0] - TIE_TOLERANCE and likelihood > vote[1]
    }
    return max(gains, key=gains.__getitem__, default=0.0)


def _cross_validate(
    features: Features, labelled: Patterns, effects: Effects, prior_scale: float
) -> tuple[float, float]:
    """How many held-out labels are predicted, and their log-likelihood."""
    # Each pattern deals its rows round the folds, from a place that no reordering changes.
    first_fold = (labelled.signatures() % _N_FOLDS).astype(np.int64)
    hits = likelihood = 0.0
    for fold in range(_N_FOLDS):
        held = (labelled.counts + (first_fold - fold - 1) % _N_FOLDS) // _N_FOLDS
        kept, tested = np.flatnonzero(held < labelled.counts), np.flatnonzero(held)
        gold = _label_counts((labelled.counts - held)[kept], labelled.y[kept], len(effects.prior))
        parameters = fit_map(features.take(kept), gold, effects, prior_scale)
        probabilities = features.take(tested).probabilities(parameters)
        top, truth = top_classes(probabilities), (np.arange(len(tested)), labelled.y[tested])
        hits += held[tested] @ (top[truth] / top.sum(axis=1))
        likelihood += held[tested] @ np.log(probabilities[truth])
    return hits, likelihood
