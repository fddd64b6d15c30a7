"""One contract for every label model, with the cases in which other tools fail their users."""

import random
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from label_models.simulation import keyword_votes, parse, voter_votes
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from boxwrench import BoxwrenchError, BoxwrenchWarning, Votes
from boxwrench.errors import collecting_warnings, ignoring
from boxwrench.label_models import (
    LABEL_MODELS,
    ClassWithoutRuleWarning,
    load_label_model,
    make_label_model,
)
from boxwrench.metrics import top_classes

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::boxwrench.BoxwrenchWarning"
)

NEED_THREE_RULES = {"snorkel", "snorkel-search", "flyingsquid"}
QUICK = {"ebcc": {"n_starts": 2, "n_subtypes": 3}}


@pytest.fixture(params=LABEL_MODELS)
def name(request):
    return request.param


def make(name, n_classes, **settings):
    return make_label_model(name, n_classes, **QUICK.get(name, {}) | settings)


def fit_predict(name, n_classes, votes, y=None, **settings):
    return make(name, n_classes, **settings).fit(votes, y).predict_proba(votes)


def assert_distributions(probabilities, shape):
    assert probabilities.shape == shape
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@pytest.fixture(scope="module")
def mixed():
    """Keyword rules and voters on 400 rows of three classes, with 60 clean labels."""
    keywords, gold = keyword_votes(400, 3, np.linspace(0.5, 0.9, 7), coverage=0.1)
    voters, _ = voter_votes(400, 3, [0.6, 0.8], coverage=0.3, gold=gold)
    return np.hstack([keywords, voters]), np.where(np.arange(400) < 60, gold, -1)


@pytest.mark.parametrize("name", sorted(set(LABEL_MODELS) - {"snorkel-search"}))
@settings(max_examples=15)
@given(table=arrays(int, st.tuples(st.integers(1, 9), st.just(5)), elements=st.integers(-1, 2)))
def test_any_votes_and_labels_give_distributions(name, table):
    assert_distributions(fit_predict(name, 3, table[:, 1:], table[:, 0]), (len(table), 3))


@pytest.mark.parametrize("labelled", [False, True])
def test_order_of_rows_and_rules_does_not_matter(name, mixed, labelled):
    votes, y = mixed[0], mixed[1] if labelled else np.full(400, -1)
    rng = np.random.default_rng(1)
    rows, rules = rng.permutation(400), rng.permutation(votes.shape[1])
    shuffled = fit_predict(name, 3, votes[rows][:, rules], y[rows])
    np.testing.assert_allclose(shuffled, fit_predict(name, 3, votes, y)[rows], atol=1e-7)


@pytest.mark.parametrize(("seed", "n_labels"), [(44, 0), (58, 0), (75, 0), (76, 0), (0, 1), (1, 5)])
def test_order_does_not_break_a_tie(name, seed, n_labels):
    """Each row and rule has a twin with classes 0 and 1 exchanged, so rounding could decide."""
    rng, twin = np.random.default_rng(seed), np.array([1, 0, 2, -1])
    left, right = (np.where(rng.random((8, 2)) < 0.5, rng.integers(3, size=2), -1) for _ in "lr")
    votes = np.block([[left, right], [twin[right], twin[left]]])
    rows, rules = rng.permutation(16), rng.permutation(4)
    y = np.where(np.arange(8) < n_labels, rng.integers(3, size=8), -1)
    y = np.concatenate([y, twin[y]])
    shuffled = fit_predict(name, 3, votes[rows][:, rules], y[rows])
    np.testing.assert_allclose(shuffled, fit_predict(name, 3, votes, y)[rows], atol=1e-7)


def test_a_frame_keeps_its_row_order_and_names_its_rules(name, mixed):
    votes = mixed[0]
    frame = pd.DataFrame(votes, index=np.roll(np.arange(400), 1), columns=list("abcdefghi"))
    model = make(name, 3).fit(frame)
    np.testing.assert_array_equal(model.predict_proba(frame), fit_predict(name, 3, votes))
    assert [rule.name for rule in model.rule_summary()] == list("abcdefghi")


def test_fitting_touches_neither_global_random_state_nor_its_input(name, mixed):
    votes, y = (each.copy() for each in mixed)
    before = random.getstate(), repr(np.random.get_state())  # noqa: NPY002
    fit_predict(name, 3, votes, y)
    assert (random.getstate(), repr(np.random.get_state())) == before  # noqa: NPY002
    np.testing.assert_array_equal(votes, mixed[0])
    np.testing.assert_array_equal(y, mixed[1])


