import warnings

import polars as pl
import pytest

from boxwrench import BoxwrenchError, BoxwrenchWarning, load_task
from boxwrench.rules import Pattern, RuleSet
from boxwrench.task import UNKNOWN, Rows


def table(labelled, unlabelled=0, **more):
    texts = [f"message {n}" for n in range(labelled + unlabelled)]
    labels = ["ab"[n % 2] for n in range(labelled)] + [None] * unlabelled
    return pl.DataFrame({"text": texts, "label": labels, **more})


def rules(*labels, **settings):
    return RuleSet(tuple(Pattern(label=name, contains=("1",)) for name in labels), **settings)


def sizes(task):
    return len(task.train), len(task.valid), len(task.test), task.folds is not None


@pytest.mark.parametrize(
    ("labelled", "unlabelled", "expected"),
    [
        (999, 500, (500, 999, 999, True)),
        (1000, 500, (500, 500, 500, False)),
        (600, 0, (300, 300, 300, True)),
        (2000, 0, (1000, 500, 500, False)),
        (12_000, 0, (7000, 2500, 2500, False)),
        (0, 50, (50, 0, 0, False)),
    ],
)
def test_without_a_split_column(labelled, unlabelled, expected):
    task = load_task(table(labelled, unlabelled))
    assert sizes(task) == expected
    held = {*task.valid.ids, *task.test.ids}
    assert held.isdisjoint(task.train.ids)
    assert len(held) + len(task.train) == labelled + unlabelled
    assert UNKNOWN not in [*task.valid.labels, *task.test.labels]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ({"train": 60, "dev": 30, "test": 10}, (60, 30, 10, False)),
        ({"train": 60, None: 30, "test": 10}, (60, 30, 10, False)),
        ({"train": 60, "valid": 40}, (60, 40, 40, True)),
        ({"train": 60, "test": 40}, (30, 30, 40, False)),
        ({"valid": 60, "test": 40}, (30, 30, 40, False)),
        ({"train": 100}, (50, 50, 50, True)),
    ],
)
def test_a_split_column_is_followed_and_completed(marks, expected):
    split = [mark for mark, count in marks.items() for _ in range(count)]
    task = load_task(table(100, split=split))
    assert sizes(task) == expected
    tested = {str(row) for row, mark in enumerate(split, 1) if mark == "test"}
    assert tested.isdisjoint([*task.train.ids, *task.valid.ids])


def test_a_few_labels_in_a_large_train_split_are_all_held_out():
    assert sizes(load_task(table(20, 80, split="train"))) == (80, 20, 20, True)


def test_unlabelled_test_rows_stay_out_of_the_pool():
    with pytest.warns(BoxwrenchWarning, match="row 4: test rows without a label"):
        task = load_task(table(2, 2, split=["valid", "test", "valid", "test"]))
    assert (task.train.ids, task.valid.ids, task.test.ids) == (["3"], ["1"], ["2"])


def test_without_holding_out_every_label_but_test_can_be_used():
    task = load_task(table(4, 1, split=["train", "valid", None, "test", None]), hold_out=False)
    assert (task.train.ids, task.valid.ids, task.test.ids) == (["1", "5"], ["1", "2", "3"], ["4"])


@pytest.mark.parametrize("labelled", [200, 2400])
def test_neither_row_order_nor_labels_decide_a_split_and_copies_stay_together(labelled):
    def homes(frame):
        task = load_task(frame)
        folds = ["valid"] * len(task.valid) if task.folds is None else task.folds.tolist()
        found = {("pool", text) for text in task.train.rows.texts}
        found |= set(zip(folds, task.valid.rows.texts, strict=True))
        found |= {("test", text) for text in task.test.rows.texts if task.folds is None}
        return {(home, text.lower().strip()) for home, text in found}

    once = table(labelled)
    frame = pl.concat([once, once[:50].with_columns(pl.col("text").str.to_uppercase() + " ")])
    assert len(homes(frame)) == labelled
    assert homes(frame.sample(fraction=1, shuffle=True, seed=1)) == homes(frame)
    assert homes(frame.with_columns(pl.col("label").shuffle(seed=1))) == homes(frame)


