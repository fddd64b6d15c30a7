import json
import shutil

import numpy as np
import pytest

import boxwrench
from boxwrench import BoxwrenchError
from boxwrench.benchmark.catalog import load_catalog_task, look_up, own_rules, read_catalog_task
from boxwrench.benchmark.entries import CATALOG, FOLDER
from boxwrench.io.wrench import SPLITS, read_wrench

AT_HAND = [
    "example",
    "banking77",
    "chemprot",
    "claude9",
    "massive18",
    "massive60",
    "trec",
    "youtube",
]
ALARM = [{"label": "alarm", "contains": ["alarm"]}]


@pytest.fixture
def local_copies(data, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_DATA", str(data))


def scores_on_test(name, rules=None):
    found = boxwrench.analyze(name, rules=rules, split="test").to_dict()
    return found["coverage"], found["precision"]


@pytest.mark.parametrize("name", AT_HAND)
def test_the_listed_facts_are_those_of_the_data(local_copies, name):
    task, listed = read_catalog_task(name), boxwrench.tasks().filter(task=name).row(0, named=True)
    counts = np.bincount(np.concatenate([getattr(task, split).labels for split in SPLITS]))
    assert [len(getattr(task, split)) for split in SPLITS] == [listed[split] for split in SPLITS]
    assert len(task.classes) == listed["classes"]
    assert counts.max() / counts.min() == pytest.approx(listed["imbalance"], abs=0.05)
    assert task.metric == ("macro_f1" if name == "claude9" else "accuracy")


def test_every_rules_file_that_is_named_is_there():
    assert [name for name in CATALOG.tasks if not (own_rules(name) or FOLDER).exists()] == []


def test_banking77_has_the_papers_splits_and_class_order(local_copies, data):
    ours, papers = read_catalog_task("banking77"), read_wrench(data / "banking77-votes.zip")
    assert ours.classes == papers.classes
    for split in SPLITS:
        assert getattr(ours, split).rows.texts == getattr(papers, split).rows.texts
        assert getattr(ours, split).labels.tolist() == getattr(papers, split).labels.tolist()


def test_the_papers_massive_rules_give_its_figures(local_copies, data):
    rules = json.loads((data / "published-lfs" / "massive18.json").read_text())
    assert scores_on_test("massive18", rules) == pytest.approx((0.611, 0.911), abs=5e-4)
    # The paper's 0.32 comes from one random draw, and this from another.
    coverage, precision = scores_on_test("massive60-coarse-random", rules)
    assert coverage == pytest.approx(0.611, abs=5e-4)
    assert precision == pytest.approx(0.32, abs=0.04)


def test_a_coarse_vote_is_spread_over_its_scenarios_intents(local_copies):
    task = load_catalog_task("massive60-coarse", ALARM)
    votes = task.test.votes
    assert {task.classes[i] for i in votes.labels} == {"alarm_query", "alarm_remove", "alarm_set"}
    assert votes.shares == pytest.approx(1 / 3)


def test_given_rules_read_the_locales_own_text(local_copies):
    task = load_catalog_task("massive18:zh_cn", [{"label": "alarm", "words": ["闹钟"]}])
    assert task.test.votes.covered.tolist() == ["闹钟" in text for text in task.test.rows.texts]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("massive18:zh", "Choose from zh-CN, zh-TW.$"),
        ("massive18:../x", "does not name one locale"),
        ("banking77:de", "has no locales"),
        ("banking", "Did you mean 'banking77'"),
    ],
)
def test_a_wrong_name_says_what_would_be_right(name, message):
    with pytest.raises(BoxwrenchError, match=message):
        look_up(name)


def test_amazon31_comes_from_the_users_own_folder(data, tmp_path, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_DATA", str(tmp_path))
    with pytest.raises(BoxwrenchError, match="no longer public") as failure:
        load_catalog_task("amazon31")
    assert str(tmp_path / "amazon31" / "train.json") in str(failure.value)
    shutil.copytree(data / "wrench" / "youtube", tmp_path / "amazon31")
    assert load_catalog_task("amazon31").classes == ("HAM", "SPAM")


@pytest.mark.parametrize(
    "content",
    [
        "",
        "<html>Sign in</html>",
        '{"id": "1", "text": "hi"}',
        '{"id": "1", "utt": "hi", "partition": "train", "scenario": "alarm"}',
    ],
)
def test_a_wrong_local_copy_is_named(tmp_path, monkeypatch, content):
    (tmp_path / "massive").mkdir()
    (tmp_path / "massive" / "en-US.jsonl").write_text(content)
    monkeypatch.setenv("BOXWRENCH_DATA", str(tmp_path))
    with pytest.raises(BoxwrenchError, match=r"en-US\.jsonl.* as published"):
        read_catalog_task("massive18")


def test_fields_that_are_not_used_may_hold_anything(tmp_path, monkeypatch):
    rows = [
        {"id": n, "utt": "hi", "scenario": "alarm", "partition": part, "slot_method": []}
        for n, part in enumerate(["train"] * 200 + ["dev", "test"])
    ]
    rows[-1]["slot_method"] = [{"slot": "time", "method": "translation"}]
    (tmp_path / "massive").mkdir()
    (tmp_path / "massive" / "en-US.jsonl").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setenv("BOXWRENCH_DATA", str(tmp_path))
    assert read_catalog_task("massive18").test.ids == ["201"]


def test_tasks_lists_everything_without_any_data(cli):
    table = cli("tasks").out
    assert [line.split()[0].removesuffix("[:LOCALE]") for line in table.splitlines()[1:-2]] == list(
        CATALOG.tasks
    )
    assert "131,781" in table
    assert "Casanueva" in cli("tasks", "banking77").out
    assert len(json.loads(cli("tasks", "massive18", "--json").out)[0]["locales"]) == 52
    assert cli("tasks", "nothing").status == 2
