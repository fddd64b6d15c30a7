"""The example task stands for English, and its ROT13 for a language that no rule can read."""

import codecs
import json
import zlib
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import boxwrench
from boxwrench import BoxwrenchError, Transfer, load_task
from boxwrench.benchmark.entries import FOLDER
from boxwrench.end_models.encoders import Encoded
from boxwrench.rules import parse_rules
from boxwrench.transfer import encoder

RULES = FOLDER / "example" / "rules.toml"
ENGLISH = pl.read_csv(FOLDER / "example" / "messages.csv")
MARK = "¿"


def foreign(text):
    return MARK + codecs.encode(text, "rot13")


def english(text):
    return codecs.encode(text[1:], "rot13") if text.startswith(MARK) else text


def in_foreign(frame):
    return frame.with_columns(text=pl.Series(map(foreign, frame["text"])))


FOREIGN = in_foreign(ENGLISH)
# Two tables with no message in common.
OURS, THEIRS = FOREIGN.gather_every(2), ENGLISH.gather_every(2, offset=1)


class Rot13:
    identity = "rot13"

    def translate(self, texts, source, target):
        yield {text: english(text) if target == "en" else foreign(text) for text in texts}


@pytest.fixture(autouse=True)
def bilingual_encoder(monkeypatch):
    """A text's vector is its class's direction, noise of its own, and its language's direction."""
    class_of = dict(ENGLISH.select("text", pl.col("label").rank("dense")).rows())

    def encode(texts):
        noise = [np.random.default_rng(zlib.crc32(t.encode())).normal(0, 0.2, 32) for t in texts]
        vectors = np.array(noise, dtype=np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            vector[class_of.get(english(text), 0)] += 1
            vector[-1] += 2 if text.startswith(MARK) else -2
        return Encoded(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), None)

    monkeypatch.setattr(encoder, "load_encoder", lambda name: SimpleNamespace(encode=encode))


def by_route(table, route, rules=RULES, **settings):
    if route not in ("oracle", "encoder"):
        settings = {"translator": Rot13(), "language": "xx"} | settings
    return load_task(table, rules=rules, transfer=Transfer(route, **settings))


def votes_of(split):
    return split.votes.to_dense().tolist()


@pytest.mark.parametrize(("route", "other"), [("translate", None), ("oracle", ENGLISH)])
def test_a_perfect_translation_has_the_english_votes_on_the_foreign_text(route, other):
    task, original = by_route(FOREIGN, route, other=other), load_task(ENGLISH, rules=RULES)
    assert task.name == f"frame+{route}"
    for name in ("train", "valid", "test"):
        ours, theirs = getattr(task, name), getattr(original, name)
        assert votes_of(ours) == votes_of(theirs)
        assert ours.rows.texts == list(map(foreign, theirs.rows.texts))


def test_the_oracle_matches_wrench_rows_within_their_split(tmp_path):
    for name, table in [("en", ENGLISH), ("xx", FOREIGN)]:
        boxwrench.export(table, rules=RULES, out=tmp_path / name)
        for file in (tmp_path / name).glob("[tv]*.json"):
            file.write_text(json.dumps(dict(enumerate(json.loads(file.read_text()).values()))))
    task = by_route(tmp_path / "xx", "oracle", rules=None, other=tmp_path / "en")
    assert task.train.rows.texts == FOREIGN.filter(split="train")["text"].to_list()
    assert votes_of(task.train) == votes_of(load_task(tmp_path / "en").train)


@pytest.mark.parametrize(
    ("table", "other", "message"),
    [
        (FOREIGN.head(900), ENGLISH, "it has 900 rows, not"),
        (FOREIGN, ENGLISH.tail(-1), "rows, not"),
        (FOREIGN.drop("split").reverse(), ENGLISH, "has a label|another label"),
        (FOREIGN, ENGLISH.drop("split"), "has the split test"),
        (FOREIGN, ENGLISH.drop("label", "split"), "has a label"),
    ],
)
def test_the_oracle_refuses_tables_that_are_not_parallel(table, other, message):
    with pytest.raises(BoxwrenchError, match=message):
        by_route(table, "oracle", other=other)


def test_the_oracle_pairs_a_frame_with_a_file_by_position():
    task = by_route(FOREIGN, "oracle", other=FOLDER / "example" / "messages.csv")
    assert task.test.rows.texts == FOREIGN.filter(split="test")["text"].to_list()


def test_translating_at_inference_learns_from_english_rows_alone():
    task = by_route(OURS, "translate-test", other=THEIRS)
    assert task.valid.rows.texts == THEIRS.filter(split="valid")["text"].to_list()
    assert task.train.rows.texts == THEIRS.filter(split="train")["text"].to_list()
    assert task.test.rows.texts == list(map(english, OURS.filter(split="test")["text"]))


def test_augmenting_adds_the_voted_english_rows_in_translation():
    task, native = by_route(OURS, "augment", other=THEIRS), by_route(OURS, "translate")
    labelled = boxwrench.label(THEIRS.filter(pl.col("split") != "test"), rules=RULES)
    added = labelled.drop_nulls("rules_fired")["text"]
    assert sorted(task.train.rows.texts) == sorted([*native.train.rows.texts, *map(foreign, added)])
    assert votes_of(task.train)[: len(native.train)] == votes_of(native.train)
    assert task.test.ids == native.test.ids


