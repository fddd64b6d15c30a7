"""Classes that the user names, and labelled copies of test rows."""

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import boxwrench
from boxwrench import BoxwrenchError, BoxwrenchWarning
from boxwrench.loading.classes import read_classes
from boxwrench.rules import Pattern, RuleSet
from boxwrench.task import Rows

DESCRIPTIONS = {"7": "rain, sun and snow", "8": "wake up, alarm clock"}
NEW = ["will it rain", "wake me up"]
TEXTS = [
    f"{word} {when}"
    for word in ("rain", "sun", "snow", "wake up", "alarm", "clock")
    for when in ("today", "tomorrow", "at six", "on monday", "later")
]
UNLABELLED = pl.DataFrame({"text": TEXTS})


def train(table=UNLABELLED, **options):
    return boxwrench.train(table, encoder="none", **options)


@pytest.mark.parametrize(
    "content",
    [
        'name,description\n7,"rain, sun and snow"\n8,"wake up, alarm clock"\n',
        "Our classes\n\nDescription;Name\nrain, sun and snow;7\n\nwake up, alarm clock; 8\n",
    ],
)
def test_descriptions_alone_train_a_model(cli, tmp_path, content):
    (tmp_path / "classes.csv").write_text(content)
    UNLABELLED.write_csv(tmp_path / "texts.csv")
    options = ["--classes", tmp_path / "classes.csv", "--encoder", "none"]
    assert cli("train", tmp_path / "texts.csv", *options, "--out", tmp_path / "model").status == 0
    loaded = boxwrench.load_model(tmp_path / "model")
    assert loaded.predict(NEW).tolist() == ["7", "8"]
    estimator = boxwrench.WeakClassifier(classes=DESCRIPTIONS, encoder="none").fit(TEXTS)
    np.testing.assert_allclose(estimator.predict_proba(NEW), loaded.predict_proba(NEW), atol=1e-6)


def test_names_come_from_commas_a_list_or_a_rules_file_that_has_only_them(tmp_path):
    (tmp_path / "rules.toml").write_text('classes = ["rain", "wake_up"]\n')
    ways = [{"classes": "rain, wake_up"}, {"classes": ["rain", "wake_up"]}]
    for options in (*ways, {"rules": tmp_path / "rules.toml"}):
        assert train(**options).predict(NEW).tolist() == ["rain", "wake_up"]


def test_numbers_in_y_are_indices_into_the_classes():
    model = boxwrench.WeakClassifier(classes=["wet", "early"], encoder="none")
    assert model.fit(["rain today", "wake me"], [0, 1]).predict(NEW).tolist() == [0, 1]


def test_classes_given_as_numbers_are_predicted_as_numbers_without_any_label():
    classes = {int(name): text for name, text in DESCRIPTIONS.items()}
    fitted = boxwrench.WeakClassifier(classes=classes, encoder="none").fit(TEXTS)
    assert fitted.predict(NEW).tolist() == train(classes=classes).predict(NEW).tolist() == [7, 8]


def test_a_set_has_one_order_and_a_missing_description_is_none():
    assert list(read_classes(set("hgfedcba"))) == list("abcdefgh")
    assert read_classes({"a": float("nan"), "b": None, "c": "x"}) == {"a": "", "b": "", "c": "x"}


def test_a_loaded_model_is_fitted_again_with_its_classes_and_their_descriptions(tmp_path):
    model = train(classes=DESCRIPTIONS, out=tmp_path / "model")
    again = clone(boxwrench.load_model(tmp_path / "model")).fit(TEXTS)
    np.testing.assert_allclose(again.predict_proba(NEW), model.predict_proba(NEW), atol=1e-6)


def test_a_class_with_no_label_and_no_rule_is_named_with_the_remedy():
    rules = [{"label": name, "words": name} for name in ("rain", "sun")]
    with pytest.warns(BoxwrenchWarning, match="teaches 'snow'.*rare. Add rules or labels for it"):
        train(classes="rain,sun,snow", rules=rules)


def test_rules_for_some_classes_do_not_drown_the_names_of_the_others():
    rules = [{"label": name, "words": name} for name in ("rain", "sun")]
    names = ["rain", "sun", "snow", "wake up", "alarm", "clock"]
    with pytest.warns(BoxwrenchWarning, match="teaches"):
        model = train(classes=names, rules=rules)
    assert model.predict([f"{name} tonight" for name in names]).tolist() == names


