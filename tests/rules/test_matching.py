import json
import re
import unicodedata

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxwrench import BoxwrenchError, load_rules
from boxwrench.io.wrench import read_wrench
from boxwrench.rules import matching
from boxwrench.task import Rows


def fires(rows, **conditions):
    rows = rows if isinstance(rows, Rows) else Rows.from_texts(rows)
    return load_rules([{"label": "a", **conditions}]).apply(rows, ["a"]).covered.tolist()


@pytest.mark.parametrize(
    ("conditions", "yes", "no"),
    [
        ({"contains": ["alarm", "wake me"]}, ["ALARMS", "Wake\u00a0me"], ["wake", "", None]),
        ({"words": "rain"}, ["Rain!", "é rain", "a_rain", "train, rain"], ["train", "rainé"]),
        ({"words": "wind chill"}, ["wind\r\n  chill"], ["windchill", "wind chills"]),
        ({"words": "c++"}, ["c++", "c++17", "(C++)"], ["abc++", "c+"]),
        ({"words": ".net"}, ["asp.net"], [".network"]),
        ({"words": "下雨"}, ["明天会下雨吗", "a下雨b"], ["下午"]),
        ({"words": "iphone"}, ["我的iPhone坏了", "ｉＰｈｏｎｅを"], ["iphones"]),
        ({"words": "アラーム"}, ["ｱﾗｰﾑをセット"], ["アラ"]),
        ({"words": "कम"}, ["बहुत कम है"], ["कमी"]),
        ({"words": "Straße"}, ["STRASSE", "STRAẞE", "Stra\u00adße"], ["Hauptstraße"]),
        ({"words": "can't"}, ["I can’t"], ["cant"]),
        ({"words": "οδός"}, ["ΟΔΌΣ"], ["οδό"]),
        ({"words": "US", "case_sensitive": True}, ["the US", "ＵＳ"], ["help us"]),
        ({"all": ["create", " list"]}, ["create a list"], ["create playlist", "a list"]),
        ({"all": [["lost", "stolen"], "card"]}, ["stolen card"], ["lost, stolen"]),
        ({"all": ["abc", "bcd", "b", "B"]}, ["abcd"], ["abc"]),
        ({"words": "rain", "unless": "purple rain"}, ["rain"], ["Purple Rain"]),
        ({"words": "rain", "unless_words": "no"}, ["rain now"], ["no rain"]),
        ({"words": "rain", "unless_regex": r"^\d"}, ["rain 2"], ["2 rain"]),
        ({"words": "rain", "unless": []}, ["rain"], ["sun"]),
        ({"contains": "a", "words": "b", "regex": "c$"}, ["a b c"], ["a b", "ab c", "b c"]),
    ],
)
def test_conditions(conditions, yes, no):
    assert fires(yes + no, **conditions) == [True] * len(yes) + [False] * len(no)


@pytest.mark.parametrize("key", ["contains", "words", "all", "regex"])
@pytest.mark.parametrize("keyword", ["Größe", "ガイド", "ｶﾞｲﾄﾞ", "闹钟", "\uf900", "ﬁn"])
def test_the_normal_form_of_rule_and_text_does_not_matter(key, keyword):
    forms = [unicodedata.normalize(form, keyword) for form in ("NFC", "NFD", "NFKC", "NFKD")]
    for form in forms:
        assert all(fires([f"x {text} y" for text in forms], **{key: form}))


pieces = st.text("ab é+", min_size=1, max_size=3).filter(lambda k: k.strip() == k and "  " not in k)
keywords = st.lists(pieces, min_size=1, max_size=3)
conditions = st.fixed_dictionaries(
    {"contains": keywords}, optional={"words": keywords, "all": keywords, "unless": keywords}
)


def by_the_book(rule, text):
    def whole(word):
        before, after = r"(?<!\w)" * word[0].isalpha(), r"(?!\w)" * word[-1].isalpha()
        return re.search(before + re.escape(word).replace(r"\ ", " +") + after, text)

    return (
        any(keyword in text for keyword in rule["contains"])
        and all(keyword in text for keyword in rule.get("all", []))
        and not any(keyword in text for keyword in rule.get("unless", []))
        and ("words" not in rule or any(map(whole, rule["words"])))
    )


@given(st.lists(conditions, min_size=1, max_size=4), st.lists(st.text("abAÉé +", max_size=12)))
def test_one_pass_in_chunks_equals_a_loop_over_rules(rules, texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matching, "_BYTES_A_CHUNK", 30)
        patch.setattr("boxwrench.rules.keywords._CHARACTERS_A_PASS", 5)
        patch.setattr("boxwrench.rules.keywords._LARGE_DICTIONARY", 3)
        votes = load_rules([{"label": "a", **r} for r in rules]).apply(Rows.from_texts(texts), "a")
    expected = [[by_the_book(rule, text.lower()) for rule in rules] for text in texts]
    assert (votes.to_dense() == 0).tolist() == expected


