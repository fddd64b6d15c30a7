import numpy as np
import polars as pl
import pytest
from shop import CLASSES, RULES, messages

import boxwrench


def _traffic(rows, seed):
    """In a fifth of the rows, a second class's words are mixed in, and either may be the label."""
    own, others = messages(rows, seed=seed), messages(rows + 1, seed=seed + 1000)[1:]
    random = np.random.default_rng(seed)
    mixed, swapped = (pl.Series(random.random(rows) < share) for share in (0.2, 0.5))
    return own.with_columns(
        text=pl.when(mixed).then(pl.col("text") + " " + others["text"]).otherwise("text"),
        label=pl.when(mixed & swapped).then(others["label"]).otherwise("label"),
    )


@pytest.fixture(scope="session")
def traffic():
    return _traffic


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A model of 300 labels, trained on `traffic(300, 0)` and a pool."""
    path = tmp_path_factory.mktemp("models") / "shop"
    table = pl.concat([_traffic(300, 0), messages(60, labelled=0, seed=9)])
    boxwrench.train(table, rules=RULES, classes=CLASSES, encoder="none", out=path)
    return path


def _sets(rows, seed):
    """Rows of one class, of two, and of none."""
    first, second = messages(rows, seed=seed), messages(rows + 1, seed=seed + 1000)[1:]
    turn = pl.int_range(pl.len()) % 5
    return first.with_columns(
        text=pl.when(turn < 2)
        .then(pl.col("text") + " " + second["text"])
        .when(turn == 2)
        .then(pl.format("hello there {}", pl.int_range(pl.len()) + 1000 * seed))
        .otherwise("text"),
        label=pl.when(turn < 2)
        .then(pl.col("label") + "|" + second["label"])
        .when(turn == 2)
        .then(pl.lit("(none)"))
        .otherwise("label"),
    )


@pytest.fixture(scope="session")
def sets():
    return _sets


@pytest.fixture(scope="session")
def several():
    """A model of several classes a row."""
    rules = [
        {"name": "vip", "label": "login", "words": "zebra", "decides": True},
        {"name": "gift", "against": "billing", "words": "gift", "decides": True},
    ]
    return boxwrench.train(_sets(150, 0), rules=rules, multi_label=True, encoder="none")
