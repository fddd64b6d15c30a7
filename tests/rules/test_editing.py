import tomllib
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxwrench import BoxwrenchError
from boxwrench.rules import editing
from boxwrench.rules.editing import RulesFile

TEXT = """\
# Our rules
classes = ["refund", "other"]

# Asked for by support
[[rule]]
label = "refund"  # not "returns"
words = [
    "refund",  # the commonest
    "money back",
]
all = [
    ["card", "cash"],
]

[[development]]
rows = ["0123456789ab"]

[[rule]]
label = "other"
regex = '''
[[rule]]
# hello'''
[[rule.and]]
contains = "x"

# Rows that were read
[[development]]
rows = ["ba9876543210"]
"""
FIRST, SECOND = tomllib.loads(TEXT)["rule"]
NEW = {"label": "refund", "regex": r"order \d+"}
NEW_LINES = "[[rule]]\nlabel = \"refund\"\nregex = 'order \\d+'\n"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "rules.toml").write_text(TEXT)
    return RulesFile(tmp_path / "rules.toml")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_new_rule_follows_the_last_and_removing_it_restores_the_file(file, line_end):
    file.path.write_text(TEXT, newline=line_end)
    file.add(NEW)
    expected = TEXT.replace("# Rows that", f"{NEW_LINES}\n# Rows that")
    assert file.path.read_bytes().decode() == expected.replace("\n", line_end)
    file.remove(NEW)
    assert file.path.read_bytes().decode() == TEXT.replace("\n", line_end)


@pytest.mark.parametrize("text", ["", "# Nothing yet", "format = 1\n"])
def test_the_first_rule_goes_at_the_end(file, text):
    file.path.write_text(text)
    file.add(NEW)
    assert file.path.read_text() == (text.rstrip() + "\n\n").lstrip() + NEW_LINES


def test_a_change_keeps_the_comments_within_the_rule(file):
    file.replace(FIRST, FIRST | {"label": "other", "words": ["refund", "repay"]})
    expected = TEXT.replace('= "refund"  #', '= "other"  #').replace("money back", "repay")
    assert file.path.read_text() == expected


def test_a_rule_with_tables_of_its_own_can_change_and_go(file):
    file.replace(SECOND, changed := SECOND | {"words": ["hi"]})
    assert list(file.tables().values()) == [FIRST, changed]
    file.remove(changed)
    assert list(file.tables().values()) == [FIRST]
    assert "# Rows that were read\n[[development]]" in file.path.read_text()


@given(st.lists(st.lists(st.text(min_size=1).filter(str.strip), min_size=1), min_size=2))
def test_any_keywords_come_back_as_they_were(tmp_path_factory, versions):
    file = RulesFile(tmp_path_factory.mktemp("rules") / "rules.toml")
    rules = [{"label": "a", "contains": words} for words in versions[:3]]
    file.add(rules[0])
    for old, new in pairwise(rules):
        file.replace(old, new)
        assert tomllib.loads(file.path.read_text()) == {"rule": [new]}


def test_an_edit_from_outside_is_kept(file):
    file.path.write_text(outside := TEXT.replace("money back", "reimburse"))
    for change in (lambda: file.replace(FIRST, NEW), lambda: file.remove(FIRST)):
        with pytest.raises(BoxwrenchError, match="changed or removed"):
            change()
    assert file.path.read_text() == outside
    file.add(NEW)
    assert "reimburse" in file.path.read_text()


def test_an_edit_during_a_save_is_kept(file, monkeypatch):
    monkeypatch.setattr(editing, "parse_rules", lambda *_: file.path.write_text("# mine\n"))
    with pytest.raises(BoxwrenchError, match="another program"):
        file.add(NEW)
    assert file.path.read_text() == "# mine\n"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"label": "refund", "dictionary": "rules.toml"}, "dictionary"),
        (NEW | {"and": [{"dictionary": "rules.toml"}]}, "dictionary"),
        ({"label": "refund", "prompt": "Is it?"}, "Only a rule that matches patterns"),
        ({"label": "refnud", "words": "x"}, "Did you mean 'refund'"),
        ({"label": "refund", "regex": "("}, "not valid"),
        (FIRST, "already"),
    ],
)
def test_a_bad_rule_changes_nothing(file, rule, message):
    with pytest.raises(BoxwrenchError, match=message):
        file.add(rule)
    assert file.path.read_text() == TEXT


def test_a_broken_file_is_left_alone(file):
    file.path.write_text("[[rule]\n")
    with pytest.raises(BoxwrenchError, match=r"rules\.toml: this is not valid TOML"):
        file.add(NEW)
    assert file.path.read_text() == "[[rule]\n"