def test_borrowing_adds_foreign_rows_but_no_translation_of_a_held_out_row():
    task = by_route(THEIRS, "borrow", other=[FOREIGN.drop("label", "split")])
    own = THEIRS.filter(split="train")["text"].to_list()
    assert sorted(task.train.rows.texts) == sorted([*own, *own, *map(english, OURS["text"])])


def test_classes_are_matched_by_name_between_the_two_tables():
    rules = [{"label": "b", "words": ["bee"]}]
    ours = pl.DataFrame({"text": [foreign("sea")], "label": ["C"], "split": ["test"]})
    theirs = pl.DataFrame(
        {"text": ["ay", "sea", "bee"], "label": ["a", "c", None], "split": ["valid", "valid", None]}
    )
    task = by_route(ours, "translate-test", rules=rules, other=theirs)
    labels = [*task.valid.labels, *task.test.labels, *task.train.votes.labels]
    assert [task.classes[label] for label in labels] == ["a", "C", "C", "b"]


def test_the_encoder_route_labels_the_asked_share_better_than_the_rules_do_at_home():
    pool = by_route(OURS, "encoder", other=THEIRS, coverage=0.6).train
    assert pool.votes.covered.mean() == pytest.approx(0.6, abs=0.01)
    at_home = boxwrench.analyze(THEIRS, rules=RULES, split="train").to_dict()["precision"]
    assert (pool.votes.labels == pool.labels[pool.votes.rows]).mean() > at_home


def test_the_encoder_route_reads_no_label_no_held_out_text_and_no_order():
    def pool_votes(ours, theirs):
        pool = by_route(ours, "encoder", other=theirs).train
        return dict(zip(pool.rows.texts, votes_of(pool), strict=True))

    wrong = pl.col("label").reverse()
    hidden = pl.when(split="train").then("text").otherwise(pl.col("text").str.reverse())
    changed = OURS.with_columns(wrong, hidden).reverse(), THEIRS.with_columns(wrong).reverse()
    assert pool_votes(*changed) == pool_votes(OURS, THEIRS)


def test_the_encoder_route_keeps_a_default_class_and_skips_empty_texts():
    rules = parse_rules('default = "membership"\n' + RULES.read_text())
    table = pl.DataFrame({"text": [*OURS["text"], ""], "id": 1})
    transfer = Transfer("encoder", other=THEIRS, coverage=1)
    labelled = boxwrench.label(table, rules=rules, transfer=transfer)
    assert labelled["rules_fired"].to_list() == [encoder.EncoderRule.name] * len(OURS) + ["default"]
    assert labelled["weak_label"][-1] == "membership"


@pytest.mark.parametrize(("route", "share"), [("encoder", 0.5), ("augment", 0.2)])
def test_a_parallel_corpus_is_divided_between_the_languages(tmp_path, monkeypatch, route, share):
    (tmp_path / "massive").mkdir()
    fields = {
        "id": pl.int_range(pl.len()),
        "utt": "text",
        "scenario": "label",
        "partition": "split",
    }
    for locale, table in [("en-US", ENGLISH), ("de-DE", FOREIGN)]:
        table.select(**fields).write_ndjson(tmp_path / "massive" / f"{locale}.jsonl")
    monkeypatch.setenv("BOXWRENCH_DATA", str(tmp_path))
    lent, fit = [], encoder.EncoderRule.fit

    def watched(rule, source, *more):
        lent.extend(source.texts)
        return fit(rule, source, *more)

    monkeypatch.setattr(encoder.EncoderRule, "fit", watched)
    pool = by_route("massive18:de", route).train
    texts = list(map(english, pool.rows.texts)) + lent
    train = ENGLISH.filter(split="train")["text"]
    assert sum(":" not in row_id for row_id in pool.ids) == round(share * len(train))
    assert len(set(texts)) == len(texts) > 0.6 * len(train)
    assert set(texts) <= set(train)


def test_labelling_a_table_with_a_file_of_translations(cli, tmp_path):
    table, ready, out = (tmp_path / name for name in ("table.csv", "ready.csv", "out.csv"))
    FOREIGN.rename({"text": "body"}).write_csv(table)
    FOREIGN.select("text", translation=ENGLISH["text"]).write_csv(ready)
    command = ["label", table, "--rules", RULES, "--text-column", "body", "--translator", ready]
    assert cli(*command, "--out", out).status == 0
    written = pl.read_csv(out)
    assert written["body"].to_list() == FOREIGN["text"].to_list()
    assert written["weak_label"].equals(boxwrench.label(ENGLISH, rules=RULES)["weak_label"])
    assert "would replace the input" in cli(*command, "--out", ready).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--transfer", "translat"], "Did you mean 'translate'"),
        (["--transfer", "translate"], "needs --translator"),
        (["--transfer", "encoder"], "--other TASK"),
        (["--transfer", "encoder:none", "--other", "example"], "needs a multilingual encoder"),
        (["--transfer", "oracle", "--translator", "local"], "uses no translator"),
        (["--transfer", "augment", "--translator", "local"], "--language de"),
        (["--transfer", "borrow", "--translator", "local"], "--other TASK"),
        (["--translator", "local", "--language", "de:de-AT"], "both in 'de'"),
        (["--language", "de"], "go with --transfer"),
    ],
)
def test_an_incomplete_choice_says_what_is_missing(cli, arguments, message):
    finished = cli("analyze", "example", *arguments)
    assert finished.status == 2
    assert message in finished.err
