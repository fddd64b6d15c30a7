import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import boxwrench
from boxwrench.io.tables import read_table, write_table


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my data.csv").write_text("Body,label\nlost my card,cardLost\nhi,007\na fee,\nbye,\n")


def test_the_steps_that_init_prints_run(cli):
    printed = cli("init", "my data.csv", "--text-column", "Body", "--out", "new").out
    draw, merge, analyze, *_ = (
        shlex.split(line)[1:]
        for line in printed.splitlines()
        if line.startswith("       boxwrench")
    )
    assert cli(*draw).status == 0
    sheet = read_table("new/development.xlsx").frame
    write_table(sheet.with_columns(label=pl.lit("007")), "new/development.xlsx")
    assert cli(*merge).status == 0
    report = cli(*analyze).out
    assert "cardLost: card + lost" in report and "on 2 development rows" in report


def test_init_converts_a_keyword_table_and_never_replaces_rules(cli):
    Path("keywords.csv").write_text("label,keyword\nfees,fee\n")
    arguments = ("init", "my data.csv", "--text-column", "Body")
    cli(*arguments, "--rules", "keywords.csv")
    assert cli(*arguments).status == 2
    assert boxwrench.load_rules("rules.toml").names == ("fees: fee",)


def test_the_steps_lead_from_no_labels_and_no_rules_to_a_verdict(cli):
    texts = [f"{word} number {n}" for n in range(300) for word in ("fee", "card")]
    pl.DataFrame({"Body": texts}).write_csv("raw.csv")
    cheap = {"train": "--encoder none", "crossover": "--encoder none --seeds 1 --budgets 4,8"}
    printed = cli("init", "raw.csv", "--text-column", "Body").out
    with Path("rules.toml").open("a") as rules:
        rules.write('[[rule]]\nlabel = "fee"\nwords = "fee"\n')
    for line in re.findall(r"^ +boxwrench (.*)", printed, re.MULTILINE):
        command = shlex.split(f"{line} {cheap.get(line.split()[0], '')}")
        if "--merge" in command:
            path = command[command.index("--merge") + 1]
            sheet = read_table(path).frame.head(30)
            write_table(sheet.with_columns(label=pl.col("text").str.extract(r"(\w+)")), path)
        finished = cli(*command)
        assert finished.status == 0, finished.err
    results = boxwrench.load_results("study")
    assert results.task.rows["valid"] == 60 - results.development_labels >= 10
    assert pl.read_csv("predicted.csv")["prediction"].to_list() == ["fee", "card"] * 300
