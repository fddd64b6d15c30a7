"""A reader gives every row, or a BoxwrenchError. For a long run: --hypothesis-profile=long."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxwrench import BoxwrenchError, load_rules, load_task
from boxwrench.io.conll import read_conll
from boxwrench.io.tables import Columns, read_table
from boxwrench.io.tables.cells import as_text
from boxwrench.io.tables.label_cells import read_labels

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.BoxwrenchWarning")

ODD = ["\n", "\n", "\r\n", "\r", " ", "\ufeff", "\0", "\x1f", "\u2028", "é", "😀", "-1", "1.0"]


def pieces(*words):
    """Text of these pieces, in which each § becomes a word that occurs once."""
    parts = st.lists(st.sampled_from([*words, *words, *ODD]), max_size=30)
    return parts.map(lambda some: re.sub("§", lambda at: f"w{at.start()}w", "".join(some)))


def words_of(text):
    return set(re.findall(r"w\d+w", text))


def cells_of(table):
    return " ".join(str(cell) for column in table.frame for cell in as_text(column))


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")

    def saved(name, content):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return saved


SCALARS = st.one_of(
    st.sampled_from([None, True, "", "NA", "a", "a b", "a|b", "[]", "\ud83d", "B-X", "O", 2**70]),
    st.integers(-2, 9),
    st.floats(),
)
KEYS = st.sampled_from(["text", "Text", "label", "split", "", "n", "entity1", "entity2", "span1"])
VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v, max_size=3) | st.dictionaries(KEYS, v, max_size=3), max_leaves=6
)


@given(
    st.sampled_from(["", "text\n", "text,label\n", "id;text;label\n", "text\tlabel\t\n"]),
    pieces("§", "§", ",", ";", "\t", '"', '""', "|", "text", "label", "sep=", "[", "]", "'", "\n"),
    st.just(b"") | st.binary(max_size=3),
)
def test_delimited_text(save, header, body, stray):
    with suppress(BoxwrenchError):
        table = read_table(save("t.csv", (header + body).encode() + stray))
        if header and not stray and "\0" not in body:
            assert words_of(cells_of(table)) == words_of(body)
        table.rows(Columns()), read_labels(table, Columns())


@given(
    st.lists(st.dictionaries(KEYS, VALUES, max_size=4), max_size=4),
    st.just("") | pieces("{", "}", "[", "]", '"text"', ":", ",", '"', "\\", "NaN", "1e999", "{}"),
    st.sampled_from(["t.json", "t.jsonl"]),
    st.booleans(),
)
def test_json_rows(save, rows, noise, name, as_lines):
    rows = [row | {"id": f"w{index}w"} for index, row in enumerate(rows)]
    as_lines &= len(rows) > 1 or name == "t.jsonl"  # or it is an object that wraps a list
    content = "\n".join(map(json.dumps, rows)) if as_lines else json.dumps(rows, indent=1)
    with suppress(BoxwrenchError):
        table = read_table(save(name, content + noise))
        assert words_of(cells_of(table)) == words_of(content)
        load_task(save(name, content + noise), hold_out=False)


@given(pieces("§ O\n", "§\tB-X\n", "§ NN I-X\n", "§", "\t", " ", "O", "B-", "S-Y", "1", "#", "\n"))
def test_conll(save, body):
    with suppress(BoxwrenchError):
        table = read_conll(save("t.conll", "a O\nb B-X\n" + body), "utf-8")
        tokens = re.findall(r"^w\d+w(?=[ \t])", body, re.MULTILINE)
        assert words_of(cells_of(table)) >= set(tokens)
        load_task(save("t.conll", body), hold_out=False)


SPAN_KEYS = st.sampled_from(["start", "end", "label", "labels", "text", "value", "start_offset"])
SPANS = st.one_of(
    st.tuples(st.integers(-1, 9), st.integers(0, 12), SCALARS),
    st.fixed_dictionaries({"start": SCALARS, "end": SCALARS, "label": VALUES}),
    st.dictionaries(SPAN_KEYS, VALUES),
    VALUES,
)


@given(
    st.lists(
        st.fixed_dictionaries(
            {"text": pieces("Oslo ", "is", "-"), "spans": st.lists(SPANS, max_size=3) | VALUES},
            optional={"tokens": st.lists(SCALARS, max_size=3), "tags": st.lists(SCALARS)},
        ),
        max_size=3,
    )
)
def test_spans(save, rows):
    rows = [{"text": "Oslo is", "spans": [[0, 4, "LOC"]]}, *rows]
    with suppress(BoxwrenchError):
        task = load_task(save("s.jsonl", "\n".join(map(json.dumps, rows))), hold_out=False)
        texts = task.train.rows.texts + task.valid.rows.texts
        assert sum("Oslo" in text for text in texts) == sum("Oslo" in row["text"] for row in rows)


TOML_VALUES = r"""
"a" "" 1 -1 0.5 nan true [] ["a","b"] [["a"],"b"] [1] {} {a=["b"]} [{column="n"}] [{equals=1}]
'(' 'a*' '(?P<span>a)' "\u0000" 2024-01-01 "tagging" 1e400 99999999999999999999 "text" "n"
"between" [[]] [""] "." "random"
"""


def entries(keys):
    values = st.sampled_from(TOML_VALUES.split())
    lines = st.dictionaries(st.sampled_from(keys.split()), values, max_size=3)
    return lines.map(lambda given: "".join(f"{key} = {given[key]}\n" for key in given))


@given(
    st.just("") | entries("classes default groups group_vote seed kind format development rule"),
    st.lists(
        entries(
            "contains words all regex unless column equals at_least at_most and name dictionary "
            "case_sensitive between near within max_gap masked prompt against decides"
        ),
        max_size=2,
    ),
    st.just("") | pieces("[", "]", "=", '"', "'", "rule", "label", "\\"),
)
def test_rules_files(save, header, rules, noise):
    content = header + "".join(f'[[rule]]\nlabel = "a"\n{rule}' for rule in rules) + noise
    with suppress(BoxwrenchError):
        loaded = load_rules(save("r.toml", content))
        assert len(loaded) >= len(rules)
        load_task(save("r.csv", "text,n\na b,1\n"), rules=loaded, hold_out=False)
