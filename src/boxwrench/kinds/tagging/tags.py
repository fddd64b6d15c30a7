"""BIO tags, the entities that they spell, and strict entity scores.

Tag 0 is O; tags 2t + 1 and 2t + 2 are B and I of entity type t. Tokens are numbered through all
documents, and document i owns those from `offsets[i]` up to `offsets[i + 1]`.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from boxwrench.metrics import Outcomes
from boxwrench.votes import Ints, Mask, Votes, ranges

OUTSIDE = 0
METRIC = "entity_f1"
MAX_TYPES = 200


def tag_names(types: Iterable[str]) -> tuple[str, ...]:
    return ("O", *(f"{prefix}-{name}" for name in types for prefix in "BI"))


def type_names(tags: Sequence[str]) -> tuple[str, ...]:
    return tuple(tag.removeprefix("B-") for tag in tags[1::2])


def type_of(tags: Ints) -> Ints:
    """Each tag's entity type, or −1 for O."""
    return (tags - 1) // 2


def is_inside(tags: Ints) -> Mask:
    return (tags > OUTSIDE) & (tags % 2 == 0)


def allowed_steps(n_tags: int) -> Mask:
    """Previous tag × next tag: I-x may follow only B-x or I-x."""
    tags = np.arange(n_tags)
    return ~is_inside(tags) | (type_of(tags)[:, None] == type_of(tags))


def previous(values: NDArray[Any], offsets: Ints, first: int) -> NDArray[Any]:
    """The value at the token before each token, or `first` where a document begins."""
    shifted = np.roll(values, 1, axis=0)
    shifted[offsets[offsets < len(values)]] = first
    return shifted


class Entities(NamedTuple):
    """Entity i has type `types[i]`, and the tokens from `starts[i]` up to `stops[i]`."""

    starts: Ints
    stops: Ints
    types: Ints

    @classmethod
    def of_tags(cls, tags: Ints, offsets: Ints) -> "Entities":
        """Strict IOB2: an I-x that continues no entity starts none."""
        continues = is_inside(tags) & (type_of(previous(tags, offsets, OUTSIDE)) == type_of(tags))
        edges = np.append(np.flatnonzero(~continues), len(tags))
        begins = (tags[edges[:-1]] > OUTSIDE) & ~is_inside(tags[edges[:-1]])
        starts = edges[:-1][begins]
        return cls(starts, edges[1:][begins], type_of(tags[starts]))

    def tagged_tokens(self) -> tuple[Ints, Ints]:
        """The tokens of all entities, and their tags."""
        tokens, lengths = ranges(self.starts, self.stops), self.stops - self.starts
        later = tokens != np.repeat(self.starts, lengths)
        return tokens, 2 * np.repeat(self.types, lengths) + 1 + later

    def tags(self, n_tokens: int) -> Ints:
        tokens, own_tags = self.tagged_tokens()
        tags = np.full(n_tokens, OUTSIDE)
        tags[tokens] = own_tags
        return tags

    def documents(self, offsets: Ints) -> Ints:
        return np.searchsorted(offsets, self.starts, side="right") - 1

    def take(self, chosen: Ints | Mask) -> "Entities":
        return Entities(self.starts[chosen], self.stops[chosen], self.types[chosen])

    def holding(self, tokens: Mask) -> Mask:
        """Which of these have any of those tokens."""
        owners = np.repeat(np.arange(len(self.starts)), self.stops - self.starts)
        return np.bincount(owners, tokens[ranges(self.starts, self.stops)], len(self.starts)) > 0

    def found_in(self, other: "Entities") -> Mask:
        """Which of these match one of `other` exactly. Those are in order and do not overlap."""
        if not len(other.starts):
            return np.zeros(len(self.starts), dtype=bool)
        nearest = np.searchsorted(other.starts, self.starts).clip(max=len(other.starts) - 1)
        return np.logical_and.reduce(np.equal(other.take(nearest), self))


def votes_of_entities(by_rule: Mapping[str, Entities], n_tokens: int) -> Votes:
    """Each rule votes a tag on the tokens of its entities, and abstains on all others."""
    entries = [np.zeros((3, 0), dtype=np.int64)]
    for rule, entities in enumerate(by_rule.values()):
        tokens, tags = entities.tagged_tokens()
        entries.append(np.stack([tokens, np.full(len(tokens), rule), tags]))
    tokens, rules, tags = np.hstack(entries)
    return Votes.from_entries(tokens, rules, tags, n_tokens, list(by_rule))


def entities_by_rule(votes: Votes) -> list[Entities]:
    """The inverse of `votes_of_entities`."""
    order = np.argsort(votes.rules, kind="stable")
    edges = np.searchsorted(votes.rules[order], np.arange(votes.n_rules + 1))
    by_rule = []
    for own in (order[start:stop] for start, stop in pairwise(edges)):
        starts, stops, types = Entities.of_tags(votes.labels[own], np.array([0, len(own)]))
        by_rule.append(Entities(votes.rows[own][starts], votes.rows[own][stops - 1] + 1, types))
    return by_rule


def entity_outcomes(gold: Ints, predicted: Ints, offsets: Ints, n_tags: int) -> Outcomes:
    """Counts of entities by document and type, from two sequences of tags."""
    truth, guess = Entities.of_tags(gold, offsets), Entities.of_tags(predicted, offsets)

    def counts(entities: Entities, counted: Mask | None = None) -> sparse.csr_array:
        weights = np.ones(len(entities.starts)) if counted is None else counted.astype(float)
        cells = (entities.documents(offsets), entities.types)
        return sparse.csr_array((weights, cells), shape=(len(offsets) - 1, n_tags // 2))

    return Outcomes(counts(guess, guess.found_in(truth)), counts(guess), counts(truth))
