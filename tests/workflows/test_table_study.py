"""The crossover study on a user's own table, with few labels."""

import json
import re

import polars as pl
import pytest
from shop import RULES, messages

import boxwrench
from boxwrench import BoxwrenchWarning
from boxwrench.rules import write_rules

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")


def study(table, rules=RULES, **options):
    options = {"budgets": [3, 24], "seeds": 1, "encoder": "none"} | options
    return boxwrench.crossover(table, rules=rules, **options)


def test_development_labels_are_charged_to_the_rules(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.toml").write_text(write_rules(boxwrench.load_rules(RULES)))
    table, answers = messages(200, labelled=60), messages(200)
    sheet = boxwrench.sample(table, rules="r.toml", size=45).drop("label").join(answers, on="text")
    boxwrench.merge(table, sheet, out="t.csv")
    printed = cli(
        "crossover", "t.csv", "--rules=r.toml", "--budgets=2,8", "--seeds=1", "--encoder=none"
    )
    results = json.loads((tmp_path / "runs" / "t" / "results.json").read_bytes())
    assert (results["development_labels"], results["task"]["folds"]) == (45, 5)
    assert results["task"]["rows"]["test"] == 60
    # Two labels cannot name three classes. With the development rows, they are 47.
    assert results["curves"]["supervised"][0]["mean"] < 0.8
    assert results["curves"]["supervised_equal_cost"][0]["mean"] > 0.9
    assert results["crossover_equal_cost"]["status"] != results["crossover"]["status"]
    assert results["worth"]["development_labels"] == 45 and "from 45 more labels" in printed.out
    assert results["curves"]["semi_supervised"][0]["mean"] > 0.9


def test_cross_validation_never_scores_a_row_that_it_trained_on():
    noise = messages(40).with_columns(pl.col("label").shuffle(0))
    results = study(pl.concat([noise, noise, messages(60, labelled=0, seed=1)]), budgets="all")
    assert max(curve[0].mean for curve in results.curves.values()) < 0.55


def test_an_inconclusive_study_says_how_many_more_labels_it_needs(cli, tmp_path):
    noise = messages(90, labelled=20).with_columns(pl.col("label").shuffle(0))
    found = study(noise, budgets=[4, 16], out=tmp_path).crossover
    assert found.status == "inconclusive" and found.more_test_labels > 5
    printed = " ".join(cli("report", tmp_path).out.split())
    assert "cannot tell" in printed and re.search(r"label about [\d,]+ more rows", printed)


def test_labels_that_were_picked_by_a_search_are_noticed():
    table = messages(240).with_columns(
        label=pl.when(pl.col("text").str.contains("invoice|courier")).then("label")
    )
    with pytest.warns(BoxwrenchWarning, match="not look like a random sample"):
        study(table, budgets=[6])
