import csv
import datetime
import json
from decimal import Decimal

import openpyxl
import polars as pl
import pyarrow.parquet
import pytest
import xlsxwriter

from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.io.tables import Columns, limits, read_batches, read_table, write_table
from boxwrench.io.tables.label_cells import read_labels

COLUMNS = Columns()
ENDINGS = ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"]
AWKWARD = [
    "NA",
    "None",
    "007",
    "1e5",
    " a ",
    'é,"\r\n下雨',
    "=1+1",
    "<r>&</r>",
    "\x1b[0m",
    "x.org/a",
    "a_x000D_b",
    "_x005F_",
]


def convert(source, target):
    write_table((batch.frame for batch in read_batches(source)), target)
    return target


def workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("ending", ENDINGS)
def test_text_survives_every_format(tmp_path, ending):
    frame = pl.DataFrame({"text": AWKWARD, "label": [None, *AWKWARD[1:]]})
    path = tmp_path / f"t[1].{ending}"
    assert write_table([frame[:3], frame[3:]], path, verbatim=True) == (len(AWKWARD), 0)
    assert read_table(path).frame.equals(frame)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_failure_leaves_what_was_there(tmp_path, ending):
    def batches():
        yield pl.DataFrame({"text": ["a"]})
        raise BoxwrenchError("late")

    path = tmp_path / f"t.{ending}"
    path.write_text("before")
    with pytest.raises(BoxwrenchError, match="late"):
        write_table(batches(), path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "before"


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04\0\0\xff\xfe junk"])
def test_an_empty_or_damaged_file_is_named(tmp_path, ending, content):
    (tmp_path / f"t.{ending}").write_bytes(content)
    with pytest.raises(BoxwrenchError, match=f"t.{ending}"):
        read_table(tmp_path / f"t.{ending}", "latin-1")


def test_formulas_are_guarded_and_counted_but_numbers_are_not(tmp_path):
    risky = ["=1+1", "+a", "-2+3", "@x", "\tx", " =x", "-1\n=x"]
    plain = ["-5", "+1.5e3", "-1,200.50", "-", "a=b", "'quoted'"]
    frame = pl.DataFrame({"text": risky + plain, "=n": -1.5})
    assert write_table(frame, tmp_path / "t.csv").guarded == len(risky) + 1
    with (tmp_path / "t.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["text", "'=n"]
    assert rows == [[cell, "-1.5"] for cell in [f"'{cell}" for cell in risky] + plain]
    assert read_table(tmp_path / "t.csv").rows(COLUMNS).texts == risky + plain


@pytest.mark.parametrize("ending", ["jsonl", "json"])
def test_json_values_pass_through_whatever_their_types(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(limits, "BATCH_ROWS", 2)
    rows = [
        {"text": "a", "id": 1, "big": 2**70, "meta": {"a": 1}, "tags": [], "empty": {}},
        {"text": "b", "id": "2", "big": 0.5, "meta": {"b": [1, "x"]}, "tags": ["x"], "empty": {}},
        {"text": "c", "id": True, "big": 10**40, "meta": None, "tags": [1.5], "late": "here"},
    ]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    written = convert(tmp_path / "in.jsonl", tmp_path / f"out.{ending}").read_text()
    found = json.loads(written) if ending == "json" else map(json.loads, written.splitlines())
    blank = dict.fromkeys(key for row in rows for key in row)
    assert json.dumps(list(found)) == json.dumps([blank | row for row in rows])


def test_parquet_takes_types_that_change_between_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_ROWS", 1)
    (tmp_path / "in.jsonl").write_text(
        '{"text": "a", "n": 1, "id": 1, "tags": []}\n'
        '{"text": "b", "n": 1.5, "id": "x", "tags": ["t"], "late": true}\n'
    )
    table = pyarrow.parquet.read_table(convert(tmp_path / "in.jsonl", tmp_path / "out.parquet"))
    assert table.to_pylist() == [
        {"text": "a", "n": 1.0, "id": "1", "tags": [], "late": None},
        {"text": "b", "n": 1.5, "id": "x", "tags": ["t"], "late": True},
    ]


TYPED = pl.DataFrame(
    {
        "text": ["a", "b"],
        "small": pl.Series([1, None], dtype=pl.Int8),
        "price": [Decimal("1.10"), None],
        "when": pl.Series([datetime.datetime(2024, 5, 1, 12)] * 2).dt.replace_time_zone("UTC"),
        "took": [datetime.timedelta(minutes=5), None],
        "kind": pl.Series(["x", "y"], dtype=pl.Enum(["y", "x"])),
        "tags": [["a"], []],
        "blob": [b"\xff", None],
    }
)


def test_parquet_keeps_every_type(tmp_path):
    TYPED.write_parquet(tmp_path / "in.parquet")
    found = pl.read_parquet(convert(tmp_path / "in.parquet", tmp_path / "out.parquet"))
    assert found.schema == TYPED.schema
    assert found.equals(TYPED)


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_type_can_be_written_in_every_format(tmp_path, ending):
    write_table(TYPED, tmp_path / f"t.{ending}")
    found = read_table(tmp_path / f"t.{ending}").frame
    assert [column.null_count() for column in found] == [0, 1, 1, 0, 1, 0, 0, 1]


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    for name, texts in {"b": ["c"], "a": ["a", "b"], "_hidden": ["x"]}.items():
        pl.DataFrame({"text": texts}).write_parquet(tmp_path / f"{name}.parquet")
    table = read_table(tmp_path)
    assert (table.frame["text"].to_list(), list(table.row_numbers)) == (list("abc"), [1, 2, 3])
    pl.DataFrame({"body": ["d"]}).write_parquet(tmp_path / "c.parquet")
    with pytest.raises(BoxwrenchError, match=r"c\.parquet has other columns"):
        read_table(tmp_path)


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
@pytest.mark.parametrize(
    "content",
    [
        '[{"text": "a", "label": 1.0},\n {"text": "b", "label": NaN}]',
        '\ufeff{"text": "a", "label": 1}\r\n\r\n{"text": "b"}',
    ],
)
def test_either_json_form_under_either_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_labels(read_table(tmp_path / name), COLUMNS).names.to_list() == ["1", None]


@pytest.mark.parametrize(
    "document",
    [
        {"count": 2, "data": [{"text": "a"}, {"text": "b"}]},
        {"text": ["a", "b"], "n": [1, 2]},
        {"text": {"0": "a", "1": "b"}, "n": {"0": 1, "1": 2}},
    ],
)
def test_json_documents_as_programs_write_them(tmp_path, document):
    (tmp_path / "t.json").write_text(json.dumps(document, indent=1))
    assert read_table(tmp_path / "t.json").rows(COLUMNS).texts == ["a", "b"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "b",}', "line 2, character 1[34]: not valid JSON"),
        ('"b"', "row 2: a row must be an object"),
        ('{"text": "b", "text": "c"}', "line 2: the key 'text' occurs twice"),
        ('{"text": ["b"]}', "row 2: column 'text' holds a list"),
        ('{"x": ' + "[" * 65 + "]" * 65 + "}", "row 2: values are nested more than 64"),
        ('{"x": ' + "[" * 100_000, "line 2: values are nested more than 64"),
    ],
    ids=lambda value: value[:16],
)
def test_bad_json_names_its_line(tmp_path, line, message):
    (tmp_path / "t.jsonl").write_text('{"text": "a"}\n' + line)
    with pytest.raises(BoxwrenchError, match=message):
        read_table(tmp_path / "t.jsonl").rows(COLUMNS)


def test_half_an_emoji_is_replaced(tmp_path):
    (tmp_path / "t.jsonl").write_text(r'{"text": "\ud83d\ude00 cut \ud83d", "x": ["\\ud83d"]}')
    assert read_table(tmp_path / "t.jsonl").frame.rows() == [("😀 cut \ufffd", [r"\ud83d"])]


def test_xlsx_cells_keep_their_types_and_text_never_runs(tmp_path):
    day, moment = datetime.date(2024, 5, 1), datetime.datetime(2024, 5, 1, 12, 30)
    rows = [["text", "mixed", "when", "ok"], ["a", 7, moment, True], [8, "007", day, 1.5]]
    convert(workbook(tmp_path / "in.xlsx", data=rows), tmp_path / "out.xlsx")
    found = [list(row) for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active.values]
    assert found == [*rows[:2], [8, "007", datetime.datetime(2024, 5, 1), 1.5]]

    write_table(pl.DataFrame({"=a": ["=1+1"], "id": [2**60]}), tmp_path / "out.xlsx")
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active for cell in row]
    assert [cell.value for cell in cells] == ["=a", "id", "=1+1", str(2**60)]
    assert {cell.data_type for cell in cells} == {"s"}


