"""Search and previews, on a project that is small enough to count on paper."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from workbench import EXAMPLE, MESSAGES, make_project

from boxwrench import BoxwrenchError
from boxwrench.project.records import Row
from boxwrench.rules import Pattern, load_rules
from boxwrench.rules.editing import RulesFile
from boxwrench.rules.excerpts import places_matched
from boxwrench.rules.matching import MatchCache
from boxwrench.task import Rows

CHOSEN = {
    "Refund my fee": "money",
    "refund the parcel": "post",
    "a REFUND, please": "money",
    "coffee spilled on the parcel": "post",
}
RANDOM, OTHERS = "refund this secret", ["no refund yet", "refunds take long", "hello"]
RULES = """\
classes = ["money", "post"]

[[rule]]
name = "parcels"
label = "post"
words = ["parcel"]

[[rule]]
name = "denials"
against = "money"
words = ["no"]

[[rule]]
name = "refunds"
label = "money"
words = ["refund"]
"""


def labelled_project(folder, **options):
    table = pl.DataFrame({"text": [*CHOSEN, RANDOM, *OTHERS]})
    project = make_project(folder, table, RULES, classes="money,post", **options)
    for own, text in project.table().select("id", "text").iter_rows():
        if text not in OTHERS:
            drawn = "random" if text == RANDOM else "chosen"
            project.label(Row(own, text, drawn), CHOSEN.get(text, "post"))
    return project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return labelled_project(tmp_path_factory.mktemp("search"))


@pytest.mark.parametrize(
    ("query", "texts"),
    [
        ({}, [*CHOSEN, *OTHERS]),
        ({"text": "fee"}, ["Refund my fee"]),
        ({"text": "parcel refund"}, ["refund the parcel"]),
        ({"text": '"parcel refund"'}, []),
        ({"text": "secret"}, []),
        ({"text": r"^refund\w", "by": "regex"}, ["refunds take long"]),
        ({"label": "POST"}, ["refund the parcel", "coffee spilled on the parcel"]),
        ({"text": "refund", "labelled": False}, ["no refund yet"]),
        ({"rule": "denials"}, ["no refund yet"]),
        ({"votes": "conflict"}, ["refund the parcel", "no refund yet"]),
        ({"votes": "none"}, ["refunds take long", "hello"]),
    ],
)
def test_a_search_finds_these_and_never_the_random_row(project, query, texts):
    assert sorted(project.search(**query)["text"]) == sorted(texts)


def test_a_search_by_prediction_follows_the_model(project):
    expected = project.predictions().filter(prediction="post")["id"]
    found = project.search(prediction="post")["id"]
    assert len(found) and set(found) == set(expected) - project.scoring_ids()


def test_a_search_by_meaning_needs_no_word_in_common(tmp_path):
    texts = ["my bicycle has a flat tyre", "I forgot my password", "send the money back"]
    project = make_project(tmp_path, pl.DataFrame({"text": texts}), encoder=None)
    assert project.search("cannot log in", by="meaning")["text"][0] == texts[1]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"text": "(", "by": "regex"}, "not valid"),
        ({"label": "mony"}, "Did you mean 'money'"),
        ({"rule": "parcel"}, "Did you mean 'parcels'"),
        ({"text": "x", "by": "meaning"}, "needs an encoder"),
        ({"by": "sound"}, "sound"),
    ],
)
def test_a_bad_search_says_why(project, query, message):
    with pytest.raises(BoxwrenchError, match=message):
        project.search(**query)


def test_a_preview_counts_what_one_would_count_by_hand(project):
    preview = project.preview({"label": "money", "contains": "refund"}, replacing="refunds")
    assert (preview.rows, preview.matches, preview.new) == (7, 5, 3)
    assert (preview.right, preview.judged) == (2, 3)
    interval = binomtest(2, 3).proportion_ci(method="wilson")
    assert (preview.low, preview.high) == pytest.approx(tuple(interval))
    assert dict(preview.conflicts) == {"parcels": 1, "denials": 1}


def test_a_vote_against_is_right_where_the_label_is_another(project):
    preview = project.preview({"against": "money", "words": ["parcel", "fee"]})
    assert (preview.right, preview.judged, preview.conflicts) == (2, 3, [("refunds", 2)])


def test_with_several_classes_a_row_only_opposite_votes_conflict(tmp_path):
    project = labelled_project(tmp_path, multi_label=True)
    assert project.search(votes="conflict")["text"].to_list() == ["no refund yet"]
    assert project.preview({"label": "money", "contains": "refund"}).conflicts == [("denials", 1)]


def test_a_rule_for_a_new_class_extends_the_list_in_the_file(tmp_path):
    project, rule = labelled_project(tmp_path), {"label": "greeting", "words": "hello"}
    project.add_class("greeting")
    assert project.preview(rule).matches == 1
    RulesFile(project.rules_path, project.classes()).add(rule)
    assert project.search(rule="greeting: hello")["text"].to_list() == ["hello"]


def test_marks_lie_on_the_words_as_they_were_written():
    texts = ["", "The ﬁrst  FEE", "coffee", "Straße: fee™, first\nfee", "ﬁrst fee"]
    rule = Pattern(label="x", words=("first fee", "strasse"), regex="fe+")
    marked = zip(texts, places_matched([rule], texts), strict=True)
    assert [[text[a:b] for a, b in places] for text, places in marked] == [
        [],
        ["ﬁrst  FEE"],
        ["fee"],
        ["Straße", "fee"],
        ["ﬁrst fee"],
    ]


def test_cached_matches_give_the_votes_of_a_fresh_run():
    rows = Rows.from_texts(MESSAGES["text"].to_list())
    every, cache = load_rules(EXAMPLE / "rules.toml"), MatchCache(rows)
    for some in (every.rules[5:9], every.rules, every.rules[::-2], ()):
        rules = replace(every, rules=some)
        votes, classes = rules.apply_cached(cache, every.class_names)
        assert np.array_equal(votes.to_dense(), rules.apply(rows, classes).to_dense())
