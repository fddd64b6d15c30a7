import re
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxwrench
from boxwrench import BoxwrenchError

pytestmark = pytest.mark.filterwarnings("ignore:No rule fires")


def labelled(texts, *rules, **options):
    rule_set = replace(boxwrench.load_rules(rules), kind="tagging")
    return boxwrench.label(pl.DataFrame({"text": texts}), rules=rule_set, **options)


def marked(text, rule):
    [spans] = labelled([text], rule if callable(rule) else {"label": "X", **rule})["weak_label"]
    return [text[span["start"] : span["end"]] for span in spans]


@pytest.mark.parametrize(
    ("rule", "text", "expected"),
    [
        ({"words": "gout"}, "Gout, not ragout; GOUT.", ["Gout", "GOUT"]),
        ({"words": ["renal", "renal failure"]}, "a renal\n failure", ["renal\n failure"]),
        ({"words": "Crohn's disease"}, "🙂 Crohn’s disease", ["Crohn’s disease"]),
        ({"words": "strasse 5"}, "Maße: Straße 5!", ["Straße 5"]),
        ({"words": "北京"}, "我在北京住", ["北京"]),
        ({"words": "WHO", "case_sensitive": True}, "who is the WHO", ["WHO"]),
        ({"contains": "itis"}, "bad hepatitis.", ["hepatitis"]),
        ({"words": "cold", "unless": "cold war"}, "The Cold war, a cold", ["cold"]),
        ({"words": "cold", "and": [{"words": "doctor"}]}, "a cold day", []),
        ({"words": "cold", "and": [{"words": "doctor"}]}, "doctor, a cold", ["cold"]),
        ({"regex": r"\d+ ?mg"}, "ﬁrst 5 mg, then 10mg", ["5 mg", "10mg"]),
        ({"regex": r"(?:dr|mr)\. (?P<span>\w+) said"}, "So Dr. Lee said", ["Lee"]),
        ({"regex": r"(?x) \( (?<span> [a|b]+ ) \)"}, "ab (ba)", ["ba"]),
        ({"regex": ["^a", "c$"]}, "a b a c b c", ["a", "c"]),
        ({"regex": "z*"}, "a b", []),
        (lambda row: [(2, 5, "X")], "a bcd e", ["bcd"]),
        (lambda row: [{"start": 3, "end": 4, "label": "X"}], "a bcd e", ["bcd"]),
        (lambda row: ((*m.span(), "X") for m in re.finditer("e", row.text)), "a e", ["e"]),
        (lambda row: None, "a", []),
    ],
)
def test_what_a_rule_marks(rule, text, expected):
    assert marked(text, rule) == expected


@given(st.lists(st.lists(st.sampled_from(["ab", "AB", "b", "é", "🙂"]), max_size=6), min_size=1))
def test_words_and_regexes_mark_what_python_finds(documents):
    texts = ["x " + " ,  ".join(words) for words in documents]
    expected = [[m.span() for m in re.finditer(r"(?i)\b(ab|é)\b", text)] for text in texts]
    for rule in ({"words": ["ab", "é"]}, {"regex": r"\b(ab|é)\b"}):
        found = labelled(texts, {"label": "X", **rule})["weak_label"].to_list()
        assert [[(span["start"], span["end"]) for span in spans] for spans in found] == expected


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"regex": "a(b(?P<span>c))"}, "inside another group"),
        ({"regex": "a|b(?P<span>c)"}, "beside a |"),
        ({"regex": "a(?P<span>c)+"}, "must not be repeated"),
        ({"words": "a", "regex": "b"}, "with one of `words`"),
        ({"all": ["a", "b"]}, "with one of `words`"),
        ({"words": "a", "label": "O"}, "O is not an entity type"),
        ({"words": "a", "label": ["X", "Y"]}, "one entity type"),
        (lambda row: [(0, 9, "X")], "on the row 'a b c': the span [0, 9, 'X'] is empty or out of"),
        (lambda row: "X", "on the row 'a b c': expected a list of spans"),
    ],
)
def test_a_rule_that_cannot_mark_spans_is_named(rule, message):
    with pytest.raises(BoxwrenchError, match=f"^Rule '.*{re.escape(message)}"):
        marked("a b c", rule)


@pytest.mark.parametrize("label_model", ["majority", "hmm", "weighted"])
def test_label_keeps_the_boundaries_that_rules_drew(label_model):
    rules = [
        {"label": "LOC", "words": "Norway"},
        {"label": "ORG", "words": "Bank of Norway"},
        {"label": "Drug", "words": ["aspirin", "ibuprofen", "warfarin"]},
    ]
    texts = ["The Bank of Norway raised rates", "aspirin\nibuprofen\n\nwarfarin"]
    found = labelled(texts, *rules, label_model=label_model)["weak_label"]
    assert [[span["text"] for span in spans] for spans in found] == [
        ["Bank of Norway"],
        texts[1].split(),
    ]


def test_a_tie_marks_nothing_and_silence_has_no_confidence():
    rules = [{"label": "Town", "words": ["paris", "rome"]}, {"label": "Person", "words": "paris"}]
    tied, silent = labelled(["Paris saw Rome", "nobody"], *rules).to_dicts()
    assert [span["text"] for span in tied["weak_label"]] == ["Rome"]
    assert (tied["tied"], tied["weak_confidence"]) == ("Person; Town", 0.5)
    assert (silent["weak_label"], silent["weak_confidence"]) == ([], None)


def test_a_dictionary_and_a_python_file_mark_plain_text(tmp_path):
    (tmp_path / "towns.txt").write_text("New York\nRome\n")
    (tmp_path / "a.toml").write_text('kind="tagging"\n[[rule]]\nlabel="T"\ndictionary="towns.txt"')
    (tmp_path / "a.py").write_text('kind = "tagging"\nrules = [lambda row: [(3, 11, "T")]]')
    for name in ("a.toml", "a.py"):
        frame = boxwrench.label(pl.DataFrame({"text": ["In New York."]}), rules=tmp_path / name)
        assert [(s["label"], s["text"]) for s in frame["weak_label"][0]] == [("T", "New York")]


def test_analysis_of_a_worked_case():
    frame = pl.DataFrame(
        {
            "tokens": [["Ann", "Lee", "saw", "Rome"], ["Lee", "left"]],
            "tags": [["B-PER", "I-PER", "O", "B-LOC"], ["B-PER", "O"]],
        }
    )
    rules = [{"label": "PER", "words": "lee"}, {"label": "LOC", "words": "rome"}]
    analysis = boxwrench.analyze(frame, rules=rules)
    scores = [(rule.precision, rule.recall) for rule in analysis.rules]
    assert scores == [pytest.approx(pair, abs=1e-4) for pair in [(1 / 2, 1 / 3), (1, 1 / 3)]]
    assert analysis.entity_f1 == pytest.approx(2 / 3, abs=1e-4)
    assert analysis.rules[1].gain == pytest.approx(2 / 3 - 2 / 5, abs=1e-4)


def test_chunks_of_tokens_leave_no_trace(monkeypatch):
    rules = [{"label": "Town", "words": ["paris", "new york"]}, {"label": "P", "words": "paris"}]
    texts = ["In New York", "", "Paris", "nobody at all", "new york new york"]
    whole = labelled(texts, *rules)
    monkeypatch.setattr("boxwrench.kinds.tagging.output._PROBABILITIES_AT_ONCE", 10)
    assert labelled(texts, *rules).equals(whole)
