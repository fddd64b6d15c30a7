import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from toy_task import with_splits

import boxwrench
from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.io.wrench import read_wrench
from boxwrench.rules import parse_rules
from boxwrench.rules.analysis import analyze_votes
from boxwrench.task import Rows, Split, Task
from boxwrench.votes import Votes

TOPICS = {
    "weather": ["weather", "rain", "snow", "sunny"],
    "music": ["music", "jazz", "song", "album"],
    "alarm": ["alarm", "wake", "snooze", "ring"],
}
CHINESE = {"天气": ["天气", "下雨", "温度", "刮风"], "音乐": ["音乐", "歌曲", "播放", "专辑"]}


def table(topics=TOPICS, size=300, labelled=30, filler="a my the now please can you", space=" "):
    """Each text has two words of its class among some that say nothing."""
    generator, names = np.random.default_rng(0), list(topics)
    labels = [names[row % len(names)] for row in range(size)]
    texts = []
    for label in labels:
        words = [*generator.choice(topics[label], 2, False), *generator.choice(filler.split(), 3)]
        texts.append(space.join(generator.permutation(words)))
    known = labels[:labelled] + [None] * (size - labelled)
    frame = pl.DataFrame({"text": texts, "label": pl.Series(known, dtype=pl.String)})
    return frame.unique("text", keep="first", maintain_order=True)


def suggest(task, **settings):
    return boxwrench.suggest(task, encoder="none", **settings)


def keywords(rules):
    return {(r.label, value) for r in rules for clause in r.clauses() for value in clause.values}


def planted(topics):
    return {(label, word) for label, words in topics.items() for word in words}


def split_of(frame, labels, form="text"):
    votes = Votes.from_entries([], [], [], len(frame), [])
    return Split(Rows(frame, form), np.array(labels), votes, list(map(str, range(len(frame)))))


def task_of(train, classes):
    return Task.of_splits("made up", classes, train, train.take([]), train.take([]))


@pytest.mark.parametrize("labelled", [30, 300])
def test_planted_keywords_are_found_and_no_others(labelled):
    found = suggest(table(labelled=labelled), classes=list(TOPICS))
    assert keywords(found.rules.rules) <= planted(TOPICS)
    assert found.coverage == 1
    assert parse_rules(found.toml).rules == found.rules.rules


def test_class_names_alone_lead_to_other_keywords_of_each_class():
    found = keywords(suggest(table(labelled=0), classes=list(TOPICS)).rules.rules)
    assert found <= planted(TOPICS)
    assert {label for label, keyword in found if keyword != label} == set(TOPICS)


@pytest.mark.filterwarnings("error")
def test_many_class_names_and_no_label_give_rules_and_no_warning():
    names = [letter * 4 for letter in "abcdefghijklmnopqrstuv"]
    texts = [f"{name} {place}" for name in names for place in range(8)]
    found = suggest(pl.DataFrame({"text": texts}), classes=names)
    assert keywords(found.rules.rules) == {(name, name) for name in names}


def test_keywords_are_found_in_text_without_spaces():
    found = suggest(table(CHINESE, filler="我 的 请 吗 一下 现在", space=""))
    assert found.coverage == 1
    for label, keyword in keywords(found.rules.rules):
        assert any(keyword in word for word in CHINESE[label])


def test_a_conjunction_is_found_where_no_word_suffices():
    pairs = [(thing, event) for thing in ("card", "phone") for event in ("lost", "broken")]
    texts = [f"{thing} n{n} {event}" for thing, event in pairs for n in range(30)]
    frame = pl.DataFrame({"text": texts, "label": np.repeat(list(map("_".join, pairs)), 30)})
    found = suggest(frame)
    wanted = {(f"{thing}_{event}", word) for thing, event in pairs for word in (thing, event)}
    assert (len(found.rules), keywords(found.rules.rules)) == (4, wanted)


def test_labels_without_a_pattern_give_no_rules():
    generator = np.random.default_rng(0)
    texts = [" ".join(f"w{n}x" for n in generator.integers(300, size=6)) for _ in range(300)]
    frame = pl.DataFrame({"text": texts, "label": generator.choice(list("abcd"), 300)})
    with pytest.warns(BoxwrenchWarning, match="No new rule"):
        assert not suggest(frame).evidence


