import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from label_models.simulation import keyword_votes, parse, voter_votes

from boxwrench import Votes
from boxwrench.io.wrench import read_wrench
from boxwrench.label_models import AutoLabelModel, MajorityVote
from boxwrench.label_models.cliques import Cliques
from boxwrench.label_models.patterns import Patterns
from boxwrench.metrics import score, top_classes

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.label_models.ClassWithoutRuleWarning")


def first(gold, n_labels):
    return np.where(np.arange(len(gold)) < n_labels, gold, -1)


@given(
    votes=arrays(int, st.tuples(st.integers(1, 30), st.just(5)), elements=st.integers(-1, 3)),
    balance=st.sampled_from([None, [0.97, 0.01, 0.01, 0.01]]),
)
def test_without_labels_a_unanimous_vote_stands(votes, balance):
    predicted = AutoLabelModel(4, class_balance=balance).fit(votes).predict(votes)
    for row, label in zip(votes, predicted, strict=True):
        if len(cast := set(row) - {-1}) == 1:
            assert {label} == cast


def test_without_labels_only_ties_are_decided_and_for_the_better():
    votes, gold = keyword_votes(4000, 4, np.tile([0.4, 0.95, 0.7], 4), coverage=0.15)
    auto = AutoLabelModel(4).fit(votes).predict_proba(votes)
    majority = MajorityVote(4).predict_proba(votes)
    assert (top_classes(auto) <= top_classes(majority)).all()
    assert score("accuracy", gold, auto) > score("accuracy", gold, majority) + 0.02


def test_copies_of_a_rule_change_nothing():
    votes, gold = keyword_votes(600, 2, [0.55, 0.9, 0.9, 0.9], coverage=0.3)
    copied = votes[:, [0, 0, 0, 0, 0, 1, 2, 3]]
    np.testing.assert_allclose(
        AutoLabelModel(2).fit(copied).predict_proba(copied),
        AutoLabelModel(2).fit(votes).predict_proba(votes),
    )
    assert AutoLabelModel(2).fit(copied, first(gold, 50)).predict(parse("000001.1")) == 1


def test_near_copies_do_not_outvote_the_rest():
    votes, _ = keyword_votes(2000, 2, [0.55, 0.9, 0.9, 0.9], coverage=0.3)
    copied = votes[:, [0, 0, 0, 0, 0, 1, 2, 3]]
    copied[:, :5][np.random.default_rng(0).random((2000, 5)) < 0.04] = -1
    assert AutoLabelModel(2).fit(copied).predict(parse("000001.1")) == 1


@pytest.mark.parametrize(("n_against", "expected"), [(2, 0), (12, 1)])
def test_a_lone_vote_falls_only_to_labels_against_its_own_rule(n_against, expected):
    rows = ["0.."] * 40 + [".1."] * 40 + ["..0"] * 40
    y = np.full(120, -1)
    y[:n_against], y[40:] = 1, 1  # class 1 is everywhere, which alone must not suffice
    model = AutoLabelModel(2).fit(parse(*rows), y)
    assert model.predict(parse("0..", "..0")).tolist() == [expected, 1]


def test_labels_teach_what_uncovered_rows_are():
    votes, gold = keyword_votes(1000, 3, [0.9, 0.9], coverage=0.3)
    model = AutoLabelModel(3).fit(votes, first(gold, 60))
    assert model.trusts_labels_
    assert model.predict_proba(parse("..")).argmax() == 2


def test_it_stays_a_vote_when_labels_show_no_gain():
    votes, gold = voter_votes(1000, 3, [0.75] * 5, coverage=1)
    model = AutoLabelModel(3).fit(votes, first(gold, 200))
    assert not model.trusts_labels_
    without = AutoLabelModel(3).fit(votes)
    np.testing.assert_array_equal(model.predict(votes), without.predict(votes))


@pytest.mark.parametrize("precision", [0.5, 0.95])
def test_labels_calibrate_its_confidence(precision):
    votes, gold = keyword_votes(3000, 5, [precision] * 10, coverage=0.1)
    probabilities = AutoLabelModel(5).fit(votes, first(gold, 1000)).predict_proba(votes)
    lone = (votes >= 0).sum(axis=1) == 1
    accuracy = score("accuracy", gold[lone], probabilities[lone])
    assert probabilities[lone].max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


@pytest.mark.parametrize("n_classes", [2, 6])
@pytest.mark.parametrize("precision", [0.65, 0.9])
def test_conflicts_reveal_the_precision_of_independent_rules(n_classes, precision):
    keywords, _ = keyword_votes(8000, n_classes, [precision] * 18, coverage=0.1)
    voters, _ = voter_votes(8000, n_classes, [precision] * 6, coverage=0.5)
    for votes in (keywords, voters):
        patterns = Patterns.of(Votes.from_dense(votes))
        found = Cliques.find(patterns, n_classes).typical_precision(patterns)
        assert found == pytest.approx(precision, abs=0.03)


def test_without_labels_it_is_less_sure_of_rules_that_conflict():
    confidences = []
    for precision in (0.4, 0.95):
        votes, _ = keyword_votes(3000, 5, [precision] * 10, coverage=0.1)
        confidences.append(AutoLabelModel(5).fit(votes).predict_proba(parse("0" + "." * 9)).max())
    assert confidences[0] + 0.1 < confidences[1] < 0.95


def test_a_rule_that_was_silent_during_the_fit_still_counts():
    model = AutoLabelModel(2).fit(parse("0..", ".1."))
    assert model.predict(parse("..1", "..0")).tolist() == [1, 0]


def test_a_vote_for_a_group_favours_none_of_it():
    votes = Votes.from_entries([0, 0, 1, 2], [0, 0, 1, 1], [0, 1, 1, 1], 3, "ab")
    top = top_classes(AutoLabelModel(3).fit(votes).predict_proba(votes))
    assert top[0].tolist() == [True, True, False]


@pytest.mark.parametrize("name", ["youtube", "trec", "chemprot"])
def test_it_keeps_up_with_majority_vote_on_real_rules_and_passes_it_with_labels(data, name):
    task = read_wrench(data / "wrench" / name)
    votes, gold, n_classes = task.train.votes, task.train.labels, len(task.classes)
    drawn = np.random.default_rng(0).permutation(len(gold)) < 100
    majority, unaided, aided = (
        score("accuracy", gold[~drawn], model.fit(votes, y).predict_proba(votes)[~drawn])
        for model, y in [
            (MajorityVote(n_classes), None),
            (AutoLabelModel(n_classes), None),
            (AutoLabelModel(n_classes), np.where(drawn, gold, -1)),
        ]
    )
    assert unaided > majority - 0.01
    assert aided > majority + 0.03