def test_folds_are_even():
    assert sorted(load_task(table(150, 900)).folds) == [n // 30 for n in range(150)]


@pytest.mark.parametrize("hold_out", [True, False])
def test_development_rows_count_towards_nothing(hold_out):
    frame = pl.concat([table(1005, 900), table(1)])
    read = tuple(Rows.from_texts(frame["text"][:10]).fingerprints())
    task = load_task(frame, rules=rules("a", development=read), hold_out=hold_out)
    assert task.development.ids == [str(row) for row in range(1, 11)]
    assert sizes(task) == ((900, 995, 995, True) if hold_out else (900, 995, 0, False))


def test_classes_come_from_labels_and_rules_whatever_their_case():
    labels = ["Spam", " spam", "Spam ", "None", "007", None]
    frame = pl.DataFrame({"text": list("abcde1"), "label": labels})
    task = load_task(frame, rules=rules("SPAM", "ham"), hold_out=False)
    assert task.classes == ("007", "ham", "None", "Spam")
    assert task.valid.labels.tolist() == [3, 3, 3, 2, 0]
    assert task.train.votes.to_dense().tolist() == [[3, 1]]


@pytest.mark.parametrize(
    ("labels", "ruled", "warns"),
    [
        (["billing", "x"], ["biling"], True),
        (["card lost", "card_lost"], [], True),
        (["refund", "refunds"], [], True),
        (["delivery", "delivrey"], [], True),
        (["1.0", "0.0"], ["1"], False),
        (["time", "timer"], [], False),
        (["time", "x"], ["timer"], False),
        (["alarm_get", "alarm_set"] * 3, [], False),
        (["level 1", "level 2"], ["level 3"], False),
        (["spam", "ham"], ["scam"], False),
        (["positive", "negative"], [], False),
        (["+", "-"], [], False),
        (["import", "imports"], ["import", "imports"], False),
    ],
)
def test_near_matches_warn(labels, ruled, warns):
    frame = pl.DataFrame({"text": "a", "label": labels})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        load_task(frame, rules=rules(*ruled) if ruled else None, hold_out=False)
    assert any("are two classes" in str(warning.message) for warning in caught) == warns


def test_declared_classes_set_the_order_and_refuse_others():
    declared = rules("a", declared_classes=("c", "B", "a"))
    assert load_task(table(4, 4), rules=declared).classes == ("c", "B", "a")
    with pytest.raises(BoxwrenchError, match="row 2: the label 'b' is not one of the classes"):
        load_task(table(4, 4), rules=rules("a", declared_classes=("a", "c")))


def test_rules_replace_the_votes_of_a_wrench_folder(data):
    folder = data / "wrench" / "youtube"
    assert load_task(folder).train.votes.n_rules == 10
    task = load_task(folder, rules=[{"label": "spam", "contains": "subscribe"}])
    fired = [("subscribe" in text.lower()) for text in task.test.rows.texts]
    assert task.test.votes.covered.tolist() == fired
    with pytest.raises(BoxwrenchError, match="not a table"):
        load_task(folder, text_column="body")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("bankin77", "Did you mean 'banking77'"),
        (["a"], "got list"),
        (pl.DataFrame({"text": [None, " "]}), "is empty"),
        (pl.DataFrame({"text": [None, " "], "label": "a"}), "no text in any row"),
    ],
)
def test_what_is_not_a_task(source, message):
    with pytest.raises(BoxwrenchError, match=message):
        load_task(source)


@pytest.mark.parametrize(("header", "voted"), [("Category", "x"), ("Queue", "ab")])
def test_labels_under_another_header_are_not_passed_over_in_silence(header, voted):
    frame = table(4, 4).rename({"label": header})
    with pytest.warns(BoxwrenchWarning, match=f"If '{header}' holds the labels"):
        load_task(frame, rules=rules(*voted))
    with warnings.catch_warnings(action="error"):
        load_task(frame, rules=rules(*voted), label_column=header)
        load_task(frame.rename({header: "Queue"}), rules=rules("x"))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "no class in common"),
        (["0", "-1"], "may be a class"),
        (range(101), "Nearly every label"),
    ],
)
def test_labels_in_another_convention_than_the_rules_stop(labels, message):
    frame = table(len(labels)).with_columns(label=pl.Series(labels))
    with pytest.raises(BoxwrenchError, match=message):
        load_task(frame, rules=rules("a", "b"), hold_out=False)
