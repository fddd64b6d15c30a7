"""Any file of tags or spans is read whole, or refused with a message."""

import json
from contextlib import suppress
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxwrench
from boxwrench import BoxwrenchError
from boxwrench.io.conll import read_conll
from boxwrench.kinds.tagging.tags import Entities

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")

TAGS = st.sampled_from(["O", "O", "B-X", "I-X", "B-Y", "E-X", "S-y", "B", "B-", "I-O", "B- ", "o"])
WORDS = st.sampled_from(["Oslo", "é", "😀", "雨", "#", "7", "=", "O", "word", '"', "™", "\u200b"])
SPACES = st.sampled_from([" ", " ", "\t", "\n", "\n", "\n\n", "\r\n", "\r", "\xa0", "\ufeff", ""])
TEXTS = st.lists(st.tuples(WORDS, SPACES).map("".join), max_size=6).map("".join)
OFFSETS = st.integers(-1, 14) | st.sampled_from([2**70, 1.0, 0.5, "3", None, True])
VALUES = st.recursive(
    OFFSETS | TAGS | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["start", "end", "label", "text", "value"]), inner)
    ),
    max_leaves=6,
)
SPANS = st.tuples(OFFSETS, OFFSETS, TAGS) | st.fixed_dictionaries(
    {"start": OFFSETS, "end": OFFSETS},
    optional={"label": TAGS, "labels": st.lists(TAGS, max_size=2), "text": WORDS},
)
ROWS = st.fixed_dictionaries(
    {"text": TEXTS, "spans": st.lists(SPANS, max_size=3) | VALUES}
) | st.fixed_dictionaries(
    {"tokens": st.lists(WORDS | SPACES, max_size=3) | VALUES},
    optional={"tags": st.lists(TAGS, max_size=3) | VALUES, "text": TEXTS, "spans": st.lists(SPANS)},
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def load(path, content):
    path.write_bytes(content.encode())
    return boxwrench.load_task(path, hold_out=False)


@given(st.lists(st.tuples(WORDS | TAGS | st.just("-DOCSTART-"), SPACES).map("".join), max_size=20))
def test_any_columns_are_read_or_refused(folder, pieces):
    with suppress(BoxwrenchError):
        load(folder / "a.conll", "".join(pieces))


LINES = st.tuples(st.lists(WORDS, min_size=1, max_size=2).map(" ".join), TAGS)


@given(st.lists(st.lists(LINES, min_size=1, max_size=4), max_size=3), st.sampled_from(" \t"))
def test_columns_that_are_read_lose_no_token(folder, documents, gap):
    # A first line that is plainly a token: one with # above a document may be a comment.
    documents = [[("Go", "O"), *lines] for lines in documents]
    content = "\n".join("".join(f"{t}{gap}{tag}\n" for t, tag in lines) for lines in documents)
    (folder / "b.conll").write_bytes(content.encode())
    with suppress(BoxwrenchError):
        read = read_conll(folder / "b.conll", "utf-8").frame["tokens"].to_list()
        assert read == [[token for token, _ in lines] for lines in documents]


@given(st.lists(ROWS, max_size=3), st.booleans())
def test_any_spans_are_read_whole_or_refused(folder, rows, after_a_good_row):
    rows = [{"text": "In Oslo", "spans": [[3, 7, "X"]]}] * after_a_good_row + rows
    with suppress(BoxwrenchError):
        task = load(folder / "a.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        if after_a_good_row and not any("tokens" in row for row in rows):
            labelled = [row["spans"] for row in rows if isinstance(row["spans"], list)]
            found = Entities.of_tags(task.valid.labels, task.valid.rows.offsets)
            assert sum(map(bool, labelled)) <= len(found.starts) <= sum(map(len, labelled))


REGEXES = st.lists(
    st.sampled_from(
        [*"()[]|*+?^$.\\-aé雨ß™ı\u200b\u0301", "(?P<span>", r"\b", r"\w", "{2}", "[^", "(?x)"]
    ),
    max_size=6,
).map("".join)
CONDITIONS = st.dictionaries(st.sampled_from(["words", "contains"]), TEXTS, max_size=1) | (
    st.fixed_dictionaries({"regex": REGEXES}, optional={"unless": TEXTS, "unless_words": TEXTS})
)


@given(st.lists(CONDITIONS, min_size=1, max_size=2), st.lists(TEXTS, max_size=3), st.booleans())
def test_any_rule_marks_any_text_or_is_refused(rules, texts, tagging):
    with suppress(BoxwrenchError):
        loaded = boxwrench.load_rules([{"label": "X", **rule} for rule in rules])
        loaded = replace(loaded, kind="tagging" if tagging else None)
        frame = boxwrench.label(pl.DataFrame({"text": texts}, {"text": pl.String}), rules=loaded)
        assert frame["text"].to_list() == texts
        for text, spans in zip(texts, frame["weak_label"], strict=True) if tagging else ():
            assert all(text[s["start"] : s["end"]] == s["text"] != "" for s in spans)