def test_refitting_cloning_saving_and_subsets_agree(name, mixed, tmp_path):
    votes, y = mixed
    model = make(name, 3, class_balance=np.array([0.4, 0.3, 0.3]))
    expected = model.fit(votes, y).predict_proba(votes)
    np.testing.assert_allclose(model.predict_proba(votes[7:9]), expected[7:9])
    assert model.predict_proba(votes[:0]).shape == (0, 3)

    model.save(tmp_path / "model")
    loaded = load_label_model(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(votes), expected)
    assert loaded.rule_summary() == model.rule_summary()

    refitted = clone(model).fit(votes[:50, :4]).fit(Votes.from_dense(votes), y)
    np.testing.assert_array_equal(refitted.predict_proba(votes), expected)


def test_uses_labels_tells_whether_labels_change_the_fit(name, mixed):
    votes, y = mixed
    unchanged = np.array_equal(fit_predict(name, 3, votes, y), fit_predict(name, 3, votes))
    assert make(name, 3).uses_labels != unchanged


def test_new_rows_may_hold_votes_that_the_fit_never_saw(name):
    model = make(name, 3).fit(parse("0...", ".1..", "..2.", "01.."))
    assert_distributions(model.predict_proba(parse("...1", "2...", "....")), (3, 3))
    assert model.rule_summary()[3] == ("rule 3", 0, None)


def test_group_votes_and_a_default_class(name):
    entries = [(0, 0, 0), (0, 0, 1), (1, 0, 0), (1, 0, 1), (1, 1, 1), (2, 1, 1), (3, 2, 0)]
    votes = Votes.from_entries(*zip(*entries, strict=True), 6, "abc").with_default(2)
    assert_distributions(fit_predict(name, 3, votes), (6, 3))


def test_overturning_a_lone_vote_is_counted_in_a_warning(name):
    votes = parse("0..", "0..", ".0.", "..1", "...")
    with collecting_warnings() as caught:
        top = top_classes(fit_predict(name, 2, votes))
    overturned = (~top[range(4), [0, 0, 0, 1]]).sum()
    said = [str(warning) for warning in caught if "overturns" in str(warning)]
    assert len(said) == (overturned > 0)
    assert all(f"on {overturned} of 5 rows" in message for message in said)
    if name in ("majority", "auto"):
        assert top[:4].tolist() == [[True, False]] * 3 + [[False, True]]
    if name == "snorkel":
        assert overturned == 1


@pytest.mark.parametrize("rows", [("0", "1", "."), ("00", "11", "1.", "..")])
def test_one_or_two_rules(name, rows):
    votes = parse(*rows)
    if name in NEED_THREE_RULES:
        with pytest.raises(BoxwrenchError, match=r"at least 3 rules.*Use majority vote"):
            make(name, 2).fit(votes)
    else:
        assert make(name, 2).fit(votes).predict(votes)[[0, 1, -1]].tolist() == [0, 1, -1]


def test_classes_without_a_rule_are_named_and_a_default_is_offered(name):
    votes = Votes.from_dense(parse("11.", ".11", "1.1", "...", "..."))
    with pytest.warns(ClassWithoutRuleWarning, match=r"class 0\b.*default class"):
        make(name, 2).fit(votes)
    with warnings.catch_warnings():
        warnings.simplefilter("error", ClassWithoutRuleWarning)
        make(name, 2).fit(votes.with_default(0))


@pytest.mark.parametrize(("n_rules", "n_classes"), [(1200, 56), (30, 1461)])
def test_many_rules_or_classes(name, n_rules, n_classes):
    votes, _ = keyword_votes(150, n_classes, np.full(n_rules, 0.8), coverage=1.5 / n_rules)
    few_rounds = {"max_rounds": 5} if name in ("dawid-skene", "ibcc", "ebcc") else {}
    assert_distributions(fit_predict(name, n_classes, votes, **few_rounds), (150, n_classes))


@pytest.mark.parametrize(
    ("votes", "message"),
    [
        ([[0, 1, 1], [0, 0.9, 1]], "rule 1 votes 0.9 on row 1"),
        ([[0, 1, np.nan]], "rule 2 votes nan on row 0"),
        ([[True, False, True]], "type bool"),
        ([[0, 1, [1]]], "differ in length"),
        ([[0, 1, 1], [0, 2, 1]], "'rule 1' votes 2 on row 1"),
        (np.empty((0, 3), dtype=int), "no rows"),
    ],
)
def test_bad_votes_are_refused(name, votes, message):
    with pytest.raises(BoxwrenchError, match=message):
        make(name, 2).fit(votes)


