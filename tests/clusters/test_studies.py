"""Wherever it runs, the result is the serial run's."""

from pathlib import Path

import polars as pl
import pytest
from tiny_encoder import build_tiny_encoder

import boxwrench
from boxwrench.io.tables import limits, streaming
from boxwrench.study.records import RecordFolder

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.errors.BoxwrenchWarning")

SMALL = {"encoder": "none", "budgets": [10, 20], "seeds": 4, "recipe": "paper"}


def findings(results):
    return results.to_dict() | {"seconds": 0}


def write_shards(task, rows):
    Path("shards").mkdir()
    for number, shard in enumerate(task.test.rows.frame.select("text").iter_slices(rows)):
        shard.write_parquet(f"shards/{number}.parquet")


@pytest.fixture(scope="module")
def task():
    return boxwrench.load_task("example")


@pytest.fixture(scope="module")
def serial(task):
    return findings(boxwrench.crossover(task, **SMALL))


def test_a_study_in_local_processes(task, serial):
    assert findings(boxwrench.crossover(task, **SMALL, jobs=2)) == serial


def test_a_study_on_a_cluster_that_loses_a_busy_worker(task, serial, cluster, monkeypatch):
    add, lost = RecordFolder.add, []

    def add_and_kill(folder, record):
        add(folder, record)
        if not lost:
            lost.append(cluster.kill_busiest())

    monkeypatch.setattr(RecordFolder, "add", add_and_kill)
    assert findings(boxwrench.crossover(task, **SMALL, cluster=cluster.address)) == serial
    assert lost[0] and len(cluster.living_workers()) == 1


def test_predictions_on_a_cluster_that_loses_a_worker(task, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    boxwrench.train(task, encoder="none", out="model")
    write_shards(task, rows=10)
    monkeypatch.setattr(limits, "BATCH_ROWS", 10)
    expected, read_batches = boxwrench.predict("model", "shards"), streaming.read_batches

    def read_and_kill(*arguments):
        for number, batch in enumerate(read_batches(*arguments)):
            if number == 6:
                cluster.kill_busiest()
            yield batch

    monkeypatch.setattr(streaming, "read_batches", read_and_kill)
    assert boxwrench.predict("model", "shards", cluster=cluster.address).equals(expected)
    assert len(cluster.living_workers()) == 1


def test_a_transformer_that_only_the_client_can_read(task, running_cluster, tmp_path, monkeypatch):
    running_cluster.fill(1)  # each worker takes seconds to import PyTorch
    monkeypatch.chdir(tmp_path)
    build_tiny_encoder("tiny", " ".join(task.train.rows.texts).lower().split())
    model = {"end_model": "transformer", "encoder": "tiny", "max_steps": 4}
    study = {**model, "budgets": [10], "seeds": 1}
    here = boxwrench.crossover(task, **study)
    there = boxwrench.crossover(task, **study, cluster=running_cluster.address)
    assert findings(there) == findings(here)

    boxwrench.train(task, **model, out="model")
    write_shards(task, rows=60)
    boxwrench.predict("model", "shards", out="out.parquet", cluster=running_cluster.address)
    assert pl.read_parquet("out.parquet").equals(boxwrench.predict("model", "shards"))


PLUG_INS = """
from sklearn.naive_bayes import MultinomialNB
from boxwrench.label_models import MajorityVote
from my_constants import SMOOTHING

class Vote(MajorityVote):
    pass

def bayes():
    return MultinomialNB(alpha=SMOOTHING)

class Recipe:
    def fit(self, workspace, labels, seed):
        return workspace.train([], [], labels, seed)
"""


def test_plug_ins_that_only_the_client_can_read(task, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_constants.py").write_text("SMOOTHING = 0.01")
    Path("my_methods.py").write_text(PLUG_INS)
    names = {"label_model": "Vote", "end_model": "bayes", "recipe": "Recipe"}
    study = SMALL | {"seeds": 1} | {key: f"my_methods:{name}" for key, name in names.items()}
    there = boxwrench.crossover(task, **study, cluster=cluster.address)
    assert findings(there) == findings(boxwrench.crossover(task, **study))
    assert findings(there) == findings(boxwrench.crossover(task, **study, jobs=2))
