"""`WeakClassifier` among scikit-learn's own tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from shop import CLASSES, RULES, messages
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

import boxwrench
from boxwrench import BoxwrenchError, WeakClassifier
from boxwrench.rules import RuleSet

ROWS, NEW = messages(45), messages(30, seed=1)
X, Y = ROWS["text"].to_list(), ROWS["label"].to_list()


def estimator(rules=RULES, **settings):
    return WeakClassifier(rules, encoder="none", **settings)


@pytest.fixture(scope="module")
def fitted():
    return estimator().fit(X, Y[:12] + [None] * 33)


@pytest.mark.parametrize(
    "check",
    [
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_mixin_order",
    ],
)
def test_scikit_learns_checks_that_need_no_numeric_input(check):
    getattr(estimator_checks, check)("WeakClassifier", estimator())


def test_it_works_in_a_pipeline_under_a_grid_search():
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), estimator())
    grid = {"weakclassifier__label_model": ["majority", "dawid-skene"]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    assert search.fit(np.array(X), Y).score(NEW["text"].to_list(), NEW["label"]) > -0.5


def test_it_can_be_calibrated():
    model = CalibratedClassifierCV(estimator(), cv=2).fit(np.array(X), Y)
    assert model.score(NEW["text"].to_numpy(), NEW["label"]) > 0.9


def test_a_clone_is_unfitted_and_a_pickle_is_the_same(fitted, tmp_path):
    for use in (clone(fitted).predict, clone(fitted).predict_proba):
        with pytest.raises(NotFittedError):
            use(X)
    with pytest.raises(NotFittedError):
        clone(fitted).save(tmp_path)
    again = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(again.predict_proba(X), fitted.predict_proba(X))


def test_it_fits_the_model_that_train_does(fitted):
    trained = boxwrench.train(messages(45, labelled=12), rules=RULES, encoder="none")
    assert np.array_equal(trained.predict_proba(X), fitted.predict_proba(X))


@pytest.mark.parametrize("gap", [np.nan, "", -1, pd.NA])
def test_every_mark_of_a_missing_label_means_the_same(fitted, gap):
    model = estimator().fit(pd.Series(X), pd.Series(Y[:12] + [gap] * 33, dtype=object))
    assert np.array_equal(model.predict_proba(X), fitted.predict_proba(X))


@pytest.mark.parametrize(
    "form", [tuple, np.array, pd.Series, lambda x: np.array(x)[:, None], lambda x: ROWS]
)
def test_every_form_of_texts_means_the_same(fitted, form):
    assert np.array_equal(fitted.predict_proba(form(X)), fitted.predict_proba(X))


@pytest.mark.parametrize("values", [[10, 9, 2], [2.0, 1.0, 0.0], ["b", "C", "a"], [True, False]])
def test_classes_keep_their_values_and_order_the_probabilities(tmp_path, values):
    y = [values[min(CLASSES.index(label), len(values) - 1)] for label in Y]
    estimator(None).fit(X, y).save(tmp_path)
    model = boxwrench.load_model(tmp_path)
    assert model.classes_.tolist() == sorted(values)
    assert (
        model.predict(X).tolist() == y == model.classes_[model.predict_proba(X).argmax(1)].tolist()
    )


def test_numbers_are_indices_into_declared_classes():
    order = CLASSES[::-1]
    y = [order.index(label) for label in Y]
    rules = RuleSet(boxwrench.load_rules(RULES).rules, tuple(order))
    model = estimator(rules).fit(X, y[:2] + [-1] * 43)
    assert model.classes_.tolist() == [0, 1, 2] and model.score(X, y) > 0.9
    with pytest.raises(BoxwrenchError, match="y has numbers, but the rules vote for names"):
        estimator().fit(X, y)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("one text", None, "not one str"),
        (np.zeros((4, 2)), None, r"shape is \(4, 2\)"),
        (X, Y[:3], "45 rows, but y has 3"),
        ([], [], "is empty"),
    ],
    ids=["string", "matrix", "lengths", "empty"],
)
def test_input_of_the_wrong_shape(texts, labels, message):
    with pytest.raises(BoxwrenchError, match=message):
        estimator().fit(texts, labels)


def test_score_reads_labels_as_fit_does(fitted):
    texts = NEW["text"].to_list()[:6]
    right = fitted.predict(texts).tolist()
    y = [right[0].upper(), f" {right[1]} ", "no such class", None, "", float("nan")]
    assert fitted.score(texts, y) == pytest.approx(2 / 3)
    assert fitted.score(texts, y, sample_weight=[1, 1, 2, 9, 9, 9]) == 0.5
    with pytest.raises(BoxwrenchError, match="no label"):
        fitted.score(texts, [None] * 6)


def test_a_class_has_its_commonest_spelling():
    assert estimator().fit(X, [*Y[:-1], Y[-1].upper()]).classes_.tolist() == CLASSES


@pytest.mark.parametrize("declared", [None, ("1", "2", "3")])
def test_a_numbered_class_may_have_only_a_rule(declared):
    rules = [rule | {"label": str(number)} for number, rule in enumerate(RULES, 1)]
    rules = RuleSet(boxwrench.load_rules(rules).rules, declared_classes=declared)
    model = estimator(rules).fit(X, [1, 2] + [None] * 43)
    assert model.classes_.tolist() == [1, 2, 3]


def test_numpy_settings_are_saved(tmp_path):
    estimator(seed=np.int64(1), max_steps=np.int64(5)).fit(X).save(tmp_path / "m")
    assert boxwrench.load_model(tmp_path / "m").get_params()["max_steps"] == 5
