import numpy as np
import pandas as pd
import polars as pl
import pytest

from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.io.tables import Columns, read_table
from boxwrench.io.tables.cells import as_numbers
from boxwrench.io.tables.label_cells import read_labels

COLUMNS = Columns()


def table(**columns):
    return read_table(pl.DataFrame(columns))


def test_text_columns_are_joined_and_rules_never_see_label_or_split():
    tickets = table(Subject=["a", None, ""], Body=["b", "c", None], Team="x", Split="test", n=1)
    rows = tickets.rows(Columns(("subject", "body"), label="team"))
    assert rows.texts == ["a\nb", "c", ""]
    assert rows.frame.columns == ["text", "Subject", "Body", "n"]


def test_the_label_cannot_be_the_text():
    with pytest.raises(BoxwrenchError, match="both text and the label"):
        table(text=["a"], label="x").rows(Columns(("text", "label")))


def test_a_column_that_is_asked_for_must_exist():
    assert read_labels(table(text=["a"]), COLUMNS).names.to_list() == [None]
    with pytest.raises(BoxwrenchError, match=r"no column 'intent'.*--label-column"):
        read_labels(table(text=["a"]), Columns(label="intent"))


def test_split_names():
    marked = table(split=["Train", " dev", "VALIDATION", "test", "NA", None])
    assert marked.splits(COLUMNS).to_list() == ["train", "valid", "valid", "test", None, None]
    with pytest.raises(BoxwrenchError, match=r"row 2: the split 'tset'.*Did you mean 'test'"):
        table(split=["test", "tset"]).splits(COLUMNS)


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([1, np.nan], ["1", None]),
        (pd.array([1, None], dtype="Int64"), ["1", None]),
        (pd.Categorical(["None", None]), ["None", None]),
        ([np.int64(3), "no"], ["3", "no"]),
        (pd.Series([2.0, "x"], dtype=object), ["2", "x"]),
        ([True, pd.NA], ["true", None]),
    ],
)
def test_pandas_labels_of_any_type(labels, names):
    frame = pd.DataFrame({"text": ["a", "b"], "label": labels, 5: [object(), {1}]})
    frame["when"] = pd.to_datetime(["2024-05-01", None], utc=True)
    assert read_labels(read_table(frame), COLUMNS).names.to_list() == names


def test_entities_are_found_as_whole_words_apart_from_each_other():
    rows = table(
        text=["Anna met Ann", "ann saw Ann", None], Entity1="Ann", Entity2=["Anna", "Ann", "x"]
    ).rows(COLUMNS)
    assert rows.form == "relation"
    assert rows.frame["span1"].to_list() == [[9, 12], [0, 3], [0, 0]]
    assert rows.frame["span2"].to_list() == [[0, 4], [8, 11], [0, 0]]


@pytest.mark.parametrize("span", [[4, 5], "[4, 5]", "(4,5)", "4-5", "[4 5]"])
def test_a_given_span_chooses_the_mention(span):
    rows = table(text=["a b a"], entity1="a", entity2="b", span1=[span]).rows(COLUMNS)
    assert rows.frame["span1"].to_list() == [[4, 5]]


def test_entities_that_do_not_fit_the_text_are_reported():
    with pytest.raises(BoxwrenchError, match="row 1: entity2 'z' is not in the text"):
        table(text=["a b"], entity1="a", entity2="z").rows(COLUMNS)
    with pytest.raises(BoxwrenchError, match="row 1: span1 is '2-9'"):
        table(text=["a b"], entity1="a", entity2="b", span1="2-9").rows(COLUMNS)
    with pytest.warns(BoxwrenchWarning, match="the text at span1 is not entity1"):
        table(text=["aa b"], entity1="aa", entity2="b", span1="0-1").rows(COLUMNS)


def test_text_stored_as_bytes_is_decoded():
    table = read_table(pl.DataFrame({"text": ["Größe".encode()], "blob": [b"\xff"]}))
    assert table.rows(Columns()).texts == ["Größe"]
    with pytest.raises(BoxwrenchError, match="row 1: column 'blob' is not UTF-8"):
        table.rows(Columns(("blob",)))


def test_half_an_emoji_in_a_frame_is_replaced():
    texts = pd.Series(["great \ud83d", "\ud83d\ude00"], dtype=object)
    frame = pd.DataFrame({"text": texts, "tags": [["\udc00"], []]})
    assert read_table(frame).frame.rows() == [("great \ufffd", ["\ufffd"]), ("😀", [])]


@pytest.mark.parametrize("cell", [["b"], {"b": 1}, b"b", object(), ("b",)])
def test_a_cell_that_is_no_text_is_refused_with_its_row(cell):
    with pytest.raises(BoxwrenchError, match="row 2: column 'text' holds"):
        read_table(pd.DataFrame({"text": ["a", cell]})).rows(COLUMNS)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,300.00", "1,300", "-2.5", "1e3", "$1,234,567"], [1300, 1300, -2.5, 1000, 1234567]),
        (["1.300,00", "1.300", "12,5", "1 300 €", "0,125"], [1300, 1300, 12.5, 1300, 0.125]),
        (["1,300", "1.300", "7", "1'300", "n/a", "1,2,3"], [None, 1.3, 7, 1300, None, None]),
        (["1,300", "1.5", "1,5"], [None, 1.5, 1.5]),
    ],
)
def test_numbers_are_read_where_they_are_unambiguous(cells, numbers):
    assert as_numbers(pl.Series(cells)).to_list() == numbers
