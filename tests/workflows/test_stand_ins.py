"""Each study that the results page lists as not run goes from its file to its page, on stand-ins.

The rows are generated, the transformer is tiny and untrained, and a script plays the chat model
and the translator. So these show that the studies run, and nothing about their scores.
"""

import json
from contextlib import nullcontext
from pathlib import Path

import polars as pl
import pytest
from msgspec.structs import replace
from stand_in_corpora import write_corpora
from tiny_encoder import build_tiny_encoder

import boxwrench
from boxwrench.benchmark.experiment_file import bundled, read_experiment
from boxwrench.services.chat_endpoint import Endpoint, Reply
from boxwrench.workflows.experiments import suite

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")

KEPT = Path(__file__).resolve().parents[2] / "benchmarks" / "results" / "experiments"


def not_run(name):
    outcomes = json.loads((KEPT / f"{name}.json").read_bytes())["outcomes"]
    return {(o["panel"], o["name"]) for o in outcomes if "not_run" in o}


def shortened(experiment, wanted):
    """No figure, and one small budget unless the file lists published values for its own."""
    listed = {entry.panel for entry in experiment.published if entry.mean}
    studies = [
        study if study.per_class or study.panel in listed else replace(study, budgets=(12,))
        for study in experiment.studies
        if (study.panel, study.name) in wanted
    ]
    return replace(experiment, studies=tuple(studies), figure=False)


def play_the_model(_endpoint, _client, prompt):
    data = json.loads(prompt.turns[-1])
    if "class" in data:
        words = [row["text"].split()[0] for row in data["examples"]]
        return Reply(json.dumps({"words": words or ["no"]}))
    if prompt.instruction.startswith("You classify"):
        classes = json.loads(prompt.instruction.rpartition("nothing else: ")[2])
        return Reply(classes[sum(data["text"].encode()) % len(classes)])
    return Reply(data["text"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_corpora(tmp_path_factory.mktemp("stand-ins"))


@pytest.mark.parametrize("name", [name for name in bundled() if not_run(name)])
def test_it_runs_on_stand_ins(name, folder, monkeypatch):
    experiment = read_experiment(name)
    # The leaderboard's other studies differ only in their label model.
    wanted = {(panel, study) for panel, study in not_run(name) if not (experiment.rank and study)}
    monkeypatch.setattr(suite, "read_experiment", lambda _: shortened(experiment, wanted))
    monkeypatch.setattr("boxwrench.workflows.crossover.write_report", lambda *_: None)
    monkeypatch.setattr(Endpoint, "connect", nullcontext)
    monkeypatch.setattr(Endpoint, "send", play_the_model)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://stand-in.invalid/v1")
    monkeypatch.setenv("BOXWRENCH_CACHE", str(folder / "cache"))
    monkeypatch.setenv("BOXWRENCH_DATA", str(folder))
    encoder = "none"
    if name in ("figure-12", "figure-13"):
        encoder = build_tiny_encoder(folder / name, ["card", "aspirin", "inhibits", "binds"])
    services = {"llm": "script", "translator": "chat:script", "device": "cpu", "download": False}
    small = {"seeds": 1, "max_steps": 1, "encoder": encoder}
    table = boxwrench.reproduce(name, out=folder / "out", **small, **services)
    assert table["not_run"].drop_nulls().to_list() == []
    scored = table.drop_nulls("mean").select("panel", pl.col("study").fill_null(""))
    assert set(scored.rows()) == wanted
    page = (folder / "out" / name / "index.html").read_text(encoding="utf-8")
    assert all(panel in page for panel, _ in wanted)
