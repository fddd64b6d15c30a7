"""Label cells and rules, where a row may have several classes."""

import numpy as np
import polars as pl
import pytest

import boxwrench
from boxwrench import Against, BoxwrenchError
from boxwrench.task import label_texts

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.errors.BoxwrenchWarning")


def table_of(cells):
    return pl.DataFrame({"text": [f"text {row}" for row in range(len(cells))], "label": cells})


@pytest.mark.parametrize(
    "cells",
    [
        ["card|fee", "card", "(none)", None],
        ["fee | Card", "card|card|", "(None)", ""],
        ['["fee", "card"]', "['card']", "[]", " "],
        [["card", "fee"], ["card"], [], None],
    ],
)
def test_cells_are_read_alike_in_every_form(cells):
    task = boxwrench.load_task(table_of(cells), multi_label=True, hold_out=False)
    assert label_texts(task.whole.labels, task.classes) == ["card|fee", "card", "(none)", None]


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        ("card|fee", {}, "--multi-label"),
        ("card|(none)", {"multi_label": True}, "beside a class"),
        ("card|fea", {"multi_label": True, "classes": "card,fee"}, "'fea'"),
        ("card, fee", {"multi_label": True}, r"Join them with \|"),
    ],
)
def test_a_wrong_cell_names_its_row(tmp_path, cell, options, message):
    table_of(["card", "fee", cell]).write_csv(tmp_path / "t.csv")
    with pytest.raises(BoxwrenchError, match=f"row 4.*{message}"):
        boxwrench.load_task(tmp_path / "t.csv", **options)


def test_a_listed_class_may_have_the_joiner_in_its_name():
    task = boxwrench.load_task(table_of(["a|b", "c"]), classes=["a|b", "c"], hold_out=False)
    assert (task.kind, task.whole.labels.tolist()) == ("classification", [0, 1])


TABLE = pl.DataFrame(
    [
        ("card fee", "card|fee"),
        ("gift card", "(none)"),
        ("gift card fee", "card|fee"),
        ("hello", "(none)"),
        ("a charge", "fee"),
    ],
    schema=["text", "label"],
    orient="row",
)
RULES = [
    {"label": "card", "words": "card"},
    {"label": "fee", "words": "fee"},
    {"against": "card", "words": "gift"},
    {"label": "(none)", "words": "hello"},
]


def test_each_class_has_a_vote_of_its_own_and_silence_is_no_vote():
    found = boxwrench.label(TABLE, rules=RULES, multi_label=True)
    assert found["weak_label"].to_list() == ["card|fee", None, "fee", "(none)", None]
    assert found["tied"].to_list() == [None, "card", "card", None, None]


def test_a_function_may_return_several_votes():
    both = boxwrench.rule(lambda row: ["fee", Against("card")], name="both")
    found = boxwrench.label(TABLE, rules=[both, RULES[0]], multi_label=True)
    assert found["weak_label"].to_list() == ["fee"] * 5


def test_analysis_counts_pairs_of_a_row_and_a_class():
    found = boxwrench.analyze(TABLE, rules=RULES, multi_label=True)
    assert (found.precision, found.recall, found.micro_f1) == pytest.approx((1, 3 / 5, 3 / 4))
    assert [(r.correct, r.incorrect) for r in found.rules] == [(2, 1), (2, 0), (1, 1), (2, 0)]
    assert [r.gain for r in found.rules] == pytest.approx([1, 2, 0, 0])


def test_a_label_model_learns_which_vote_against_to_believe():
    random = np.random.default_rng(0)
    has = random.random(300) < 0.5
    chances = {"yes": (0.1, 0.8), "yeah": (0.1, 0.8), "no": (0.8, 0.02), "noise": (0.5, 0.5)}
    texts = [" ".join(w for w, p in chances.items() if random.random() < p[int(h)]) for h in has]
    table = pl.DataFrame({"text": texts, "label": np.where(has, "a", "(none)")})
    rules = [{"label" if word[0] == "y" else "against": "a", "words": word} for word in chances]
    right = {}
    for name in ("majority", "weighted"):
        found = boxwrench.label(table, rules=rules, multi_label=True, label_model=name)
        right[name] = (found["weak_label"].eq_missing("a").to_numpy() == has).mean()
    assert right["weighted"] > right["majority"] + 0.03
