"""Spellings that a reader takes for one word match each other, in every kind of condition."""

import re
import sys
import unicodedata
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxwrench import load_rules
from boxwrench.kinds.tagging.features import TokenFeaturizer
from boxwrench.kinds.tagging.rules import SpanRules
from boxwrench.kinds.tagging.tokens import tokenize
from boxwrench.suggestion.cues import find_cues
from boxwrench.task import Rows
from boxwrench.text import normalise

CHARACTERS = [chr(point) for point in range(sys.maxunicode + 1) if not 0xD800 <= point <= 0xDFFF]
CASED = [c for c in CHARACTERS if c.isalpha() and c.upper() != c.lower()]
MARKS = "™℠®©²¹½①№℃°†*«»“”„‘’´¨˜ªº¿…—‑‐·•ℹ❤😀\u200b\u00a0\u2009\ufeff\u200e"
SAME = [
    ("iade", "İade"),
    ("ışık", "Işık"),
    ("IŞIK", "ışık"),
    ("İptal", "i̇ptal"),
    ("οδός", "ΟΔΟΣ"),
    ("STRAẞE", "strasse"),
    ("e-mail", "e‑mail"),
    ("e–mail", "e-mail"),
    ("can't", "canʼt"),
    ("canʼt", "can’t"),
    ("حساب", "حســـاب"),
    ("حساب", "حِسَاب"),
    ("كيف", "کیف"),
    ("שלום", "שָׁלוֹם"),
    ("știu", "ŞTIU"),
    ("refund", "re\u00adfund"),
    ("refund", "𝐫𝐞𝐟𝐮𝐧𝐝"),
    ("m2", "m²"),
    ("Acme™", "ACME™"),
]


def fired(conditions, rows):
    rules = load_rules([{"label": "a", **condition} for condition in conditions])
    return (rules.apply(rows, ["a"]).to_dense() == 0).tolist()


def marked(conditions, texts):
    rules = replace(load_rules([{"label": "a", **each} for each in conditions]), kind="tagging")
    rows = tokenize(Rows.from_texts(texts))
    tagged = SpanRules.of(rules).apply(rows, ["O", "B-a", "I-a"]).to_dense() > 0
    return [tagged[rows.targets_of([row])].any(axis=0).tolist() for row in range(len(texts))]


def assert_found(keyword, spellings):
    texts, escaped = [f"0 {spelling} 0" for spelling in spellings], pl.escape_regex(keyword)
    wanted = [{"words": keyword}, {"contains": keyword}, {"regex": escaped}]
    barred = [{"unless_words": keyword}, {"unless": keyword}, {"unless_regex": escaped}]
    conditions = [*wanted, {"all": ["0", keyword]}, *({"words": "0", **each} for each in barred)]
    assert fired(conditions, Rows.from_texts(texts)) == [[True] * 4 + [False] * 3] * len(texts)
    assert marked(wanted, texts) == [[True] * 3] * len(texts)


@pytest.mark.parametrize(("keyword", "spelling"), SAME)
def test_two_spellings_of_a_word_match(keyword, spelling):
    assert_found(keyword, [spelling])
    assert fired([{"equals": keyword}], Rows.from_texts([spelling])) == [[True]]
    spans = {"span1": [[0, 1]], "span2": [[len(spelling) + 3, len(spelling) + 4]]}
    pair = Rows(pl.DataFrame({"text": [f"1 {spelling} 2"], **spans}), "relation")
    assert fired([{"between": keyword}, {"near": keyword}], pair) == [[True, True]]


LETTERS = st.sampled_from(CASED) | st.sampled_from("iıİIßσςΐǆŉᾳ")


@given(st.text(LETTERS, min_size=1, max_size=6), st.integers(0, 4))
def test_the_cases_of_any_word_match_each_other(word, case):
    forms = [word, word.upper(), word.lower(), word.title(), word.casefold()]
    assert_found(forms[case], forms)


def test_every_cased_letter_has_one_form():
    words = [f"{letter}{letter}" for letter in CASED]
    expected = normalise(pl.Series(words)).to_list()
    for change in (str.upper, str.lower, str.title, lambda w: unicodedata.normalize("NFD", w)):
        assert normalise(pl.Series(map(change, words))).to_list() == expected


@pytest.mark.parametrize("case_sensitive", [False, True])
def test_the_form_of_a_character_does_not_depend_on_the_rest_of_the_text(case_sensitive):
    alone = pl.Series([c for c in CHARACTERS if unicodedata.category(c) not in ("Cn", "Co")])
    beside_invisible = normalise(alone + "\u00ad", case_sensitive)
    assert alone.filter(normalise(alone, case_sensitive) != beside_invisible).to_list() == []


def test_normalising_again_changes_nothing():
    once = normalise(pl.Series([f"a{c}" for c in CHARACTERS if unicodedata.category(c) != "Cn"]))
    assert once.filter(normalise(once) != once).to_list() == []


@given(st.text(LETTERS, min_size=1, max_size=4), *[st.text(MARKS, max_size=2)] * 2)
def test_marks_beside_a_word_do_not_hide_it(word, before, after):
    assert_found(word, [before + word + after])


def test_no_symbol_or_punctuation_hides_a_word():
    signs = [c for c in CHARACTERS if re.match("[SPZ]|No|Cf", unicodedata.category(c))]
    signs = [sign for sign in signs if not "₀" <= sign <= "₉"]
    texts = [f"{sign}acme{sign}" for sign in signs]
    conditions = [{"words": "acme"}]
    for found in (fired(conditions, Rows.from_texts(texts)), marked(conditions, texts)):
        assert [sign for sign, [hit] in zip(signs, found, strict=True) if not hit] == []


@pytest.mark.parametrize(
    ("keyword", "text"),
    [("si", "sí"), ("schon", "schön"), ("мои", "мой"), ("か", "が"), ("co", "CO₂"), ("a b", "a-b")],
)
def test_different_words_stay_apart(keyword, text):
    assert fired([{"words": keyword}], Rows.from_texts([text])) == [[False]]


def test_fingerprints_and_a_taggers_features_are_those_of_the_first_release():
    rows = Rows.from_texts(["İade Işık Acme™ e‑mail canʼt حســـاب ΟΔΟΣ re\u00adfund “m²” știu"])
    assert rows.fingerprints() == ["0e697947adc4"]
    columns = TokenFeaturizer().transform(tokenize(rows)).matrix.indices
    assert columns.sum(dtype="int64") == 906634818


def test_suggested_words_are_spelled_as_in_the_text():
    cues, fires = find_cues(Rows.from_texts(["ışık, Größe, οδός, İade"] * 2), fewest_rows=2)
    assert {cue.text for cue in cues} == {"ışık", "größe", "οδός", "iade"}
    assert fires.toarray().all()
