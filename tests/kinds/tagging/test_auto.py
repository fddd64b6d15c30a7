"""The auto tagger, on names that only a dictionary can tell from other words."""

import json
import random
import string

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boxwrench
from boxwrench.end_models.base import EndModelSettings
from boxwrench.errors import BoxwrenchError, collecting_warnings
from boxwrench.fitting import Labels, Workspace
from boxwrench.fitting.registry import make_recipe
from boxwrench.kinds.tagging import leakage
from boxwrench.kinds.tagging.label_models import SpanBySpan
from boxwrench.kinds.tagging.tags import Entities, entities_by_rule, votes_of_entities
from boxwrench.kinds.tagging.winning_spans import majority_tags
from boxwrench.rules import Pattern, RuleSet
from boxwrench.task import Role

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")

_draw = random.Random(0)
WORDS = ["".join(_draw.choices(string.ascii_lowercase, k=7)) for _ in range(300)]
DRUGS, OTHERS = WORDS[:100], WORDS[100:]
LISTED = Pattern(name="listed", label="Drug", words=tuple(DRUGS))
DOSES = Pattern(name="doses", label="Dose", regex=r"\d+ mg")


def note(number):
    """No word comes twice, and a drug stands in any of three places. Doses are easy to learn."""
    words = OTHERS[2 * number : 2 * number + 2]
    words.insert(number % 3, DRUGS[number])
    text = f"{' '.join(words)} at {number + 1} mg daily"
    start = 8 * (number % 3)
    return {"text": text, "spans": [[start, start + 7, "Drug"], [27, len(text) - 6, "Dose"]]}


def table(pool=40, valid=8, test=20):
    splits = ["train"] * pool + ["valid"] * valid + ["test"] * test
    rows = [note(number) | {"split": split} for number, split in enumerate(splits)]
    for row in rows:
        row["spans"] = None if row["split"] == "train" else json.dumps(row["spans"])
    return pl.DataFrame(rows)


def rules(*patterns):
    return RuleSet(patterns, kind="tagging")


def spans(model, numbers):
    found = model.predict([note(number)["text"] for number in numbers])
    return [[[span["start"], span["end"], span["label"]] for span in row] for row in found]


def trained(*arguments, **options):
    with collecting_warnings() as raised:
        model = boxwrench.train(*arguments, **options)
    return model, {score.method: score.value for score in model.scores_}, str(raised)


def test_a_saved_tagger_finds_words_of_its_dictionary_that_it_never_met(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        tmp_path / "drugs.txt": "\n".join(DRUGS),
        tmp_path / "rules.toml": 'kind = "tagging"\n[[rule]]\nlabel = "Drug"\n'
        "dictionary = 'drugs.txt'\n[[rule]]\nlabel = 'Dose'\nregex = '\\d+ mg'",
    }
    for file, content in files.items():
        file.write_text(content)
    table(valid=0, test=0).select("text").write_csv("notes.csv")
    finished = cli("train", "notes.csv", "--rules", "rules.toml", "--out", "model")
    assert "holds 2 of the rules" in finished.out
    assert "cannot read" not in finished.err
    for file in files:
        file.unlink()
    boxwrench.load_model("model").save("again")
    new = range(80, 100)
    assert spans(boxwrench.load_model("again"), new) == [note(number)["spans"] for number in new]

    (tmp_path / "model" / "rules.json").write_text('{"classes": [')
    with pytest.raises(BoxwrenchError, match=r"rules\.json is missing or damaged"):
        boxwrench.load_model("model")


def test_labels_correct_a_rule_that_always_stops_short():
    short = Pattern(name="numbers", label="Dose", regex=r"\d+")
    model, scores, _ = trained(table(), rules=rules(LISTED, short))
    assert scores["test"] == 1 > scores["test, without the rules"]
    assert spans(model, [99]) == [note(99)["spans"]]


def test_the_votes_count_where_there_is_no_pool():
    _, scores, _ = trained(table(pool=0), rules=rules(LISTED, DOSES))
    assert scores["test"] > 0.9 > scores["test, without the rules"]


@boxwrench.rule
def coded(row):
    for token, start in zip(row.tokens, row.token_starts, strict=True):
        if token in DRUGS:
            yield start, start + len(token), "Drug"


BY_COLUMN = {
    "name": "coded",
    "label": "Drug",
    "words": DRUGS,
    "and": [{"column": "ward", "equals": "a"}],
}


@pytest.mark.parametrize(
    ("unsaved", "sizes", "method"),
    [(coded, {}, "test"), (BY_COLUMN, {"valid": 10, "test": 0}, "cross-validated")],
)
def test_train_says_what_a_rule_costs_that_it_cannot_save(unsaved, sizes, method):
    doses = {"name": "doses", "label": "Dose", "regex": r"\d+ mg"}
    model, scores, said = trained(
        table(**sizes).with_columns(ward=pl.lit("a")), rules=[unsaved, doses]
    )
    assert "cannot read the votes of 'coded' on" in said
    assert f"would be 1.000; it is {scores[method]:.3f} ({method})" in said
    assert scores[method] < 0.9
    assert note(99)["spans"][1] in spans(model, [99])[0]


