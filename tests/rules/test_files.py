import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxwrench import BoxwrenchError, BoxwrenchWarning, load_rules
from boxwrench.rules import Pattern, RuleSet, parse_rules, write_rules
from boxwrench.rules.writing import record_rows
from boxwrench.task import Rows

RULE = '[[rule]]\nlabel = "size"\nwords = ["größe", "尺寸"]  # why\n'


def votes_of(rules, *texts):
    return rules.apply(Rows.from_texts(texts), rules.class_names).to_dense().tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(tmp_path, encoding, line_end):
    files = {
        "rules.toml": RULE + "[[rule]]\nlabel = \"city\"\ndictionary = 'lists\\cities.txt'\n",
        "lists/cities.txt": "Köln \n\n# capitals\nNew York\n",
    }
    (tmp_path / "lists").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.replace("\n", line_end).encode(encoding))
    rules = load_rules(tmp_path / "rules.toml")
    assert votes_of(rules, "GRÖSSE in köln", "new york", "# capitals") == [
        [0, 1],
        [-1, 1],
        [-1, -1],
    ]


def test_a_dictionary_is_its_own_condition_and_is_written_inline(tmp_path):
    (tmp_path / "cities.txt").write_text("Oslo\n")
    (tmp_path / "r.toml").write_text('[[rule]]\nlabel="a"\nwords="fly"\ndictionary="cities.txt"')
    rules = parse_rules(write_rules(load_rules(tmp_path / "r.toml")))
    assert votes_of(rules, "fly to Oslo", "fly", "Oslo") == [[0], [-1], [-1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RULE + '\n[[rule]]\nlabel="a"\ncontians="x"', r"rule 2 \(line 5\).*mean 'contains'"),
        (RULE.replace("[[rule]]", "[[rules]]"), "Did you mean 'rule'"),
        (RULE.replace("[[rule]]", "[rule]"), "double brackets"),
        (RULE.replace("[[rule]]", ""), "`label` belongs under"),
        (RULE + 'default = "a"', "`default` belongs at the top"),
        (RULE + 'and = [{colunm = "x"}]', "Did you mean 'column'"),
        (RULE + 'regex = "\\d"', r"line 4.*single quotes"),
        (RULE + "contains = [“a”]", "straight quotes"),
        (RULE + "contains = [404]", r"contains\[0\].*in quotes"),
        (RULE + 'contains =\xa0"a"', "Retype its spaces"),
        (RULE + 'at_least = "5"', "at_least.*Leave out the quotes"),
        (RULE + 'dictionary = "words.xlsx"', "Save it as text"),
        (RULE + 'contains = [""]', "empty string"),
        (RULE + "all = []", "empty list"),
        (RULE + "within = 2", "`near`"),
        (RULE + 'dictionary = "gone.txt"', "no file .*gone.txt"),
        (RULE + 'name = "n"\nregex = "("', r"rule 'n' \(line 1\): the regex"),
        (RULE + "all = " + "[" * 2000, "nested too deeply"),
        ((RULE + 'name = "n"\n') * 2, "2 rules are named 'n'"),
        ('[[rule]]\nwords = "x"', "has no `label`"),
        ('[[rule]]\nlabel = "a"\nunless = "x"', "needs a condition"),
        ('[[rule]]\nlabel = " "\nwords = "x"', "empty name"),
        ('classes = ["sizes"]\n' + RULE, "not one of the declared classes. Did you mean 'sizes'"),
        ('classes = ["size", "Size"]\n' + RULE, "'size' twice"),
        ('classes = ["a"]\n[[rule]]\nlabel = 1\nwords = "x"', "from 0 to 0"),
        ('development = ["abc"]\n' + RULE, "as `rows` under"),
        ('development = [{rows = ["abc"]}]\n' + RULE, "as `rows` under"),
        ("format = 2\nnew_key = 1", "Upgrade"),
        ("# nothing", "no rules yet"),
    ],
    ids=lambda value: ascii(value[-24:]),
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    with pytest.raises(BoxwrenchError, match=f"mine.toml.*{message}"):
        load_rules(tmp_path / "mine.toml")


strings = st.text(min_size=1).filter(str.strip)


