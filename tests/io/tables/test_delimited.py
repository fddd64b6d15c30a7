import csv
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.io.tables import Columns, limits, read_batches, read_table
from boxwrench.io.tables.label_cells import read_labels

COLUMNS = Columns()


@pytest.fixture
def read(tmp_path):
    def saved(content, name="t.csv", columns=COLUMNS):
        (tmp_path / name).write_bytes(content.encode())
        return read_table(tmp_path / name, columns=columns)

    return saved


def pairs(table):
    return list(zip(table.rows(COLUMNS).texts, read_labels(table, COLUMNS).names, strict=True))


@pytest.mark.filterwarnings("ignore:.*fewer cells")
@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"a, b",None\nc,\nd,007',
        '\ufefftext,label\r\n"a, b",None\r\nc,\r\nd,007\r\n',
        'text,label\r"a, b",None\rc,\rd,007\r',
        "text;label\na, b;None\nc;\nd;007\n",
        "text\tlabel\na, b\tNone\nc\t\nd\t007\n",
        "sep=~\ntext~label\na, b~None\nc~\nd~007\n",
        ' Text ,LABEL\n"a, b", None \nc, \nd,007\n',
        'label, text\nNone, "a, b"\n, c\n007, d\n',
        'Tickets of March,\n,\ntext,label\n"a, b",None\nc,\nd,007\n',
        'Exported by,Anna,today\ntext,label\n"a, b",None\nc,\nd,007\n',
        '"Open" tickets\ntext,label\n"a, b",None\nc,\nd,007\n',
        '\n\ntext,label\n\n"a, b",None\n,\nc,\n , \nd,007\n\n',
        'text,label\n"a, b",None,,\nc\nd,007,\n',
        'text,label,,\n"a, b",None,,\nc,,,\nd,007,,\n',
        'text,label\n"a, b" ,None\nc,\nd,007\n',
        'text,label\n"a, b",None\n\ufefftext,label\nc,\nd,007\n',
        '```csv\ntext,label\n"a, b",None\nc,\nd,007\n```\n',
        "Here it is:\r\n\r\n~~~\r\ntext;label\r\na, b;None\r\nc;\r\nd;007\r\n~~~",
        ',text,label\n0,"a, b",None\n1,c,\n2,d,007\n',
    ],
)
def test_files_as_people_save_them(read, content):
    assert pairs(read(content)) == [("a, b", "None"), ("c", None), ("d", "007")]


