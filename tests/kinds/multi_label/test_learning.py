"""The learner, its thresholds and the estimator."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from tickets import CLASSES, RULES, as_lists, as_matrix, tickets

import boxwrench
from boxwrench.kinds import predictor_named
from boxwrench.kinds.multi_label.sigmoid import fit_sigmoid
from boxwrench.kinds.multi_label.thresholds import cut_at_half, thresholds
from boxwrench.task import label_sets

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.errors.BoxwrenchWarning")

TRAIN, TEST = tickets(60), tickets(200, seed=1)


def fitted(table, y, rules=None, **settings):
    return boxwrench.WeakClassifier(rules, encoder="none", **settings).fit(table["text"], y)


def f1_by_class(model):
    return f1_score(as_matrix(TEST), model.predict_proba(TEST["text"]) > 0.5, average=None)


def test_the_solver_finds_scikit_learns_weights():
    random = np.random.default_rng(0)
    inputs, weights = random.normal(size=(80, 5)), random.uniform(0.2, 2, size=(80, 3))
    truth = random.random((80, 3)) < expit(inputs @ random.normal(size=(5, 3)))
    kernel = (inputs @ inputs.T).__matmul__
    found = inputs.T @ fit_sigmoid(kernel, truth * 1.0, weights, 2.0, np.zeros(3), 200)
    for own, has, weight in zip(found.T, truth.T, weights.T, strict=True):
        reference = LogisticRegression(C=1 / 2.0, fit_intercept=False).fit(inputs, has, weight)
        assert own == pytest.approx(reference.coef_[0], abs=0.02)


def test_a_class_gets_its_own_threshold_as_its_labels_grow():
    random = np.random.default_rng(0)
    truth = random.random((2_000, 6)) < 0.3
    truth[:, -1] = np.arange(2_000) < 3
    logits = np.where(truth, 1.5, -1.5) + random.normal(0, 0.5, truth.shape)
    logits[:, -2:] -= 2  # the best cut of these two is -2, and of the others 0
    *usual, many, few = logit(thresholds(logits, truth * 1.0, "micro_f1"))
    assert usual == pytest.approx([0] * 4, abs=0.4)
    assert many == pytest.approx(-2, abs=0.4)
    assert few > many + 0.7


@pytest.mark.parametrize("cut", [0.02, 0.35, 0.5, 0.88])
def test_moving_a_threshold_to_a_half_keeps_the_order_and_the_ends(cut):
    before = np.linspace(0, 1, 334)
    after = cut_at_half(before, np.array(cut))
    assert ((after > 0.5) == (before > cut)).all()
    assert (np.diff(after) > 0).all()
    assert after[[0, -1]].tolist() == [0, 1]


def test_doubt_is_that_of_the_least_certain_class():
    kind, chances = predictor_named("multi_label"), np.array([[0.9, 0.4, 0.0], [0.2, 0.1, 1.0]])
    assert kind.confidence(chances) == pytest.approx([0.54, 0.72])
    assert kind.margin(chances) == pytest.approx([0.2, 0.6])
    given = label_sets([[1, 1, 0], [0, 0, 0]])
    assert kind.likelihood(chances, given) == pytest.approx([0.4, 0])


def test_the_estimator_answers_in_the_form_of_y(tmp_path):
    matrix, lists = as_matrix(TRAIN), as_lists(TRAIN)
    chosen = fitted(TRAIN, matrix, classes=CLASSES).predict(TEST["text"])
    expected = f1_score(as_matrix(TEST), chosen, average="micro")
    assert expected > 0.95
    names = [np.compress(row, CLASSES).tolist() for row in chosen]
    for form in (list, set):
        model = fitted(TRAIN, list(map(form, lists)))
        assert model.predict(TEST["text"]) == list(map(form, names))
        assert model.score(TEST["text"], as_lists(TEST)) == pytest.approx(expected)
    fitted(TRAIN, sparse.csr_array(matrix), classes=CLASSES).save(tmp_path / "model")
    answers = boxwrench.load_model(tmp_path / "model").predict(TEST["text"])
    assert (answers.toarray() == chosen).all()


def test_a_matrix_keeps_the_order_of_its_columns():
    model = fitted(TRAIN, as_matrix(TRAIN)[:, ::-1], classes=CLASSES[::-1])
    assert model.classes_.tolist() == CLASSES[::-1]
    assert model.score(TEST["text"], as_matrix(TEST)[:, ::-1]) > 0.95
    assert (model.predict(["invoice and charge"]) == [[0, 0, 1]]).all()


def test_rules_alone_teach_more_than_their_keywords():
    model = fitted(tickets(200), None, RULES, multi_label=True)
    by_rules = boxwrench.analyze(TEST, rules=RULES, multi_label=True).macro_f1
    assert f1_by_class(model).mean() > by_rules + 0.05


@pytest.mark.parametrize("rules", [None, RULES])
def test_a_class_with_no_label_is_still_predicted(rules):
    table = tickets(300, labelled=150)
    table = table.with_columns(pl.when(~pl.col("label").str.contains("login")).then("label"))
    assert f1_by_class(fitted(table, as_lists(table), rules, classes=CLASSES))[2] > 0.7


def test_labels_overrule_names_that_mislead():
    swapped = dict(zip(CLASSES, np.roll(CLASSES, 1).tolist(), strict=True))
    train, test = ([[swapped[n] for n in own] for own in as_lists(t)] for t in (TRAIN[:30], TEST))
    assert fitted(TRAIN[:30], train).score(TEST["text"], test) > 0.85


@pytest.mark.parametrize("y", [[["login"], None], [[], []], [CLASSES, CLASSES]])
def test_the_fewest_labels_give_a_model(y):
    model = fitted(TRAIN[:2], y, classes=CLASSES, multi_label=True)
    assert np.isfinite(model.predict_proba(TEST["text"])).all()


def test_the_order_of_rows_and_rules_changes_nothing():
    table, rules = tickets(120, 40), [*RULES, {"against": "login", "words": "courier"}]
    models = (fitted(table[::way], as_lists(table[::way]), rules[::way]) for way in (1, -1))
    first, second = (model.predict_proba(TEST["text"]) for model in models)
    assert (first == second).all()