@given(st.lists(strings, min_size=1), strings, st.text())
def test_written_rules_load_as_they_were(phrases, label, note):
    patterns = (Pattern(label=label, contains=tuple(phrases)),) * 2
    rules = RuleSet(patterns, None, label, {label: (label, "b")}, "random", 3, ("0" * 12,))
    loaded = parse_rules(write_rules(rules, heading=note, notes={rules.names[0]: note}))
    for field in ("rules", "default", "groups", "group_vote", "seed", "development"):
        assert getattr(loaded, field) == getattr(rules, field)


def test_written_rules_are_easy_to_read():
    rule = {"label": "a", "regex": r"\d+", "and": [{"column": "n", "equals": [True, 1.5]}]}
    words = {"label": "b", "words": ["\u202ecaf\x1bé", *["word"] * 20]}
    text = write_rules(load_rules([rule, words]))
    assert r"regex = '\d+'" in text and r'"\u202ecaf\u001bé", "word"' in text
    assert 'and = [{ column = "n", equals = [true, 1.5] }]' in text
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.toml", "# mine\r\n" + RULE.replace("\n", "\r\n").rstrip()),
        ("r.py", "import boxwrench\n\n@boxwrench.rule\ndef f(row):  # mine\n    return None\n"),
    ],
)
def test_recording_rows_only_appends(tmp_path, name, text):
    path = tmp_path / name
    path.write_bytes(text.encode())
    record_rows(path, ["a", "b"])
    record_rows(path, ["b", "c"])
    assert path.read_bytes().startswith(text.encode())
    assert load_rules(path).development == ("a", "b", "c")


def test_keyword_tables(tmp_path):
    (tmp_path / "k.csv").write_text("Keyword;Label\n rain ;NA\n007;spy\nRain;na\n")
    rules = load_rules(tmp_path / "k.csv")
    assert rules.class_names == ("NA", "spy")
    assert votes_of(rules, "rain", "train 007") == [[0, -1], [-1, 1]]


def test_a_cell_with_several_keywords_is_split_or_warned_of():
    cells = ["fee, 1,000; late charge"]
    listed = load_rules(pd.DataFrame({"label": ["a"], "keywords": cells}))
    assert [rule.words for rule in listed.rules] == ["fee", "1,000", "late charge"]
    with pytest.warns(BoxwrenchWarning, match="one phrase"):
        load_rules(pd.DataFrame({"label": ["a"], "keyword": cells}))


@pytest.mark.parametrize(
    ("text", "message"),
    [("label,keyword\na,x\n,y\n", "row 3: the label is empty"), ("a,x\nb,y\n", "the headers")],
)
def test_a_bad_keyword_table(tmp_path, text, message):
    (tmp_path / "k.csv").write_text(text)
    with pytest.raises(BoxwrenchError, match=message):
        load_rules(tmp_path / "k.csv")


def test_a_word_list_saved_by_a_spreadsheet_has_a_phrase_in_each_cell(tmp_path):
    (tmp_path / "cities.csv").write_text('Oslo;;\n"Paris, Texas",\nRome, Bern\n')
    (tmp_path / "r.toml").write_text('[[rule]]\nlabel = "a"\ndictionary = "cities.csv"')
    [rule] = load_rules(tmp_path / "r.toml").rules
    assert list(rule.words) == ["Oslo", "Paris, Texas", "Rome", "Bern"]


@pytest.mark.parametrize("column", ["unless", "weight", "phrase"])
def test_a_keyword_tables_other_columns_are_not_dropped_in_silence(column):
    table = pd.DataFrame({"label": ["a"], "keyword": "x", column: "y", "Notes": "why", "z": None})
    with pytest.warns(BoxwrenchWarning, match=f"ignore the column '{column}'\\."):
        load_rules(table)


@pytest.mark.parametrize("vote", [1, 2, 3])
def test_a_number_that_names_one_class_and_indexes_another_is_refused(vote):
    rule = f'[[rule]]\nlabel = {vote}\nwords = "x"'
    assert votes_of(parse_rules(f'classes = ["0", "1", "2", "3"]\n{rule}'), "x") == [[vote]]
    with pytest.raises(BoxwrenchError, match="an index or the class named"):
        votes_of(parse_rules(f'classes = ["1", "2", "3"]\n{rule}'), "x")
