import json
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boxwrench
from boxwrench.kinds.tagging.kind import Tagging
from boxwrench.kinds.tagging.rules import SpanRules
from boxwrench.kinds.tagging.tags import (
    Entities,
    entity_outcomes,
    tag_names,
    type_names,
    votes_of_entities,
)
from boxwrench.kinds.tagging.tokens import flat_tokens

TAGS = tag_names(["x", "y"])
CHECK_VALUES = [
    ("ncbi-disease", 0.784, 5e-4),
    ("bc5cdr", 0.835, 5e-4),
    ("wikigold.zip", 0.52, 0.01),
]
load = cache(boxwrench.load_task)


def votes_of(*tags_by_rule, offsets):
    entities = [Entities.of_tags(np.array(tags, dtype=int), offsets) for tags in tags_by_rule]
    return votes_of_entities({str(n): own for n, own in enumerate(entities)}, offsets[-1])


def f1_on_test(task, name):
    n_tags, test = len(task.classes), task.test
    model = Tagging().make_label_model(name, n_tags, 0)
    tags = model.fit(task.train.votes, task.train.rows.offsets).predict(
        test.votes, test.rows.offsets
    )
    return entity_outcomes(test.labels, tags, test.rows.offsets, n_tags).score("entity_f1")


@pytest.mark.parametrize(("name", "expected", "tolerance"), CHECK_VALUES)
def test_the_papers_vote_gives_the_check_value_and_others_keep_up(data, name, expected, tolerance):
    task = load(data / "tagging" / name)
    vote = f1_on_test(task, "token-majority")
    assert vote == pytest.approx(expected, abs=tolerance)
    assert f1_on_test(task, "majority") >= vote
    assert f1_on_test(task, "hmm") >= vote - 0.03


def test_analyze_scores_the_default_vote(cli, data):
    path = data / "tagging" / "ncbi-disease"
    printed = cli("analyze", path, "--split", "test", "--json").out
    assert json.loads(printed)["entity_f1"] == pytest.approx(f1_on_test(load(path), "majority"))


def test_dictionaries_of_a_corpus_find_its_entities_again(data):
    task = load(data / "tagging" / "wikigold.zip")
    rows, gold = task.test.rows, Entities.of_tags(task.test.labels, task.test.rows.offsets)
    tokens = flat_tokens(rows).to_list()
    rules = [
        {
            "label": name,
            "words": [" ".join(tokens[a:b]) for a, b, t in zip(*gold, strict=True) if t == number],
        }
        for number, name in enumerate(type_names(task.classes))
    ]
    rules = boxwrench.load_rules([rule | {"case_sensitive": True} for rule in rules])
    ruled = SpanRules.of(rules).apply_to(task)
    assert f1_on_test(ruled, "majority") >= 0.985 > f1_on_test(ruled, "token-majority")


@pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")
@pytest.mark.parametrize(
    "name", ["majority", "token-majority", "hmm", "weighted", "dawid-skene", "flyingsquid"]
)
@settings(max_examples=20)
@given(st.lists(st.integers(0, 6), min_size=1, max_size=5).filter(any), st.integers(0, 999))
def test_every_output_is_a_valid_sequence(name, lengths, seed):
    offsets = np.cumsum([0, *lengths])
    votes = votes_of(
        *np.random.default_rng(seed).integers(5, size=(3, offsets[-1])), offsets=offsets
    )
    model = Tagging().make_label_model(name, 5, 0).fit(votes, offsets)
    tags = [TAGS[tag] for tag in model.predict(votes, offsets)]
    for start, stop in pairwise(offsets):
        for before, tag in pairwise(["O", *tags[start:stop]]):
            assert not tag.startswith("I") or before[2:] == tag[2:]
    np.testing.assert_allclose(model.predict_proba(votes, offsets).sum(axis=1), 1, atol=1e-6)


def test_the_papers_vote_merges_b_and_i_and_lets_o_abstain():
    offsets = np.array([0, 4, 5])
    votes = votes_of([1, 2, 0, 3, 3], [0, 1, 0, 0, 0], [0, 3, 0, 0, 0], offsets=offsets)
    tags = Tagging().make_label_model("token-majority", 5, 0).predict(votes, offsets)
    assert [TAGS[tag] for tag in tags] == ["B-x", "I-x", "O", "B-y", "B-y"]


@pytest.mark.parametrize(
    ("by_rule", "expected"),
    [
        (["0003", "0122"], "0122"),  # the longer name
        (["0003", "0003", "0003", "0122"], "0122"),
        (["0003"] * 4 + ["0122"], "0003"),  # unless it is far outvoted
        (["1111"], "1111"),  # neighbours stay apart
        (["1200", "0012"], "1212"),
        (["1200", "0120", "0120"], "0120"),
        (["0120", "1200", "0001"], "1201"),
        (["1200", "3400", "3400", "1000", "0100"], "3400"),  # only its own rules give the type
        (["0000"], "0000"),
    ],
)
def test_which_spans_win(by_rule, expected):
    offsets = np.array([0, 4])
    votes = votes_of(*map(list, by_rule), offsets=offsets)
    model = Tagging().make_label_model("majority", 5, 0)
    assert "".join(map(str, model.predict(votes, offsets))) == expected
    assert "".join(map(str, model.predict_proba(votes, offsets).argmax(axis=1))) == expected


@pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")
@pytest.mark.parametrize("name", ["majority", "weighted", "dawid-skene"])
@given(st.integers(1, 8), st.integers(0, 9999))
def test_every_entity_is_a_marked_span_whatever_the_order_of_rules(name, n_rules, seed):
    offsets = np.array([0, 7, 7, 16])
    by_rule = np.random.default_rng(seed).choice(5, (n_rules, 16), p=[0.1, 0.3, 0.4, 0.1, 0.1])

    def spans(tags):
        return set(zip(*Entities.of_tags(tags, offsets)[:2], strict=True))

    def vote(tags_by_rule):
        votes = votes_of(*tags_by_rule, offsets=offsets)
        return Tagging().make_label_model(name, 5, 0).fit(votes, offsets).predict(votes, offsets)

    found, marked = spans(vote(by_rule)), set().union(*map(spans, by_rule))
    assert found <= marked
    if name == "majority":
        assert bool(found) == bool(marked)
        assert (vote(by_rule[::-1]) == vote(by_rule)).all()


def test_the_hmm_learns_which_rule_to_believe():
    random, offsets = np.random.default_rng(0), np.arange(0, 6001, 10)
    truth = np.where(np.arange(6000) % 2, random.choice([1, 3], 6000), 0)
    wrong = np.where(truth, 4 - truth, 0)
    rules = [
        np.where(random.random(6000) < accuracy, truth, wrong) * (random.random(6000) < 0.7)
        for accuracy in (0.97, 0.9, 0.6, 0.55, 0.55)
    ]
    votes = votes_of(*rules, offsets=offsets)
    models = (Tagging().make_label_model(name, 5, 0) for name in ("majority", "hmm"))
    vote, hmm = ((m.fit(votes, offsets).predict(votes, offsets) == truth).mean() for m in models)
    assert hmm > vote + 0.03
