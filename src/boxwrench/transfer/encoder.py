"""The route without a translator: a multilingual encoder carries the weak labels over.

A row takes the weak labels of its nearest rows in the rules' language. A classifier on its own
language's words then learns from those pseudo-labels, much as it would from rules in that language.
The two err in different places, so their mean is better than either.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.encoders import MULTILINGUAL_ENCODER, load_encoder
from boxwrench.end_models.featurizer import NO_ENCODER
from boxwrench.end_models.softmax import softmax
from boxwrench.errors import BoxwrenchError
from boxwrench.fitting import Labels, Workspace
from boxwrench.fitting.graph import nearest_neighbours
from boxwrench.folds import assign_folds, text_groups
from boxwrench.metrics import ratio
from boxwrench.rules.patterns import Vote
from boxwrench.rules.ruleset import RuleSet
from boxwrench.task import UNKNOWN, Role, Rows, Split, Task
from boxwrench.text import has_content
from boxwrench.votes import Floats, Ints, Votes

MOST_ROWS = 20_000  # of each language, to learn from
_FEWEST_ROWS = 20
_FOLDS, _STEPS = 4, 10
_TEMPERATURE = 1 / 3  # of the classifier; chosen on rows set aside from training data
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
        # Squaring favours the leading class, and the rows whose neighbours agree.
        self._fit_words(pool, self._normalised(weights) ** 2)

        # Hard classes get a lower bar, or some would get no vote at all.
        scores = self._scores(pool, weights)
        leads = scores * (scores == scores.max(axis=1, keepdims=True))
        self._ease = np.sqrt((leads.sum(axis=0) + leads.max()) / ((leads > 0).sum(axis=0) + 1))
        confidence = self._ranked(scores)[1]
        self._threshold = np.quantile(confidence, 1 - coverage) if coverage < 1 else 0.0
        return self

    def guess(self, rows: Rows) -> tuple[Ints, Floats]:
        """Each row's class, and a confidence to rank by. Both depend on that row alone."""
        return self._ranked(self._scores(rows, self._neighbour_weights(rows)))

    def vote(self, rows: Rows, classes: Sequence[str]) -> Mapping[Vote, Sequence[int]]:
        if not len(rows):
            return {}
        best, confidence = self.guess(rows)
        sure = (confidence >= self._threshold) & has_content(rows.frame["text"]).to_numpy()
        return {
            self.labels[index]: np.flatnonzero(sure & (best == index)).tolist()
            for index in np.unique(best[sure])
        }

    def _fit_words(self, pool: Rows, pseudo_labels: Floats) -> None:
        """Cross-fitting: no row is scored by a classifier that saw it, and so gets an easy vote."""
        size = len(pool)
        whole = Split(pool, np.full(size, UNKNOWN), Votes.empty(size), [""] * size)
        task = Task(self.name, self.labels, whole, np.full(size, Role.POOL))
        workspace = Workspace.of(task, EndModelSettings(encoder=NO_ENCODER, max_steps=_STEPS))
        encoded, no_labels = workspace.encoded, workspace.examples(Labels.of_classes([], []))
        folds = assign_folds(encoded.groups, _FOLDS)
        self._featurizer: Any = workspace.featurizer
        self._fold_of = dict(zip(encoded.groups.tolist(), folds.tolist(), strict=True))
        self._classifiers: list[Any] = []
        for fold in range(_FOLDS):
            rows = np.flatnonzero(folds != fold)
            examples = Examples(encoded.take(rows), pseudo_labels[rows].astype(np.float32))
            self._classifiers += workspace.learner.fit_weak(examples, [no_labels], seed=0)

    def _scores(self, rows: Rows, neighbour_weights: Floats) -> Floats:
        scores, words = self._normalised(neighbour_weights), self._featurizer.transform(rows)
        # Any of the classifiers will do for a text from outside the pool.
        folds = np.array([self._fold_of.get(group, 0) for group in text_groups(rows).tolist()])
        for fold, classifier in enumerate(self._classifiers):
            own = np.flatnonzero(folds == fold)
            scores[own] += softmax(classifier.logits(words.take(own)) / _TEMPERATURE)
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
        vectors = _centred(self._encode(rows), self._centre)
        return nearest_neighbours(vectors, self._anchors, self._n_neighbours) @ self._anchor_labels

    def _normalised(self, weights: Floats) -> Floats:
        return ratio(weights, weights.sum(axis=1, keepdims=True) + self._abstention)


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


def _sample(rows: Rows) -> Ints:
    """Up to `MOST_ROWS` indices, drawn by the rows' content so that their order has no say."""
    return np.argsort(rows.fingerprints(), kind="stable")[:MOST_ROWS]


def _centred(vectors: Floats, centre: Floats) -> Floats:
    """Unit vectors without their language's mean, which says little but what language it is."""
    moved = vectors - centre
    return ratio(moved, np.linalg.norm(moved, axis=1, keepdims=True))
