import numpy as np
import polars as pl
import pytest
from toy_task import toy_files, write_files

from boxwrench.end_models import selection
from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.encoders.settings import DEFAULT
from boxwrench.end_models.linear import LinearLearner
from boxwrench.io.wrench import read_wrench
from boxwrench.task import Rows


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return read_wrench(write_files(tmp_path_factory.mktemp("toy"), toy_files()))


def prepared(rows, n_classes=3, encoder="none"):
    learner = LinearLearner(EndModelSettings(encoder=encoder), n_classes)
    return learner, learner.fit_featurizer(rows).transform


@pytest.mark.filterwarnings("ignore:.*knows only English")
@pytest.mark.parametrize("encoder", ["none", DEFAULT.source])
def test_a_row_gets_the_same_prediction_alone_as_among_others(task, encoder, monkeypatch, tmp_path):
    learner, transform = prepared(task.valid.rows, encoder=encoder)
    model = learner.fit_clean(Examples(transform(task.valid.rows), np.eye(3)[task.valid.labels]), 0)
    texts = [*task.test.rows.texts[:4], "", "unheard of " * 50]
    together = model.predict_proba(transform(Rows.from_texts(texts)))
    monkeypatch.setenv("BOXWRENCH_CACHE", str(tmp_path))
    alone = [model.predict_proba(transform(Rows.from_texts([text])))[0] for text in texts]
    assert together == pytest.approx(np.array(alone), abs=1e-6)


def test_the_blocks_multiply_as_one_matrix(task):
    inputs = prepared(task.train.rows)[1](task.valid.rows)
    whole = inputs.times(np.eye(inputs.width, dtype=np.float32))
    assert inputs.similarities() == pytest.approx(whole @ whole.T, abs=1e-5)
    assert inputs.transposed_times(np.eye(len(inputs))) == pytest.approx(whole.T, abs=1e-6)
    np.testing.assert_allclose(inputs.kernel(np.eye(len(inputs))), whole @ whole.T, atol=1e-5)
    np.testing.assert_allclose(inputs.by_column.times(whole.T), whole @ whole.T, atol=1e-5)


def test_cft_keeps_a_class_that_only_the_rules_taught(task):
    learner, transform = prepared(task.train.rows)
    pool = Examples(transform(task.train.rows), np.eye(3)[task.train.labels])
    few = task.valid.take(np.flatnonzero(task.valid.labels != 2)[:8])
    clean = Examples(transform(few.rows), np.eye(3)[few.labels])
    [weak] = learner.fit_weak(pool, [clean], 0)
    unseen = transform(task.test.rows.take(np.flatnonzero(task.test.labels == 2)))
    supervised, cft = (
        np.mean(learner.fit_clean(clean, 0, start).predict_proba(unseen).argmax(axis=1) == 2)
        for start in (None, weak)
    )
    assert supervised < 0.1 and cft > 1 / 3


def test_soft_labels_are_not_rounded():
    rows = Rows.from_texts(["alpha"] * 30 + ["omega"] * 30)
    # Rounded, two in three of the first rows would say class 0. Their mean says class 1.
    targets = np.array([[0.55, 0.45], [0.55, 0.45], [0, 1]] * 10 + [[0.9, 0.1]] * 30)
    learner, transform = prepared(rows, 2)
    nothing = Examples(transform(rows.take([])), targets[:0])
    [weak] = learner.fit_weak(Examples(transform(rows), targets), [nothing], 0)
    assert weak.predict_proba(transform(rows.take([0, 59]))).argmax(axis=1).tolist() == [1, 0]


def test_one_sentence_gets_a_class_for_each_pair_of_entities():
    def pairs(names):
        rows = [
            {"text": f"{a} blocks {b} but feeds {c}", "span1": [0, 3], "span2": [at, at + 3]}
            | {"entity1": a, "entity2": other}
            for a, b, c in names
            for at, other in ((11, b), (25, c))
        ]
        return Rows(pl.DataFrame(rows), "relation")

    train = pairs([("abc", "def", "ghi"), ("jkl", "ghi", "def"), ("mno", "pqr", "stu")])
    learner, transform = prepared(train, 2)
    model = learner.fit_clean(Examples(transform(train), np.eye(2)[[0, 1] * 3]), 0)
    predicted = model.predict_proba(transform(pairs([("xxx", "yyy", "zzz")])))
    assert predicted.argmax(axis=1).tolist() == [0, 1]


def test_labels_without_the_rare_classes_do_not_select_a_model_that_ignores_them():
    labels = np.zeros(12, dtype=int)
    ignores_them, three_false_alarms = np.eye(9)[labels], np.eye(9)[[1, 2, 3] + [0] * 9]
    assert selection.choose([three_false_alarms, ignores_them], labels, "macro_f1") == 0
    assert selection.choose([three_false_alarms, ignores_them], labels, "accuracy") == 1


@pytest.mark.parametrize(("rare_rows", "chosen"), [(1, 0), (5, 1)])
def test_one_row_of_a_rare_class_does_not_overrule_the_default(rare_rows, chosen):
    labels = np.array([1] * rare_rows + [0] * 40)
    misses_them, finds_them = np.eye(3)[labels * 0], np.eye(3)[labels]
    assert selection.choose([misses_them, finds_them], labels, "macro_f1") == chosen