def test_a_study_of_votes_alone_reads_those_of_the_test_rows_and_train_does_not(tmp_path):
    boxwrench.export(table(), rules=rules(LISTED, DOSES), out=tmp_path / "votes")
    results = boxwrench.crossover(tmp_path / "votes", seeds=1, budgets="all")
    assert results.curves["auto"][0].mean == 1 > results.curves["cft"][0].mean
    assert any("votes that came with the test rows" in each for each in results.warnings)
    _, scores, said = trained(tmp_path / "votes", seed=1, out=tmp_path / "model")
    assert f"would be 1.000; it is {scores['test']:.3f} (test)" in said
    assert not (tmp_path / "model" / "rules.json").exists()


def test_a_dictionary_copied_from_the_labels_is_not_believed_to_be_whole():
    """Here the context gives a drug away, but the dictionary knows only the labelled ones."""
    texts = [f"She took {word} today" for word in WORDS]
    model = boxwrench.WeakClassifier(rules(Pattern(label="Drug", words=tuple(WORDS[:30]))))
    with collecting_warnings() as raised:
        model.fit(texts[:100], [[[9, 16, "Drug"]]] * 30 + [None] * 70)
    assert "label new ones to score on" in str(raised)
    assert model.score(texts[-10:], [[[9, 16, "Drug"]]] * 10) == 1


def test_a_dictionary_copied_from_the_labels_does_not_score_itself():
    """Nothing else tells a drug, so on new text the tagger can only guess."""
    rows = table(pool=60, valid=20, test=20)
    _, scores, _ = trained(rows, rules=rules(Pattern(label="Drug", words=tuple(DRUGS[60:80]))))
    assert scores["test"] < 0.9
    assert scores["cross-validated"] == pytest.approx(scores["test"], abs=0.15)


@pytest.mark.parametrize("label_model", ["majority", "weighted"])
def test_a_path_gives_each_budget_the_tagger_of_its_own_labels(label_model):
    task = boxwrench.load_task(table(), rules=rules(LISTED, DOSES))
    linear = EndModelSettings().for_task(task)
    workspace, fresh = (Workspace.of(task, linear, label_model) for _ in range(2))
    valid, test, auto = task.rows_with(Role.VALID), task.rows_with(Role.TEST), make_recipe("auto")
    budgets = [Labels.of(task, valid[:size]) for size in (8, 2)]
    auto.fit(workspace, budgets[1], 1)
    _, shared = auto.fit_path(workspace, budgets, 0)
    alone = auto.fit(fresh, budgets[1], 0)
    np.testing.assert_array_equal(shared.predict_proba(test), alone.predict_proba(test))


def test_the_order_of_rows_and_rules_changes_no_span():
    """Two rules tie on the type of half of the drugs."""
    patterns = [LISTED, DOSES, Pattern(label="Dose", words=tuple(DRUGS[::2]))]
    first, second = (
        boxwrench.train(rows, rules=rules(*order))
        for rows, order in [
            (table(valid=0, test=0), patterns),
            (table(valid=0, test=0).reverse(), patterns[::-1]),
        ]
    )
    assert spans(first, range(80, 100)) == spans(second, range(80, 100))


@st.composite
def overlapping_votes(draw, n_tokens=24):
    by_rule = {}
    for name in "abc":
        edges = sorted(draw(st.sets(st.integers(0, n_tokens), max_size=12)))
        starts, stops = np.array(edges[: len(edges) // 2 * 2], dtype=int).reshape(-1, 2).T
        by_rule[name] = Entities(starts, stops, np.full(len(starts), draw(st.integers(0, 1))))
    return votes_of_entities(by_rule, n_tokens)


@settings(max_examples=60)
@given(overlapping_votes())
def test_the_vote_that_it_reads_is_the_default_label_model(votes):
    offsets = np.array([0, len(votes)])
    expected = SpanBySpan(5).fit(votes, offsets).predict(votes, offsets)
    assert majority_tags(votes).tolist() == expected.tolist()


@settings(max_examples=60)
@given(overlapping_votes())
def test_hiding_a_phrase_leaves_only_whole_spans(votes):
    words, offsets = np.arange(len(votes), dtype=np.uint64), np.array([0, len(votes)])
    nothing = leakage.Marked(words[:0], offsets[:1], votes.take([]))
    left, _ = leakage.without_leaks(leakage.Marked(words, offsets, votes), nothing)
    for before, after in zip(entities_by_rule(votes), entities_by_rule(left), strict=True):
        assert after.found_in(before).all()
    assert len(left.rows) == sum((e.stops - e.starts).sum() for e in entities_by_rule(left))
