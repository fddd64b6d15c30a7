from itertools import chain, pairwise, product

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from seqeval.metrics import f1_score
from seqeval.scheme import IOB2

from boxwrench.kinds.tagging import chain as chains
from boxwrench.kinds.tagging.chain import Chains, valid_tags, validity
from boxwrench.kinds.tagging.tags import entity_outcomes, tag_names
from boxwrench.kinds.tagging.tokens import tokenize
from boxwrench.task import Rows

TAGS = tag_names(["x", "y"])
tag_pairs = st.tuples(st.integers(0, 4), st.integers(0, 4)) | st.integers(0, 4).map(
    lambda tag: (tag, tag)
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # seqeval's mean over no types
@settings(max_examples=200)
@given(st.lists(st.lists(tag_pairs, max_size=8), min_size=1, max_size=5))
@example([[(1, 1)], [(2, 0)]])  # an entity does not run on into the next document
@example([[(1, 1), (2, 4), (2, 2)]])
def test_entity_f1_is_seqevals_strict_mode(documents):
    gold, guess = ([[pair[side] for pair in pairs] for pairs in documents] for side in (0, 1))
    offsets = np.cumsum([0, *map(len, documents)])
    flat = (np.array(list(chain(*side)), dtype=int) for side in (gold, guess))
    outcomes = entity_outcomes(*flat, offsets, len(TAGS))
    named = [[[TAGS[tag] for tag in tags] for tags in side] for side in (gold, guess)]
    for metric, average in [("entity_f1", "micro"), ("macro_f1", "macro")]:
        expected = f1_score(*named, mode="strict", scheme=IOB2, average=average, zero_division=0)
        assert outcomes.score(metric) == pytest.approx(np.nan_to_num(expected))


@given(st.lists(st.integers(0, 4), min_size=1, max_size=4).filter(any), st.integers(0, 99))
def test_chains_agree_with_listing_every_path(lengths, seed):
    random, offsets = np.random.default_rng(seed), np.cumsum([0, *lengths])
    scores = 3 * random.normal(size=(offsets[-1], 3))
    steps = random.normal(size=(3, 3)) + validity(3)
    states, counts, total, best = np.zeros_like(scores), np.zeros((3, 3)), 0.0, []
    for start, stop in pairwise(offsets):
        tokens = np.arange(start, stop)
        paths = [np.array([0, *path]) for path in product(range(3), repeat=len(tokens))]
        weights = np.array(
            [scores[tokens, p[1:]].sum() + steps[p[:-1], p[1:]].sum() for p in paths]
        )
        total += logsumexp(weights)
        best += paths[weights.argmax()][1:].tolist()
        for path, share in zip(paths, np.exp(weights - logsumexp(weights)), strict=True):
            states[tokens, path[1:]] += share
            np.add.at(counts, (path[:-1], path[1:]), share)
    posterior = Chains(offsets).posterior(scores, steps)
    np.testing.assert_allclose(posterior.states, states, atol=1e-9)
    np.testing.assert_allclose(posterior.steps, counts, atol=1e-9)
    assert posterior.log_total == pytest.approx(total)
    assert Chains(offsets).best_path(scores, steps).tolist() == best


def test_decoding_in_small_parts_changes_nothing(monkeypatch):
    probabilities, offsets = np.random.default_rng(0).random((60, 5)), np.arange(0, 61, 6)
    at_once = valid_tags(probabilities, offsets)
    monkeypatch.setattr(chains, "_STEPS_AT_ONCE", 75)
    assert valid_tags(probabilities, offsets).tolist() == at_once.tolist()


def test_a_certain_but_invalid_tag_is_not_output():
    assert valid_tags(np.eye(3)[[2, 2, 0]], np.array([0, 3])).tolist() == [1, 2, 0]


@given(
    st.lists(st.text("aé1 -.\n\u00a0\u0301雨🙂", max_size=12), min_size=1),
    st.sampled_from(["", "-."]),
)
def test_tokens_lie_at_their_offsets_and_leave_out_only_spaces(texts, joiners):
    frame = tokenize(Rows.from_texts(texts), joiners).frame
    for text, tokens, starts in frame.select("text", "tokens", "token_starts").iter_rows():
        assert [text[s : s + len(t)] for s, t in zip(starts, tokens, strict=True)] == tokens
        assert "".join(tokens) == "".join(text.split())
