import json
import re
import shlex
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from shop import CLASSES, messages

import boxwrench
from boxwrench.io.tables import read_table, write_table


def test_the_steps_that_init_prints_lead_from_no_classes_to_predictions(cli):
    texts = [f"{word} number {n}" for n in range(60) for word in ("fee", "card")]
    pl.DataFrame({"Body": texts}).write_csv("my data.csv")
    printed = cli("init", "my data.csv", "--text-column", "Body", "--encoder", "none").out
    for line in re.findall(r"^ +boxwrench (.*)", printed, re.MULTILINE):
        command = shlex.split(line)
        if command[0] == "add":
            sheet = read_table(command[-1]).frame
            write_table(sheet.with_columns(label=pl.col("text").str.extract(r"(\w+)")), command[-1])
            with Path("rules.toml").open("a") as rules:
                rules.write('[[rule]]\nlabel = "fee"\nwords = "fee"\n')
        finished = cli(*command)
        assert finished.status == 0, finished.err
    assert pl.read_csv("predicted.csv")["prediction"].to_list() == ["fee", "card"] * 60


def test_init_converts_a_keyword_table_and_never_replaces_rules(cli):
    Path("data.csv").write_text("Body,label\nlost my card,cardLost\nhi,007\na fee,\nbye,\n")
    Path("keywords.csv").write_text("label,keyword\nfees,fee\n")
    arguments = ("init", "data.csv", "--text-column", "Body")
    cli(*arguments, "--rules", "keywords.csv")
    assert cli(*arguments).status == 2
    assert boxwrench.load_rules("rules.toml").names == ("fees: fee",)
    assert set(boxwrench.Project(".").labels()["label"]) == {"cardLost", "007"}


@pytest.mark.parametrize("name", ["example", "folder"])
def test_a_benchmark_task_becomes_a_project_of_its_training_texts_alone(cli, name):
    task = boxwrench.export("example", out="folder")
    assert cli("init", name, "--out", "p", "--encoder", "none").status == 0
    project = boxwrench.Project("p")
    assert project.table().columns == ["id", "text"] and not project.labelled()
    assert project.table()["text"].to_list() == task.train.rows.texts
    assert tuple(project.classes()) == task.classes
    assert len(project.next(5, random_share=1)) == 5


@pytest.mark.parametrize("drawn", ["chosen", "random"])
def test_a_tables_labels_score_only_if_they_were_drawn_at_random(cli, drawn):
    table = messages(90, 45).with_columns(split=pl.Series(["test"] * 9 + [None] * 81))
    table.write_csv("table.csv")
    cli("init", "table.csv", "--out", "p", "--drawn", drawn, "--encoder", "none")
    found = json.loads(cli("status", "p", "--json").out)
    assert found["labels"] == 36
    assert (found["score"] and found["score"]["rows"]) == (36 if drawn == "random" else None)
    assert set(boxwrench.Project("p").next(45)["text"]) == set(table["text"][45:])


def test_status_says_which_class_is_predicted_for_which(cli, project, fill):
    sheet = fill(project.next(60, random_share=0))
    slips = (pl.col("label") == "billing") & ((pl.col("label") == "billing").cum_sum() <= 3)
    project.add(sheet.with_columns(label=pl.when(slips).then(pl.lit("login")).otherwise("label")))
    assert "3 rows labelled 'login' are predicted as 'billing'." in cli("status", "inbox").out


def test_rules_can_be_tried_before_any_row_is_labelled(cli, project):
    project.rules_path.write_text('[[rule]]\nlabel = "billing"\nwords = "invoice"\n')
    whole, one = cli("analyze", "inbox"), cli("analyze", "inbox", "--rule", 1)
    assert "Some rows that no rule covers" in whole.out and "Some rows that" in one.out
    assert "labels" not in whole.err + one.err


def test_every_command_takes_the_folder(cli, project, fill):
    project.add(fill(project.next(60, random_share=0.5)))
    project.rules_path.write_text('[[rule]]\nlabel = "billing"\nwords = ["invoice", "order"]\n')
    for line in (
        "label inbox --out weak.csv",
        "sample inbox --size 5 --out more.csv",
        "suggest inbox --encoder none --out more.toml",
        "export inbox --out wrench",
        "crossover inbox --seeds 1 --budgets 8 --out study",
        "labels inbox --whole-table --out labelled.csv",
    ):
        finished = cli(*line.split())
        assert finished.status == 0, finished.err
    results = boxwrench.load_results("study")
    assert (results.task.rows["valid"], results.development_labels) == (30, 30)
    assert pl.read_csv("labelled.csv")["label"].count() == 60
    random = [each.text for each in project.labelled().values() if each.drawn == "random"]
    shown = cli("analyze", "inbox", "--examples", 99, "--rule", 1).out
    assert "order" in shown and not any(text in shown for text in random)
    assert "boxwrench.toml says" in cli("train", "inbox", "--out", "m", "--text-column", "x").err


