"""`train`, the estimator and a study fit the same model, whatever the order of rows and rules."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_task import CLASSES, toy_files

import boxwrench
from boxwrench.end_models.base import EndModelSettings
from boxwrench.end_models.featurizer import TextFeaturizer
from boxwrench.fitting import Labels, Workspace, encoded
from boxwrench.fitting.auto import Auto
from boxwrench.fitting.graph import Graph
from boxwrench.io import threads
from boxwrench.rules import Pattern, RuleSet
from boxwrench.study.records import RecordFolder
from boxwrench.task import Role, Rows
from boxwrench.votes import Votes

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.errors.BoxwrenchWarning")

NO_ENCODER = {"encoder": "none"}


@pytest.fixture(scope="module")
def table():
    """A pool without labels, 60 labels to train on, and 400 test rows."""
    files = toy_files(train=200, valid=60, test=400)
    rows = [
        {
            "text": row["data"]["text"],
            "label": None if split == "train" else CLASSES[row["label"]],
            "split": split,
        }
        for split in ("train", "valid", "test")
        for row in files[f"{split}.json"].values()
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


@pytest.fixture(scope="module")
def patterns(table):
    """Each class's four commonest words. They overlap, so the rules conflict."""
    words = table.drop_nulls().with_columns(pl.col("text").str.split(" ")).explode("text")
    counted = words.group_by("label", "text").len().sort("len", "text", descending=True)
    common = counted.group_by("label").head(4).sort("label", "text")
    return [Pattern(label=label, words=(word,)) for label, word, _ in common.iter_rows()]


def predicted(model, table):
    return model.predict(table.filter(split="test")["text"].to_list()).tolist()


@pytest.mark.parametrize("label_model", ["majority", "dawid-skene"])
@pytest.mark.parametrize("n_read", [0, 25])
def test_a_study_measures_the_model_that_train_saves(
    table, patterns, tmp_path, n_read, label_model
):
    read = Rows.from_texts(table.filter(split="valid")["text"][:n_read]).fingerprints()
    rules = RuleSet(tuple(patterns), development=tuple(read))
    options = {"label_model": label_model, **NO_ENCODER}
    results = boxwrench.crossover(
        table, rules=rules, out=tmp_path, budgets="all", seeds=1, recipe="auto", **options
    )
    runs = [run for record in RecordFolder(tmp_path).read_all()[1] for run in record.runs]
    studied = {run.curve: [CLASSES[label] for label in run.predictions.labels] for run in runs}

    with_rules = boxwrench.train(table, rules=rules, seed=1, **options)
    without = boxwrench.train(table, classes=CLASSES, seed=1, **options)
    assert predicted(with_rules, table) == studied["auto"]
    assert predicted(without, table) == studied["semi_supervised"]
    assert studied["auto"] != studied["semi_supervised"]
    known = table.filter(pl.col("split") != "test")
    estimator = boxwrench.WeakClassifier(rules, seed=1, **options)
    assert predicted(estimator.fit(known["text"], known["label"]), table) == studied["auto"]

    assert results.development_labels == n_read
    assert {"auto", "semi_supervised"} <= set(results.development_curves)
    assert not {"supervised", "weak", "cft"} & set(results.development_curves)
    tested = {score.method: score.value for score in with_rules.scores_}
    assert tested["test"] == pytest.approx(results.curves["auto"][0].mean)
    assert tested["test, without the rules"] == results.curves["semi_supervised"][0].mean


@pytest.mark.parametrize("options", [{}, {"recipe": "paper"}, {"label_model": "snorkel"}], ids=str)
@settings(max_examples=4)
@given(seed=st.integers(0, 2**31))
def test_the_order_of_rows_and_rules_changes_no_prediction(table, patterns, options, seed):
    # Some texts come twice, and some of those with another label.
    copies = table.filter(split="valid").head(8).with_columns(pl.col("label").reverse())
    rows = pl.concat([table.filter(pl.col("split") != "test"), copies, table.head(10)])
    read = tuple(Rows.from_texts(copies["text"][4:]).fingerprints())
    texts = table.filter(split="test")["text"]

    def probabilities(rows, patterns):
        rules = RuleSet(tuple(patterns), development=read)
        model = boxwrench.WeakClassifier(rules, **options, **NO_ENCODER)
        return model.fit(rows["text"], rows["label"]).predict_proba(texts)

    random = np.random.default_rng(seed)
    shuffled = [patterns[place] for place in random.permutation(len(patterns))]
    found = probabilities(rows[random.permutation(len(rows))], shuffled)
    np.testing.assert_allclose(found, probabilities(rows, patterns), atol=1e-6)


def test_the_order_of_rows_changes_no_score_of_a_study(table, patterns):
    def curves(rows):
        options = {"budgets": [12], "seeds": 2, "recipe": "auto", **NO_ENCODER}
        results = boxwrench.crossover(rows, rules=RuleSet(tuple(patterns)), **options)
        return {name: points[0].scores for name, points in results.curves.items()}

    assert curves(table.reverse()) == curves(table)


