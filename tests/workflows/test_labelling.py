import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest

import boxwrench
from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.io.tables import Columns, limits, read_batches, read_table, write_table
from boxwrench.kinds.classification import labelling
from boxwrench.label_models import DawidSkene, MajorityVote
from boxwrench.rules import load_rules

RULES = """
[[rule]]
name = "rain"
label = "weather"
contains = ["rain"]
[[rule]]
name = "sun"
label = "weather"
contains = ["sun"]
[[rule]]
name = "wake"
label = "alarm"
contains = ["wake"]
"""
TEXTS = ["rain", "hello", "wake if rain", None, "wake, sun or rain"]
ADDED = ["weak_label", "weak_confidence", "tied", "rules_fired"]
EXPECTED = [
    ("weather", 1.0, None, "rain"),
    (None, None, None, None),
    (None, None, "alarm; weather", "rain; wake"),
    (None, None, None, None),
    ("weather", 0.666667, None, "rain; sun; wake"),
]
FRAME = pl.DataFrame({"id": ["007", "1", "2", "3", "4"], "text": TEXTS})


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(limits, "BATCH_ROWS", 2)
    (tmp_path / "rules.toml").write_text(RULES)
    write_table(FRAME, "in.csv")


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
def test_the_command_adds_four_columns(cli, ending):
    write_table(FRAME, f"in.{ending}")
    done = cli("label", f"in.{ending}", "--rules", "rules.toml", "--out", f"out.{ending}")
    assert (done.status, "Coverage 60.0%" in done.out, "Warning" in done.err) == (0, True, False)
    found = read_table(f"out.{ending}").frame.cast({"weak_confidence": pl.Float64})
    assert found.drop(ADDED).equals(FRAME)
    assert found[ADDED].rows() == EXPECTED


def test_a_frame_comes_back_as_it_went_in():
    frame = FRAME.to_pandas().set_axis([2, 0, 1, 1, 9]).astype({"id": "category"})
    found = boxwrench.label(frame, rules="rules.toml")
    pd.testing.assert_frame_equal(found.drop(columns=ADDED), frame)
    assert pl.from_pandas(found[ADDED]).rows() == EXPECTED
    assert boxwrench.label(FRAME.drop("id"), rules="rules.toml")[ADDED].rows() == EXPECTED
    assert boxwrench.label("in.csv", rules="rules.toml")[ADDED].rows() == EXPECTED


def test_a_default_class_labels_the_rest_but_is_not_coverage(tmp_path):
    (tmp_path / "rules.toml").write_text('default = "other"\n' + RULES)
    summary = boxwrench.label("in.csv", rules="rules.toml", out="out.csv")
    assert (summary.covered, summary.tied, summary.by_class) == (3, 1, {"weather": 2, "other": 2})


def test_an_existing_column_needs_a_prefix():
    once = boxwrench.label(FRAME, rules="rules.toml")
    with pytest.raises(BoxwrenchError, match=r"already has a column 'weak_label'.*--prefix"):
        boxwrench.label(once, rules="rules.toml")
    twice = boxwrench.label(once, rules="rules.toml", prefix="b_")
    assert twice[[f"b_{name}" for name in ADDED]].rows() == EXPECTED


@pytest.mark.parametrize(
    ("content", "out", "message"),
    [
        ("text,n\n" + "a,1\n" * 5 + "a,b,c\n", "out.csv", "in.csv, row 7"),
        ("body\na\n", "out.csv", "columns are 'body'"),
        ("text\n", "out.csv", "is empty"),
        ("text\na\n", "./in.csv", "would replace the input"),
        ("text\na\n", "out.xls", "must end in"),
    ],
)
def test_a_mistake_leaves_no_output(cli, tmp_path, content, out, message):
    (tmp_path / "in.csv").write_text(content)
    done = cli("label", "in.csv", "--rules", "rules.toml", "--out", out)
    assert (done.status, message in done.err) == (2, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "rules.toml"]
    assert (tmp_path / "in.csv").read_text() == content


def test_the_output_cannot_join_a_folder_of_inputs(tmp_path):
    write_table(FRAME, "shards/a.parquet")
    with pytest.raises(BoxwrenchError, match="input"):
        boxwrench.label("shards", rules="rules.toml", out="shards/a.parquet")


