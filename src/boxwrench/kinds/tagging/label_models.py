"""From the votes on each token to tags: by any label model, span by span or token by token."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from boxwrench.errors import ignoring
from boxwrench.kinds.tagging.tags import OUTSIDE, is_inside, previous, type_of
from boxwrench.kinds.tagging.winning_spans import for_winning_spans
from boxwrench.label_models import (
    ClassWithoutRuleWarning,
    LabelModel,
    MajorityVote,
)
from boxwrench.metrics import top_classes
from boxwrench.task import UNKNOWN
from boxwrench.votes import Floats, Ints, Mask, Votes


class TagModel(ABC):
    """A label model for tokens. Document i has those from `offsets[i]` up to `offsets[i + 1]`."""

    uses_labels: bool
    needs_fitting = True

    def __init__(self, n_tags: int) -> None:
        self.n_tags = n_tags

    @abstractmethod
    def fit(self, votes: Votes, offsets: Ints, y: Ints | None = None) -> Self: ...

    @abstractmethod
    def predict_proba(self, votes: Votes, offsets: Ints) -> Floats:
        """Tokens × tags."""

    @abstractmethod
    def predict(self, votes: Votes, offsets: Ints) -> Ints:
        """A valid sequence of tags."""


class TokenByToken(TagModel):
    """A classification label model that decides each marked token's type; by default the vote.

    The model's class 0 is O, and class t + 1 is entity type t. Tokens that no rule marks are O.
    A run of tokens of one type is one entity, as in the paper. Probabilities keep ties; tags give
    the earlier type.
    """

    def __init__(self, n_tags: int, model: LabelModel | None = None) -> None:
        super().__init__(n_tags)
        self.model = model or MajorityVote(n_tags // 2 + 1)
        self.uses_labels, self.needs_fitting = self.model.uses_labels, self.model.needs_fitting

    def fit(self, votes: Votes, offsets: Ints, y: Ints | None = None) -> Self:
        classes = None if y is None else np.where(y == UNKNOWN, UNKNOWN, type_of(y) + 1)
        with ignoring(ClassWithoutRuleWarning):
            self.model.fit(_votes_for_types(votes), classes)
        return self

    def predict_proba(self, votes: Votes, offsets: Ints) -> Floats:
        by_class = self._class_probabilities(votes)
        continues = self._continues(top_classes(by_class)[:, 1:], votes, offsets)
        probabilities = np.empty((len(votes), self.n_tags))
        probabilities[:, OUTSIDE] = by_class[:, OUTSIDE]
        probabilities[:, 1::2] = by_class[:, 1:] * ~continues
        probabilities[:, 2::2] = by_class[:, 1:] * continues
        return probabilities

    def predict(self, votes: Votes, offsets: Ints) -> Ints:
        classes = top_classes(self._class_probabilities(votes)).argmax(axis=1)
        chosen = classes[:, None] == np.arange(1, self.model.n_classes)
        continues = (chosen & self._continues(chosen, votes, offsets)).any(axis=1)
        return np.where(classes == OUTSIDE, OUTSIDE, 2 * classes - 1 + continues)

    def _continues(self, leading: Mask, votes: Votes, offsets: Ints) -> Mask:
        """Tokens × types: where that type would get I and not B."""
        return previous(leading, offsets, False)

    def _class_probabilities(self, votes: Votes) -> Floats:
        probabilities = np.zeros((len(votes), self.model.n_classes))
        probabilities[~votes.covered, OUTSIDE] = 1
        if (marked := np.flatnonzero(votes.covered)).size:
            probabilities[marked] = self.model.predict_proba(_votes_for_types(votes).take(marked))
        return probabilities


class SpanBySpan(TokenByToken):
    """Every entity is a span that rules marked, and those rules decide its type."""

    def fit(self, votes: Votes, offsets: Ints, y: Ints | None = None) -> Self:
        return super().fit(for_winning_spans(votes), offsets, y)

    def predict_proba(self, votes: Votes, offsets: Ints) -> Floats:
        return super().predict_proba(for_winning_spans(votes), offsets)

    def predict(self, votes: Votes, offsets: Ints) -> Ints:
        return super().predict(for_winning_spans(votes), offsets)

    def _continues(self, leading: Mask, votes: Votes, offsets: Ints) -> Mask:
        inside = np.zeros((len(votes), 1), dtype=bool)
        inside[votes.rows[is_inside(votes.labels)]] = True
        return inside & super()._continues(leading, votes, offsets)


def _votes_for_types(votes: Votes) -> Votes:
    types = Votes(votes.rows, votes.rules, type_of(votes.labels) + 1, len(votes), votes.rule_names)
    return types.with_default(OUTSIDE)
