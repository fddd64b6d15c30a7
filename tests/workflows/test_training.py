"""`train` and `predict`, and the folder between them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binomtest
from shop import CLASSES, RULES, messages

import boxwrench
from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.io.tables import read_table, write_table
from boxwrench.rules import write_rules

NEW = messages(60, seed=1)


def train(table, rules=RULES, **options):
    return boxwrench.train(table, rules=rules, encoder="none", **options)


def accuracy(model, rows=NEW):
    return (boxwrench.predict(model, rows)["prediction"] == rows["label"]).mean()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    return train(messages(200, labelled=30), out=folder), folder


@pytest.fixture
def folder(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NEW.write_csv("new.csv")
    return Path(shutil.copytree(trained[1], "model"))


def test_rules_alone_teach_words_that_no_rule_has():
    model = train(messages(200, labelled=0))
    uncovered = NEW.filter(boxwrench.label(NEW, rules=RULES)["rules_fired"].is_null())
    assert len(uncovered) > 10 and accuracy(model, uncovered) > 0.9
    assert model.scores_ == []


def test_labels_alone_are_enough():
    assert accuracy(train(messages(60), rules=None)) > 0.9


def test_a_class_may_have_only_labels_or_only_rules():
    table = messages(200, labelled=45).with_columns(pl.col("label").replace(CLASSES[0], None))
    assert accuracy(train(table, rules=RULES[:2])) > 0.9


def test_test_labels_score_the_model_and_do_not_change_it():
    table = messages(150, labelled=60).with_columns(
        split=pl.when(pl.row_index() < 30).then(pl.lit("test"))
    )
    rotated = pl.col("label").replace(CLASSES, [*CLASSES[1:], CLASSES[0]])
    spoiled = table.with_columns(
        label=pl.when(pl.col("split") == "test").then(rotated).otherwise("label")
    )
    honest, fooled = train(table), train(spoiled)
    assert np.array_equal(honest.predict_proba(NEW), fooled.predict_proba(NEW))
    assert [(s.method, s.rows) for s in honest.scores_] == [
        (method + suffix, 30)
        for suffix in ("", ", without the rules")
        for method in ("cross-validated", "test")
    ]
    assert honest.scores_[1].value == pytest.approx(accuracy(honest, table.head(30)))
    assert fooled.scores_[1].value < 0.2


@pytest.mark.parametrize("label_model", ["majority", "weighted"])
def test_random_labels_score_as_chance_even_with_copies_of_each_row(label_model):
    noise = messages(45).with_columns(pl.col("label").shuffle(0))
    table = pl.concat([noise, noise, messages(60, labelled=0, seed=2)])
    score, _ = train(table, label_model=label_model).scores_
    assert score.low < score.value < min(score.high, 0.55)


def test_a_perfect_score_on_few_rows_is_not_certain(trained):
    score, _ = trained[0].scores_
    reference = binomtest(30, 30).proportion_ci(method="wilson")
    assert (score.value, score.low, score.high) == pytest.approx((1, *reference))


def test_a_saved_model_gives_what_it_gave_before(trained):
    model, folder = trained
    loaded = boxwrench.load_model(folder)
    assert np.array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    assert loaded.scores_ == model.scores_
    assert boxwrench.predict(folder, NEW).equals(boxwrench.predict(model, NEW))


def test_the_folder_holds_only_its_card_json_and_plain_arrays(trained):
    for file in trained[1].iterdir():
        if file.suffix == ".json":
            assert json.loads(file.read_bytes())
        elif file.name != "README.md":
            with np.load(file, allow_pickle=False) as arrays:
                assert all(array.dtype.kind in "fib" for array in arrays.values())


def test_a_prediction_depends_on_its_row_alone(trained):
    frame = pd.DataFrame({"text": [*NEW["text"][:5], "", None]}, index=[9, 2, 0, 1, 5, 4, 3])
    together = boxwrench.predict(trained[0], frame)
    alone = pd.concat(boxwrench.predict(trained[0], frame.loc[[i]]) for i in frame.index)
    pd.testing.assert_frame_equal(together, alone)
    assert together["confidence"].between(0.333, 1).all()


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_from_a_spreadsheet_to_predictions(cli, tmp_path, monkeypatch, ending):
    monkeypatch.chdir(tmp_path)
    names = dict(zip(CLASSES, ["007", "NA", "no"], strict=True))

    def tickets(rows):
        queue = pl.col("label").replace(names)
        return rows.select(Subject=pl.lit("=Help"), Body="text", Queue=queue)

    write_table(tickets(messages(120, labelled=20)), f"old.{ending}")
    write_table(tickets(NEW).select("Body", "Subject"), f"new.{ending}")
    rules = [rule | {"label": names[rule["label"]]} for rule in RULES]
    Path("r.toml").write_text(write_rules(boxwrench.load_rules(rules)))
    options = "--text-column Subject --text-column Body --label-column Queue --encoder none"
    printed = cli(*f"train old.{ending} --rules r.toml --out m {options}".split()).out
    assert "20 clean labels, and 3 rules over a pool of 100 rows" in printed
    assert "cross-validated: accuracy" in printed
    assert "60 rows" in cli("predict", "m", f"new.{ending}", "--out", f"out.{ending}").out
    written = read_table(f"out.{ending}").frame
    assert written.columns == ["Body", "Subject", "prediction", "confidence"]
    assert (written["prediction"] == tickets(NEW)["Queue"]).mean() > 0.9


def test_a_relation_model_tells_apart_pairs_in_one_sentence():
    def pairs(numbers):
        rows = [
            (f"a{n} blocks b{n} while c{n} boosts d{n}", f"{one}{n}", f"{two}{n}", label)
            for n in numbers
            for one, two, label in (("a", "b", "down"), ("c", "d", "up"))
        ]
        return pl.DataFrame(rows, ["text", "entity1", "entity2", "label"], orient="row")

    rules = [{"label": "down", "between": "blocks"}, {"label": "up", "between": "boosts"}]
    model = train(pairs(range(20)).drop("label"), rules)
    assert accuracy(model, pairs(range(20, 25))) == 1
    with pytest.raises(BoxwrenchError, match="needs the columns entity1 and entity2"):
        boxwrench.predict(model, NEW)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (None, "no labels, and no rules were given"),
        ([{"label": "a", "words": "zebra"}], "no labels, and no rule fires"),
        (RULES[:1], "only the class 'billing'.*default"),
    ],
)
def test_too_little_to_learn_from_leaves_no_model(tmp_path, rules, message):
    with pytest.raises(BoxwrenchError, match=message):
        train(messages(30, labelled=0), rules, out=tmp_path / "model")
    assert not any(tmp_path.iterdir())


def test_a_class_that_nothing_teaches_is_named():
    with pytest.warns(BoxwrenchWarning, match="teaches 'safari'"):
        train(messages(30, labelled=0), [*RULES, {"label": "safari", "words": "zebra"}])


def test_only_an_earlier_model_is_replaced(folder):
    train(messages(30, labelled=0), RULES[:2], out=folder)
    assert len(boxwrench.load_model(folder).classes_) == 2
    (folder / "notes.txt").write_text("mine")
    for out, message in [(folder, "holds 'notes.txt'"), ("new.csv", "a file"), (".", "holds")]:
        with pytest.raises(BoxwrenchError, match=message):
            train("new.csv", out=out)
    assert (folder / "notes.txt").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("new.csv new.csv --out out.csv", "not a model"),
        ("model gone.csv --out out.csv", "does not exist"),
        ("model new.csv --out out.csv --text-column body", "Its columns are 'text', 'label'"),
        ("model new.csv --out new.csv", "would replace the input"),
        ("model new.csv --out model/features.json", "would replace the input"),
    ],
)
def test_a_mistake_leaves_no_predictions(cli, folder, arguments, message):
    finished = cli("predict", *arguments.split())
    assert finished.status == 2 and message in finished.err
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("name", ["model.json", "features.json", "linear.npz", "evidence.npz"])
@pytest.mark.parametrize("damage", ["missing", "empty", "cut short", "from another model"])
def test_a_damaged_model_is_named(cli, folder, name, damage):
    file, content = folder / name, (folder / name).read_bytes()
    if damage == "missing":
        file.unlink()
    elif damage == "from another model":
        train(messages(9, labelled=0), RULES[:2], out="other")
        shutil.copy(Path("other", name), file)
    else:
        file.write_bytes(content[: len(content) // 2 if damage == "cut short" else 0])
    finished = cli("predict", folder, "new.csv", "--out", "out.csv")
    assert finished.status == 2 and "model" in finished.err


def test_a_model_from_a_later_release_asks_for_an_upgrade(folder):
    (folder / "model.json").write_text('{"format": 3}')
    with pytest.raises(BoxwrenchError, match=r"(?i)upgrade"):
        boxwrench.load_model(folder)


def test_sharing_the_work_between_threads_changes_nothing(trained, monkeypatch):
    monkeypatch.setattr("boxwrench.end_models.features._WORTH_A_THREAD", 0)
    threaded = train(messages(200, labelled=30))
    assert np.array_equal(threaded.predict_proba(NEW), trained[0].predict_proba(NEW))


@pytest.mark.parametrize("recipe", ["auto", "paper"])
def test_labels_that_pass_over_a_class_do_not_unteach_it(recipe):
    table = messages(900, labelled=300).with_columns(pl.col("label").replace(CLASSES[0], None))
    with pytest.warns(BoxwrenchWarning, match="often vote for 'billing', but no row has"):
        model = train(table, recipe=recipe)
    assert accuracy(model) > 0.95
    score, _ = model.scores_
    assert score.rows == 200 and "only on the classes that have labels" in score.method


def test_a_rule_that_is_wrong_on_labelled_rows_gets_no_stand_ins():
    model = train(messages(300, labelled=150), rules=[*RULES, {"label": "x", "words": "fee"}])
    assert model.scores_[0].method == "cross-validated" and accuracy(model) > 0.95
