"""`evaluate`, against scikit-learn, SciPy and cases worked by hand."""

import json
import warnings

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from shop import CLASSES
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.preprocessing import MultiLabelBinarizer

import boxwrench
from boxwrench import BoxwrenchError, BoxwrenchWarning


def by_metric(found):
    return {score.metric: score.value for score in found.scores if score.method == "all rows"}


def test_every_figure_is_scikit_learns(folder, traffic):
    table = traffic(400, 1)
    found, rows = boxwrench.evaluate(folder, table), boxwrench.predict(folder, table)
    truth, guesses, confidence = (rows[n].to_numpy() for n in ("label", "prediction", "confidence"))
    assert by_metric(found) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, guesses),
            "macro_f1": metrics.f1_score(truth, guesses, average="macro"),
        }
    )
    report = metrics.classification_report(truth, guesses, output_dict=True)
    for own in found.classes:
        ours = [own.precision.value, own.recall.value, own.f1.value, own.labelled]
        assert ours == pytest.approx(list(report[own.name].values()))
        assert own.f1.low < own.f1.value < own.f1.high
    matrix = metrics.confusion_matrix(truth, guesses) * (1 - np.eye(3))
    pairs = {(CLASSES[i], CLASSES[j]): matrix[i, j] for i, j in zip(*matrix.nonzero(), strict=True)}
    assert {(pair.label, pair.prediction): pair.count for pair in found.confused} == pairs

    right = truth == guesses
    shares, means = calibration_curve(right, confidence, n_bins=10)
    assert [level.right.value for level in found.reliability] == pytest.approx(shares)
    sizes = [level.rows for level in found.reliability]
    assert found.calibration_error == pytest.approx(np.average(abs(shares - means), weights=sizes))
    for level in found.acceptance:
        assert level.right.value == pytest.approx(right[confidence >= level.confidence].mean())
    worst = int(np.argmax(confidence * ~right))
    assert (found.errors[0].row, found.errors[0].text) == (worst + 1, table["text"][worst])


def test_rows_that_it_was_trained_on_are_left_out_however_they_are_typed(folder, traffic):
    seen = (
        traffic(300, 0).head(40).with_columns(" " + pl.col("text").str.to_uppercase().alias("text"))
    )
    seen.columns = ["text", "label", *seen.columns[2:]]
    seen = seen.select(text=pl.last(), label="label")
    new = traffic(50, 1).with_columns(pl.col("label").str.to_uppercase())
    table = pl.concat([seen, new, traffic(7, 2).with_columns(label=None)])
    found = boxwrench.evaluate(folder, table)
    assert (found.rows, found.trained_on, found.unlabelled) == (50, 40, 7)
    assert found.scores == boxwrench.evaluate(folder, traffic(50, 1)).scores


def test_a_label_that_the_model_lacks_is_an_error_and_is_named(folder, traffic):
    table = traffic(60, 1).with_columns(pl.col("label").replace("login", "returns"))
    with pytest.warns(BoxwrenchWarning, match="never gives: 'returns'"):
        found = boxwrench.evaluate(folder, table)
    known = boxwrench.evaluate(folder, table.filter(pl.col("label") != "returns"))
    assert found.unknown_classes == ["returns"]
    assert found.scores[-1].value == known.scores[0].value
    assert found.scores[0].value == pytest.approx(known.scores[0].value * known.rows / 60)


def test_two_models_are_compared_on_the_rows_that_neither_saw(folder, traffic):
    table = traffic(300, 1)
    other = boxwrench.WeakClassifier(encoder="none").fit(table["text"][:2], table["label"][:2])
    found = boxwrench.evaluate(folder, table, against=other)
    mine, theirs = (
        (boxwrench.predict(model, table[2:])["prediction"] == table[2:]["label"]).to_numpy()
        for model in (folder, other)
    )
    wins, losses = (mine & ~theirs).sum(), (theirs & ~mine).sum()
    assert found.trained_on == 2
    assert (found.against.only_this_right, found.against.only_other_right) == (wins, losses)
    assert found.against.p_value == pytest.approx(binomtest(wins, wins + losses).pvalue)
    gaps = mine.astype(int) - theirs
    margin, difference = 1.96 * gaps.std() / np.sqrt(len(gaps)), found.against.difference
    assert difference.value == pytest.approx(gaps.mean())
    assert [difference.low, difference.high] == pytest.approx(
        [gaps.mean() - margin, gaps.mean() + margin], abs=0.01
    )