def test_the_sheet_with_the_text_column_is_read(tmp_path):
    path = workbook(
        tmp_path / "t.xlsx",
        hidden=["old"],
        notes=[["Read me", "first"], ["a", "b"]],
        old=[["text"], ["stale"]],
        march=[[None, "Tickets"], [], [None, "Text", "Label"], [None, "a", 1], [], [None, "b"]],
        april=[["text"], ["c"]],
    )
    with pytest.raises(BoxwrenchError, match=r"sheets 'march', 'april'.*--sheet"):
        read_table(path)
    with pytest.raises(BoxwrenchError, match="no sheet 'may'"):
        read_table(path, columns=Columns(sheet="may"))
    assert read_table(path, columns=Columns(("first",))).frame.height == 1
    table = read_table(path, columns=Columns(sheet="March"))
    assert table.frame.to_dicts() == [{"Text": "a", "Label": 1}, {"Text": "b", "Label": None}]
    assert table.place(1).endswith("sheet 'march', row 6")


def test_a_formula_gives_its_result_or_else_its_text(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "saved.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "label"])
        sheet.write_formula(1, 0, '=LOWER("A")', None, "a")
    assert read_table(tmp_path / "saved.xlsx").frame.rows() == [("a", None)]
    with pytest.warns(BoxwrenchWarning, match="row 2: a formula has no stored result"):
        table = read_table(workbook(tmp_path / "t.xlsx", data=[["text"], ["=) thanks"]]))
    assert table.frame.rows() == [("=) thanks",)]


def test_a_code_shown_with_leading_zeros_keeps_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    book.active.append(["a", 7])
    book.active["B2"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert read_labels(read_table(tmp_path / "t.xlsx"), COLUMNS).names.to_list() == ["007"]


def test_xlsx_limits_are_errors_and_cut_nothing(tmp_path, monkeypatch):
    with pytest.raises(BoxwrenchError, match=r"row 3, column 'text'.* 32,767 characters"):
        write_table(pl.DataFrame({"text": ["a", "b" * 32_768]}), tmp_path / "t.xlsx")
    with pytest.raises(BoxwrenchError, match="1,048,576 rows"):
        write_table(pl.DataFrame({"n": range(1_048_576)}), tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(BoxwrenchError, match="unpacks to over 1,000 bytes"):
        read_table(workbook(tmp_path / "t.xlsx", data=[["text"], ["a"]]))


def test_a_wrong_name_gets_a_hint(tmp_path):
    (tmp_path / "tickets.xls").touch()
    with pytest.raises(BoxwrenchError, match=r"Did you mean 'tickets\.xls'"):
        read_table(tmp_path / "ticket.xls")
    with pytest.raises(BoxwrenchError, match=r"ends in \.csv"):
        read_table(tmp_path / "tickets.xls")
    with pytest.raises(BoxwrenchError, match=r"must end in \.csv"):
        write_table(TYPED, tmp_path / "out")


def test_partitions_become_columns(tmp_path):
    frame = pl.DataFrame({"text": ["a", "b", "c"], "label": [None, "007", "x/y z"]})
    frame.to_pandas().to_parquet(folder := tmp_path / "run=1" / "table", partition_cols=["label"])
    (folder / "README.md").touch()
    assert read_table(folder).frame.sort("text").equals(frame)


def test_a_column_may_be_empty_in_the_first_file(tmp_path):
    pl.DataFrame({"text": ["a"], "label": [None]}).write_parquet(tmp_path / "0.parquet")
    pl.DataFrame({"label": ["x"], "text": ["b"]}).write_parquet(tmp_path / "1.parquet")
    assert read_table(tmp_path).frame.rows() == [("a", None), ("b", "x")]


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#VALUE!"])
@pytest.mark.parametrize("is_result", [False, True])
def test_a_spreadsheets_error_is_read_as_it_is_shown(tmp_path, error, is_result):
    path = workbook(tmp_path / "t.xlsx", data=[["text", "label"], ["a", error]])
    if is_result:
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["text", "label"])
            sheet.write(1, 0, "a")
            sheet.write_formula(1, 1, "=VLOOKUP(A2,D:E,2,0)", value=error)
    assert read_table(path).frame.rows() == [("a", error)]


@pytest.mark.parametrize("content", ["a_x000D_b", "a\rb", "_x005F_", "x005F_", "_x0041_"])
def test_shared_strings_that_look_like_escapes(tmp_path, content):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["text", content])
    assert read_table(tmp_path / "t.xlsx").frame.rows() == [(content,)]


def test_merged_cells_hold_their_value_in_every_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:B2", "Tickets")
        sheet.write_column("A3", ["text", *"abcde"])
        sheet.write("B3", "label")
        sheet.merge_range("B4:B6", "refund")
        sheet.merge_range("B8:B20", "other")
    labels = read_table(tmp_path / "t.xlsx").frame["label"].to_list()
    assert labels == ["refund", "refund", "refund", None, "other"]


def test_json_keys_that_differ_in_case_are_one_column_unless_a_row_has_both(tmp_path):
    rows = [{"Text": "a", "n": 1, "N": 2}, {"text": "b"}, {"TEXT ": "c", "N": 3}]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    found = read_table(tmp_path / "t.jsonl").frame.to_dict(as_series=False)
    assert found == {"Text": ["a", "b", "c"], "n": [1, None, None], "N": [2, None, 3]}
