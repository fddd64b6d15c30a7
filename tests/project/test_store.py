import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import boxwrench
from boxwrench import BoxwrenchError, Project
from boxwrench.project.changes import Outdated
from boxwrench.project.records import Row


def trained_on(project):
    task = project.task()
    rows = task.whole.take(task.whole.labelled_rows)
    return {
        text: task.classes[label] for text, label in zip(rows.rows.texts, rows.labels, strict=True)
    }


def test_labels_stay_with_their_texts_when_the_table_changes(project, fill):
    sheet = fill(project.next(30))
    project.add(sheet)
    table = pl.read_csv("table.csv")
    more = pl.DataFrame({"text": ["a new text"], "number": [0]})
    pl.concat([more, table.sort("text").head(120)]).write_csv("table.csv")
    assert trained_on(project) == dict(sheet.select("text", "label").iter_rows())
    assert len(project.task().train) > 121


def test_an_old_sheet_added_again_changes_nothing(project, fill):
    sheet = fill(project.next(5))
    project.add(sheet.head(3).vstack(sheet.tail(2).with_columns(label=pl.lit(None, pl.String))))
    project.add(sheet.head(1).with_columns(label=pl.lit("(none)")))
    assert project.add(sheet.reverse()).new == 2
    before = Path("inbox/labels.sqlite").read_bytes()
    assert project.add(sheet).same == 5
    assert Path("inbox/labels.sqlite").read_bytes() == before
    assert project.labels()["label"][0] == "(none)"


def test_a_change_of_mind_is_a_new_entry_and_can_be_undone(project):
    sheet = project.next(1)
    for name in ("login", "billing", "login"):
        project.add(sheet.with_columns(label=pl.lit(name)), by="Ann")
        assert project.labels()["label"].to_list() == [name]
    assert "labelling of 1 row, by Ann" in project.undo()
    assert Project("inbox").labels()["label"].to_list() == ["billing"]
    for _ in range(3):
        project.undo()
    with pytest.raises(BoxwrenchError, match="nothing to undo"):
        project.undo()
    assert project.next(1).equals(sheet)
    with closing(sqlite3.connect("inbox/labels.sqlite")) as store:
        assert store.execute("SELECT count(*) FROM entries WHERE action = 'label'").fetchone() == (
            3,
        )
        with pytest.raises(sqlite3.IntegrityError):
            store.execute("DELETE FROM entries")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        ({"label": pl.Series(["login", "login", "biling"])}, "row 3: 'biling' .* mean 'billing'"),
        ({"label": pl.Series(["login", "xyz", "login"])}, "row 2: 'xyz' .* nearest is"),
        ({"id": pl.col("id").reverse()}, "row 1 has the id of one row and the text of another"),
        ({"id": pl.col("id").first()}, "row 2"),
        (
            {"id": pl.col("id").shift(1).fill_null("r0123456789ab"), "text": pl.lit("x")},
            "row 1 has an id",
        ),
    ],
)
def test_a_bad_sheet_names_its_row_and_adds_nothing(project, spoil, message):
    sheet = project.next(3, 1).with_columns(label=pl.Series(["login", "billing", "login"]))
    with pytest.raises(BoxwrenchError, match=message):
        project.add(sheet.with_columns(**spoil))
    assert project.labels().is_empty()


def test_a_project_that_began_without_classes_takes_new_ones_but_no_slips(gold):
    boxwrench.init(pl.DataFrame({"text": list(gold)}), out="p", encoder="none")
    project = Project("p")
    for name in ("billing", "login"):
        added = project.add(project.next(2).with_columns(label=pl.lit(name)))
        assert added.new_classes == (name,)
    with pytest.raises(BoxwrenchError, match="Did you mean 'billing'"):
        project.add(project.next(2).with_columns(label=pl.lit("biling")))


def test_labels_rules_and_old_sheets_follow_a_merge(project, fill):
    project.rules_path.write_text('[[rule]]\nlabel = "login"\nwords = "password"\n')
    first, second = fill(project.next(20)), fill(project.next(20))
    project.add(first)
    project.rename_class("login", "access")
    project.rename_class("access", "billing")
    project.add(second)
    task = project.task()
    assert task.classes == ("billing", "delivery") and set(task.whole.votes.labels) == {0}
    assert set(project.labels()["label"]) == {"billing", "delivery"}
    for _ in range(2):
        project.undo()
    assert set(project.labels()["label"]) == {"access", "billing", "delivery"}


def test_writers_at_once_share_no_row_and_lose_no_label(project, fill):
    def work(name):
        own = Project("inbox")
        for _ in range(5):
            own.add(fill(own.next(4, random_share=1)), by=name)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(work, "abc"))
    assert project.labels().height == 60 and project.status().agreement is None


def test_one_label_at_a_time(project):
    first, second = project.choose(2, at_random=True)
    number = project.label(first, "login", was=None)
    project.skip(second)
    with pytest.raises(Outdated):
        project.label(first, "billing", was=None)
    with pytest.raises(BoxwrenchError, match="no row with the id"):
        project.label(Row("r0123456789ab", first.text), "login")
    project.undo(number)
    again = project.choose(2, at_random=True)
    assert first in again and second not in again


def test_agreement_counts_rows_that_two_people_labelled(project, fill):
    sheet = fill(project.next(8, random_share=1))
    project.add(sheet, by="Ann")
    project.add(sheet.head(3), by="Bo")
    project.add(sheet.tail(1).with_columns(label=pl.lit("(none)")), by="Bo")
    agreement = project.status().agreement
    assert (agreement.value, agreement.rows) == (0.75, 4)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("no database at all, however long"), "damaged"),
        (lambda path: path.write_text(""), "damaged"),
        (lambda path: path.unlink(), "is missing"),
        (lambda path: sqlite3.connect(path).execute("PRAGMA user_version = 2"), "later boxwrench"),
    ],
)
def test_a_store_that_cannot_be_read_says_why(cli, project, spoil, message):
    spoil(Path("inbox/labels.sqlite"))
    finished = cli("status", "inbox")
    assert finished.status == 2 and message in finished.err


def test_a_table_that_has_grown_brings_its_new_labels_and_takes_back_no_mended_one():
    table = pl.DataFrame({"Body": ["a fee", "a card"], "kind": ["card", "card"]})
    boxwrench.init(table, out="p", text_column="Body", label_column="kind", classes="card,fee")
    project = Project("p")
    project.add(project.labels().filter(text="a fee").with_columns(label=pl.lit("fee")))
    added = project.add(table.vstack(pl.DataFrame({"Body": ["my card"], "kind": ["card"]})))
    assert (added.new, added.changed, added.same) == (1, 0, 2)