def test_published_keywords_give_the_published_votes(data):
    task = read_wrench(data / "banking77-votes.zip")
    published = json.loads((data / "published-lfs" / "banking77-inferred.json").read_text())
    votes = load_rules(published).apply(task.train.rows, task.classes)
    np.testing.assert_array_equal(votes.to_dense(), task.train.votes.to_dense())


TICKETS = Rows(
    pl.DataFrame(
        {
            "text": ["refund", "refund", "", "hello"],
            "Sent By": [" Email", "phone", "email", None],
            "amount": ["5", "250.5", "", "100"],
            "stars": [1, 5, 5, None],
            "paid": [True, False, None, True],
        }
    )
)


@pytest.mark.parametrize(
    ("conditions", "rows"),
    [
        ({"column": "sent_by", "equals": "EMAIL"}, [0, 2]),
        ({"column": "Sent By", "contains": "mail", "and": {"words": "refund"}}, [0]),
        ({"words": "refund", "and": [{"column": "Sent By", "unless": "phone"}]}, [0]),
        ({"column": "amount", "at_least": 100}, [1, 3]),
        ({"column": "amount", "at_least": 5, "at_most": 100}, [0, 3]),
        ({"column": "stars", "equals": [4, 5]}, [1, 2]),
        ({"column": "paid", "equals": True}, [0, 3]),
    ],
)
def test_conditions_on_other_columns(conditions, rows):
    assert np.flatnonzero(fires(TICKETS, **conditions)).tolist() == rows


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"column": "amonut", "equals": 1}, "no column 'amonut'. Did you mean 'amount'"),
        ({"column": "Sent By", "at_most": 1}, "holds 'email', which is not a number"),
        ({"between": "x"}, "not relations"),
        ({"contains": "\u200b"}, "nothing visible"),
    ],
)
def test_a_condition_that_cannot_be_tested_names_its_rule(conditions, message):
    with pytest.raises(BoxwrenchError, match=f"Rule 'mine': .*{message}"):
        fires(TICKETS, name="mine", **conditions)


def relations(*sentences):
    """Sentences whose entities are written GENE and DRUG."""
    spans = {
        f"span{n}": [[s.index(name), s.index(name) + 4] for s in sentences]
        for n, name in ((1, "GENE"), (2, "DRUG"))
    }
    return Rows(pl.DataFrame({"text": sentences, **spans}), "relation")


@pytest.mark.parametrize(
    ("conditions", "rows"),
    [
        ({"between": "inhibit"}, [0, 1]),
        ({"between": "inhibit", "max_gap": 1}, [0]),
        ({"near": "inhibit", "within": 1}, [0]),
        ({"near": "inhibit", "within": 2}, [0, 1, 2]),
        ({"near": "inhibit", "within": 2, "entity": 1}, [0, 1]),
        ({"near": "an inhibitor", "within": 2}, [2]),
        ({"near": "drug", "within": 1}, []),
        ({"near": "抑制", "within": 2}, []),
        ({"near": "抑制", "within": 3}, [3]),
        ({"column": "masked", "regex": r"<2> \w+ <1>"}, [0]),
        ({"column": "between", "words": "by"}, [1]),
    ],
)
def test_conditions_on_two_entities(conditions, rows):
    sentences = relations(
        "Große DRUG inhibits GENE",
        "GENE is inhibited only by DRUG",
        "GENE stays low with DRUG, an inhibitor",
        "DRUG能抑制很多种类的GENE",
    )
    assert np.flatnonzero(fires(sentences, **conditions)).tolist() == rows


def test_a_missing_amount_abstains_and_a_written_one_is_read():
    rows = Rows(pl.DataFrame({"text": "a", "n": ["n/a", "1,300.00", "#N/A", "99", "€ 100"]}))
    assert np.flatnonzero(fires(rows, column="n", at_least=100)).tolist() == [1, 4]
    assert np.flatnonzero(fires(rows, column="n", at_most=100)).tolist() == [3, 4]


@pytest.mark.parametrize(("test", "unit"), [("contains", "a"), ("words", "a ")])
def test_keywords_that_would_all_match_at_every_place_are_refused(test, unit):
    nested = [unit * times for times in range(1, 251)]
    assert fires([unit * 50, "b"], **{test: nested[:40]}) == [True, False]
    assert fires(["b"], **{test: [f"{keyword}b" for keyword in nested[:-1]]}) == [False]
    with pytest.raises(BoxwrenchError, match="Over 40 keywords each begin with the one before"):
        fires([unit * 100_000], **{test: nested})