def test_the_guard_is_reported_and_can_be_turned_off(cli, tmp_path):
    (tmp_path / "in.csv").write_text("text\n=rain()\n")
    command = ("label", "in.csv", "--rules", "rules.toml", "--out", "out.csv")
    assert "Guarded 1 cell " in cli(*command).out
    assert "\n'=rain()," in (tmp_path / "out.csv").read_text()
    assert "Guarded" not in cli(*command, "--verbatim").out
    assert "\n=rain()," in (tmp_path / "out.csv").read_text()


def test_classes_without_a_rule_are_named():
    frame = FRAME.with_columns(label=pl.Series(["Weather", None, None, None, "music"]))
    with pytest.warns(BoxwrenchWarning, match=r"No rule votes for 'music'\. "):
        boxwrench.label(frame, rules="rules.toml")
    with pytest.warns(BoxwrenchWarning, match="Every rule votes 'spam'"):
        found = boxwrench.label(FRAME, rules=[{"label": "spam", "contains": "hello"}])
    assert found["weak_label"].to_list() == [None, "spam", None, None, None]


def test_a_function_may_reveal_a_class_in_a_late_batch():
    def first_word(row):
        return row.text.partition(" ")[0].replace(",", "ful") or None

    found = boxwrench.label(FRAME, rules=[first_word])
    assert found["weak_label"].to_list() == ["rain", "hello", "wake", None, "wakeful"]


def many_rows(n):
    random = np.random.default_rng(0)
    return pl.DataFrame({"text": [TEXTS[index] for index in random.choice([0, 1, 2, 4], n)]})


def test_streaming_gives_what_one_fit_to_the_whole_table_gives():
    frame = many_rows(30)
    votes = load_rules("rules.toml").apply(read_table(frame).rows(Columns()), ["alarm", "weather"])
    expected = DawidSkene(2).fit(votes).predict_proba(votes).max(axis=1)
    found = boxwrench.label(frame, rules="rules.toml", label_model="dawid-skene")
    confidence = found["weak_confidence"].to_numpy()
    np.testing.assert_allclose(confidence[votes.covered], expected[votes.covered], atol=1e-6)


class Spy(MajorityVote):
    needs_fitting = True
    seen: ClassVar[list] = []

    def _fit(self, votes, y):
        self.seen.append((votes.to_dense().tolist(), y.tolist()))


def test_the_sample_is_seeded_and_has_every_clean_label_but_test(monkeypatch):
    monkeypatch.setattr("boxwrench.kinds.sample.SAMPLE_ROWS", 10)
    monkeypatch.setattr(limits, "BATCH_ROWS", 16)
    clean = pl.DataFrame({"text": "wake", "label": "alarm", "split": ["valid"] * 3 + ["test"] * 40})
    frame = pl.concat([many_rows(100), clean], how="diagonal")
    for seed in (0, 0, 1):
        boxwrench.label(frame, rules="rules.toml", label_model=Spy, seed=seed)
    first, again, other = Spy.seen
    assert first == again != other
    assert 10 <= len(first[0]) <= 13
    assert [votes for votes, y in zip(*first, strict=True) if y == 0] == [[-1, -1, 0]] * 3


def test_a_labeller_can_go_to_another_process():
    rules = load_rules("rules.toml")
    labeller = labelling.make_labeller(read_batches(FRAME), rules, "majority", Columns(), 0)
    added, _ = pickle.loads(pickle.dumps(labeller))(read_table(FRAME))
    assert added.rows() == EXPECTED


def test_a_named_index_is_written_to_a_file():
    boxwrench.label(FRAME.to_pandas().set_index("id"), rules="rules.toml", out="out.csv")
    assert read_table("out.csv").frame.drop(ADDED).equals(FRAME)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl"])
def test_a_whole_number_reads_the_same_beside_a_fraction(ending):
    write_table(pl.DataFrame({"text": ["a", "b"], "code": ["404", "1.5"]}), "codes.csv")
    if ending != "csv":
        write_table(pl.read_csv("codes.csv"), f"codes.{ending}")
    rules = [{"label": "gone", "column": "code", "regex": "^404$"}, {"label": "b", "words": "b"}]
    assert boxwrench.label(f"codes.{ending}", rules=rules)["weak_label"].to_list() == ["gone", "b"]
