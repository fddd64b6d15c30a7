import pytest

from boxwrench import BoxwrenchError, load_rules
from boxwrench.task import Rows


@pytest.mark.parametrize(
    ("regex", "yes", "no"),
    [
        (r"what (time|day)\b", "What TIME?", "what times"),
        (r"^\S+\W\D$", "ab x", "   1"),
        (r"\bPIN\B", "pins", "pin"),
        (r"^\P{L}+$", "123", "abc"),
        (r"[A-Z]{2}\d", "de1", "d1"),
        ("Straße", "STRASSE", "strase"),
        ("^maß?$", "ma", "mas"),
        ("^gro[ßx]e$", "Große", "grose"),
        ("^[a-zäöüß]+$", "Größe", "größe!"),
        ("吗？$", "好吗？", "好吗"),
        ("^（注）", "（注）", "注"),
        ("^[０-９]+円", "１０0円", "円"),
        ("^[^，]+$", "你好", "你，好"),
        ("[一-龥]", "雨", "a"),
        (r"^[\p{L}--[é]]$", "e", "é"),
        ("(?P<größe>a)b", "ab", "b"),
        (r"^a{,2}\Z", "aa", "aaa"),
        (r"a\nb", "a\nb", "a b"),
        ("^x*", "anything", ""),
        ("(a+)+$", "a" * 50_000, "a" * 50_000 + "!"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_regexes_match_text_as_it_was_written(regex, yes, no):
    votes = load_rules([{"label": "a", "regex": regex}]).apply(Rows.from_texts([yes, no]), ["a"])
    assert votes.covered.tolist() == [True, False]


def test_case_can_count():
    rules = load_rules([{"label": "a", "regex": "[A-ZÄ]{3}", "case_sensitive": True}])
    assert rules.apply(Rows.from_texts(["BÄH", "bäh"]), ["a"]).covered.tolist() == [True, False]


@pytest.mark.parametrize(
    ("regex", "message"),
    [
        ("(time", r"'\(time' is not valid: unclosed group"),
        ("rain(?!bow)", "`unless`"),
        ("(?<=a)b", "`unless`"),
        (r"(a)\1", "backreferences"),
        ("\btime\b", "single quotes"),
        ("(?-i)US", "case_sensitive"),
        ("((a{30}){30}){30}", "over 1,000 times"),
        (r"\w{1000}", "about 200 times"),
        ("(a{40}?b){40}", "over 1,000 times"),
        ("(" * 400 + "a" + ")" * 400, "nested"),
        ("a" * 10_001, "10,000 characters"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_regex_is_explained(regex, message):
    with pytest.raises(BoxwrenchError, match=message):
        load_rules([{"label": "a", "regex": regex}])
