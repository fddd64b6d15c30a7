import json

import numpy as np
import pytest
from toy_task import toy_files, write_files

from boxwrench.end_models.base import EndModelSettings
from boxwrench.io.wrench import read_wrench
from boxwrench.study.checks import weaknesses
from boxwrench.study.settings import StudySettings


@pytest.fixture
def warnings_on(tmp_path):
    def find(files, metric="accuracy", seeds=5, overlaps=(0.5, 1), **features):
        settings = StudySettings(end_model=EndModelSettings(metric=metric), seeds=seeds)
        task = read_wrench(write_files(tmp_path, files))
        return list(weaknesses(task, settings, features, np.array(overlaps)))

    return find


def test_a_sound_task_gets_no_warning(warnings_on):
    assert warnings_on(toy_files(), token_limit=256, share_cut=0.02) == []


def test_test_texts_seen_elsewhere_are_counted_whatever_their_case_and_spacing(warnings_on):
    files = toy_files()
    for row, source in (("0", "train.json"), ("1", "train.json"), ("2", "valid.json")):
        files["test.json"][row]["data"]["text"] = f" {files[source][row]['data']['text'].upper()}"
    in_training, in_validation = warnings_on(files)
    assert in_training.startswith("2 of the 120 test texts (1.7%) are also in the training split")
    assert in_validation.startswith("1 of the 120 test texts (0.8%) is also in the validation")


def test_absent_classes_are_named(warnings_on):
    files = toy_files()
    files["label.json"]["3"] = "other"
    files["test.json"]["0"]["label"] = 3
    assert warnings_on(files) == [
        "No row of the validation split has the class 'other'.",
        "No rule votes for the class 'other', which only clean labels can teach.",
    ]


def test_accuracy_on_a_skewed_task(warnings_on):
    files = toy_files(classes=("usual", "rare"), shares=[0.9, 0.1])
    [warning] = warnings_on(files)
    assert "of the test rows are 'usual'" in warning and "--metric macro_f1" in warning
    assert warnings_on(files, metric="macro_f1") == []


def test_few_test_rows_one_seed_and_cut_texts(warnings_on):
    rough, luck, cut = warnings_on(toy_files(test=30), seeds=1, token_limit=256, share_cut=0.4)
    assert (
        "Only 30 rows" in rough
        and "one seed" in luck
        and "256 tokens of a text, which cuts 40%" in cut
    )


def test_budgets_that_every_seed_shares(warnings_on):
    [warning] = warnings_on(toy_files(), overlaps=[0.95, 1])
    assert "leave out how scores vary" in warning and "--budgets" in warning


@pytest.mark.parametrize(
    ("votes", "message"), [([], "has no rules or weak labels"), ([-1], "No rule fires on any")]
)
def test_a_study_needs_votes(cli, tmp_path, votes, message):
    files = json.loads(
        json.dumps(toy_files()),
        object_hook=lambda row: row | {"weak_labels": votes} if "data" in row else row,
    )
    done = cli("crossover", write_files(tmp_path, files), "--out", tmp_path / "out")
    assert done.status == 2 and message in done.err


def test_labels_that_number_the_classes_differently_from_the_votes(warnings_on):
    files = toy_files(valid=120)
    for row in files["valid.json"].values():
        row["label"] = (row["label"] + 1) % 3
    [warning] = warnings_on(files)
    assert "Do rules and labels number the classes alike?" in warning
