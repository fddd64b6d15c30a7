"""A label cell means the same to every command, and comes back in its own type."""

import enum
import pickle

import openpyxl
import pandas as pd
import polars as pl
import pytest
from shop import CLASSES, RULES, messages
from sklearn.base import clone

import boxwrench
from boxwrench import BoxwrenchError, BoxwrenchWarning, WeakClassifier

ROWS = messages(45)
X, Y = ROWS["text"].to_list(), ROWS["label"].to_list()
NUMBERS = [CLASSES.index(label) for label in Y]
NUMBERED = [rule | {"label": str(CLASSES.index(rule["label"]))} for rule in RULES]
Mood = enum.Enum("Mood", "GLAD")


@boxwrench.rule
def parcel(row):
    return "delivery" if "parcel" in row.text else None


def estimator(rules=None):
    return WeakClassifier(rules, encoder="none")


def test_a_table_from_r_has_no_class_na(cli, tmp_path):
    path = tmp_path / "t.csv"
    messages(45, labelled=15).write_csv(path, null_value="NA")
    finished = cli("train", path, "--encoder", "none", "--out", tmp_path / "m")
    assert "'NA' in 30" in finished.err
    assert boxwrench.load_model(tmp_path / "m").classes_.tolist() == CLASSES
    with pytest.warns(BoxwrenchWarning, match="'NA' in 30"):
        boxwrench.label(path, rules=RULES)
    assert "NA" in boxwrench.load_task(path, classes=[*CLASSES, "NA"], hold_out=False).classes


def test_pandas_floats_and_doccanos_lists_are_the_rules_classes(tmp_path):
    pd.DataFrame({"text": X, "label": [*NUMBERS[:-1], None]}).to_csv(tmp_path / "t.csv")
    lists = [[str(number)] for number in NUMBERS[:-1]]
    pl.DataFrame({"text": X, "label": [*lists, []]}).write_ndjson(tmp_path / "t.jsonl")
    for name in ("t.csv", "t.jsonl"):
        task = boxwrench.load_task(tmp_path / name, rules=NUMBERED, hold_out=False)
        assert (task.classes, task.whole.labels.tolist()) == (("0", "1", "2"), [*NUMBERS[:-1], -1])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_results_have_the_labels_own_type(tmp_path, frame):
    rows = frame({"text": X, "label": NUMBERS})
    model = boxwrench.train(rows, encoder="none", out=tmp_path / "m")
    assert model.predict(X).tolist() == NUMBERS
    assert boxwrench.predict(tmp_path / "m", rows)["prediction"].to_list() == NUMBERS
    labelled = boxwrench.label(rows, rules=NUMBERED)
    assert (labelled["weak_label"] == labelled["label"]).sum() > 10


def test_a_merge_keeps_the_cells_that_it_does_not_fill():
    sheet = boxwrench.sample(ROWS.drop("label")[:1], size=1).with_columns(label=pl.lit("7"))
    for cells, merged in [([None, 1], [7, 1]), (["NA", "NA"], ["7", "NA"])]:
        table = pl.DataFrame({"text": X[:2], "label": cells})
        assert boxwrench.merge(table, sheet)["label"].to_list() == merged


@pytest.mark.parametrize(("shift", "rules"), [(2, None), (1, [{"label": -1, "words": "zebra"}])])
def test_minus_one_can_be_a_class_in_fit(shift, rules):
    y = [number - shift for number in NUMBERS]
    model = estimator(rules).fit(X, y)
    assert model.predict(X).tolist() == y
    assert model.score(X, [-1] * len(X)) == pytest.approx(y.count(-1) / len(y))


@pytest.mark.parametrize("form", [str.encode, lambda cell: [cell]])
def test_bytes_and_lists_of_one_are_read(form):
    model = estimator().fit(list(map(form, X)), list(map(form, Y)))
    assert model.predict(X).tolist() == Y


@pytest.mark.parametrize("cell", [Mood.GLAD, ["a", "b"], {"text": "a"}])
def test_fit_refuses_what_it_cannot_read_with_the_row(cell):
    with pytest.raises(BoxwrenchError, match="X, row 2"):
        estimator().fit([X[0], cell, *X[2:]], Y)
    with pytest.raises(BoxwrenchError, match="y, row 2"):
        estimator().fit(X, [Y[0], cell, *Y[2:]])


def test_an_estimator_keeps_its_rules_or_says_why_not(tmp_path):
    model = estimator([parcel, lambda row: None, *RULES]).fit([*X, "great \ud83d"])
    again = clone(pickle.loads(pickle.dumps(model))).fit(X)
    assert again.rules[0](boxwrench.rules.functions.Row(text="parcel")) == "delivery"
    model.save(tmp_path)
    with pytest.raises(BoxwrenchError, match="a saved model does not hold"):
        clone(boxwrench.load_model(tmp_path)).fit(X, Y)
    assert clone(boxwrench.load_model(tmp_path)).set_params(rules=None).fit(X, Y).score(X, Y) > 0.9


def test_a_sheet_is_chosen_and_its_mixed_cells_come_back_as_values(cli, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["text", "message body"])
    data = book.create_sheet("Data")
    for row in [["text", "label"], *zip(X, Y, strict=True), [42, "billing"]]:
        data.append(row)
    book.save(path)
    train = ["train", path, "--encoder", "none", "--out", tmp_path / "m"]
    assert "'Sheet', 'Data'" in cli(*train).err
    assert cli(*train, "--sheet", "Data").status == 0
    predict = ["predict", tmp_path / "m", path, "--out", tmp_path / "o.csv"]
    assert "46 rows" in cli(*predict, "--sheet", "Data").out
    assert boxwrench.label(path, rules=RULES, sheet="Data")["text"].to_list() == [*X, "42"]


@pytest.mark.parametrize(
    ("classes", "copies", "message"),
    [(9_000, 1, "Nearly every"), (1_001, 2, "limit for training"), (10_001, 2, "over 10,000")],
)
def test_too_many_classes_are_refused_before_any_training(classes, copies, message):
    rows = pl.DataFrame({"text": "a", "label": [f"c{n}" for n in range(classes)] * copies})
    with pytest.raises(BoxwrenchError, match=message):
        boxwrench.train(rows, encoder="none")
