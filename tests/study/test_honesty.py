"""No label reaches a run unless its budget paid for it."""

from dataclasses import replace

import numpy as np
import pytest
from toy_task import toy_files, with_splits, write_files

from boxwrench.end_models.base import EndModelSettings
from boxwrench.io.wrench import read_wrench
from boxwrench.label_models.registry import LABEL_MODELS
from boxwrench.study.runner import Study
from boxwrench.study.settings import StudySettings
from boxwrench.task import Rows

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.errors.BoxwrenchWarning")

SMALL, LARGE = 12, 30
WAYS = [(name, "paper") for name in LABEL_MODELS] + [("majority", "auto"), ("auto", "auto")]


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return read_wrench(write_files(tmp_path_factory.mktemp("toy"), toy_files()))


def planned(task, label_model, recipe):
    settings = StudySettings(
        end_model=EndModelSettings(encoder="none"),
        label_models=(label_model,),
        budgets=(SMALL, LARGE),
        seeds=1,
        recipe=recipe,
    )
    return Study(task, settings, {label_model: label_model})


@pytest.fixture(scope="module")
def predictions(tmp_path_factory):
    """Every run's predictions by curve and budget, from a new folder, so that none is resumed."""

    def run(task, label_model="majority", recipe="paper"):
        _, records = planned(task, label_model, recipe).run(tmp_path_factory.mktemp("study"))
        return {(run.curve, run.labels): run.predictions for each in records for run in each.runs}

    return run


def shuffled(split):
    return replace(split, labels=np.random.default_rng(0).permutation(split.labels))


@pytest.mark.parametrize(("label_model", "recipe"), WAYS)
def test_labels_outside_a_budget_change_no_prediction(task, predictions, label_model, recipe):
    study = planned(task, label_model, recipe)
    [small] = study.draws.labels_of(study.jobs[0]).budgets
    assert len(small) == SMALL
    is_spent = np.isin(len(task.train) + np.arange(len(task.valid)), small.rows)
    wrong = np.where(is_spent, task.valid.labels, (task.valid.labels + 1) % 3)
    changed = with_splits(
        task,
        train=shuffled(task.train),
        valid=replace(task.valid, labels=wrong),
        test=shuffled(task.test),
    )
    before, after = (predictions(each, label_model, recipe) for each in (task, changed))
    moved = {run for run in before if before[run] != after[run]}
    assert {size for _, size in moved} == {LARGE}
    assert {("supervised", LARGE), ("cft", LARGE)} <= moved  # a label that is spent does show
    assert ({("auto", LARGE), ("semi_supervised", LARGE)} <= moved) == (recipe == "auto")


def test_gold_training_labels_and_test_labels_change_no_prediction(task, predictions):
    expected = predictions(task)
    assert predictions(with_splits(task, train=shuffled(task.train))) == expected
    assert predictions(with_splits(task, train=task.train.without_labels())) == expected
    assert predictions(with_splits(task, test=shuffled(task.test))) == expected


@pytest.mark.parametrize("recipe", sorted({recipe for _, recipe in WAYS}))
def test_nothing_is_fitted_on_test_texts(task, predictions, recipe):
    # Were they counted, these repeats of a few rows would move term weights and class shares.
    kept = task.test.rows.texts[:60]
    others = Rows.from_texts(kept + [" ".join(kept[:3])] * 60)
    changed = with_splits(task, test=replace(task.test, rows=others))
    before, after = (predictions(each, recipe=recipe) for each in (task, changed))
    assert all(before[run].labels[:60] == after[run].labels[:60] for run in before)
