"""No command replaces what its user wrote, or leaves part of an output behind."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from shop import RULES, messages

import boxwrench
from boxwrench import BoxwrenchError
from boxwrench.io.files import check_own_files, write_file

STORED = Path(__file__).parents[1] / "stored" / "0.1.0"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, modes and links")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    messages(60, labelled=30).write_csv("t.csv")
    Path("words.csv").write_text("parcel\n")
    Path("other.toml").write_text("# mine\n")
    Path("r.toml").write_text('[[rule]]\nlabel = "delivery"\ndictionary = "words.csv"\n')
    Path("r.py").write_text(
        "import boxwrench\n\n@boxwrench.rule\ndef listed(row):\n"
        "    with open('words.csv') as file:\n"
        "        return 'delivery' if file.read().strip() in row.text else None\n"
    )
    Path("classes.csv").write_text("name\n" + "\n".join(set(messages(9)["label"])))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "mine"),
    [
        ("label t.csv --rules r.toml --out words.csv", None),
        ("label t.csv --rules r.py --out words.csv", None),
        ("label t.csv --rules r.toml --classes classes.csv --out classes.csv", None),
        ("label t.csv --rules r.toml --out ./t.csv", None),
        ("analyze t.csv --rules r.toml --html other.toml", None),
        ("export t.csv --rules r.toml --out d", "d/train.json"),
        ("export t.csv --rules r.toml --out d", "d/meta.json"),
        ("train t.csv --encoder none --out d", "d/model.json"),
        ("crossover t.csv --rules r.toml --encoder none --out d", "d/results.json"),
        ("crossover t.csv --rules r.toml --encoder none --out d", "d/report.html"),
        ("crossover t.csv --rules r.toml --encoder none --out d", "d/curves.png"),
        ("saturation t.csv --encoder none --out d", "d/saturation.json"),
        ("report STUDY --out d", "d/report.html"),
    ],
)
def test_a_users_file_is_not_replaced(cli, command, mine):
    if mine:
        write_file(mine, json.dumps({"format": 1, "mine": [1]}, indent=0))
    before = contents()
    words = [STORED / "study" if word == "STUDY" else word for word in command.split()]
    finished = cli(*words)
    assert finished.status == 2 and Path(mine or words[-1]).name in finished.err
    assert contents() == before


@pytest.mark.parametrize(
    "file", ["study/results.json", "saturation/saturation.json", "experiments/*/experiment.json"]
)
def test_results_of_the_first_release_count_as_its_own(file):
    [path] = STORED.glob(file)
    shutil.copy(path, path.name)
    check_own_files(".", path.name, "t.csv")
    Path(path.name).unlink()
    with pytest.raises(BoxwrenchError, match="not from boxwrench"):
        check_own_files(".", path.name, "t.csv")


def test_an_export_is_replaced_until_the_user_changes_it():
    for _ in range(2):
        boxwrench.export("t.csv", rules=RULES, out="d")
    Path("d/train.json").write_text("{}")
    with pytest.raises(BoxwrenchError, match=r"train\.json"):
        boxwrench.export("t.csv", rules=RULES, out="d")


def test_a_second_merge_drops_no_label():
    pool = messages(30).drop("label")
    one, two = (boxwrench.sample(pool, size=3, seed=seed) for seed in (0, 1))
    first, second = one.with_columns(label=pl.lit("a")), two.with_columns(label=pl.lit("a"))
    boxwrench.merge(pool, one.with_columns(label=pl.lit("slip")), out="l.csv")
    boxwrench.merge(pool, first, out="l.csv")
    with pytest.raises(BoxwrenchError, match="labels that this merge would drop"):
        boxwrench.merge(pool, second, out="l.csv")
    assert pl.read_csv("l.csv")["label"].drop_nulls().to_list() == ["a"] * 3
    boxwrench.merge(pool, [first, second], out="l.csv")
    assert pl.read_csv("l.csv")["label"].count() == len({*one["id"], *two["id"]})


@posix
def test_an_output_keeps_its_mode_and_its_link():
    Path("private.csv").touch(0o600)
    Path("link.csv").symlink_to("private.csv")
    boxwrench.label("t.csv", rules=RULES, out="link.csv")
    assert Path("link.csv").is_symlink() and len(pl.read_csv("private.csv")) == 60
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600


@posix
def test_a_terminated_command_leaves_nothing():
    Path("slow.py").write_text(
        "import boxwrench, glob, os, signal\n\n@boxwrench.rule\ndef stop(row):\n"
        "    assert glob.glob('.boxwrench-*')\n    os.kill(os.getpid(), signal.SIGTERM)\n"
    )
    before = set(Path().iterdir())
    command = ["-m", "boxwrench", "label", "t.csv", "--rules", "slow.py", "--out", "o.csv"]
    assert subprocess.run([sys.executable, *command]).returncode == 128 + signal.SIGTERM
    assert set(Path().iterdir()) == before


@posix
def test_a_command_gives_back_the_signals_that_it_took(cli):
    before = [signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)]
    assert cli("label", "missing.csv", "--out", "o.csv").status == 2
    assert [signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)] == before
    assert before[0] == signal.SIG_DFL