def test_the_class_of_nearly_all_other_rows_becomes_the_default():
    texts = [f"the note{n}" for n in range(200)] + [f"refund {n}" for n in range(12)]
    found = suggest(pl.DataFrame({"text": texts, "label": ["other"] * 200 + ["money"] * 12}))
    assert parse_rules(found.toml).default == "other"
    assert {rule.label for rule in found.rules.rules} == {"money"}
    votes = found.rules.apply(Rows.from_texts(["refund me", "hello"]), ["money", "other"])
    assert votes.tally(2).toarray().argmax(axis=1).tolist() == [0, 1]


def test_relation_rules_look_between_the_entities():
    rows = []
    for n in range(80):
        verb, other = ("blocks", "boosts") if n % 2 else ("boosts", "blocks")
        before = f"As z {other} y in trial {n}, "
        spans = [len(before), len(before) + 1], [len(before) + 9, len(before) + 10]
        rows.append((f"{before}A {verb} B", *spans, "A", "B"))
    frame = pl.DataFrame(rows, ["text", "span1", "span2", "entity1", "entity2"], orient="row")
    found = suggest(
        task_of(split_of(frame, np.arange(80) % 2, "relation"), ("up", "down")), labels=20
    )
    rules = {(rule.label, rule.between) for rule in found.rules.rules}
    assert rules == {("up", ("boosts",)), ("down", ("blocks",))}


def test_new_rules_add_to_the_given_ones_and_their_comments_are_true():
    frame = table()
    given = parse_rules(
        '[[development]]\nrows = ["0123456789ab"]\n[[rule]]\nlabel = "music"\n'
        'words = ["music", "jazz", "song"]'
    )
    found = suggest(frame, rules=given, labels=30)
    written = parse_rules(found.toml)
    assert written.rules[0] == given.rules[0] and written.development[0] == "0123456789ab"
    assert "music" not in {rule.label for rule in written.rules[1:]}
    comments = re.findall(r"Fires on (\d+) rows, (\d+) .* (\d+) of (\d+) labelled", found.toml)
    covered = np.zeros(len(frame), dtype=bool)
    for (_, word), comment in zip(
        (keywords([rule]).pop() for rule in written.rules[1:]), comments, strict=True
    ):
        fires = frame["text"].str.contains(word).to_numpy()
        labelled = frame["label"].filter(fires).count()
        assert list(map(int, comment)) == [
            fires.sum(),
            (fires & ~covered).sum(),
            labelled,
            labelled,
        ]
        covered |= fires


def test_python_rules_count_as_coverage_but_stay_out_of_the_file():
    def tune(row):
        return "music" if re.search("music|jazz|song", row.text) else None

    found = suggest(table(), rules=[tune])
    assert {rule.label for rule in parse_rules(found.toml).rules} == {"weather", "alarm"}
    assert found.rules.names[0] == "tune" and found.coverage == 1


def test_a_tables_labels_are_recorded_and_its_test_rows_and_order_have_no_say():
    frame = table(labelled=60).with_columns(
        split=pl.when(pl.int_range(pl.len()) < 20).then(pl.lit("test"))
    )
    read = frame.filter(pl.col("label").is_not_null(), pl.col("split").is_null())
    assert set(suggest(frame, labels=999).rules.development) == set(Rows(read).fingerprints())
    assert suggest(frame[20:].reverse()).toml == suggest(frame).toml
    assert len(suggest(frame, labels=7).rules.development) == 7


@pytest.mark.parametrize(
    ("labelled", "unread"), [(9, 0), (10, 10), (15, 10), (61, 30), (2_200, 1_000)]
)
@pytest.mark.filterwarnings("ignore:No new rule")
def test_labels_are_left_unread_and_copies_count_once(labelled, unread):
    names = [list(TOPICS)[n % 3] for n in range(labelled)]
    frame = pl.DataFrame({"text": [f"{name} {n}" for n, name in enumerate(names)], "label": names})
    found = suggest(pl.concat([frame, frame[:5].with_columns(pl.col("text").str.to_uppercase())]))
    assert (found.labels_read, found.labels_unread) == (labelled - unread, unread)


