import openpyxl
import pandas as pd
import polars as pl
import pytest

import boxwrench
from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.io.tables import read_table, write_table

RULES = '# my notes\n[[rule]]\nlabel = "even"\nregex = "[02468]$"\n'


@pytest.fixture
def frame():
    texts = [f"=row {number}" for number in range(40)]
    return pl.DataFrame({"text": texts, "label": ["even", "odd"] * 5 + [None] * 30})


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "rules.toml").write_text(RULES)
    return tmp_path / "rules.toml"


def filled(sheet, label="even"):
    return sheet.with_columns(label=pl.lit(label))


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_from_a_sheet_to_development_labels(cli, tmp_path, frame, rules, ending):
    table, sheet, merged = tmp_path / "t.csv", tmp_path / f"s.{ending}", tmp_path / "merged.csv"
    frame.write_csv(table)
    original = table.read_bytes()
    assert cli("sample", table, "--rules", rules, "--out", sheet, "--size", 8).status == 0
    write_table(filled(read_table(sheet).frame.reverse().head(6)), sheet)
    assert cli("sample", table, "--merge", sheet, "--out", merged).status == 0

    task = boxwrench.load_task(merged, rules=rules, hold_out=False)
    assert (len(task.development), len(task.valid), len(task.train)) == (6, 10, 24)
    assert boxwrench.analyze(merged, rules=rules).split == "development"
    assert rules.read_text().startswith(RULES)
    for output, arguments in (
        (table, ["--merge", sheet]),
        (sheet, ["--merge", sheet]),
        (sheet, []),
    ):
        assert cli("sample", table, *arguments, "--out", output).status == 2
    assert table.read_bytes() == original


def test_a_draw_follows_the_seed_and_not_the_order_of_rows(frame):
    drawn = boxwrench.sample(frame, size=8)
    assert drawn.equals(boxwrench.sample(frame.reverse(), size=8))
    assert not drawn.equals(boxwrench.sample(frame, size=8, seed=1))


def test_later_draws_skip_recorded_rows_copies_and_blanks(frame, rules):
    more = pl.DataFrame({"text": ["=ROW 0", "=row 39", " "], "note": "x"})
    frame = pl.concat([frame, more], how="diagonal")
    first = boxwrench.sample(frame, rules=rules, size=20)
    with pytest.warns(BoxwrenchWarning, match="Only 10"):
        second = boxwrench.sample(frame, rules=rules, size=20)
    assert {*first["text"], *second["text"]} == set(frame["text"][10:40])
    assert len(boxwrench.load_rules(rules).development) == 30


def test_a_benchmark_fills_the_sheet_from_its_training_labels(data, tmp_path):
    folder, rules = data / "wrench" / "youtube", tmp_path / "new.toml"
    sheet = boxwrench.sample(folder, rules=rules, size=30, with_labels=True)
    rules.write_text(rules.read_text() + '[[rule]]\nlabel = "spam"\nwords = "subscribe"\n')
    task = boxwrench.load_task(folder, rules=rules)
    labels = sorted(task.classes[label] for label in task.development.labels)
    assert labels == sorted(sheet["label"])
    assert (len(task.valid), len(task.test)) == (120, 250)


def test_merging_keeps_a_frames_kind_and_index():
    frame = pd.DataFrame({"body": ["a", "b", "c"]}, index=[2, 0, 1])
    sheet = boxwrench.sample(frame, size=3, text_column="body")
    sheet = sheet.with_columns(label=pl.col("text").str.to_uppercase())
    merged = boxwrench.merge(frame, sheet, text_column="body")
    assert merged["label"].to_dict() == {2: "A", 0: "B", 1: "C"}


def test_a_sheet_that_does_not_fit_is_refused(frame):
    sheet = boxwrench.sample(frame, size=3)
    for table, sheets, message in [
        (frame, sheet, "no labels yet"),
        (frame, filled(sheet).drop("id"), "needs the columns"),
        (frame.head(10), filled(sheet), "matches no row"),
        (frame, [filled(sheet), filled(sheet, "odd")], "says 'odd', but .* says 'even'"),
        (filled(frame, "odd"), filled(sheet), "says 'even', but .* says 'odd'"),
    ]:
        with pytest.raises(BoxwrenchError, match=message):
            boxwrench.merge(table, sheets)


@pytest.mark.parametrize("slip", ["card.", "ｃａｒｄ"])
def test_a_slip_in_a_sheet_is_reported_when_it_is_merged(frame, slip):
    sheet = boxwrench.sample(frame, size=3).with_columns(label=pl.Series(["card", slip, "fee"]))
    with pytest.warns(boxwrench.BoxwrenchWarning, match=f"'card' and '{slip}' are two classes"):
        boxwrench.merge(frame, sheet)


def test_rules_see_the_same_cells_after_a_merge_has_guarded_them(cli, tmp_path, frame):
    table, sheet, merged = (tmp_path / f"{name}.csv" for name in "tsm")
    frame.with_columns(handle=pl.lit("@acme")).write_csv(table)
    write_table(filled(boxwrench.sample(table, size=3)), sheet)
    assert "Guarded 80 cells" in cli("sample", table, "--merge", sheet, "--out", merged).err
    rules = [{"label": "even", "column": "handle", "regex": "^@acme$"}]
    assert boxwrench.label(merged, rules=rules)["weak_label"].count() == 40


def test_development_rows_under_another_text_column_are_still_set_aside(frame, rules):
    frame = frame.with_columns(subject=pl.lit("Re:"))
    merged = boxwrench.merge(frame, filled(boxwrench.sample(frame, rules=rules, size=5)))
    assert (
        len(boxwrench.load_task(merged, rules=rules, text_column=["subject", "text"]).development)
        == 5
    )
    with pytest.warns(BoxwrenchWarning, match="development rows, but none is in"):
        boxwrench.load_task(merged.with_columns(pl.col("text") + "!"), rules=rules)


def test_a_label_such_as_007_is_kept_or_noticed(tmp_path, frame):
    frame = frame.with_columns(pl.col("label").replace("odd", "007"))
    sheet = boxwrench.sample(frame, size=3, out=tmp_path / "s.xlsx")
    columns = openpyxl.load_workbook(tmp_path / "s.xlsx").active.column_dimensions
    assert columns["C"].number_format == "@"
    with pytest.warns(BoxwrenchWarning, match="'007' and '7' are two classes"):
        boxwrench.merge(frame, filled(sheet, "7"))
