import polars as pl
import pytest
from shop import CLASSES, messages

import boxwrench


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def gold():
    return dict(messages(240).iter_rows())


@pytest.fixture
def project(gold):
    pl.DataFrame({"text": list(gold), "number": range(len(gold))}).write_csv("table.csv")
    boxwrench.init("table.csv", out="inbox", classes=CLASSES, encoder="none")
    return boxwrench.Project("inbox")


@pytest.fixture
def fill(gold):
    return lambda sheet: sheet.with_columns(label=pl.col("text").replace_strict(gold))
