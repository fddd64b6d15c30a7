import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import f1_score
from toy_task import toy_files, write_files

import boxwrench
from boxwrench.end_models import linear
from boxwrench.study.records import RecordFolder

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.errors.BoxwrenchWarning")

SMALL = {"encoder": "none", "budgets": "6,all", "seeds": 2, "recipe": "paper"}
FLAGS = [f"--{name}={value}" for name, value in SMALL.items()]

KILLED_AFTER_THREE_JOBS = """
import itertools, os, signal
from boxwrench.cli import main
from boxwrench.study.records import RecordFolder

add, jobs = RecordFolder.add, itertools.count()
RecordFolder.add = lambda *a: add(*a) if next(jobs) < 3 else os.kill(os.getpid(), signal.SIGKILL)
main()
"""


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("tasks") / "toy", toy_files())


@pytest.fixture(scope="module")
def finished(toy):
    boxwrench.crossover(toy, **SMALL, out=toy.parent / "finished")
    return toy.parent / "finished"


def findings(folder):
    return json.loads((folder / "results.json").read_text()) | {"seconds": 0}


def test_results_hold_the_contracts_fields(finished):
    results = findings(finished)
    assert (results["format"], results["metric"]) == (1, "accuracy")
    assert list(results["curves"]) == ["supervised", "weak", "cft"]
    for curve in results["curves"].values():
        assert [point["labels"] for point in curve] == [6, 48]
        for point in curve:
            assert len(point["scores"]) == 2 and point["scores"] == point["metrics"]["accuracy"]
            assert (point["mean"], point["std"]) == (
                np.mean(point["scores"]),
                np.std(point["scores"]),
            )
    assert {"status", "labels", "low", "high"} <= set(results["crossover"])
    assert results["data_hash"] and results["versions"]["boxwrench"] == boxwrench.__version__
    assert results["settings"]["seeds"] == 2


def test_every_score_is_scikit_learns_on_the_recorded_predictions(finished):
    gold = [row["label"] for row in toy_files()["test.json"].values()]
    curves, (_, records) = findings(finished)["curves"], RecordFolder(finished).read_all()
    runs = [run for record in records for run in record.runs if run.curve in curves]
    assert len(runs) == 12
    for run in runs:
        [point] = [point for point in curves[run.curve] if point["labels"] == run.labels]
        for average in ("micro", "macro", "weighted"):
            expected = f1_score(gold, run.predictions.labels, average=average)
            assert point["metrics"][f"{average}_f1"][run.seed - 1] == pytest.approx(expected)


def test_a_killed_study_resumes_to_the_same_numbers(cli, toy, finished, tmp_path):
    command = ["crossover", toy, *FLAGS, "--out", tmp_path]
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER_THREE_JOBS, *command])
    assert killed.returncode == -signal.SIGKILL
    unfinished = cli("report", tmp_path)
    assert unfinished.status == 2 and "again resumes it" in unfinished.err
    damaged, *_ = sorted((tmp_path / "records").glob("*.json"))
    damaged.write_bytes(damaged.read_bytes()[:50])

    resumed = cli(*command)
    assert resumed.status == 0 and "Resuming: 2 of 6 jobs" in resumed.err
    assert findings(tmp_path) == findings(finished)
    assert (tmp_path / "curves.svg").read_bytes() == (finished / "curves.svg").read_bytes()
    assert str(boxwrench.load_results(tmp_path)).splitlines()[0] in resumed.out


def test_records_of_other_labels_are_not_resumed(cli, tmp_path):
    files = toy_files()
    command = ["crossover", tmp_path / "toy", *FLAGS, "--budgets=all", "--out", tmp_path / "out"]
    write_files(tmp_path / "toy", files)
    cli(*command)
    for row in files["valid.json"].values():
        row["label"] = (row["label"] + 1) % 3
    write_files(tmp_path / "toy", files)
    assert "Resuming" not in cli(*command).err
    assert findings(tmp_path / "out")["curves"]["supervised"][0]["mean"] < 0.3


def test_majority_vote_fits_the_weak_model_once_for_all_budgets_and_seeds(toy, monkeypatch):
    fit, rows = linear.fit_softmax, []

    def counted(kernel, targets, *others, **named):
        rows.append(len(targets))
        return fit(kernel, targets, *others, **named)

    def weak_fits(**study):
        rows.clear()
        boxwrench.crossover(toy, **study)
        return sum(count > 48 for count in rows)

    monkeypatch.setattr(linear, "fit_softmax", counted)
    assert weak_fits(**SMALL) == weak_fits(encoder="none", budgets=6, seeds=1, recipe="paper") > 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--seeds 0", "from 1 to 1,000"),
        ("--margin -1", "at least 0"),
        ("--margin nan", "at least 0"),
        ("--metric macro-f1", "Did you mean 'macro_f1'?"),
        ("--metric binary_f1", "has no metric"),
        ("--budgets 49", "more than the 48"),
        ("--budgets 6 --per-class 2", "not both"),
        ("--per-class 1/2", "whole numbers"),
        ("--budgets-from test", "cannot come from 'test'"),
        ("--label-model snorkle", "Did you mean 'snorkel'?"),
    ],
)
def test_a_wrong_setting_stops_before_anything_is_written(cli, toy, tmp_path, flags, message):
    done = cli("crossover", toy, *flags.split(), "--out", tmp_path / "out")
    assert done.status == 2 and message in done.err and not (tmp_path / "out").exists()


def test_youtube(data):
    results = boxwrench.crossover(data / "wrench/youtube", **SMALL, oracle=True)
    alone, largest, oracle = (
        results.references[name].score for name in ("label_model", "largest_class", "oracle")
    )
    assert (alone, largest) == pytest.approx((0.816, 132 / 250))
    supervised, weak = (results.curves[name][0].mean for name in ("supervised", "weak"))
    assert oracle > weak > alone and weak > supervised
    assert any("also in the training split" in warning for warning in results.warnings)


def test_numpy_settings_give_the_same_study(toy, finished, tmp_path):
    boxwrench.crossover(toy, **SMALL | {"seeds": np.int64(2)}, oracle=np.False_, out=tmp_path)
    assert findings(tmp_path) == findings(finished)


@pytest.mark.parametrize(
    "wrong", [{"seeds": "5"}, {"seeds": 2.5}, {"margin": None}, {"encoder": 1}]
)
def test_a_setting_of_the_wrong_type_is_named(toy, wrong):
    with pytest.raises(boxwrench.BoxwrenchError, match=f"wrong type.*{next(iter(wrong))}"):
        boxwrench.crossover(toy, **wrong)


def test_a_label_model_that_learns_from_labels_says_from_how_many(toy):
    results = boxwrench.crossover(toy, **SMALL, label_model="dawid-skene")
    assert results.references["label_model"].note == "with 48 clean labels"