@pytest.mark.parametrize("y", [[0], [0, 2], [0, 0.5], ["a", "b"]])
def test_bad_labels_are_refused(name, y):
    with pytest.raises(BoxwrenchError, match="y must hold a class from 0 to 1"):
        make(name, 2).fit(parse("00.", ".11"), y)


def test_predicting_needs_a_fit_to_the_same_rules(name):
    model = make(name, 2)
    if not model.needs_fitting:
        assert model.predict(parse("00.")).tolist() == [0]
        return
    with pytest.raises(BoxwrenchError, match="not fitted"):
        model.predict_proba(parse("00."))
    with pytest.raises(BoxwrenchError, match="fitted to 3 rules, but these votes have 4"):
        model.fit(parse("00.", ".11")).predict_proba(parse("00.."))


def test_copied_rules_are_summarised_alike(name, mixed):
    votes = np.hstack([mixed[0], mixed[0][:, [0] * 4]])
    summary = make(name, 3).fit(votes).rule_summary()
    for copy in summary[-4:]:
        assert copy[1:] == pytest.approx(summary[0][1:])


def test_uncovered_rows_get_no_label_and_coverage_is_shown(name):
    votes = parse("000", *["..."] * 9)
    model = make(name, 2).fit(votes)
    assert model.predict(votes)[1:].tolist() == [-1] * 9
    assert [rule.coverage for rule in model.rule_summary()] == [0.1] * 3


def test_a_class_absent_from_the_labels_can_be_predicted(name):
    votes, gold = voter_votes(300, 3, [0.9] * 5, coverage=1)
    y = np.where((gold < 2) & (np.arange(300) < 30), gold, -1)
    predicted = fit_predict(name, 3, votes, y).argmax(axis=1)
    assert np.bincount(predicted[gold == 2]).argmax() == 2


def test_rules_that_always_disagree_leave_a_visible_tie(name):
    votes = parse(*["01."] * 20)
    model = make(name, 2).fit(votes)
    np.testing.assert_allclose(model.predict_proba(votes), 0.5, atol=1e-9)
    assert (model.predict(votes) == -1).all()


@pytest.mark.parametrize("favoured", [0, 1])
def test_a_class_balance_is_used(name, favoured):
    votes = parse(*["01..", "..01", "0.0.", ".1.1", "...."] * 4)
    balance = np.roll([0.9, 0.1], favoured)
    assert fit_predict(name, 2, votes, class_balance=balance)[4].argmax() == favoured


@pytest.mark.parametrize("balance", [[1.0], [0.9, 0.9], [1.0, 0.0], "even"])
def test_a_bad_class_balance_is_refused(name, balance):
    with pytest.raises(BoxwrenchError, match="class_balance must be 2 shares"):
        make(name, 2, class_balance=balance).fit(parse("00.", ".11"))


def test_an_unknown_setting_is_an_error(name):
    with pytest.raises(BoxwrenchError, match="Did you mean 'class_balance'"):
        make(name, 2, class_balanse=[0.5, 0.5])
    with pytest.raises(BoxwrenchError, match="no setting 'epochs'"):
        make(name, 2).set_params(epochs=3)


def test_warnings_point_at_the_caller():
    with pytest.warns(BoxwrenchWarning) as caught:
        make("snorkel", 3).fit(parse("0..", "0..", ".0.", "..1", "..."))
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.filterwarnings("error")
def test_warnings_can_be_had_as_values_and_dropped_by_category(name):
    votes = parse("0..", "0..", ".0.", "..1", "...")
    with collecting_warnings() as every:
        make(name, 3).fit(votes)
    with collecting_warnings() as rest, ignoring(ClassWithoutRuleWarning):
        make(name, 3).fit(votes)
    others = [warning for warning in every if type(warning) is not ClassWithoutRuleWarning]
    assert len(others) == len(every) - 1
    assert list(map(repr, rest)) == list(map(repr, others))


def test_importing_label_models_is_light():
    check = "import sys, boxwrench.label_models; print({'sklearn', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_named_rules_in_another_order_are_refused(mixed):
    frame = pd.DataFrame(mixed[0]).add_prefix("lf")
    model = make("dawid-skene", 3).fit(frame)
    assert (model.predict_proba(mixed[0]) == model.predict_proba(frame)).all()
    with pytest.raises(BoxwrenchError, match="Rule 0 is 'lf8' in these votes, but was 'lf0'"):
        model.predict_proba(frame.iloc[:, ::-1])


def test_it_ends_a_scikit_learn_pipeline(name, mixed):
    pipeline = make_pipeline(make(name, 3)).fit(*mixed)
    assert_distributions(pipeline.predict_proba(mixed[0]), (400, 3))
    assert pipeline.classes_.tolist() == [0, 1, 2]
