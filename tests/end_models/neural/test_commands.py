"""The transformer through the command line, and the command line without PyTorch."""

import json
import subprocess
import sys

import polars as pl
import pytest

from boxwrench.study.records import RecordFolder

RULES = "".join(f'[[rule]]\nlabel = "c{k}"\nwords = ["w{k}"]\nunless = ["w9"]\n' for k in range(3))
QUICK = ("--end-model", "transformer", "--max-steps", 25, "--set", "precision=float32")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        {"text": f"w{3 + i % 7} w{i % 3} w{10 + i // 21}", "label": f"c{i % 3}", "split": split}
        for i, split in enumerate(["train", "train", "valid", "test"] * 60)
    ]
    pl.DataFrame(rows).write_csv("rows.csv")
    (tmp_path / "rules.toml").write_text(RULES)
    (tmp_path / "grid.toml").write_text("learning_rate = [0.01, 0.011]\nhead_learning_rate = 0.01")


def test_every_scenario_of_a_study_learns(cli, encoder, tmp_path):
    options = "--rules rules.toml --out . --budgets 30 --seeds 1 --oracle --method ars2"
    done = cli(
        "crossover",
        "rows.csv",
        *options.split(),
        *QUICK,
        "--encoder",
        encoder,
        "--search",
        "grid.toml",
    )
    assert done.status == 0, done.err
    results = json.loads((tmp_path / "results.json").read_text())
    assert all(curve[0]["mean"] > 0.9 for curve in results["curves"].values())
    assert results["references"]["oracle"]["score"] > 0.9
    assert results["drawn_settings"][0]["learning_rate"] in (0.01, 0.011)
    # The first stage learns this task perfectly, which leaves ARS2 nothing to add.
    runs = [run for record in RecordFolder(tmp_path).read_all()[1] for run in record.runs]
    [(first, second)] = [run.steps for run in runs if run.curve == "weak"]
    assert first > 0 and second == 0 and "never beat its first" in done.err


def test_a_trained_model_predicts(cli, encoder):
    options = "--rules rules.toml --out model --search grid.toml --protocol paper"
    assert cli("train", "rows.csv", *options.split(), *QUICK, "--encoder", encoder).status == 0
    assert cli("predict", "model", "rows.csv", "--out", "out.csv").status == 0
    predicted = pl.read_csv("out.csv")
    assert (predicted["prediction"] == predicted["label"]).mean() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method cosine", "Only --end-model transformer"),
        ("--end-model transformer --set batch_size", "NAME=VALUE"),
        ("--end-model transformer --set batch-size=1.5", "batch_size cannot be 1.5"),
        ("--end-model transformer --search rules.toml", "rules.toml: The transformer"),
        ("--end-model transformer --encoder none", "needs an encoder"),
    ],
)
def test_a_wrong_option_is_named(cli, options, message):
    done = cli("train", "rows.csv", "--out", "model", *options.split())
    assert done.status == 2 and message in done.err


WITHOUT_EXTRAS = """
import sys

class Missing:
    def find_spec(self, name, path=None, target=None):
        if name in ("torch", "transformers", "safetensors", "sentence_transformers", "distributed"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Missing())
from boxwrench.cli import main

for command in sys.argv[1:]:
    try:
        main(command.split())
    except SystemExit as stop:
        print("status", stop.code)
"""


def test_everything_else_works_without_the_extras():
    commands = {
        "label rows.csv --rules rules.toml --out out.csv": 0,
        "crossover rows.csv --rules rules.toml --encoder none --budgets 9 --seeds 1": 0,
        "train rows.csv --rules rules.toml --encoder none --out model": 0,
        "predict model rows.csv --out out.csv": 0,
        "train rows.csv --end-model transformer --out model": 2,
        "predict model rows.csv --out out.csv --cluster unused": 2,
    }
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_EXTRAS, *commands], capture_output=True, text=True
    )
    statuses = [int(line[-1]) for line in done.stdout.splitlines() if line.startswith("status")]
    assert statuses == list(commands.values()), done.stderr
    assert 'pip install ".[torch]"' in done.stderr and 'pip install ".[dask]"' in done.stderr
