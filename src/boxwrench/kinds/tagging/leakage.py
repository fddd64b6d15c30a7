"""Finding rules that were copied from the labelled documents, and so leak their answers."""

from typing import NamedTuple

import numpy as np

from boxwrench.hashing import Hashes, scramble, sum_hashes
from boxwrench.kinds.tagging.tags import OUTSIDE, Entities, entities_by_rule, votes_of_entities
from boxwrench.kinds.tagging.winning_spans import majority_tags
from boxwrench.votes import Ints, Votes

_PRIOR_PHRASES = 10
_USUAL_SHARE = 0.5  # of lone phrases, where there is no pool to tell


class Marked(NamedTuple):
    """Documents, with the rules' votes on them."""

    words: Hashes
    offsets: Ints
    votes: Votes


def without_leaks(labelled: Marked, pool: Marked) -> tuple[Votes, float]:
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
    share = (new + _USUAL_SHARE * _PRIOR_PHRASES) / (expected + _PRIOR_PHRASES)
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
