"""A project in format 1. Users have such folders, so never write it again."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl

import boxwrench


def test_a_stored_project_opens_and_goes_on(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("projects-1"), tmp_path / "project")
    with closing(sqlite3.connect(folder / "labels.sqlite")) as store:
        store.executescript((folder / "labels.sql").read_text(encoding="utf-8"))
    project = boxwrench.Project(folder)
    assert {e.text: (e.cell, e.drawn, e.by) for e in project.labelled().values()} == {
        "Where is my parcel?": ("shipping", "chosen", "Ann"),
        "Rückerstattung, bitte": ("refund", "random", "Bo"),
    }
    assert project.classes() == {"other": "anything else", "refund": "", "shipping": ""}
    assert project.status().agreement.value == 0
    [waiting] = project.waiting()["text"]
    assert waiting == "The courier is late"
    project.add(project.next(1).with_columns(label=pl.lit("delivery")))
    assert project.labels().row(-1)[1:] == ("My money back", "shipping")
