"""Each command, on a table with several classes a row."""

import json

import polars as pl
import pytest
from sklearn.metrics import f1_score
from tickets import CLASSES, RULES, WORDS, as_matrix, tickets

from boxwrench.rules import load_rules, write_rules

READ = ("t.csv", "--multi-label")
FIT = (*READ, "--rules", "rules.toml", "--encoder", "none")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = tickets(80, seed=1).with_columns(split=pl.lit("test"))
    pl.concat([tickets(160, 40), test], how="diagonal").write_csv("t.csv")
    (tmp_path / "rules.toml").write_text(write_rules(load_rules(RULES)))


def test_train_reports_the_score_of_what_predict_writes(cli):
    trained = cli("train", *FIT, "--metric", "macro_f1", "--out", "model")
    assert cli("predict", "model", "t.csv", "--out", "p.csv").status == 0
    test = pl.read_csv("p.csv").filter(split="test")
    predicted = as_matrix(test.select(label="prediction"))
    score = f1_score(as_matrix(test), predicted, average="macro")
    assert score > 0.9
    assert f"test: macro-F1 {score:.3f}" in trained.out


def test_a_study_is_scored_by_micro_f1_and_reported(cli, tmp_path):
    assert cli("crossover", *FIT, "--budgets", "10,40", "--seeds", "2", "--out", "s").status == 0
    results = json.loads((tmp_path / "s" / "results.json").read_text())
    assert results["metric"] == "micro_f1"
    few, more = (point["mean"] for point in results["curves"]["supervised"])
    assert few < more
    assert few < results["curves"]["auto"][0]["mean"]
    assert cli("report", "s").status == 0
    page = (tmp_path / "s" / "report.html").read_text()
    assert "micro-F1" in page
    assert "uncovered rows are guessed" not in page  # as the analysis of one class a row has it


def test_suggested_rules_are_for_several_classes(cli):
    assert cli("suggest", *READ, "--encoder", "none", "--out", "new.toml").status == 0
    rules = load_rules("new.toml")
    assert (rules.kind, sorted(rules.class_names)) == ("multi_label", CLASSES)
    assert cli("label", "t.csv", "--rules", "new.toml", "--out", "l.csv").status == 0
    test = pl.read_csv("l.csv").filter(split="test")
    assert (test["weak_label"].fill_null("(none)") == test["label"]).mean() > 0.8


def test_a_sheet_takes_several_classes_a_row(cli):
    assert cli("sample", *READ, "--size", "2", "--out", "sheet.csv").status == 0
    sheet = pl.read_csv("sheet.csv").with_columns(label=pl.Series(["login | billing", "(none)"]))
    sheet.write_csv("sheet.csv")
    assert cli("sample", *READ, "--merge", "sheet.csv", "--out", "m.csv").status == 0
    labels = dict(pl.read_csv("m.csv").select("text", "label").rows())
    assert [labels[text] for text in sheet["text"]] == ["billing|login", "(none)"]


def test_descriptions_teach_classes_whose_names_say_nothing(cli):
    described = {"name": ["a", "b", "c"], "description": list(map(" ".join, WORDS.values()))}
    pl.DataFrame(described).write_csv("classes.csv")
    tickets(100, 0).write_csv("t.csv")
    pl.DataFrame({"text": ["invoice charge, password locked"]}).write_csv("new.csv")
    cli("train", *READ, "--classes", "classes.csv", "--encoder", "none", "--out", "model")
    cli("predict", "model", "new.csv", "--out", "p.csv")
    assert pl.read_csv("p.csv")["prediction"].to_list() == ["a|c"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("train", "t.csv"), "--multi-label"),
        (("train", *FIT, "--metric", "accuracy"), "micro_f1"),
        (("train", "example", "--multi-label"), "cannot be read as"),
        (("export", *READ), "one class a row"),
    ],
)
def test_what_cannot_be_done_is_refused(cli, arguments, message):
    done = cli(*arguments, "--out", "out")
    assert done.status == 2
    assert message in done.err