def test_unread_labels_have_no_say_and_train_scores_on_them():
    frame = table(labelled=60)
    found = suggest(frame)
    is_read = pl.Series(np.isin(Rows(frame).fingerprints(), found.rules.development))
    wrong = pl.col("label").replace({"weather": "music", "music": "alarm", "alarm": "weather"})
    changed = frame.with_columns(label=pl.when(is_read).then("label").otherwise(wrong))
    assert suggest(changed).toml == found.toml
    score = boxwrench.train(frame, rules=found.rules, encoder="none").scores_[0]
    assert score.rows == found.labels_unread == frame["label"].count() // 2


def test_the_seed_draws_the_unread_labels_and_adding_rules_spends_no_more():
    frame = table(labelled=60)
    found = suggest(frame, max_rules=2)
    assert set(suggest(frame, seed=1).rules.development) != set(found.rules.development)
    assert suggest(frame, rules=found.rules, seed=1).rules.development == found.rules.development


def test_descriptions_stand_in_for_names_that_say_nothing():
    classes = {f"c{n}": " ".join(words) for n, words in enumerate(TOPICS.values())}
    found = keywords(suggest(table(labelled=0), classes=classes).rules.rules)
    assert {label for label, _ in found} == set(classes)
    assert all(keyword in classes[label] for label, keyword in found)


def test_only_the_rows_that_sample_draws_are_read(data):
    task = read_wrench(data / "wrench/youtube")
    found = suggest(task, seed=3)
    drawn = [row_id[1:] for row_id in boxwrench.sample(task, seed=3)["id"]]
    assert len(drawn) == 250 and set(found.rules.development) == set(drawn)

    def flipped(split):
        is_read = np.isin(split.rows.fingerprints(), drawn)
        return replace(split, labels=np.where(is_read, split.labels, 1 - split.labels))

    splits = {name: flipped(getattr(task, name)) for name in ("train", "valid", "test")}
    assert suggest(with_splits(task, **splits), seed=3).toml == found.toml


def test_banking77_without_an_encoder_beats_the_published_rules_on_unread_rows(data):
    task = read_wrench(data / "banking77-votes.zip")
    votes = suggest(task).rules.apply(task.valid.rows, task.classes)
    ours = analyze_votes(replace(task.valid, votes=votes), task.classes)
    published = analyze_votes(task.valid, task.classes)
    assert ours.coverage * ours.precision > published.coverage * published.precision
    assert ours.precision > 0.75


@pytest.mark.parametrize("texts", [["a", "b"], ["?", "?"], ["same words"] * 2 + [""]])
@pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")
def test_a_tiny_table_gives_a_file_that_loads(texts):
    found = suggest(pl.DataFrame({"text": texts}), classes="x,y")
    assert parse_rules(found.toml).declared_classes == ("x", "y")


def test_the_command_writes_a_file_once(cli, tmp_path):
    table().write_csv(tmp_path / "t.csv")
    command = ("suggest", tmp_path / "t.csv", "--encoder", "none", "--out", tmp_path / "r.toml")
    said = " ".join(cli(*command, "--max-rules", 4).out.split())
    assert "Wrote 4 new rules" in said and "15 labels were left unread" in said
    written = (tmp_path / "r.toml").read_text()
    again = cli(*command)
    assert again.status == 2 and "exists" in again.err
    assert (tmp_path / "r.toml").read_text() == written


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        (table(labelled=0), {}, "--classes"),
        (table(), {"classes": "weather,music"}, "alarm"),
        ("example", {"classes": "a,b"}, "which the classes of example do not include"),
        (table(), {"min_precision": 80}, "between 0 and 1"),
        (table(), {"rounds": 1}, "add --llm"),
        (table(), {"out": "rules.py"}, "must end in .toml"),
    ],
)
def test_mistakes_are_named(task, settings, message):
    with pytest.raises(BoxwrenchError, match=message):
        suggest(task, **settings)
