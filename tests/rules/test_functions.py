import re
import signal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from boxwrench import BoxwrenchError, BoxwrenchWarning, load_rules, rule
from boxwrench.rules import functions, write_rules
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


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a Unix timer")
def test_a_function_that_spins_is_stopped(monkeypatch):
    monkeypatch.setattr(functions, "CPU_SECONDS_A_ROW", 0.05)
    rules = load_rules([lambda row: re.match("(a+)+$", "a" * 60 + "!")])
    with pytest.raises(BoxwrenchError, match="stopped after"):
        rules.apply(ROWS, CLASSES)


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


CACHED = """
import re
WORDS = {"free"}
PATTERN = re.compile("money")
def helper(text): return any(word in WORDS for word in text.split())
def make(label):
    def first(row, least=1):
        print("first")
        return label if helper(row.text) and len(row.text) > least else None
    return rule(first)
first = make("spam")
@rule
def second(row):
    print("second")
    return "spam" if re.search(PATTERN, row.text) else None
"""


@pytest.fixture
def run(load, capsys, monkeypatch, tmp_path):
    """The votes of some source, and the rules that had to run for them."""
    monkeypatch.setenv("BOXWRENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(functions, "SECONDS_WORTH_CACHING", -1)

    def votes_and_runs(source, rows=ROWS):
        votes = load(source).apply(rows, CLASSES).to_dense().tolist()
        return votes, set(capsys.readouterr().err.split())

    return votes_and_runs


@pytest.mark.parametrize(
    ("old", "new", "runs", "first_row"),
    [
        ("import re", "import re\n\n# moved down", set(), [1, 1]),
        ('{"free"}', '{"hello"}', {"first"}, [-1, 1]),
        ("word in WORDS", "word * 2 in WORDS", {"first"}, [-1, 1]),
        ('make("spam")', 'make("ham")', {"first"}, [0, 1]),
        ("least=1", "least=99", {"first"}, [-1, 1]),
        ('"money"', '"MONEY"', {"second"}, [1, -1]),
        ("re.search", "re.match", {"second"}, [1, -1]),
    ],
)
def test_only_an_edited_rule_runs_again(run, old, new, runs, first_row):
    assert run(CACHED)[1] == {"first", "second"}
    votes, ran = run(CACHED.replace(old, new))
    assert (ran, votes[0]) == (runs, first_row)


def test_other_rows_are_not_served_from_the_cache(run):
    run(CACHED)
    assert run(CACHED, ROWS.take([1, 0, 2]))[0] == [[-1, -1], [1, 1], [-1, -1]]


@pytest.mark.parametrize(
    "source",
    [
        "import os\n@rule\ndef f(row): return os.environ['VOTE']",
        "import os\n@rule\ndef f(row): return os.getenv('VOTE')",
        "@rule\ndef f(row):\n    import os\n    return os.environ['VOTE']",
        "import os\nclass C: vote = os.environ['VOTE']\n@rule\ndef f(row): return C.vote",
        "import os\nVOTE = os.environ['VOTE']\n@rule(cache=True)\ndef f(row): return VOTE",
    ],
)
def test_what_lies_outside_the_code_is_never_stale(run, monkeypatch, source):
    for index, name in enumerate(CLASSES):
        monkeypatch.setenv("VOTE", name)
        assert run(source)[0][0] == [index]


@pytest.mark.parametrize(
    ("decorator", "body", "runs_again"),
    [
        ("rule", "os.getpid()", True),
        ("rule(cache=True)", "os.getpid()", False),
        ("rule(cache=False)", "0", True),
        ("rule", "SEEN.append(1)", True),
    ],
)
def test_what_is_cached(run, decorator, body, runs_again):
    source = f"import os\nSEEN = []\n@{decorator}\ndef f(row):\n    print('f')\n    {body}"
    run(source)
    assert bool(run(source)[1]) == runs_again


def test_a_rule_that_replaces_its_namesake_gets_a_warning(load):
    with pytest.warns(BoxwrenchWarning, match="line 5: the rule 'f' replaces the one on line 3"):
        load("@rule\ndef f(row): return 'ham'\n@rule\ndef f(row): return 'spam'\n")
