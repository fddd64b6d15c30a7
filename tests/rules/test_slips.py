import json
import warnings
from dataclasses import replace

import polars as pl
import pytest

import boxwrench

TEXTS = ["I want a refund", "Money back, please", "Where is my parcel?"]
SOUND = {"label": "post", "words": "parcel"}
NEVER = [
    ({"words": "refund, money back"}, "write a list"),
    ({"words": "refund;money back"}, "write a list"),
    ({"contains": "refund|money"}, "write a list"),
    ({"contains": "退款，退钱"}, "write a list"),
    ({"words": "refund OR money"}, "write a list"),
    ({"words": "want AND refund"}, "write all"),
    ({"words": "refund*"}, "use `contains`"),
    ({"contains": "%refund%"}, "wildcard"),
    ({"contains": r"\brefund\b"}, "use `regex`"),
    ({"words": "want.*refund"}, "use `regex`"),
    ({"words": '"refund"'}, "quotes"),
    ({"words": "refunds.txt"}, "`dictionary`"),
    ({"regex": r"\\brefund"}, "backslash once"),
    ({"regex": "/refund/i"}, "slashes"),
    ({"words": "refund", "and": [{"words": "want, need"}]}, "write a list"),
]
ALWAYS = [
    ({"regex": "refund|"}, "stray |"),
    ({"regex": ["money", "(refund)?"]}, "stray |"),
    ({"regex": "[refund|money]"}, "one of those letters"),
    ({"contains": ["refund", " "]}, "almost any text"),
]


def notices(rule, texts=TEXTS, kind=None):
    rules = boxwrench.load_rules([SOUND, {"label": "money", "name": "mine", **rule}])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        boxwrench.label(pl.DataFrame({"text": texts}), rules=replace(rules, kind=kind))
    return [str(each.message) for each in caught]


@pytest.mark.parametrize(
    ("rule", "advice", "where"),
    [(*case, "no row") for case in NEVER]
    + [(*case, "every row") for case in ALWAYS]
    + [({"words": "refund", "unless_regex": "no|"}, "stray |", "no row")],
)
def test_label_and_analyze_name_the_rule_and_its_slip(rule, advice, where):
    [notice] = notices(rule)
    assert notice.startswith(f"Rule 'mine' fires on {where}: ")
    assert advice in notice
    rules = [SOUND, {"label": "money", "name": "mine", **rule}]
    assert boxwrench.analyze(pl.DataFrame({"text": TEXTS}), rules=rules).advice[0].message == notice


@pytest.mark.parametrize(("rule", "advice"), NEVER)
def test_so_does_a_rule_that_marks_spans(rule, advice):
    [notice] = notices(rule, kind="tagging")
    assert advice in notice


def test_without_a_slip_it_takes_enough_rows_to_tell():
    assert notices({"words": "refnud"}) == []
    assert notices({"words": "refnud"}, TEXTS * 7) == ["These rules fire on no row: 'mine'."]
    everywhere = {"regex": "e", "label": ["money", "post"]}
    assert notices(everywhere, TEXTS * 7) == ["These rules fire on every row: 'mine'."]
    assert notices({"regex": "e"}, TEXTS * 7, "tagging") == []


def test_a_rule_that_fires_in_any_batch_is_not_named(monkeypatch):
    monkeypatch.setattr("boxwrench.io.tables.limits.BATCH_ROWS", 4)
    assert notices({"words": "back, please"}, [TEXTS[1], *TEXTS[2:] * 30]) == []


FILLER = "Maße ﬁ™  😀 " * 80


@pytest.mark.parametrize(
    ("rule", "written", "marked"),
    [
        ({"words": "iade"}, "iadeler İADE", ["İADE"]),
        ({"words": "money back"}, "Money\r\n  back", ["Money\r\n  back"]),
        ({"words": "acme"}, "Acme™", ["Acme"]),
        ({"words": "한국"}, "\u1112\u1161\u11ab\u1100\u116e\u11a8", None),
        ({"contains": "stras"}, "Hauptstraße", ["straß"]),
        ({"regex": r"\d+ ?€"}, "12 €", None),
        ({"all": ["lost", "card"], "unless": "pin"}, f"card {FILLER} lost", ["card", "lost"]),
        ({"all": ["lost", "card"]}, "card was lost", ["card", "lost"]),
        ({"all": ["abc", "bcd"]}, "abcd", None),
    ],
    ids=lambda value: ascii(value)[:30],
)
@pytest.mark.parametrize("around", ["", FILLER], ids=["short", "long"])
def test_a_match_is_shown_wherever_it_lies(rule, written, marked, around):
    frame = pl.DataFrame({"text": [f"{around}{written} {around}", "parcel"]})
    analysis = boxwrench.analyze(frame, rules=[{"label": "a", **rule}, SOUND], rule=1)
    [example] = analysis.detail.matches
    assert [example.text[a:b] for a, b in example.matches] == (marked or [written])
    assert len(example.text) < 350


def test_the_terminal_and_the_page_mark_it(cli, tmp_path):
    rows = [{"text": f"{FILLER}a <b>refund {FILLER}parcel {FILLER}", "label": "post"}] * 2
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "r.csv").write_text("label,keyword\nmoney,refund\npost,parcel\n")
    command = ["analyze", tmp_path / "a.jsonl", "--rules", tmp_path / "r.csv"]
    assert "a <b>[[refund]] Maße" in cli(*command, "--rule", 1, "--html", tmp_path / "a.html").out
    assert "&lt;b&gt;[[refund]]" in (tmp_path / "a.html").read_text(encoding="utf-8")
    tied = cli(*command).out
    assert "[[refund]]" in tied
    assert "[[parcel]]" in tied
