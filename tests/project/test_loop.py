import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxwrench
from boxwrench.fitting.choosing import draw, how_many_random
from boxwrench.project.advice import advise
from boxwrench.project.forecast import forecast
from boxwrench.project.records import ClassStatus, Estimate, Status


@given(st.lists(st.booleans(), max_size=40), st.integers(1, 30), st.floats(0, 1))
def test_a_draw_gives_distinct_free_rows_and_the_random_ones_come_first_in_the_order(
    free, size, share
):
    is_free, order = np.array(free, dtype=bool), np.arange(len(free))[::-1]
    n_random = how_many_random(share, 0, size)
    random, chosen = draw(order, is_free, size, n_random, lambda rows, n: rows[-n:])
    assert len({*random, *chosen}) == len(random) + len(chosen) == min(size, sum(free))
    assert is_free[chosen].all() and (chosen <= 0.8 * len(free)).all()
    assert random.tolist() == order[is_free[order]][: len(random)].tolist()


def test_single_rows_keep_to_the_share():
    assert sum(how_many_random(0.2, drawn, 1) for drawn in range(100)) == 20


def test_neither_the_tables_order_nor_copies_change_a_sheet(project, fill):
    table = pl.read_csv("table.csv")
    pl.concat([table.reverse()]).write_csv("reversed.csv")
    pl.concat([table, table.with_columns(pl.col("text") + " ")]).write_csv("doubled.csv")
    for name in ("reversed", "doubled"):
        boxwrench.init(f"{name}.csv", out=name, classes=project.classes(), encoder="none")
    other = boxwrench.Project("reversed")
    for _ in range(2):
        sheet = project.next(15)
        assert sheet.equals(other.next(15))
        for each in (project, other):
            each.add(fill(sheet))
    with pytest.warns(boxwrench.BoxwrenchWarning, match="Only 240 distinct"):
        assert boxwrench.Project("doubled").next(300)["id"].n_unique() == 240


def test_a_rare_class_is_found_long_before_chance_would(gold):
    rare = [f"lawyer court lawsuit {word}" for word in ("now", "soon", "today", "again", "please")]
    boxwrench.init(pl.DataFrame({"text": [*gold, *rare]}), out="p", encoder="none")
    project, answers = boxwrench.Project("p"), gold | dict.fromkeys(rare, "legal")
    for _ in range(2):
        sheet = project.next(8, random_share=0)
        project.add(sheet.with_columns(label=pl.col("text").replace_strict(answers)))
    assert "legal" in project.classes()


def test_only_random_rows_score_and_only_the_others_are_suspects(project, fill):
    sheet = fill(project.next(80, random_share=0.25))
    random = project.scoring_ids()
    wrong = [next(i for i in sheet["id"] if (i in random) == side) for side in (True, False)]
    others = {"billing": "login", "login": "delivery", "delivery": "billing"}
    flipped = pl.when(pl.col("id").is_in(wrong)).then(pl.col("label").replace(others))
    project.add(sheet.with_columns(label=flipped.otherwise("label")))
    score = project.status().score
    assert (score.rows, score.value) == (20, 0.95)
    trained = project.train().scores_[0]
    assert (trained.value, trained.low, trained.rows) == (score.value, score.low, 20)
    found = project.suspects(100)
    assert found.height == 60 and random.isdisjoint(found["id"])
    assert found.row(0)[::3] == sheet.filter(pl.col("id") == wrong[1]).row(0)[::2]
    project.suspects(1, out="check.csv")
    project.add(pl.read_csv("check.csv").with_columns(label="given"))
    assert wrong[1] not in project.suspects(100)["id"]
    project.add(project.suspects(3))
    assert project.suspects(100).height == 56


def test_a_new_label_or_rule_encodes_nothing_again(project, fill):
    encoded = project.workspace().encoded
    project.add(fill(project.next(10)))
    project.rules_path.write_text('[[rule]]\nlabel = "login"\nwords = "order"\n')
    assert project.workspace().encoded is encoded and project.workspace().votes.covered.all()


def test_a_forecast_looks_neither_far_ahead_nor_past_the_table():
    score = Estimate(0.8, 0.7, 0.87, 100)
    steps = [
        [each.more for each in forecast(score, 0.1, *counts)]
        for counts in ((20, 999), (100, 999), (400, 999), (400, 200))
    ]
    assert steps == [[], [100], [100, 500], [100]]


@pytest.mark.parametrize(
    ("changes", "action"),
    [
        ({}, "stop"),
        ({"forecast": forecast(Estimate(0.8, 0.7, 0.87, 100), 0.3, 500, 999)}, "label"),
        ({"score": Estimate(0.9, 0.7, 0.97, 20)}, "label"),
        ({"suspects": 30}, "check"),
        ({"classes": [ClassStatus("a", 500), ClassStatus("b", 0)]}, "rules"),
    ],
)
def test_advice(changes, action):
    score = Estimate(0.95, 0.9, 0.98, 100)
    fields = {"labels": 500, "random_labels": 100, "waiting": 0, "skipped": 0, "rows": 5000}
    fields |= {"metric": "accuracy", "score": score, "forecast": forecast(score, 0.02, 500, 999)}
    assert advise(Status(**fields | changes), 4500, {"b"})[0] == action


def test_a_rule_for_one_class_does_not_make_the_others_rare(project, fill):
    project.rules_path.write_text('[[rule]]\nlabel = "login"\nwords = "password"\n')
    project.add(fill(project.next(12, random_share=0)))
    assert np.ptp(project.fitted().classifier.bias) == pytest.approx(0)


@pytest.mark.parametrize("declared", [True, False])
def test_a_class_that_only_its_own_label_named_cannot_flatter_the_score(declared):
    """Ten of 50 random rows are each of a class of their own, which their text names."""
    rare = [
        "zebra",
        "violin",
        "comet",
        "tulip",
        "anvil",
        "fjord",
        "quartz",
        "mango",
        "igloo",
        "oboe",
    ]
    common = {f"{name} number {i}": name for name in ("parcel", "refund") for i in range(20)}
    labelled = common | {f"{name} {name}s": name for name in rare}
    table = pl.DataFrame({"text": list(labelled), "label": list(labelled.values())})
    classes = ["parcel", "refund", *rare] if declared else None
    table.select("text").write_csv("table.csv")
    boxwrench.init("table.csv", out="inbox", classes=classes, encoder="none")
    project = boxwrench.Project("inbox")
    sheet = project.next(50, random_share=1)
    project.add(sheet.with_columns(label=pl.col("text").replace_strict(labelled)))
    boxwrench.init(table, out="imported", classes=classes, drawn="random", encoder="none")
    scores = [
        project.status().score.value,
        boxwrench.train("inbox").scores_[0].value,
        boxwrench.train(table, classes=classes, encoder="none").scores_[0].value,
        boxwrench.Project("imported").status().score.value,
    ]
    assert scores[0] == scores[1]
    assert min(scores) > 0.8 if declared else scores == pytest.approx([0.8] * 4)
