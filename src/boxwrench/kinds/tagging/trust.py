"""How far a tagger should believe its rules, before it learns from the clean labels."""

from typing import NamedTuple

import numpy as np

from boxwrench.hashing import Hashes, scramble, sum_hashes
from boxwrench.kinds.tagging.crf import Crf
from boxwrench.kinds.tagging.features import N_FEATURES
from boxwrench.kinds.tagging.tags import OUTSIDE, Entities, entities_by_rule, votes_of_entities
from boxwrench.kinds.tagging.winning_spans import majority_tags
from boxwrench.votes import Floats, Ints, Votes

# Log-odds for the majority's tag: its spans stand, and the text must be sure to add another.
_FOR_A_SPAN, _FOR_OUTSIDE = 10.0, 3.0
_GOOD_ENOUGH = 0.85
_ENTITIES_TAKEN_AS_RIGHT = 20
_PHRASES_TAKEN_AS_SEEN = 10
_USUAL_SHARE = 0.5  # of lone phrases, where there is no pool to tell


class Marked(NamedTuple):
    """Documents, with the rules' votes on them."""

    words: Hashes
    offsets: Ints
    votes: Votes


def earned(guess: Ints, truth: Ints, offsets: Ints) -> Floats:
    """Trust from 0 to 1 in the guess's spans, by its precision, and in its O, by its recall."""
    guessed, true = Entities.of_tags(guess, offsets), Entities.of_tags(truth, offsets)
    counts = np.array([guessed.found_in(true).sum(), len(guessed.starts), len(true.starts)])
    hits, *totals = counts + _ENTITIES_TAKEN_AS_RIGHT
    return (hits / np.array(totals) / _GOOD_ENOUGH).clip(max=1) ** 3


def following_the_vote(text: Crf, trust: Floats) -> Crf:
    """`text`, which reads no votes, with as much weight on the majority's tags as they earned."""
    tags, (in_spans, in_outside) = np.arange(len(text.steps)), trust
    own = np.where(tags == OUTSIDE, _FOR_OUTSIDE * in_outside, _FOR_A_SPAN * in_spans)
    weights = np.vstack([text.weights, np.diag(own)], dtype=np.float32)
    return Crf(np.append(text.features, N_FEATURES + tags), weights, text.steps)


def unflattered(labelled: Marked, pool: Marked) -> tuple[Votes, float]:
    """The labelled documents' votes as on new documents, and the share of lone phrases kept.

    A dictionary that was copied from the labelled documents misses nothing in them, and would
    teach that there are no other entities. It shows in lone phrases: those that are marked in one
    labelled document and no other. Each is hidden or kept, so that they are as common there as
    new phrases are in the pool.
    """
    entities, phrases, once_a_document = _phrases(labelled)
    known, counts = np.unique(once_a_document, return_counts=True)
    lone = known[counts == 1]
    new = np.isin(_phrases(pool)[2], known, invert=True).sum()
    surely_lone = max(len(lone) - 2 * np.sqrt(len(lone)), 0)
    expected = surely_lone * len(pool.words) / max(len(labelled.words), 1)
    share = (new + _USUAL_SHARE * _PHRASES_TAKEN_AS_SEEN) / (expected + _PHRASES_TAKEN_AS_SEEN)
    hidden = entities.take(np.isin(phrases, lone[scramble(lone) / 2**64 > share]))
    is_hidden, votes = hidden.tags(len(labelled.words)) != OUTSIDE, labelled.votes
    # A span that only overlaps a hidden one goes whole too: half of it would be no span.
    left = [own.take(~own.holding(is_hidden)) for own in entities_by_rule(votes)]
    return votes_of_entities(dict(zip(votes.rule_names, left, strict=True)), len(votes)), share


def _phrases(marked: Marked) -> tuple[Entities, Hashes, Hashes]:
    """The majority's entities, a hash of each one's words, and those hashes once a document."""
    entities = Entities.of_tags(majority_tags(marked.votes), marked.offsets)
    owners = np.repeat(np.arange(len(entities.starts)), entities.stops - entities.starts)
    words = scramble(marked.words[entities.tagged_tokens()[0]])
    phrases = sum_hashes(owners, words, len(entities.starts))
    _, first = np.unique(scramble(entities.documents(marked.offsets)) + phrases, return_index=True)
    return entities, phrases, phrases[first]