def test_fitting_again_encodes_nothing_and_builds_no_graph(table, patterns, monkeypatch):
    task = boxwrench.load_task(table, rules=RuleSet(tuple(patterns)))
    workspace, rows = Workspace.of(task, EndModelSettings(**NO_ENCODER)), task.rows_with(Role.VALID)
    first = Auto().fit(workspace, Labels.of(task, rows[:6]), 0)
    for owner, name in ((TextFeaturizer, "fit"), (TextFeaturizer, "transform"), (Graph, "of")):
        monkeypatch.setattr(owner, name, lambda *_, name=name: pytest.fail(f"{name} ran again"))
    other_votes = RuleSet(tuple(patterns[::2])).apply(task.whole.rows, task.classes)
    for changed in (workspace, workspace.with_votes(other_votes), workspace.without_rules()):
        again = Auto().fit(changed, Labels.of(task, rows), 0)
        assert not np.allclose(again.predict_proba(rows), first.predict_proba(rows))
        assert len(again.out_of_fold().labels) == len(rows)


@pytest.fixture
def large(monkeypatch):
    """The pool of 200 rows counts as large: 30 are read at random, and up to 20 for their votes."""
    monkeypatch.setattr(encoded, "_FEWEST_READ", 50)
    monkeypatch.setattr(encoded, "_MOST_READ", 50)


@pytest.mark.parametrize("is_large", [False, True])
def test_a_refit_is_a_fresh_fit_on_any_number_of_cores(
    table, patterns, monkeypatch, request, is_large
):
    if is_large:
        request.getfixturevalue("large")

    def workspace_of(patterns):
        task = boxwrench.load_task(table, rules=RuleSet(tuple(patterns)))
        return task, Workspace.of(task, EndModelSettings(**NO_ENCODER))

    def model(workspace, n_labels, cores):
        monkeypatch.setattr(threads, "usable_cores", lambda: cores)
        labels = Labels.of(task, task.rows_with(Role.VALID)[:n_labels])
        fitted = Auto().fit(workspace, labels, 0).classifier
        return fitted.weights, fitted.bias, fitted.inverse_temperature

    task, live = workspace_of(patterns)
    for rules, n_labels in [(patterns, 20), (patterns, 45), (patterns[2:], 45), (patterns, 20)]:
        fresh = workspace_of(rules)[1]
        np.testing.assert_equal(
            model(live.with_votes(fresh.votes), n_labels, cores=3), model(fresh, n_labels, cores=1)
        )


def test_labelling_rows_of_a_large_pool_needs_no_new_workspace(table, patterns, large):
    task = boxwrench.load_task(table, rules=RuleSet(tuple(patterns)))
    rows = task.rows_with(Role.POOL)[:20]
    labels = Labels.of_classes(rows, np.arange(20) % len(CLASSES))
    live, fresh = (
        Auto().fit(Workspace.of(each, EndModelSettings(**NO_ENCODER)), labels, 0).classifier
        for each in (task, task.granting(Role.VALID, rows))
    )
    np.testing.assert_array_equal(live.weights, fresh.weights)


def test_of_a_large_pool_train_encodes_a_part_and_a_study_agrees(
    table, patterns, large, monkeypatch
):
    seen, transform = set(), TextFeaturizer.transform
    monkeypatch.setattr(
        TextFeaturizer,
        "transform",
        lambda own, rows: seen.update(rows.texts) or transform(own, rows),
    )
    rules, pool = RuleSet(tuple(patterns)), set(table.filter(split="train")["text"])
    model = boxwrench.train(table, rules=rules, seed=1, **NO_ENCODER)
    assert 30 < len(seen & pool) <= 50
    results = boxwrench.crossover(table, rules=rules, budgets="all", seeds=1, **NO_ENCODER)
    assert pool <= seen
    tested = {score.method: score.value for score in model.scores_}
    assert tested["test"] == pytest.approx(results.curves["auto"][0].mean)
    assert tested["test, without the rules"] == results.curves["semi_supervised"][0].mean


def test_a_rare_rule_is_read_in_full_and_the_weights_undo_the_choice():
    random, pool, rates = np.random.default_rng(0), np.arange(100_000), [0.5, 0.05, 0.0002]
    fires = random.random((len(pool), 3)) < rates
    rows, weights = encoded._reading(pool, Votes.from_dense(np.where(fires, range(3), -1)), 3_000)
    assert 4_900 < len(rows) <= 5_000
    assert (rows[:3_000] == pool[:3_000]).all()
    assert fires[rows, 2].sum() == fires[:, 2].sum()
    np.testing.assert_allclose(weights @ fires[rows] / 3_000, fires.mean(axis=0), rtol=0.05)


PREDICT = """
import sys
import boxwrench
from boxwrench.cli import main

folder, table, out = sys.argv[1:]
boxwrench.load_model(folder).predict(["a text"])
try:
    main(["predict", folder, table, "--out", out])
except SystemExit as stopped:
    assert not stopped.code
print(*sorted(sys.modules))
"""


@pytest.mark.parametrize("kind", ["classification", "tagging"])
def test_predicting_imports_nothing_that_only_training_needs(table, patterns, tmp_path, kind):
    texts = table.select("text").head(100)
    rules = RuleSet(tuple(patterns), kind=kind)
    boxwrench.train(texts, rules=rules, out=tmp_path / "model", **NO_ENCODER)
    texts.write_csv(tmp_path / "texts.csv")
    paths = [tmp_path / name for name in ("model", "texts.csv", "predicted.jsonl")]
    command = [sys.executable, "-c", PREDICT, *paths]
    imported = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    packages = {name.split(".")[1] for name in imported if name.startswith("boxwrench.")}
    assert "model" in packages
    assert not packages & {"fitting", "study", "services", "label_models", "loading"}
