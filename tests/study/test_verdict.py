"""The verdict: its sentences for given estimates, and whole studies whose answer is known."""

import re
from pathlib import Path

import numpy as np
import pytest
from toy_task import toy_files, write_files

import boxwrench
from boxwrench.study.crossover import estimate_crossover
from boxwrench.study.results import Gain, Lead, Worth

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")

STORED = Path(__file__).parents[1] / "stored" / "0.1.0" / "study"
GAIN, LITTLE, NONE = (0.08, 0.04, 0.12), (0.012, 0.002, 0.022), (0.005, -0.012, 0.022)
LOSS, WIDE = (-0.04, -0.06, -0.02), (0.02, -0.08, 0.12)


def results_with(*gains, test_rows=500, coverage=0.9):
    results = boxwrench.load_results(STORED)
    results.task.rows["test"], results.task.coverage = test_rows, coverage
    points = [
        Gain(labels=b, gain=gain, gain_low=low, gain_high=high, saved=None, low=0, high=None)
        for b, (gain, low, high) in zip(results.budgets, gains, strict=True)
    ]
    results.worth = Worth(
        curve="auto", opponent="semi_supervised", development_labels=0, points=points
    )
    for name in ("auto", "semi_supervised"):
        results.curves[name][-1].scores = [0.5, 0.5]
    return results


@pytest.mark.parametrize(
    ("few", "top", "answer", "advice"),
    [
        (GAIN, GAIN, "add 8.0 points of accuracy (95% interval: +4.0 to +12.0)", "keep them."),
        (GAIN, LITTLE, "add little, 1.2 points", "keep them."),
        (GAIN, NONE, "these data can show, and at most 2.2 points", "a head start"),
        (NONE, NONE, "add nothing to accuracy", "labels instead."),
        (GAIN, LOSS, "do harm", "train without them"),
        (LOSS, NONE, "add nothing to accuracy", "train without them"),
        (NONE, WIDE, "cannot tell", "label about 2,600 more rows"),
    ],
)
def test_the_answer_and_the_advice_follow_the_interval(few, top, answer, advice):
    first, _, last, paper = str(results_with(few, top)).splitlines()
    assert answer in first and advice in last and paper.startswith("The paper's crossover")


def test_the_advice_names_what_is_lacking():
    assert "cannot tell" in str(results_with(NONE, NONE, test_rows=20))
    assert "cover only 30% of the pool" in str(results_with(NONE, NONE, coverage=0.3))
    results = results_with(NONE, WIDE)
    results.curves["auto"][-1].scores = [0.5, 0.54]
    assert "more --seeds" in str(results)


@pytest.mark.parametrize(
    ("macro", "said", "kept"),
    [((0.07, 0.02, 0.12), "They matter", True), ((0.07, -0.02, 0.16), "They may matter", False)],
)
def test_a_gain_that_accuracy_hides_is_given_with_its_classes(macro, said, kept):
    results = results_with(NONE, NONE)
    results.class_support = {"common": 400, "rare": 20, "rare too": 20}
    mean, low, high = macro
    results.worth.macro_f1 = [
        Lead(labels=b, mean=mean, low=low, high=high) for b in results.budgets
    ]
    for name, class_f1 in (("auto", [0.9, 0.5, 0.3]), ("semi_supervised", [0.9, 0.29, 0.3])):
        for point in results.curves[name]:
            point.class_f1 = class_f1
    first, _, rare, advice, _ = str(results).splitlines()
    assert "estimate: +0.5" in first and rare.startswith(said) and "7.0 points" in rare
    assert re.findall("'(.+?)'", rare) == ["rare"] and ("keep them" in advice) == kept


def test_a_crossover_has_no_lower_bound_unless_some_lead_is_significant():
    # Each budget is ahead in four replicates of five, so nearly every replicate has one that is.
    replicates = np.random.default_rng(0).normal(0.05, 0.05, (1000, 5))
    found = estimate_crossover([10, 20, 40, 80, 160], [0.05] * 5, 0.01, replicates, 500)
    assert (found.status, found.low, found.significant_up_to) == ("inconclusive", None, None)


def test_rules_gain_where_they_alone_know_the_classes_and_not_once_shuffled(tmp_path):
    def study(name, files):
        task = write_files(tmp_path / name, files)
        return boxwrench.crossover(task, encoder="none", budgets=[2, 12], seeds=4)

    files = toy_files(classes=("1", "2", "3"))
    results = study("right", files)
    few = results.worth.points[0]
    ours, theirs = (results.curves[name][0].mean for name in ("auto", "semi_supervised"))
    assert few.gain == pytest.approx(ours - theirs) and few.gain_low > 0 and few.low > 0
    assert f"add {100 * few.gain:.1f} points" in str(results)

    for name in ("train.json", "valid.json", "test.json"):
        for row in files[name].values():
            row["weak_labels"] = [
                vote if vote < 0 else (vote + 1) % 3 for vote in row["weak_labels"]
            ]
    results = study("shuffled", files)
    assert all(point.gain_low <= 0 for point in results.worth.points)
    assert "keep them" not in str(results)
