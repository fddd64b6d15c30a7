"""A method that runs elsewhere: its rows go out, and its predictions come back."""

import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from toy_task import CLASSES, toy_files, write_files

import boxwrench
from boxwrench import BoxwrenchError

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")

SMALL = {"encoder": "none", "budgets": [9, 24], "seeds": 2}


def bayes(texts, labels):
    return make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels)


class Bayes:
    def fit(self, workspace, labels, seed):
        model = bayes(workspace.texts(labels.rows), labels.values)
        return lambda rows: model.predict(workspace.texts(rows))


def run_elsewhere(folder):
    rows = pl.read_ndjson(folder / "rows.jsonl", infer_schema_length=None)
    assert rows.columns == ["row", "text", "votes", "pool", "test_fold"]
    budgets, answers = pl.read_ndjson(folder / "budgets.jsonl").join(rows, on="row"), []
    for (seed, budget, fold), clean in budgets.group_by("seed", "budget", "fold"):
        assert len(clean) == budget and fold not in clean["test_fold"]
        test = rows.filter(test_fold=fold)
        predicted = bayes(clean["text"], clean["label"]).predict(test["text"])
        answers.append(test.select("row", seed=seed, budget=budget, prediction=predicted))
    return pl.concat(answers).sort("row", "seed", "budget")


@pytest.mark.parametrize("cross_validated", [False, True])
def test_it_scores_as_the_same_method_does_as_a_recipe(tmp_path, cross_validated):
    task, rules = write_files(tmp_path / "task", toy_files()), None
    if cross_validated:
        rows = list(toy_files()["train.json"].values())
        texts, labels = [row["data"]["text"] for row in rows], [CLASSES[r["label"]] for r in rows]
        task = pl.DataFrame({"text": texts, "label": labels[:60] + [None] * 90})
        rules = [{"label": labels[at], "words": texts[at].split()} for at in range(60, 70)]
    options = SMALL | {"rules": rules, "out": tmp_path / "study"}
    boxwrench.crossover(task, recipe="paper", write_rows=tmp_path / "rows", **options)
    run_elsewhere(tmp_path / "rows").write_csv(file := tmp_path / "mine.csv")
    results = boxwrench.crossover(task, recipe=["paper", Bayes], predictions=file, **options)
    assert bool(results.task.folds) == cross_validated
    assert results.curves["mine"] == results.curves["Bayes"] != results.curves["supervised"]
    differences = {method.curve: method.differences for method in results.methods}
    assert differences["mine"] == differences["Bayes"]
    (tmp_path / "study/results.json").unlink()
    assert boxwrench.load_results(tmp_path / "study").curves == results.curves


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")
    task = write_files(folder / "task", toy_files())
    boxwrench.crossover(task, recipe="paper", write_rows=folder / "rows", **SMALL)
    return task, run_elsewhere(folder / "rows")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[1:], "no prediction for seed 1, budget 9 and row 198"),
        (lambda t: pl.concat([t, t[:1]]), "row 482: this seed, budget and row came before"),
        (lambda t: t.with_columns(pl.col("row") - 198), "row 2: 0 is not a test row"),
        (lambda t: t.with_columns(prediction=1), "'1' is not the name of a class"),
        (lambda t: t.with_columns(prediction=None), "'' is not the name of a class"),
        (lambda t: t.with_columns(seed=0.5), "must be whole numbers"),
        (lambda t: t.drop("budget"), "has no column 'budget'"),
    ],
)
def test_a_table_that_does_not_fit_the_study_is_refused(written, tmp_path, change, message):
    task, table = written
    change(table).write_csv(tmp_path / "mine.csv")
    with pytest.raises(BoxwrenchError, match=f"mine.csv.*{message}"):
        boxwrench.crossover(task, predictions=tmp_path / "mine.csv", **SMALL)


def test_rows_are_not_written_over_other_files(written, tmp_path):
    (tmp_path / "rows.jsonl").write_text("mine")
    with pytest.raises(BoxwrenchError, match=r"holds 'rows\.jsonl'"):
        boxwrench.crossover(written[0], write_rows=tmp_path, **SMALL)
