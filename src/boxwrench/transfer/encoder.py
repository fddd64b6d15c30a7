"""The route without a translator: a multilingual encoder carries the weak labels over.

A row takes the weak labels of its nearest rows in the rules' language. A classifier on its own
language's words then learns from those guesses, which is much like having rules in that language.
The two err in different places, so their mean is better than either.
"""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from boxwrench.end_models.encoders import MULTILINGUAL_ENCODER, load_encoder
from boxwrench.end_models.features import NO_ENCODER, Features, TextFeaturizer
from boxwrench.end_models.softmax import fit_softmax, softmax
from boxwrench.errors import BoxwrenchError
from boxwrench.metrics import ratio
from boxwrench.rules.patterns import Vote
from boxwrench.rules.ruleset import RuleSet
from boxwrench.task import Rows, Task
from boxwrench.votes import Floats, Ints, Votes

MOST_ROWS = 20_000  # of each language, to learn from
_FEWEST_ROWS = 20
_ROWS_A_BATCH = 1_000
_SHARPNESS = 7.0  # a neighbour's weight is exp(this × its cosine)
_PENALTY = 0.3
_STEPS = 40
_FOLDS = 5
_DEFAULT_GROUP = "(the default classes)"


class EncoderRule:
    """A rule that is learned from other rules' votes in another language, and from no label."""

    name = "carried over by the encoder"

    def __init__(self, classes: Sequence[str], encoder: str | None = None) -> None:
        if encoder == NO_ENCODER:
            raise BoxwrenchError("The encoder route needs a multilingual encoder, not 'none'.")
        self.labels = tuple(classes)
        self.encoder = encoder or MULTILINGUAL_ENCODER

    def fit(self, source: Rows, votes: Votes, pool: Rows, coverage: float) -> Self:
        """Learn from `votes` on the `source` rows, so as to vote on this share of the `pool`."""
        self._sentences = load_encoder(self.encoder)
        kept = _sample(source)
        votes, vectors = votes.take(kept), self._encode(source.take(kept))
        self._anchors = _centred(vectors, vectors.mean(axis=0))[votes.covered]
        tally = votes.tally(len(self.labels))[votes.covered].toarray()
        self._anchor_labels = (tally / tally.sum(axis=1, keepdims=True)).astype(np.float32)

        pool = pool.take(_sample(pool))
        self._centre = self._encode(pool).mean(axis=0)
        weights = self._neighbour_weights(pool)
        # As if one close neighbour abstained: a row far from every voted row gets low scores.
        self._abstention = np.median(weights.sum(axis=1)) / np.sqrt(self._n_neighbours) / 2
        guesses = self._normalised(weights)

        self._featurizer = TextFeaturizer.fit(pool, NO_ENCODER)
        words = self._featurizer.transform(pool)
        # Squaring favours the leading class, and the rows whose neighbours agree. No row is scored
        # by a classifier that saw it, so that pool rows get votes no more easily than others.
        folds = _folds(pool)
        others = [np.flatnonzero(folds != fold) for fold in range(_FOLDS)]
        self._weights = [_fit_words(words.take(rows), guesses[rows] ** 2) for rows in others]

        # Hard classes get a lower bar, or some would get no vote at all.
        scores = self._scores(pool)
        leads = scores * (scores == scores.max(axis=1, keepdims=True))
        self._ease = np.sqrt((leads.sum(axis=0) + leads.max()) / ((leads > 0).sum(axis=0) + 1))
        confidence = self._ranked(scores)[1]
        self._threshold = np.quantile(confidence, 1 - coverage) if coverage < 1 else 0.0
        return self

    def guess(self, rows: Rows) -> tuple[Ints, Floats]:
        """Each row's class, and a confidence to rank by. Both depend on that row alone."""
        return self._ranked(self._scores(rows))

    def vote(self, rows: Rows, classes: Sequence[str]) -> Mapping[Vote, Sequence[int]]:
        if not len(rows):
            return {}
        best, confidence = self.guess(rows)
        sure = (confidence >= self._threshold) & rows.frame["text"].str.contains(r"\S").to_numpy()
        return {
            self.labels[index]: np.flatnonzero(sure & (best == index)).tolist()
            for index in np.unique(best[sure])
        }

    def _scores(self, rows: Rows) -> Floats:
        scores = self._normalised(self._neighbour_weights(rows))
        words, folds = self._featurizer.transform(rows), _folds(rows)
        for fold, weights in enumerate(self._weights):
            own = np.flatnonzero(folds == fold)
            scores[own] += softmax(words.take(own).times(weights))
        return scores / 2

    def _ranked(self, scores: Floats) -> tuple[Ints, Floats]:
        best = scores.argmax(axis=1)
        return best, scores.max(axis=1) / self._ease[best]

    @property
    def _n_neighbours(self) -> int:
        return int(np.ceil(np.sqrt(len(self._anchors)) / 2))

    def _encode(self, rows: Rows) -> Floats:
        return self._sentences.encode(rows.texts).vectors

    def _neighbour_weights(self, rows: Rows) -> Floats:
        vectors, count = _centred(self._encode(rows), self._centre), self._n_neighbours
        weights = []
        for start in range(0, len(vectors), _ROWS_A_BATCH):
            cosines = vectors[start : start + _ROWS_A_BATCH] @ self._anchors.T
            nearest = np.argpartition(cosines, -count, axis=1)[:, -count:]
            closeness = np.exp(_SHARPNESS * np.take_along_axis(cosines, nearest, axis=1))
            weights.append(np.einsum("rn,rnc->rc", closeness, self._anchor_labels[nearest]))
        return np.concatenate(weights)

    def _normalised(self, weights: Floats) -> Floats:
        return weights / (weights.sum(axis=1, keepdims=True) + self._abstention)


