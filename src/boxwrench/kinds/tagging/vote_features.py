"""The rules' votes as features of each token. Saved weights belong to these as they are."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from boxwrench.hashing import Hashes, scramble, sum_hashes
from boxwrench.kinds.tagging.crf import Crf
from boxwrench.kinds.tagging.features import (
    N_FEATURES,
    N_VOTE_FEATURES,
    TokenFeatures,
    hashed,
    shifted,
)
from boxwrench.kinds.tagging.tags import OUTSIDE, Entities, is_inside, type_of
from boxwrench.kinds.tagging.winning_spans import majority_tags
from boxwrench.votes import Floats, Ints, Mask, Votes

# Log-odds for the majority's tag: its spans stand, and the text must be sure to add another.
_FOR_A_SPAN, _FOR_OUTSIDE = 10.0, 3.0
_GOOD_ENOUGH = 0.85
_PRIOR_ENTITIES = 20  # that count as right before any label


def with_votes(text: TokenFeatures, words: Hashes, votes: Votes) -> TokenFeatures:
    """Feature `N_FEATURES + t` says that the majority's tag is t. Hashed ones follow those."""
    if not votes.n_rules:
        return text
    majority = majority_tags(votes)
    tokens: list[Ints] = [np.arange(len(votes))]
    columns = [majority]
    for slot, (own, values) in enumerate(_slots(words, votes, majority, text.offsets)):
        tokens.append(own)
        place = scramble(scramble(values) + np.uint64(slot)) % np.uint64(N_VOTE_FEATURES // 2)
        columns.append(N_VOTE_FEATURES // 2 + place.astype(np.int64))
    cells = np.array([np.concatenate(tokens), np.concatenate(columns)], dtype=np.int32)
    ones = np.ones(cells.shape[1], dtype=np.float32)
    added = sparse.csr_array((ones, cells), shape=(len(votes), N_VOTE_FEATURES))
    return TokenFeatures(sparse.hstack([text.matrix, added], format="csr"), text.offsets)


def _slots(
    words: Hashes, votes: Votes, majority: Ints, offsets: Ints
) -> Iterator[tuple[Ints, Hashes]]:
    """For each kind of feature, the tokens that have it, and its values there."""

    def where(chosen: Mask, first: Ints, second: Ints | Hashes) -> tuple[Ints, Hashes]:
        return np.flatnonzero(chosen), scramble(first[chosen]) + second[chosen].astype(np.uint64)

    # A rule is known by its name, so the order of rules changes nothing.
    cast = scramble(hashed(votes.rule_names)[votes.rules]) + votes.labels.astype(np.uint64)
    keys = votes.rows.astype(np.int64) * votes.n_rules + votes.rules
    goes_on = np.isin(keys + votes.n_rules, keys[is_inside(votes.labels)])
    yield votes.rows, scramble(cast) + goes_on
    yield (
        np.flatnonzero(votes.covered),
        sum_hashes(votes.rows, scramble(cast), len(votes))[votes.covered],
    )

    marked = majority != OUTSIDE
    begins = marked & ~is_inside(majority)
    ends = marked & ~is_inside(shifted(majority, offsets, 1))
    place = 2 * majority + ends
    yield where(marked, place, place)
    for distance in (-1, 1):
        yield where(shifted(marked, offsets, distance), shifted(place, offsets, distance), place)
    # The words in a span, and on either side of it, tell where its edges should have been.
    yield where(marked, place, words)
    yield where(begins, majority, shifted(words, offsets, -1))
    yield where(ends, place, shifted(words, offsets, 1))
    yield where(shifted(begins, offsets, 1), shifted(majority, offsets, 1), words)
    yield where(shifted(ends, offsets, -1), type_of(shifted(majority, offsets, -1)), words)


def reliability(guess: Ints, truth: Ints, offsets: Ints) -> Floats:
    """From 0 to 1: of the guess's spans, by its precision, and of its O, by its recall."""
    guessed, true = Entities.of_tags(guess, offsets), Entities.of_tags(truth, offsets)
    counts = np.array([guessed.found_in(true).sum(), len(guessed.starts), len(true.starts)])
    hits, *totals = counts + _PRIOR_ENTITIES
    return (hits / np.array(totals) / _GOOD_ENOUGH).clip(max=1) ** 3


def with_vote_weights(text: Crf, reliable: Floats) -> Crf:
    """`text`, which reads no votes, with weights on the majority's tags by their `reliability`."""
    tags, (in_spans, in_outside) = np.arange(len(text.steps)), reliable
    own = np.where(tags == OUTSIDE, _FOR_OUTSIDE * in_outside, _FOR_A_SPAN * in_spans)
    weights = np.vstack([text.weights, np.diag(own)], dtype=np.float32)
    return Crf(np.append(text.features, N_FEATURES + tags), weights, text.steps)