def test_a_study_shows_the_model_of_the_names_alone():
    results = boxwrench.crossover("example", recipe="auto", encoder="none", budgets=12, seeds=1)
    task = boxwrench.load_task("example")
    # The validation rows shape the vocabulary as in the study, but stay out of the pool.
    named = train(pl.DataFrame({"text": task.train.rows.texts}), classes=task.classes)
    score = named.score(task.test.rows.texts, np.array(task.classes)[task.test.labels])
    assert results.references["class_names"].score == pytest.approx(score, abs=0.05)
    assert score > results.references["largest_class"].score


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give --classes"),
        ({"classes": "a,A"}, "'a' twice"),
        ({"classes": "a,,b"}, "blank name"),
        ({"classes": ["a", "b", None]}, "blank name"),
        ({"classes": 4}, "names, not 4"),
        ({"classes": "a,b", "seed": -1}, "seed must be"),
        ({"classes": "a,b", "seed": None}, "seed must be"),
        ({"classes": "a,b", "recipe": None}, "Leave it out"),
        ({"classes": "a,b", "label_model": None}, "Leave it out"),
        ({"table": pl.DataFrame({"text": NEW, "label": NEW, "split": "test"})}, "marked test"),
        ({"classes": "missing.csv"}, "missing.csv"),
        ({"classes": pl.DataFrame({"label": ["a"]})}, "needs the column name"),
        ({"classes": "a,b", "recipe": "paper"}, "Only the auto recipe"),
        ({"classes": "a,b", "rules": [{"label": "c", "words": "rain"}]}, "'c'"),
        ({"classes": "a,b", "rules": RuleSet((), ("a", "b", "c"))}, "lacks 'c'"),
        ({"classes": "a,b", "table": UNLABELLED.with_columns(label=pl.lit("c"))}, "row 1.*'c'"),
        ({"classes": "a,b", "table": "example"}, "classes of example"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(BoxwrenchError, match=message):
        train(**options)


def noise(n_rows):
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("abcdefghij"), 12)) for _ in range(n_rows)]
    return pl.DataFrame({"text": texts, "label": random.choice(["a", "b"], n_rows)})


def marked(rows, split):
    return rows.with_columns(split=pl.lit(split))


def test_a_labelled_copy_of_a_test_text_is_not_trained_on():
    rows = noise(300)
    copies = rows.head(100).with_columns(pl.col("text").str.to_uppercase())
    with pytest.warns(BoxwrenchWarning, match=r"not trained on \(100 in all"):
        model = train(pl.concat([marked(rows, "train"), marked(copies, "test")]))
    tested = model.scores_[1]
    assert (tested.method, tested.rows, model.model_.card.facts["clean_labels"]) == (
        "test",
        100,
        200,
    )
    assert tested.value < 0.7  # chance, where a model that had seen them would be right on all


def test_where_every_label_is_also_a_test_row_none_is_scored_as_test():
    with pytest.warns(BoxwrenchWarning, match=r"not scored \(200 in all"):
        [score] = train(pl.concat([marked(noise(200), s) for s in ("train", "test")])).scores_
    assert score.method == "cross-validated" and score.low < 0.5 < score.high


def test_a_relation_between_other_entities_is_no_copy():
    rows = pl.DataFrame({"text": "a b c", "entity1": "a", "entity2": ["b", "c"], "label": "x"})
    task = boxwrench.load_task(
        rows.with_columns(split=pl.Series(["valid", "test"])), hold_out=False
    )
    assert (len(task.valid), len(task.test)) == (1, 1)


def test_rows_that_were_read_to_write_the_rules_give_no_score(cli):
    rows = noise(40)
    memorised = tuple(Pattern(label=label, words=(text,)) for text, label in rows.iter_rows())
    rules = RuleSet(memorised, development=tuple(Rows.from_texts(rows["text"]).fingerprints()))
    assert train(marked(rows, "train"), rules=rules).scores_ == []


def test_train_says_when_the_rules_had_no_row_to_label(cli, tmp_path):
    (tmp_path / "rules.toml").write_text('[[rule]]\nlabel = "a"\ncontains = "ab"\n')
    options = ["--rules", tmp_path / "rules.toml", "--encoder", "none", "--out", tmp_path / "model"]
    for rows, said in ((noise(8), True), (marked(noise(8), "train"), False)):
        rows.write_csv(tmp_path / "rows.csv")
        assert ("no part" in cli("train", tmp_path / "rows.csv", *options).out) == said
