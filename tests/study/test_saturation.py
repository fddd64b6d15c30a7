import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_ind

import boxwrench
from boxwrench.errors import BoxwrenchError
from boxwrench.study.results import Point
from boxwrench.study.saturation import bisect, judge, p_of_lead


def point(scores, labels=1):
    return Point(labels=labels, mean=np.mean(scores), std=np.std(scores), scores=scores)


def test_the_p_value_is_welchs():
    ahead, behind = [0.90, 0.91, 0.93], [0.85, 0.91, 0.88, 0.86]
    expected = ttest_ind(ahead, behind, equal_var=False, alternative="greater").pvalue
    assert p_of_lead(ahead, behind) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scores", "by_welch", "by_margin"),
    [
        ([0.60, 0.95, 0.85], True, False),
        ([0.897, 0.898, 0.897], False, True),
        ([0.9] * 3, True, True),
        ([0.8] * 3, False, False),
    ],
)
def test_noise_passes_only_the_papers_test(scores, by_welch, by_margin):
    oracle = point([0.9] * 3)
    assert judge(point(scores), oracle, "welch", 0.01).matches == by_welch
    assert judge(point(scores), oracle, "margin", 0.01).matches == by_margin


def test_five_bisections_close_in_on_the_threshold():
    def trial_at(size):
        return judge(point([float(size >= 100)] * 2, size), point([1, 1]), "margin", 0.01)

    assert [trial.labels for trial in bisect(320, trial_at)] == [160, 80, 120, 100, 90]


@pytest.fixture
def easy():
    """A table without rules, whose four classes a few labels teach."""
    words = ["apple", "brick", "cloud", "drum"] * 100
    splits = ["train"] * 320 + ["valid"] * 40 + ["test"] * 40
    texts = [f"{word} {number}" for number, word in enumerate(words)]
    return pl.DataFrame({"text": texts, "label": words, "split": splits})


def test_the_command_finds_that_few_labels_do_and_resumes(cli, easy, tmp_path):
    easy.write_csv(tmp_path / "easy.csv")
    command = ("saturation", tmp_path / "easy.csv", "--encoder", "none", "--seeds", 2)
    first = cli(*command, "--out", tmp_path)
    found = json.loads((tmp_path / "saturation.json").read_text())
    assert found["oracle"]["labels"] == 320 and found["labels"] <= 40
    assert f"{found['labels']} gold labels" in first.out
    again = cli(*command, "--out", tmp_path)
    assert again.out == first.out and "Training" in first.err and "Training" not in again.err


def test_it_needs_gold_labels_and_two_seeds(easy):
    hidden = easy.with_columns(label=pl.when(pl.col("split") != "train").then("label"))
    with pytest.raises(BoxwrenchError, match="needs gold training labels"):
        boxwrench.saturation(hidden, encoder="none")
    with pytest.raises(BoxwrenchError, match="two or more"):
        boxwrench.saturation(easy, seeds=1)
