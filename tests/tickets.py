"""Made-up messages with up to three classes each, and rules that know one word of each class."""

import numpy as np
import polars as pl

WORDS = {
    "billing": ["invoice", "charge", "billing"],
    "delivery": ["parcel", "courier", "delivery"],
    "login": ["password", "locked", "login"],
}
CLASSES = list(WORDS)
RULES = [{"label": name, "words": words[0]} for name, words in WORDS.items()]
_FILLERS = ["please", "my", "about", "today", "again", "hello", "the", "problem"]


def tickets(rows, labelled=None, seed=0):
    """A table in which the first `labelled` rows, by default all, have their label."""
    random, table = np.random.default_rng(seed), []
    for row in range(rows):
        names = [name for name in CLASSES if random.random() < 0.35]
        words = [word for name in names for word in random.choice(WORDS[name], 2, replace=False)]
        words = random.permutation([*words, *random.choice(_FILLERS, 3), f"n{seed}x{row}"])
        known = labelled is None or row < labelled
        table.append((" ".join(words), "|".join(names) or "(none)" if known else None))
    return pl.DataFrame(table, schema={"text": pl.String, "label": pl.String}, orient="row")


def as_lists(table):
    return [[] if cell == "(none)" else cell and cell.split("|") for cell in table["label"]]


def as_matrix(table):
    return np.array([[name in own for name in CLASSES] for own in as_lists(table)], dtype=int)