@given(
    st.lists(st.tuples(st.text(), st.text()), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_cells_come_back(cells, separator, quoting):
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "t.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=separator, quoting=quoting)
            writer.writerows([("id", "text", "note"), *(("1", *row) for row in cells)])
        frame = read_table(Path(folder, "t.csv")).frame
    assert frame.fill_null("").drop("id").rows() == cells


def test_stray_quotes_stay_as_typed(read):
    table = read('text,label\na 5" nail,x\n"Hi" she said,"y"\na 6" nail,z\n')
    assert pairs(table) == [('a 5" nail', "x"), ('"Hi" she said', "y"), ('a 6" nail', "z")]


def test_one_column_needs_no_quotes(read):
    assert read('text\nyes, please\n"no; thanks"\n').frame["text"].to_list() == [
        "yes, please",
        "no; thanks",
    ]


def test_a_word_between_commas_is_not_a_second_header(read):
    assert len(read("text\nI tried to call, text, and write\nhello\n")) == 2


def test_empty_rows_are_counted_and_rows_keep_their_numbers(read):
    table = read('Title\ntext,label\n"a\nb",x\n\n,\n,y\n')
    assert pairs(table) == [("a\nb", "x"), ("", "y")]
    assert (table.dropped, table.row_numbers.tolist()) == (2, [3, 6])


def test_the_header_is_found_under_a_title_without_a_known_column(read):
    assert read("Export\n\nSubject;Body\na;b\nc;d\n").frame.columns == ["Subject", "Body"]


def test_a_value_is_not_taken_for_the_header(read):
    with pytest.raises(BoxwrenchError, match="columns are 'kind', 'body'"):
        read("kind,body\nimage,a\ntext,b\ntext,c\n").rows(COLUMNS)


def test_unnamed_and_repeated_headers_keep_their_cells(read):
    table = read("text,note,note,\na,1,2,3\n")
    assert table.frame.to_dicts() == [{"text": "a", "note": "1", "note_3": "2", "column_4": "3"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("text,label\n,\n", "is empty"),
        ("text,label\na,x\nb, c,y\n", "row 3: 3 cells under 2 headers"),
        ('text,label\na,x\n"b,y\nc,z\n', "line 3: a quote opens"),
        ('text,label\n"b,y\nc,z\n"d",z\n', "line 2: a quote opens"),
        ("text,text\na,b\n", "more than one column 'text'"),
        ("Text,TEXT\na,b\n", "more than one column 'text'"),
        ("txt,label\na,b\n", "columns are 'txt', 'label'. Did you mean 'txt'"),
        ("text\0\0\0\0\0\0\0\n", "not text"),
        ("text" + ",c" * limits.MAX_COLUMNS + "\na\n", "more than 16,384 columns"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_what_is_ambiguous_is_refused(read, content, message):
    with pytest.raises(BoxwrenchError, match=message):
        read(content).rows(COLUMNS)


def test_long_cells_pass_up_to_the_limit(read, monkeypatch):
    assert len(read("text,n\n" + "a" * 200_000 + ",1\n").frame["text"][0]) == 200_000
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 1000)
    with pytest.raises(BoxwrenchError, match="over 1,000 characters"):
        read("text,n\n" + "a" * 1001)


def test_batches_are_bounded_in_characters(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_CHARACTERS", 1000)
    (tmp_path / "t.csv").write_text("text\n" + f"{'a' * 99}\n" * 1000)
    sizes = [len(batch) for batch in read_batches(tmp_path / "t.csv")]
    assert (sum(sizes), max(sizes[1:])) == (1000, 11)


def test_banking77_reads_as_pandas_reads_it(data):
    import pandas as pd

    path = data / "banking77" / "train.csv"
    assert read_table(path).frame.to_dicts() == pd.read_csv(path).to_dict("records")


def test_a_value_far_down_one_column_is_not_its_header(read):
    table = read("message\n" + "hello\n" * 5 + "Text\nbye\n")
    assert (table.frame.columns, len(table)) == (["message"], 7)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "content",
    [
        'id,text\n1,"my parcel is late\n2,refund please\n3,money back\n4,parcel of 12"\n5,refund',
        'text,label\r\n"my parcel,delivery\r\nrefund please,refund\r\n\r\nof 12",size\r\nhi,other',
        'id,text,label\nT-1,"late,\nT-2,refund please,\nT-3,back,\nT-4,of 12",\nT-5,hi,other',
    ],
)
def test_stray_quotes_that_enclose_rows_are_refused(read, content, separator):
    with pytest.raises(BoxwrenchError, match="lines 2 to 5: quotes make one cell"):
        read(content.replace(",", separator))


@pytest.mark.parametrize(
    "cell", ["Hello,\nI want a refund", "Hi\nthanks, Bob", "Dear Sir,\nit is late,\nBob", "a\nb"]
)
@pytest.mark.parametrize("layout", ['id,text\n1,"{}"\n2,b', 'text,label\n"{}",a\nb,\nc,a'])
def test_a_letter_of_several_lines_is_one_cell(read, cell, layout):
    assert read(layout.format(cell)).frame["text"][0] == cell


def test_short_rows_are_counted(read):
    with pytest.warns(BoxwrenchWarning, match=r"row 2: there are fewer cells.*\(2 such rows\)"):
        read("id,text,label\n1,Hello\nI want a refund,refund\n\n2,Bye,other\n")


def test_one_column_keeps_its_empty_rows_but_not_a_blank_end(read):
    assert read('text\na\n\nb\n""\n\n\n').rows(COLUMNS).texts == ["a", "", "b", ""]


def test_a_block_of_markdown_code_ends_at_its_own_fence(read):
    with pytest.warns(BoxwrenchWarning, match="all below that is left out"):
        table = read('```csv\ntext\n"run\n```\nls"\nb\n```\n\nAnything else, just ask!\n')
    assert table.rows(COLUMNS).texts == ["run\n```\nls", "b"]
    assert read("text\n```\nb\n").rows(COLUMNS).texts == ["```", "b"]


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ("text,channel\nlate,web\nHello, I want a refund\nlost,mail\n", 3),
        ("id;text;channel\n1;Hello; I want a refund;\n2;lost;\n", 2),
        ("text,channel\nlate,web\nlost, chat\nfee,mail\n", None),
        ("text,reply\nlate,so sorry\nlost, we will look\n", None),
        ("text,channel\nlate, live chat\nlost, live chat\nfee, web\n", None),
    ],
)
def test_the_end_of_an_unquoted_text_is_no_cell_of_the_next_column(read, content, row):
    if row is None:
        assert read(content).rows(COLUMNS).texts[:2] == ["late", "lost"]
    else:
        with pytest.raises(BoxwrenchError, match=f"row {row}: .* the end of the text"):
            read(content).rows(COLUMNS)
