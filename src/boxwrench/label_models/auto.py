"""A label model for the rules that people write: one class each, sparse, correlated and uneven."""

import numpy as np
from scipy import sparse
from scipy.special import logit

from boxwrench.label_models.additive import membership
from boxwrench.label_models.base import LabelModel
from boxwrench.label_models.evidence import Voices
from boxwrench.label_models.patterns import Patterns
from boxwrench.label_models.trust import Ballots, Effects, Trust, learn
from boxwrench.metrics import TIE_TOLERANCE, top_classes
from boxwrench.votes import Floats, Ints, Votes

# What each of a voice's traits is worth in a tie, before any label.
_MERIT_OF_TRAITS = (0.1, 0.3, 0.0)
_FREEDOMS = (0.5, 1.0)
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
        voices = Voices.find(patterns, self.n_classes)
        prior = self._prior(y[:0])  # what labels say of the balance is among the effects
        voice_traits, class_traits = voices.traits(patterns, prior)
        self.columns_, self.voices_ = voices.keys, voices.of_key
        self.merits_ = voice_traits @ _MERIT_OF_TRAITS
        # A lone vote is one that no rule contradicts, so it errs less often than the typical vote.
        self.lone_confidence_ = min((1 + voices.typical_precision(patterns)) / 2, _MOST_CONFIDENCE)

        effects = Effects(voices.labels, voice_traits, class_traits, prior)
        rows = np.flatnonzero(y >= 0)
        labelled = Patterns.of(votes.take(rows), y[rows])
        ballots = self._ballots(labelled.votes)
        freedom = _choose_freedom(ballots, labelled, effects)
        gold = _spread(labelled.counts, labelled.y, self.n_classes)
        self.scales_, self.weights_, self.justified_ = learn(ballots, gold, effects, freedom)
        self.trusts_labels_ = freedom > 0

    def _predict_proba(self, votes: Votes) -> Floats:
        trust = Trust(self.scales_, self.weights_, self.justified_)
        return self._ballots(votes).probabilities(trust)

    def _ballots(self, votes: Votes) -> Ballots:
        voices = Voices(self.columns_, self.voices_, self.n_classes)
        heard, by_class = voices.heard(votes), membership(voices.labels, self.n_classes).T
        tally = heard @ by_class + voices.unheard(votes)
        # A vote for a group of classes has no merit with which to prefer one of them.
        merits = (heard == 1).multiply(self.merits_).tocsr() @ by_class
        lead = tally + merits.tanh() / 2
        tally.sort_indices()
        lead.sort_indices()
        # With its lead of 1, a lone vote gets `lone_confidence_`, however many classes there are.
        odds = (self.n_classes - 1) * np.exp(logit(self.lone_confidence_) - 1)
        reach = tally.copy()
        reach.data = np.log1p((odds - 1) * np.minimum(tally.data, 1))
        covered = sparse.csr_array(np.column_stack([votes.covered, ~votes.covered]), dtype=float)
        return Ballots(reach, lead, sparse.hstack([heard, covered], format="csr"))


def _spread(counts: Ints, y: Ints, n_classes: int) -> Floats:
    gold = np.zeros((len(y), n_classes))
    gold[np.arange(len(y)), y] = counts
    return gold


def _choose_freedom(ballots: Ballots, labelled: Patterns, effects: Effects) -> float:
    """The freedom that best predicts held-out labels, or 0 if none beats the vote."""
    if labelled.counts.sum() < _N_FOLDS:
        return 0.0
    vote = _cross_validate(ballots, labelled, effects, 0.0)
    tried = {each: _cross_validate(ballots, labelled, effects, each) for each in _FREEDOMS}
    gains = {
        freedom: likelihood
        for freedom, (hits, likelihood) in tried.items()
        if hits >= vote[0] - TIE_TOLERANCE and likelihood > vote[1]
    }
    return max(gains, key=gains.__getitem__, default=0.0)


def _cross_validate(
    ballots: Ballots, labelled: Patterns, effects: Effects, freedom: float
) -> tuple[float, float]:
    """How many held-out labels are predicted, and their log-likelihood."""
    # Each pattern deals its rows round the folds, from a place that no reordering changes.
    first_fold = (labelled.signatures() % _N_FOLDS).astype(np.int64)
    hits = likelihood = 0.0
    for fold in range(_N_FOLDS):
        held = (labelled.counts + (first_fold - fold - 1) % _N_FOLDS) // _N_FOLDS
        kept, tested = np.flatnonzero(held < labelled.counts), np.flatnonzero(held)
        gold = _spread((labelled.counts - held)[kept], labelled.y[kept], len(effects.prior))
        trust = learn(ballots.take(kept), gold, effects, freedom)
        probabilities = ballots.take(tested).probabilities(trust)
        top, truth = top_classes(probabilities), (np.arange(len(tested)), labelled.y[tested])
        hits += held[tested] @ (top[truth] / top.sum(axis=1))
        likelihood += held[tested] @ np.log(probabilities[truth])
    return hits, likelihood
