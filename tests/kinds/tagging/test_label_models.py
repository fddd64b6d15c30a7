import json
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boxwrench
from boxwrench.kinds.tagging.kind import Tagging
from boxwrench.kinds.tagging.tags import Entities, entity_outcomes, tag_names, votes_of_entities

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
def test_the_vote_gives_the_check_value_and_the_hmm_keeps_up(data, name, expected, tolerance):
    task = load(data / "tagging" / name)
    vote = f1_on_test(task, "majority")
    assert vote == pytest.approx(expected, abs=tolerance)
    assert f1_on_test(task, "hmm") >= vote - 0.03


def test_analyze_prints_the_check_value(cli, data):
    printed = cli("analyze", data / "tagging" / "ncbi-disease", "--split", "test", "--json").out
    assert json.loads(printed)["entity_f1"] == pytest.approx(0.784, abs=5e-4)


@pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")
@pytest.mark.parametrize("name", ["majority", "hmm", "weighted", "dawid-skene", "flyingsquid"])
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


def test_the_vote_merges_b_and_i_and_lets_o_abstain():
    offsets = np.array([0, 4, 5])
    votes = votes_of([1, 2, 0, 3, 3], [0, 1, 0, 0, 0], [0, 3, 0, 0, 0], offsets=offsets)
    tags = Tagging().make_label_model("majority", 5, 0).predict(votes, offsets)
    assert [TAGS[tag] for tag in tags] == ["B-x", "I-x", "O", "B-y", "B-y"]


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