def test_several_classes_a_row_are_scored_as_scikit_learn_does(several, sets):
    table = sets(100, 1)
    table = table.with_columns(pl.concat([table["label"][:20].reverse(), table["label"][20:]]))
    rows, binary = boxwrench.predict(several, table), MultiLabelBinarizer(classes=CLASSES)
    with warnings.catch_warnings(action="ignore"):  # of the class (none)
        truth, guesses = (
            binary.fit_transform(rows[name].str.split("|").to_list())
            for name in ("label", "prediction")
        )
    found = boxwrench.evaluate(several, table)
    assert by_metric(found) == pytest.approx(
        {f"{way}_f1": metrics.f1_score(truth, guesses, average=way) for way in ("micro", "macro")}
    )
    assert found.acceptance[-1].right.value == metrics.accuracy_score(truth, guesses) < 1


def test_a_tagger_is_scored_by_its_entities(folder):
    def documents(*rows):
        return pl.DataFrame(rows, ["text", "spans"], orient="row")

    spans = '[[0, 3, "PER"], [10, 14, "LOC"]]'
    model = boxwrench.train(documents(*((f"Ann is in Rome {n}", spans) for n in range(30))))
    table = documents(
        ("Ann is in Rome 0", spans),
        ("Ann is in Rome now", spans),
        ("Ann is in Rome today", '[[0, 3, "PER"], [10, 14, "PER"]]'),
        ("Ann is in Rome too", '[[0, 3, "PER"]]'),
        ("Ann is in Rome again", None),
        ("", "[]"),
    )
    found = boxwrench.evaluate(model, table)
    assert (found.rows, found.trained_on, found.unlabelled) == (3, 1, 2)
    assert by_metric(found)["entity_f1"] == pytest.approx(2 * 4 / (6 + 5))
    assert [(c.label, c.prediction) for c in found.confused] == [("(none)", "LOC"), ("PER", "LOC")]
    assert {e.label for e in found.errors} == {"Ann (PER)", "Ann (PER), Rome (PER)"}
    assert not boxwrench.predict(model, table, precision=0.8)["accepted"][-1]
    with pytest.raises(BoxwrenchError, match="different kinds"):
        boxwrench.evaluate(model, table, against=folder)
    with pytest.raises(BoxwrenchError, match="this is a tagger"):
        boxwrench.predict(model, table, explain=True)


def test_text_json_and_the_page_agree_and_show_texts_as_text(folder, traffic, cli, tmp_path):
    hostile = pl.DataFrame({"text": ["<script>x</script>\x1b[2J invoice fee"], "label": ["login"]})
    path, page = tmp_path / "new.csv", tmp_path / "page.html"
    pl.concat([traffic(40, 1), hostile]).write_csv(path)
    found = json.loads(cli("evaluate", folder, path, "--json").out)
    text = cli("evaluate", folder, path, "--against", folder, "--html", page).out
    html = page.read_text(encoding="utf-8")
    for shown in (text, html):
        assert "{value:.3f} ({low:.3f} to {high:.3f})".format(**found["scores"][0]) in shown
        assert "cannot tell the two apart" in shown
    assert "\\x1b[2J" in text and "&lt;script&gt;" in html and "<script" not in html
    assert "Reliability" in html
    assert cli("evaluate", folder, path, "--html", path).status == 2


def test_models_that_agree_on_a_few_rows_may_still_differ(folder, traffic):
    found = boxwrench.evaluate(folder, traffic(30, 1), against=folder)
    difference, unseen = found.against.difference, 3 / found.rows  # the rule of three
    assert (difference.low, difference.value, difference.high) == (-unseen, 0, unseen)
