import json

import polars as pl
import pytest
from chat_server import completion

import boxwrench
from boxwrench import BoxwrenchError, BoxwrenchWarning

TABLE = pl.DataFrame(
    [
        ("will it rain today", "weather", None),
        ("is snow coming", "weather", None),
        ("play jazz today", "music", None),
        ("play the hits of today", "music", None),
        ("play purple rain", "music", None),
        ("a song please", None, None),
        ("a secret test row", "music", "test"),
    ],
    schema=["text", "label", "split"],
    orient="row",
)
FIRST = {"weather": '{"words": ["today", "hail"]}', "music": '{"words": ["play", "song"]}'}


def suggest(**settings):
    return boxwrench.suggest(TABLE, llm="m", **settings)


def writer(data):
    return FIRST[data["class"]] if "examples" in data else '{"contains": ["snow"]}'


def test_bad_rules_are_dropped_and_go_back_with_the_uncovered_rows(chat):
    chat.answer = writer
    found = suggest(domain="voice requests")
    assert found.rules.names == ("music: play", "music: song", "weather: snow")
    assert "expert in classifying voice requests" in chat.requests[0]["messages"][0]["content"]
    second = chat.data[2]
    assert second["dropped"] == [
        {"rule": {"words": ["today"]}, "why": "it is wrong on 2 labelled texts, and right on 1"},
        {"rule": {"words": ["hail"]}, "why": "it matches no text"},
    ]
    assert {row["text"] for row in second["uncovered"]} == {"will it rain today", "is snow coming"}
    assert [data["class"] for data in chat.data[2:]] == ["weather", "weather"]
    assert "secret" not in json.dumps(chat.requests)
    assert len(found.rules.development) == 5


def test_the_mistakes_of_kept_rules_go_back(chat):
    chat.answer = lambda data: '{"label": "Weather", "words": "rain"}'
    suggest(min_precision=0.5, rounds=2)
    [weather] = [data for data in chat.data[2:] if data["class"] == "weather"]
    assert weather["mistakes"] == [{"text": "play purple rain", "class": "music"}]


def test_one_round_without_the_filter_keeps_every_rule(chat, cli, tmp_path):
    chat.answer = writer
    TABLE.write_csv(tmp_path / "t.csv")
    command = ("suggest", tmp_path / "t.csv", "--out", tmp_path / "r.toml", "--llm", "m")
    assert cli(*command, "--rounds", 1, "--no-filter").status == 0
    assert len(boxwrench.load_rules(tmp_path / "r.toml")) == 4
    assert len(chat.requests) == 2


def test_a_limit_on_rules_is_shared_between_the_classes(chat):
    chat.answer = writer
    with pytest.warns(BoxwrenchWarning, match="Only 2 of the 4 rules"):
        found = suggest(rounds=1, drop_bad_rules=False, max_rules=2)
    assert set(found.rules.names) == {"music: play", "weather: today"}


@pytest.mark.parametrize(
    "proposal",
    [
        '{"dictionary": "words.txt"}',
        '{"prompt": "Which?", "model": "other"}',
        '{"regex": "a"}',
        '{"column": "label", "contains": "music"}',
        '{"between": "play"}',
        '{"label": "cooking", "words": "play"}',
        '{"words": [""]}',
        '{"words": ["\\u200b"]}',
        '{"words": ["\\ud800"]}',
        '{"words": [1]}',
        '{"unless": ["play"]}',
        "{}",
    ],
)
def test_a_proposal_is_keywords_or_nothing(chat, proposal):
    chat.answer = lambda data: proposal + '\n{"label": "music", "words": "jazz"}'
    with pytest.warns(BoxwrenchWarning, match="2 invalid rules"):
        assert suggest(rounds=1, drop_bad_rules=False).rules.names == ("music: jazz",)


def test_whole_rules_are_saved_from_a_reply_that_is_wrapped_and_cut_off(chat):
    answers = {
        "music": completion('Sure!\n```json\n{"rules": [{"words": ["jazz"]}, {"wor', "length"),
        "weather": "def lf(x): return " + '{"a":' * 2000,
    }
    chat.answer = lambda data: answers[data["class"]]
    with pytest.warns(BoxwrenchWarning, match="1 replies that were cut off, 1 replies without"):
        assert suggest(rounds=1).rules.names == ("music: jazz",)


def test_the_cap_refuses_a_first_round_and_ends_later_ones(chat):
    chat.answer = writer
    with pytest.raises(BoxwrenchError, match="needs 2 requests"):
        suggest(max_requests=1)
    with pytest.warns(BoxwrenchWarning, match="Round 2 would pass the cap"):
        assert len(suggest(max_requests=2).rules) == 2
    assert len(chat.requests) == 2


def test_the_model_is_shown_the_entities_and_may_use_them(chat, data):
    chat.answer = lambda request: '{"label": "Downregulator", "between": ["inhibit"]}'
    found = boxwrench.suggest(data / "wrench/chemprot", llm="m", rounds=1)
    assert [rule.between for rule in found.rules.rules] == [("inhibit",)]
    examples = [row for request in chat.data for row in request["examples"]]
    assert examples and all(f"<e1>{row['entity1']}</e1>" in row["text"] for row in examples)


def test_a_keyword_is_not_written_twice(chat):
    chat.answer = lambda data: '{"label": "music", "words": ["play", "song", "song "]}'
    found = suggest(rules=[{"label": "music", "words": "play"}], rounds=1)
    assert sorted(found.rules.names) == ["music: play", "music: song"]


def test_a_class_comes_with_its_description(chat):
    chat.answer = writer
    suggest(classes={"weather": "forecasts", "music": ""}, rounds=2)
    said = {(data["class"], data.get("description")) for data in chat.data}
    assert said == {("weather", "forecasts"), ("music", None)}
