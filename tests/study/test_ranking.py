import numpy as np
import polars as pl
import pytest
from shop import messages
from toy_task import toy_files, write_files

import boxwrench
from boxwrench.benchmark.experiment_file import read_experiment
from boxwrench.bootstrap import Resampled
from boxwrench.label_models.registry import LABEL_MODELS
from boxwrench.report.ranking import rows
from boxwrench.rules.writing import write_rules
from boxwrench.study.ranking import TaskCurves, rank_curves

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")


@pytest.fixture(autouse=True)
def without_each_studys_figures(monkeypatch):
    monkeypatch.setattr("boxwrench.workflows.crossover.write_report", lambda *_: None)


def curve(means, noise=0.0):
    return Resampled(np.array(means), np.array(means) + np.zeros((4_000, 1)) + noise)


def test_scores_and_labels_saved_on_paper():
    base = {"Supervised": curve([0.4, 0.6, 0.8])}
    steady, early = curve([0.5, 0.7, 0.9]), curve([0.6, 0.6, 0.6])
    a = TaskCurves("a", [10, 40, 160], base | {"steady": steady, "early": early, "once": early})
    b = TaskCurves(
        "b", [100, 400, 1600], base | {"steady": steady, "early": curve([0.85, 0.6, 0.5])}
    )
    ranking = rank_curves([a, b])
    assert (ranking.opponent, ranking.unranked) == ("Supervised", ["once"])
    first, second, last = ranking.standings
    # Halfway from 10 to 40 on a log scale is 20; "early" needs 40 on a, and over 1,600 on b.
    assert (first.method, first.score[0], first.saved[0]) == (
        "steady",
        *map(pytest.approx, (0.7, 55)),
    )
    assert (second.difference[0], second.saved[0]) == pytest.approx((-0.075, (30 + 1500) / 2))
    assert (first.is_capped, second.is_capped, last.saved) == (False, True, [0, 0, 0])
    assert [row[4] for row in rows(ranking)[1:3]] == ["+55 (+55, +55)", "at least +765 (from +765)"]


def test_tasks_err_independently_and_methods_are_paired():
    noise = np.random.default_rng(0).normal(0, 0.02, (4_000, 1))
    curves = {"Supervised": curve([0.5, 0.5], noise), "better": curve([0.6, 0.6], noise)}
    best, other = rank_curves([TaskCurves(name, [10, 40], curves) for name in "abcd"]).standings
    half = 1.96 * 0.02 / np.sqrt(4)
    assert best.score == pytest.approx([0.6, 0.6 - half, 0.6 + half], abs=0.002)
    assert other.difference == pytest.approx([-0.1] * 3)


def test_an_entrant_is_ranked_by_the_scores_of_its_studies_on_equal_labels(cli, tmp_path):
    write_files(tmp_path / "toy", toy_files())
    (tmp_path / "board.toml").write_text(
        'rank = true\nfigure = false\n[[study]]\ntask = ["toy", "example", "amazon31"]\n'
        'budgets = [12, 48]\nrecipe = "auto"\ncurves = ["semi_supervised", "auto"]'
    )
    out, small = tmp_path / "out", ("--encoder", "none", "--seeds", 2)
    entrant = ("--end-model", "sklearn.naive_bayes:BernoulliNB")
    done = cli("reproduce", tmp_path / "board.toml", "--out", out, *small, *entrant)
    assert done.status == 0
    ranking = pl.read_csv(out / "board" / "ranking.csv")
    means = pl.read_csv(out / "board" / "table.csv").drop_nulls("labels")
    means = means.group_by("curve").agg(pl.mean("mean")).sort("mean", descending=True)
    assert ranking["score"].to_list() == pytest.approx(means["mean"].to_list(), abs=1e-5)
    assert "CFT, sklearn.naive_bayes:BernoulliNB" in ranking["method"]
    assert "Not run: amazon31." in done.out
    for text in (done.out, *((out / "board" / f).read_text() for f in ("index.html", "table.tex"))):
        assert "Labels saved" in text


def test_no_ranked_method_gets_the_rows_that_were_read_to_write_the_rules(tmp_path):
    toy = write_files(tmp_path / "toy", toy_files())
    rules = boxwrench.suggest(toy, encoder="none").rules
    assert rules.development
    (tmp_path / "rules.toml").write_text(write_rules(rules))
    study = {"task": str(toy), "rules": str(tmp_path / "rules.toml"), "budgets": [12], "seeds": 1}
    boxwrench.reproduce({"rank": True, "study": [study]}, encoder="none", out=tmp_path / "out")
    [results] = tmp_path.glob("out/studies/*/results.json")
    assert '"development_labels": 0' in results.read_text()


def test_a_project_with_chosen_labels_is_not_ranked(tmp_path):
    table = messages(300, labelled=300).unique("text", maintain_order=True)
    rules = [{"label": "delivery", "words": "parcel"}]
    boxwrench.init(table[["text"]], out=tmp_path / "p", classes=set(table["label"]), rules=rules)
    boxwrench.Project(tmp_path / "p").add(table[:80].select("text", "label"), drawn="random")
    boxwrench.Project(tmp_path / "p").add(table[80:90].select("text", "label"))
    study = {"task": str(tmp_path / "p"), "encoder": "none", "budgets": [10], "seeds": 1}
    boxwrench.reproduce({"name": "mine", "rank": True, "study": [study]}, out=tmp_path / "out")
    assert "has 10 chosen labels" in (tmp_path / "out" / "mine" / "experiment.json").read_text()


def test_a_task_without_the_opponent_is_left_out_and_a_named_study_can_be_the_opponent():
    level = curve([0.5, 0.6])
    whole = TaskCurves("a", [10, 40], {"CFT, one": level, "Supervised, one": level})
    ranking = rank_curves([whole, TaskCurves("b", [10, 40], {"CFT, one": level})])
    assert (ranking.tasks, ranking.opponent) == (["a"], "Supervised, one")


@pytest.mark.parametrize(
    ("rank", "study", "entrant", "message"),
    [
        (False, {}, {"recipe": "mine:Mine"}, "Run `leaderboard`"),
        (True, {"curves": ["cft"]}, {}, "Add semi_supervised or supervised"),
        (True, {"metric": ["accuracy", "macro_f1"]}, {}, "the studies of example differ"),
    ],
)
def test_what_cannot_be_ranked_is_refused_before_it_runs(rank, study, entrant, message):
    experiment = {"rank": rank, "study": [{"task": "example"} | study]}
    with pytest.raises(boxwrench.BoxwrenchError, match=message):
        boxwrench.reproduce(experiment, dry_run=True, **entrant)


def test_the_leaderboard_has_every_label_model_on_every_task():
    studies = read_experiment("leaderboard").studies
    entered = {(study.task, study.label_model) for study in studies if "cft" in study.curves}
    assert entered == {(study.task, model) for study in studies for model in LABEL_MODELS}
