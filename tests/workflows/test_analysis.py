import io
import json

import polars as pl
import pytest

import boxwrench
from boxwrench.rules import write_rules
from boxwrench.task import Rows

RULES = '[[rule]]\nlabel = "wet"\nwords = "rain"\n'
TABLE = """text,label,split
rain one,dry,train
rain two,,train
sun,,train
<script>\x1b[31m,,train
rain three,wet,valid
purple rain,dry,valid
rain four,wet,valid
snow,wet,valid
rain five,dry,test
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    (tmp_path / "r.toml").write_text(RULES)
    return tmp_path / "t.csv", "--rules", tmp_path / "r.toml"


def published(data, name):
    return json.loads((data / "published-lfs" / f"{name}.json").read_text())


def scores(analysis):
    names = ("coverage", "precision", "precision_with_ties", "accuracy")
    return [round(analysis[name], 3) for name in names]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("banking77-inferred", [0.490, 0.787, 0.728, 0.364]),
        ("banking77-gpt4o", [0.977, 0.625, 0.350, 0.342]),
    ],
)
def test_published_banking77_keywords_give_the_check_values(cli, data, tmp_path, name, expected):
    rules = tmp_path / "rules.toml"
    rules.write_text(write_rules(boxwrench.load_rules(published(data, name))))
    table = data / "banking77" / "test.csv"
    printed = cli("analyze", table, "--label-column", "category", "--rules", rules, "--json")
    assert scores(json.loads(printed.out)) == expected


def test_published_massive_keywords_give_the_check_values(data):
    frame = pl.read_ndjson(data / "massive" / "en-US.jsonl")
    frame = frame.select(text="utt", label="scenario", split="partition")
    analysis = boxwrench.analyze(frame, rules=published(data, "massive18"), split="test")
    assert scores(analysis.to_dict()) == [0.611, 0.911, 0.872, 0.555]


def test_a_wrench_task_needs_no_rules(data):
    analysis = boxwrench.analyze(data / "wrench" / "youtube", split="test")
    assert scores(analysis.to_dict()) == [0.928, 0.883, 0.841, 0.816]


def test_labels_come_from_validation_and_coverage_from_the_pool(cli, files):
    analysis = json.loads(cli("analyze", *files, "--json").out)
    assert (analysis["split"], analysis["coverage"], analysis["pool_coverage"]) == (
        "valid",
        0.75,
        0.5,
    )
    rule = analysis["rules"][0]
    assert (rule["coverage"], rule["correct"], rule["incorrect"]) == (0.5, 2, 1)


def test_test_labels_are_read_only_when_asked(cli, files):
    before = cli("analyze", *files, "--json").out
    files[0].write_text(TABLE.replace("dry,test", "wet,test"))
    assert cli("analyze", *files, "--json").out == before
    assert json.loads(cli("analyze", *files, "--json", "--split", "test").out)["precision"] == 1


def test_the_terminal_shows_texts_safely_and_only_what_was_asked(cli, files):
    whole = cli("analyze", *files).out
    assert "\\x1b[31m" in whole and "\x1b" not in whole
    assert "1 class has no rule that fires: 'dry'" in whole
    assert "[dry]  purple rain" in cli("analyze", *files, "--rule", "1").out
    for overall in (cli("analyze", *files, "--overall", *more).out for more in ([], ["--json"])):
        assert "precision" in overall and "rain" not in overall


def test_a_rule_on_unlabelled_rows_is_not_said_to_make_no_mistake(cli, tmp_path):
    (tmp_path / "rows.csv").write_text("text,label\nrain,wet\nsun,dry\nsome fog,\n")
    (tmp_path / "fog.csv").write_text("label,keyword\nwet,fog\n")
    shown = cli("analyze", tmp_path / "rows.csv", "--rules", tmp_path / "fog.csv", "--rule", 1).out
    assert "some fog" in shown and "accuracy is unknown" in shown and "wrong on" not in shown


def test_the_page_escapes_texts(cli, files, tmp_path):
    cli("analyze", *files, "--html", tmp_path / "a.html", "--rule", "1")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "purple rain" in page and "66.7%" in page
    assert "<title>Rules for" in page


def test_a_rule_that_prints_leaves_the_json_whole(cli, files, tmp_path):
    (tmp_path / "r.py").write_text("print(1)\nrules = [lambda row: print(2)]")
    assert json.loads(cli("analyze", *files[:2], tmp_path / "r.py", "--json").out)["coverage"] == 0


def test_mistakes_exit_with_a_message(cli, files):
    for arguments, message in [
        (files[:1], "--rules"),
        ((*files, "--split", "development"), "boxwrench sample"),
        ((*files, "--split", "tset"), "Did you mean 'test'"),
        ((*files, "--html", files[0]), "would replace the input"),
    ]:
        finished = cli("analyze", *arguments)
        assert (finished.status, finished.out) == (2, "")
        assert message in finished.err


def test_wrong_and_tied_rows_come_with_the_rules_that_fired(cli, tmp_path):
    table, rules, page = tmp_path / "t.csv", tmp_path / "r.toml", tmp_path / "a.html"
    table.write_text("text,label\npurple rain,dry\nrain,wet\nrain later,dry\nsun or rain,\nsun,\n")
    rules.write_text('rule = [{label="wet", words="rain"}, {label="dry", words="sun"}]\n')
    read = Rows.from_texts(["purple rain", "rain"]).fingerprints()
    rules.write_text(rules.read_text() + f"[[development]]\nrows = {read}")
    errors = boxwrench.analyze(table, rules=rules).errors
    assert [(row.text, row.label, row.rules) for row in errors] == [
        ("purple rain", "dry", ["wet: rain"]),
        ("sun or rain", None, ["wet: rain", "dry: sun"]),
    ]
    assert (
        "fired: wet: rain; dry: sun" in cli("analyze", table, "--rules", rules, "--html", page).out
    )
    assert "wet: rain; dry: sun" in page.read_text(encoding="utf-8")


def test_a_terminal_that_cannot_show_a_script_gets_escapes(cli, files, monkeypatch):
    files[0].write_text(TABLE + "下雨,,train\n", encoding="utf-8")
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
        assert cli("analyze", *files).status == 0
    pipe.seek(0)
    assert "\\u4e0b\\u96e8" in pipe.read()


def test_the_terminal_cuts_what_the_page_shows_whole(cli, files, tmp_path):
    names = [f"{'long ' * 12}copy {n}" for n in range(10)]
    rules = [{"label": "wet", "words": w, "name": n + w} for n in names for w in ("rain", "rai n")]
    files[2].write_text(write_rules(boxwrench.load_rules(rules)))
    printed = cli("analyze", *files, "--html", tmp_path / "a.html").out
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "..." in printed and "copy 9rai n" in printed and f"{names[9]}rai n" not in printed
    assert all(f"wet: {name}rain" in page and f"<bdi>{name}rai n" in page for name in names)
    assert page.index("Majority vote on") < page.index("Each rule")
    assert printed.index("Majority vote on") > printed.index("Each rule")
