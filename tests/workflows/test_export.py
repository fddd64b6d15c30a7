import json

import numpy as np
import polars as pl
import pytest

from boxwrench import BoxwrenchError, BoxwrenchWarning, export, load_task
from boxwrench.rules import Pattern, RuleSet
from boxwrench.task import Rows

RULES = [{"label": "天气", "contains": "rain"}, {"label": "alarm", "contains": "wake"}]


def read(folder, name):
    return json.loads((folder / f"{name}.json").read_text(encoding="ascii"))


def test_a_table_becomes_what_wrench_reads(tmp_path):
    frame = pl.DataFrame(
        {
            "text": ["rain 雨", "wake", "hello"],
            "label": [None, "alarm", "天气"],
            "split": ["train", "valid", "test"],
            "city": "Oslo",
        }
    )
    export(frame, rules=RULES, out=tmp_path)
    assert read(tmp_path, "label") == {"0": "alarm", "1": "天气"}
    assert [read(tmp_path, split) for split in ("train", "valid", "test")] == [
        {"1": {"label": -1, "weak_labels": [1, -1], "data": {"text": "rain 雨", "city": "Oslo"}}},
        {"2": {"label": 0, "weak_labels": [-1, 0], "data": {"text": "wake", "city": "Oslo"}}},
        {"3": {"label": 1, "weak_labels": [-1, -1], "data": {"text": "hello", "city": "Oslo"}}},
    ]


def test_folds_are_divided_and_development_rows_go_to_train(tmp_path):
    texts = [f"wake {n}" for n in range(100)]
    frame = pl.DataFrame({"text": texts, "label": ["alarm", "x", None, None] * 25})
    read_rows = tuple(Rows.from_texts(texts[:2]).fingerprints())
    rules = RuleSet((Pattern(label="alarm", contains=("wake",)),), development=read_rows)
    export(frame, rules=rules, out=tmp_path)
    train, valid, test = (list(read(tmp_path, split)) for split in ("train", "valid", "test"))
    assert sorted(map(int, train + valid + test)) == list(range(1, 101))
    assert (len(train), len(valid), len(test), train[:2]) == (52, 24, 24, ["1", "2"])


@pytest.mark.parametrize("name", ["youtube", "chemprot"])
def test_published_tasks_come_out_as_they_went_in(cli, data, tmp_path, name):
    source = data / "wrench" / name
    assert cli("export", source, "--out", tmp_path / "out").status == 0
    assert read(tmp_path / "out", "test") == json.loads((source / "test.json").read_bytes())
    before, after = load_task(source).train, load_task(tmp_path / "out").train
    assert after.rows.frame.equals(before.rows.frame)
    np.testing.assert_array_equal(after.votes.to_dense(), before.votes.to_dense())


def test_a_tagging_task_round_trips(data, tmp_path):
    before = export(data / "tagging" / "wikigold.zip", out=tmp_path)
    after = load_task(tmp_path)
    assert after.classes == before.classes
    assert after.test.rows.frame["tokens"].equals(before.test.rows.frame["tokens"])
    np.testing.assert_array_equal(after.test.labels, before.test.labels)
    np.testing.assert_array_equal(after.test.votes.to_dense(), before.test.votes.to_dense())


def test_only_an_earlier_export_is_replaced(tmp_path):
    export("example", out=tmp_path)
    export("example", out=tmp_path)
    with pytest.raises(BoxwrenchError, match="would replace the input"):
        export(tmp_path, out=tmp_path)
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(BoxwrenchError, match=r"thesis\.tex"):
        export("example", out=tmp_path)


def test_splits_that_wrench_cannot_load_are_reported(tmp_path):
    with pytest.warns(BoxwrenchWarning, match=r"valid\.json and test\.json: no rows"):
        export(pl.DataFrame({"text": ["rain"]}), rules=RULES, out=tmp_path)
