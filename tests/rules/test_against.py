"""Rules that vote against a class, with one class a row."""

from collections import Counter

import polars as pl
import pytest
import shop
from hypothesis import given
from hypothesis import strategies as st

import boxwrench
from boxwrench import Against, BoxwrenchError
from boxwrench.rules import Pattern, RuleSet, load_rules, parse_rules, write_rules
from boxwrench.task import Rows

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.errors.BoxwrenchWarning")

TABLE = pl.DataFrame(
    {
        "text": ["rain today", "play purple rain", "purple socks", "wake me", "purple rain, wind"],
        "label": ["weather", "music", "alarm", "alarm", "weather"],
    }
)
FILES = {
    "rules.toml": """
[[rule]]
label = "weather"
words = "rain"
[[rule]]
label = "music"
words = "play"
[[rule]]
against = "weather"
words = "purple"
""",
    "rules.csv": "label,against,keyword\nweather,,rain\nmusic,,play\n,weather,purple\n",
    "rules.py": """
from boxwrench import Against, rule
rules = [
    {"label": "weather", "words": "rain"},
    {"label": "music", "words": "play"},
    rule(lambda row: Against("weather") if "purple" in row.text else None, name="purple"),
]
""",
}


@pytest.mark.parametrize("name", FILES)
def test_a_vote_against_cancels_a_vote_for_and_is_scored(name, tmp_path):
    (tmp_path / name).write_text(FILES[name])
    labelled = boxwrench.label(TABLE, rules=tmp_path / name)
    assert labelled["weak_label"].to_list() == ["weather", "music", None, None, None]
    against = boxwrench.analyze(TABLE, rules=tmp_path / name).rules[2]
    assert (against.classes, against.correct, against.incorrect) == (["not weather"], 2, 1)
    # It breaks the tie of the second row, and leaves the last to a guess among three classes.
    assert against.gain == pytest.approx(1 / 2 - 2 / 3, abs=1e-5)


def test_with_two_classes_a_vote_against_one_is_a_vote_for_the_other():
    rules = [{"against": "spam", "words": "purple"}, {"label": "spam", "words": "today"}]
    labelled = boxwrench.label(TABLE.drop("label"), rules=rules, classes="ham,spam")
    assert labelled["weak_label"].to_list() == ["spam", "ham", "ham", None, "ham"]


def test_the_default_class_gives_way_to_a_vote_against_it():
    rules = parse_rules('default = "weather"\n' + FILES["rules.toml"])
    found = boxwrench.label(TABLE, rules=rules)["weak_label"].to_list()
    assert found == ["weather", "music", None, "weather", None]


@given(
    st.lists(st.tuples(st.sampled_from(["label", "against"]), st.sampled_from("abc")), max_size=7)
)
def test_each_class_keeps_its_votes_less_those_against_it(cast):
    rules = [Pattern(name=str(i), words="x", **{key: name}) for i, (key, name) in enumerate(cast)]
    votes, classes = RuleSet(tuple(rules), ("a", "b", "c")).apply_open(
        Rows.from_texts(["x"]), ("a", "b", "c")
    )
    in_favour, opposed = (Counter(n for k, n in cast if k == key) for key in ("label", "against"))
    if len(opposed) == 2:
        [last] = set("abc") - set(opposed)
        in_favour, opposed = in_favour + Counter({last: opposed.total()}), Counter()
    assert Counter(classes[label] for label in votes.labels) == in_favour - opposed
    assert len(votes.as_cast.labels) == len(cast)


def test_the_model_learns_from_a_vote_against_where_no_other_rule_fires():
    odd = [f"parcel tracking voucher {number}" for number in range(15)]
    texts = [*shop.messages(150)["text"], *odd]
    rules = [*shop.RULES[::2], {"label": "delivery", "words": "courier"}]
    plain, opposed = (
        boxwrench.WeakClassifier(rules + more, encoder="none").fit(texts).predict(odd)
        for more in ([], [{"against": "delivery", "words": "voucher"}])
    )
    assert (plain == "delivery").mean() > 0.5
    assert "delivery" not in opposed


def test_such_a_rule_is_written_as_it_was_read():
    rules = parse_rules(FILES["rules.toml"])
    assert parse_rules(write_rules(rules)).rules == rules.rules


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"label": "a", "against": "b", "words": "x"}, "both `label` and `against`"),
        ({"words": "x"}, "no `label`"),
        ({"against": "wether", "words": "x"}, "Did you mean 'weather'"),
    ],
)
def test_a_mistake_is_named(rule, message):
    with pytest.raises(BoxwrenchError, match=message):
        boxwrench.label(TABLE, rules=load_rules([rule]), classes="alarm,music,weather")


def test_against_takes_only_classes():
    with pytest.raises(BoxwrenchError, match="name or index"):
        Against(None)


def test_votes_against_are_not_enough_to_train_on():
    model = boxwrench.WeakClassifier([{"against": "music", "words": "rain"}], classes="a,b,music")
    with pytest.raises(BoxwrenchError, match="no vote for a class is left"):
        model.fit(TABLE["text"])
