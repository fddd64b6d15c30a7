import pickle
import sys

import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pytest

from boxwrench import BoxwrenchError, BoxwrenchWarning, load_rules, rule
from boxwrench.rules import write_rules
from boxwrench.task import Rows

ROWS = Rows.from_texts(["free money", "hello", ""])
CLASSES = ["ham", "spam"]


@pytest.fixture
def load(tmp_path):
    def from_source(source):
        (tmp_path / "mine.py").write_text("from boxwrench import rule\n" + source)
        return load_rules(tmp_path / "mine.py")

    return from_source


def test_functions_vote_by_name_or_index_and_skip_empty_texts(load):
    rules = load(
        'classes = ["spam", "ham"]\ndefault = "ham"\n'
        '@rule\ndef by_name(row): return " SPAM" if row.text.split()[0] == "free" else None\n'
        '@rule(name="by index")\ndef f(row): return 0 if "money" in row["text"] else -1\n'
        "def helper(row): raise AssertionError\n"
    )
    votes = rules.apply(ROWS, CLASSES)
    assert votes.rule_names == ("by_name", "by index", "default")
    assert votes.to_dense().tolist() == [[1, 1, -1], [-1, -1, 0], [-1, -1, 0]]


@pytest.mark.parametrize("result", [0.9, 1.0, False, np.True_, ["spam"], {"spam": 1}, "spma", 7])
def test_a_result_that_is_no_vote_names_the_rule_and_row(result):
    bad = rule(lambda row: result if row.text == "hello" else None, name="bad")
    with pytest.raises(BoxwrenchError, match=r"Rule 'bad'.* the row 'hello'"):
        load_rules([bad]).apply(ROWS, CLASSES)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / 0", r"'f' failed on the row 'free money': ZeroDivisionError.*mine.py, line 3"),
        ("row.subject", "subject.*Rules can read 'text'"),
        ("exit(0)", "SystemExit"),
        ("(", "Cannot run .*mine.py: SyntaxError.*line 3"),
    ],
)
def test_a_rule_that_raises(load, body, message):
    with pytest.raises(BoxwrenchError, match=message):
        load(f"@rule\ndef f(row): return {body}").apply(ROWS, CLASSES)


def test_classes_that_only_running_reveals_are_appended():
    with pytest.warns(BoxwrenchWarning, match="'spma'.*Did you mean 'spam'"):
        votes, classes = load_rules([lambda row: "spma"]).apply_open(ROWS, CLASSES)
    assert (classes, votes.labels.tolist()) == (("ham", "spam", "spma"), [2, 2])


def test_functions_cannot_be_written_as_toml():
    with pytest.raises(BoxwrenchError, match="Python code"):
        write_rules(load_rules([lambda row: None]))


SNORKEL = """
from snorkel.labeling import LabelingFunction, labeling_function
from snorkel.preprocess import preprocessor

ABSTAIN, HAM, SPAM = -1, 0, 1

@preprocessor(memoize=True)
def count_words(x):
    x.n_words = len(x.text.split())
    return x

@labeling_function(pre=[count_words])
def short(x):
    return HAM if x.n_words < 2 else ABSTAIN

@labeling_function()
def low_rating(x):
    return SPAM if x.stars == 1 else ABSTAIN

def lookup(x, keyword):
    return SPAM if keyword in x.text else ABSTAIN

made = [LabelingFunction(f"has_{k}", f=lookup, resources={"keyword": k}) for k in ("free", "ll")]
"""


def test_snorkel_functions_run_unchanged(load):
    from snorkel.labeling import PandasLFApplier

    rules = load(SNORKEL)
    frame = {"text": ["free money", "hello"], "stars": [1, 5]}
    applier = PandasLFApplier([entry.function for entry in rules.rules])
    expected = applier.apply(pd.DataFrame(frame), progress_bar=False)
    as_in_a_csv = Rows(pl.DataFrame(frame).cast(pl.String))
    assert rules.names == ("short", "low_rating", "has_free", "has_ll")
    np.testing.assert_array_equal(rules.apply(as_in_a_csv, CLASSES).to_dense(), expected)
    assert rules.apply(as_in_a_csv, ["Spam", "Ham"]).labels.tolist() == [0, 0, 1, 0]
    assert rules.apply_open(as_in_a_csv, [])[1] == ("0", "1")
    with pytest.raises(BoxwrenchError, match="nothing says which class"):
        rules.apply(as_in_a_csv, ["good", "bad"])


@pytest.mark.filterwarnings("ignore:Rule 'f' runs every time")
@pytest.mark.parametrize("decorator", ["rule", "rule(cache=True)", "rule(cache=False)"])
def test_what_a_rule_reads_is_never_stale(load, monkeypatch, decorator):
    source = f"import os, time\n@{decorator}\ndef f(row): return time.sleep(.03) or os.getenv('V')"
    for index, name in enumerate(CLASSES):
        monkeypatch.setenv("V", name)
        assert load(source).apply(ROWS, CLASSES).labels.tolist() == [index] * 2


def test_asking_for_a_cache_gets_the_remedy():
    with pytest.warns(BoxwrenchWarning, match="'len' runs every time.*joblib"):
        rule(len, cache=True)


def test_modules_beside_the_file_are_read_anew_and_leave_no_trace(load, tmp_path):
    path = list(sys.path)
    for index, name in enumerate(CLASSES):
        (tmp_path / "beside.py").write_text(f"def vote(): return {name!r}")
        rules = load("import beside\n@rule\ndef f(row): return beside.vote()")
        assert sys.path == path and not {"beside", "boxwrench_rules_mine"} & set(sys.modules)
        for each in (rules, pickle.loads(cloudpickle.dumps(rules))):
            assert each.apply(ROWS, CLASSES).labels.tolist() == [index] * 2


def test_a_rule_that_replaces_its_namesake_gets_a_warning(load):
    with pytest.warns(BoxwrenchWarning, match="line 5: the rule 'f' replaces the one on line 3"):
        load("@rule\ndef f(row): return 'ham'\n@rule\ndef f(row): return 'spam'\n")
