import json

import pytest

import boxwrench
from boxwrench import BoxwrenchError
from boxwrench.benchmark.catalog import read_catalog_task
from boxwrench.task import indicator, label_texts


@pytest.mark.parametrize("name", ["nlupp-banking", "goemotions"])
def test_the_listed_facts_are_those_of_the_data(data, monkeypatch, name):
    monkeypatch.setenv("BOXWRENCH_DATA", str(data))
    task, listed = boxwrench.load_task(name), boxwrench.tasks().filter(task=name)
    counts = indicator(task.whole.labels, len(task.classes)).sum(axis=0)
    sizes = len(task.train), len(task.valid), len(task.test), len(task.classes)
    assert sizes == listed.select("train", "valid", "test", "classes").row(0)
    assert counts.max() / counts.min() == pytest.approx(listed["imbalance"][0], abs=0.05)
    assert len(set(task.train.votes.labels)) == len(task.classes)


@pytest.fixture
def published(tmp_path, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_DATA", str(tmp_path))
    fold = [{"text": "hi, pin", "intents": ["pin", "greet"], "slots": {}}, {"text": "today"}]
    intents = {name: {"description": f"{name}?"} for name in ("greet", "pin", "spa")}
    comments = '"I said ""no"""\t2,0\tid1\nFine.\t1\tid2\n'
    files = {f"nlupp/banking/fold{number}.json": json.dumps(fold) for number in range(20)}
    files |= {f"goemotions/{split}.tsv": comments for split in ("train", "dev", "test")}
    files["nlupp/ontology.json"] = json.dumps({"intents": intents, "slots": {}})
    files["goemotions/emotions.txt"] = "anger\nneutral\ngrief"
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)


def test_nlupp_is_read_as_published(published):
    task = read_catalog_task("nlupp-banking")
    assert label_texts(task.test.labels, task.classes) == ["greet|pin", "(none)"] * 6
    assert task.valid.ids[:3] == ["10:0", "10:1", "11:0"]
    assert task.descriptions == {"greet": "greet?", "pin": "pin?"}


def test_goemotions_is_read_as_published(published):
    task = read_catalog_task("goemotions")
    assert task.valid.rows.texts == ['I said "no"', "Fine."]
    assert label_texts(task.valid.labels, task.classes) == ["anger|grief", "neutral"]


@pytest.mark.parametrize("file", ["nlupp/banking/fold3.json", "goemotions/dev.tsv"])
def test_a_wrong_copy_is_named(published, tmp_path, file):
    (tmp_path / file).write_text("<html>Sign in</html>")
    with pytest.raises(BoxwrenchError, match="not the data as published"):
        read_catalog_task("goemotions" if file.endswith("tsv") else "nlupp-banking")
