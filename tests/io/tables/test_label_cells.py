import enum

import numpy as np
import pandas as pd
import pytest

from boxwrench import BoxwrenchError
from boxwrench.io.tables import Columns, read_table
from boxwrench.io.tables.label_cells import class_values, label_type, read_labels
from boxwrench.rules import Pattern, RuleSet


def read(labels, ruled=(), declared=None, **options):
    frame = pd.DataFrame({"text": "a", "label": pd.Series(labels, dtype=object)})
    rules = RuleSet(tuple(Pattern(label=n, words="x") for n in ruled), declared_classes=declared)
    return read_labels(read_table(frame), Columns(), rules, **options)


class Team(enum.StrEnum):
    BILLING = "billing"


class Level(enum.IntEnum):
    LOW = 3


class Mood(enum.Enum):
    GLAD = 1


@pytest.mark.parametrize("mark", ["NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "\\N", "nan", "-1"])
def test_a_mark_is_no_label_and_is_counted_unless_it_is_named(mark):
    cells = read(["a", mark, f" {mark} ", "None"])
    assert (cells.names.to_list(), cells.marks) == (["a", None, None, "None"], {mark: 2})
    assert read(["a", mark], ruled=[mark]).names.to_list() == ["a", mark]
    assert read(["a", mark], declared=("a", mark)).names.to_list() == ["a", mark]
    assert read(["a", mark], declared=("a", "b")).names.to_list() == ["a", None]


@pytest.mark.parametrize(
    ("labels", "options", "names"),
    [
        ([-1, 0, 1], {"declared": ("0", "1")}, [None, "0", "1"]),
        (["-1.0", "0.0"], {"declared": ("-1", "0")}, ["-1", "0"]),
        ([-1, 0, 1], {"from_fit": True}, [None, "0", "1"]),
        ([-1, 0, 1], {"from_fit": True, "ruled": ["-1"]}, ["-1", "0", "1"]),
        ([-2, -1, 0], {"from_fit": True}, ["-2", "-1", "0"]),
        ([-1, -1], {}, [None, None]),
        (["3.0", "3", "4.00", "5,0", "007", ""], {}, ["3", "3", "4", "5", "007", None]),
        (["3.0", "3.1"], {}, ["3.0", "3.1"]),
        (["3.0", "3.5"], {"ruled": ["3"]}, ["3", "3.5"]),
        ([3.0, 3.5], {"ruled": ["3.0"]}, ["3.0", "3.5"]),
        ([["pos"], [], None, ["pos", "Pos"]], {}, ["pos", None, None, "Pos"]),
        ([["pos"], "neg", ("x",), np.array(["y"]), [3]], {}, ["pos", "neg", "x", "y", "3"]),
        (["['pos']", '["neg"]', "[]", "[3.0]", "[spam]"], {}, ["pos", "neg", None, "3", "[spam]"]),
        (["a|b"], {"declared": ("a|b", "c")}, ["a|b"]),
        (["Payday loan, title loan", "C#", "C"], {}, ["Payday loan, title loan", "C#", "C"]),
        ([Team.BILLING, Level.LOW, np.str_("x"), pd.NaT], {}, ["billing", "3", "x", None]),
        ([b"a", None], {}, ["a", None]),
    ],
)
def test_what_cells_mean(labels, options, names):
    assert read(labels, **options).names.to_list() == names


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("card|refund", "--multi-label"),
        ("card#refund", "--multi-label"),
        ("refund, card", "--multi-label"),
        (["card", "fee"], "--multi-label"),
        ("['card' 'fee']", "--multi-label"),
        ("#REF!", "spreadsheet's error"),
        ("{'choices': ['card']}", "neither a class nor"),
        ([["card"]], "neither a class nor"),
        ({"choices": ["card"]}, "holds a dict"),
        (Mood.GLAD, "holds a Mood"),
        (b"card", "holds a bytes"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_row(cell, message):
    with pytest.raises(BoxwrenchError, match=f"row 3: .*{message}"):
        read(["card", "refund", cell])


@pytest.mark.parametrize("labels", [[0, -1, 1], ["0.0", "-1.0", "1.0"]])
def test_minus_one_among_numbers_needs_a_class_list(labels):
    with pytest.raises(BoxwrenchError, match=r"row 2: .*--classes=-1,0,1 .*--classes=0,1 "):
        read(labels, ruled=["1"], from_fit=isinstance(labels[0], str))


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ("id,text,label\n1,Hello, I want a refund\n", 2),
        ("text,label\nlate,delivery\nHello, thanks\nlost,delivery\n", 3),
        ("text;label\nHello; I want a refund;\n", 2),
        ("text,label\nlate,delivery\nlost, delivery\n", None),
        ("text,label\nlate, delivery\nhi, small talk\nfee, billing\n", None),
    ],
)
def test_the_end_of_an_unquoted_text_is_no_class(tmp_path, content, row):
    (tmp_path / "t.csv").write_text(content)
    table = read_table(tmp_path / "t.csv")
    if row is None:
        assert read_labels(table, Columns()).names[0] == "delivery"
    else:
        with pytest.raises(BoxwrenchError, match=f"row {row}: .* the end of the text"):
            read_labels(table, Columns())


@pytest.mark.parametrize("labels", [[1, 0], [1.0, 0.5], [True, False], [1, 0, ""]])
def test_classes_can_go_back_to_the_labels_own_type(labels):
    cells = read(labels)
    kind = label_type(read_table(pd.DataFrame({"label": labels})), Columns())
    values = class_values(cells.counts, kind)
    assert repr([values[name] for name in cells.names.drop_nulls()]) == repr(labels[:2])
    assert class_values([*cells.counts, "other"], kind) == {}