def carry_over(
    source: Task, pool: Rows, encoder: str | None = None, coverage: float | None = None
) -> RuleSet:
    """Rules for `pool`'s language, from the votes on `source`'s pool. A default class is kept."""
    votes = source.train.votes
    proper = votes.without_default()
    if (n_voted := int(proper.covered.sum())) < _FEWEST_ROWS or len(pool) < _FEWEST_ROWS:
        raise BoxwrenchError(
            f"The encoder route needs {_FEWEST_ROWS} rows or more in each language. Rules vote on "
            f"{n_voted:,} of {source.name}, and the pool to label has {len(pool):,}."
        )
    share = coverage or n_voted / len(proper)
    rule = EncoderRule(source.classes, encoder).fit(source.train.rows, proper, pool, share)
    by_default = tuple(
        source.classes[i] for i in np.unique(votes.labels[votes.rules == proper.n_rules])
    )
    if not by_default:
        return RuleSet((rule,))
    return RuleSet((rule,), default=_DEFAULT_GROUP, groups={_DEFAULT_GROUP: by_default})


def _fit_words(words: Features, targets: Floats) -> Floats:
    def kernel(values: Floats) -> Floats:
        return words.times(words.transposed_times(values))

    coefficients = fit_softmax(kernel, targets, _PENALTY, np.zeros_like(targets), _STEPS)
    return words.transposed_times(coefficients)


def _folds(rows: Rows) -> Ints:
    return np.array([int(mark, 16) % _FOLDS for mark in rows.fingerprints()])


def _sample(rows: Rows) -> Ints:
    """Up to `MOST_ROWS` indices, drawn by the rows' content so that their order has no say."""
    return np.argsort(rows.fingerprints(), kind="stable")[:MOST_ROWS]


def _centred(vectors: Floats, centre: Floats) -> Floats:
    """Unit vectors without their language's mean, which says little but what language it is."""
    moved = vectors - centre
    return ratio(moved, np.linalg.norm(moved, axis=1, keepdims=True))