def test_a_workbook_has_a_drop_down_and_comes_back_as_excel_saves_it(cli, project, gold):
    assert cli("next", "inbox", "--context", "number", "--out", "sheet.xlsx").status == 0
    book = openpyxl.load_workbook("sheet.xlsx")
    sheet, hidden = book.worksheets
    assert [cell.value for cell in sheet[1]] == ["id", "text", "label", "number"]
    assert [cell.value for cell in hidden["A"]] == [*CLASSES, "(none)"]
    [menu] = sheet.data_validations.dataValidation
    assert (str(menu.sqref), menu.formula1) == ("C2:C26", f"{hidden.title}!$A$1:$A$4")
    for _, text, label, _ in sheet[2:11]:
        label.value = f" {gold[text.value].upper()}"
    book.save("sheet.xlsx")
    assert "10 new" in cli("add", "inbox", "sheet.xlsx", "--by", "Ann").out
    assert all(gold[text] == label for _, text, label in project.labels().iter_rows())
    assert project.waiting().height == 15
    assert cli("next", "inbox", "--out", "sheet.xlsx").status == 2


def test_several_classes_a_row(cli):
    table = messages(120).with_columns(
        label=pl.when(pl.col("text").str.contains("late"))
        .then(pl.lit("late|delivery"))
        .when(pl.col("label") == "login")
        .then(pl.lit("(none)"))
        .otherwise("label")
    )
    classes = ["billing", "delivery", "late"]
    boxwrench.init(table.drop("label"), out="p", classes=classes, multi_label=True, encoder="none")
    project = boxwrench.Project("p")
    for _ in range(2):
        project.add(project.next(30, 0.4).drop("label").join(table, on="text"))
    assert set(project.labels()["label"]) == {"billing", "delivery", "delivery|late", "(none)"}
    status = project.status()
    assert status.metric == "micro_f1" and status.score.value > 0.8
    assert project.suspects(5).height == 5
    project.rename_class("late", "delivery")
    assert set(project.train().classes_) == {"billing", "delivery"}


def test_a_tagging_project_draws_at_random_and_takes_spans(cli):
    texts = [f"gout struck on day {n}" for n in range(40)]
    spans = ['[[0, 4, "Disease"]]'] * 6 + [None] * 34
    pl.DataFrame({"text": texts, "spans": spans}).write_csv("notes.csv")
    assert cli("init", "notes.csv", "--out", "p", "--encoder", "none").status == 0
    project = boxwrench.Project("p")
    sheet = project.next(12)
    assert not set(sheet["text"]) & set(texts[:6])
    with pytest.raises(boxwrench.BoxwrenchError, match="row 1"):
        project.add(sheet.with_columns(label=pl.lit('[[0, 400, "Disease"]]')))
    with pytest.raises(boxwrench.BoxwrenchError, match="Did you mean 'Disease'"):
        project.add(sheet.with_columns(label=pl.lit('[[0, 4, "Diseas"]]')))
    project.add(sheet.with_columns(label=pl.lit(spans[0])))
    status = project.status()
    assert (status.labels, status.score.rows, status.score.value) == (18, 12, 1)


def test_a_relations_label_outlives_its_row():
    table = pl.DataFrame(
        {"text": [f"A binds B near C {n // 2}" for n in range(30)], "entity1": "A"}
    ).with_columns(entity2=pl.Series(["B", "C"] * 15))
    table.write_csv("pairs.csv")
    boxwrench.init("pairs.csv", out="p", classes="yes,no", encoder="none")
    project = boxwrench.Project("p")
    sheet = project.next(20)
    binds = pl.col("text").str.contains("[2: B]", literal=True)
    project.add(
        sheet.with_columns(label=pl.when(binds).then(pl.lit("yes")).otherwise(pl.lit("no")))
    )
    table.head(2).write_csv("pairs.csv")
    assert project.train().predict(table.tail(2)).tolist() == ["yes", "no"]


@pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")
@pytest.mark.parametrize(
    ("random_share", "most", "n_read"), [(1, None, 0), (1, 20, 0), (0.5, None, 30), (0.5, 20, 20)]
)
def test_suggested_rules_never_rest_on_a_label_that_scores(
    project, fill, random_share, most, n_read
):
    project.add(fill(project.next(60, random_share)))
    before = boxwrench.suggest("inbox", labels=most)
    assert before.labels_read == n_read
    scoring = project.labels().filter(pl.col("id").is_in(project.scoring_ids()))
    project.add(scoring.with_columns(label=pl.lit(CLASSES[0])))
    assert boxwrench.suggest("inbox", labels=most).toml == before.toml


@pytest.mark.parametrize("options", [[], ["--json"], ["--rule", 1], ["--split", "valid"]])
def test_analyze_shows_no_row_that_scores(cli, project, fill, options):
    project.add(fill(project.next(60, random_share=1)))
    project.rules_path.write_text('[[rule]]\nlabel = "billing"\nwords = ["invoice", "order"]\n')
    done = cli("analyze", "inbox", "--examples", 99, *options)
    assert done.status == (2 if "--rule" in options else 0)
    assert not any(text in done.out for text in project.labels()["text"])
