"""The threshold of --precision keeps its promise, or says what it lacks."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from shop import CLASSES, messages

import boxwrench
from boxwrench import BoxwrenchError
from boxwrench.model.precision import Judged, required_threshold, threshold


@pytest.mark.parametrize("lost", [0.2, 0.5], ids=["underconfident", "as sure as it should be"])
@pytest.mark.parametrize("floor", [0, 0.04], ids=["clean labels", "noisy labels"])
def test_the_promise_is_broken_in_at_most_a_tenth_of_samples(lost, floor):
    """The chance of an error rises evenly from `floor`, so any cut's true precision is known."""
    random, precisions = np.random.default_rng(0), []
    for _ in range(400):
        doubt = random.random(600)
        right = random.random(600) > floor + lost * doubt
        if (cut := threshold(Judged(1 - doubt / 2, right), 0.9)) is not None:
            precisions.append(1 - floor - lost * (1 - cut))
    assert len(precisions) > 120 and np.mean(precisions) < 0.95
    assert np.sum(np.array(precisions) < 0.9) <= 40


def test_the_accepted_rows_pass_scipys_exact_test():
    random = np.random.default_rng(1)
    confidence = random.beta(5, 1, 2000).round(2)
    right = random.random(2000) < confidence
    kept = confidence >= threshold(Judged(confidence, right), 0.9)
    assert kept.mean() > 0.5
    assert binomtest(right[kept].sum(), kept.sum(), 0.9, "greater").pvalue <= 0.1


def test_45_right_rows_are_the_fewest_for_95_percent():
    """0.95 ** 45 = 0.0994, and 0.95 ** 44 = 0.1047."""
    assert threshold(Judged(np.full(45, 0.9), np.ones(45, bool)), 0.95) == 0.9
    with pytest.raises(BoxwrenchError, match="has 44 rows to judge by, and at least 45 are needed"):
        required_threshold(Judged(np.full(44, 0.9), np.ones(44, bool)), 0.95, "t")


def test_the_number_of_rows_that_it_asks_for_is_enough():
    right = np.arange(60) % 30 > 0
    with pytest.raises(
        BoxwrenchError, match=r"about ([\d,]+) are needed.*vouch for 0.91"
    ) as raised:
        required_threshold(Judged(np.full(60, 0.97), right), 0.95, "t")
    asked = int(str(raised.value).split("about ")[1].split()[0].replace(",", ""))
    assert threshold(Judged(np.full(asked, 0.97), np.resize(right, asked)), 0.95) == 0.97


def test_a_model_that_is_too_often_wrong_is_not_told_to_get_more_rows():
    with pytest.raises(BoxwrenchError, match="right less often"):
        required_threshold(Judged(np.full(500, 0.99), np.arange(500) % 5 > 0), 0.95, "t")


def test_accepted_rows_of_new_traffic_are_as_right_as_promised(folder, traffic):
    found = boxwrench.predict(folder, traffic(2000, 1), precision=0.95)
    right = found["prediction"] == found["label"]
    assert found.columns[2:] == ["prediction", "confidence", "accepted"]
    assert right.mean() < 0.93 and right.filter(found["accepted"]).mean() >= 0.95
    assert found["accepted"].mean() > 0.6


def test_traffic_with_off_topic_rows_sets_a_stricter_threshold(folder, traffic):
    def real(seed):
        own = traffic(600, seed)
        stray = own.head(300).select(
            text="my cat is " + pl.col("text").str.split(" ").list[0] + f" {seed}",
            label=pl.lit("(None)"),
        )
        return pl.concat([own, stray])

    shares = []
    for calibration in (None, real(2)):
        found = boxwrench.predict(folder, real(3), precision=0.9, calibration=calibration)
        accepted = found.filter("accepted")
        shares.append((accepted["prediction"] == accepted["label"]).mean())
    assert shares[0] < 0.85 and shares[1] >= 0.9


def test_rows_that_it_was_trained_on_cannot_set_the_threshold(folder, traffic):
    with pytest.raises(BoxwrenchError, match=r"All 300 labelled rows .* were trained on"):
        boxwrench.predict(folder, traffic(3, 1), precision=0.9, calibration=traffic(300, 0))


def test_rows_read_to_write_the_rules_cannot_set_it(traffic):
    table = traffic(90, 0)
    seen = boxwrench.load_task(table.head(70), hold_out=False).whole.rows.fingerprints()
    rules = boxwrench.rules.RuleSet((), development=tuple(seen))
    model = boxwrench.train(table, rules=rules, encoder="none")
    with pytest.raises(BoxwrenchError, match="has 20 rows to judge by"):
        boxwrench.predict(model, table, precision=0.95)


def test_the_class_none_is_never_accepted(traffic):
    table = traffic(200, 0).with_columns(pl.col("label").replace("login", "(none)"))
    found = boxwrench.predict(boxwrench.train(table, encoder="none"), table, precision=0.7)
    off_topic = found["prediction"] == "(none)"
    assert found.filter(off_topic)["confidence"].max() > 0.9
    assert found["accepted"].any() and not found.filter(off_topic)["accepted"].any()


def test_with_several_classes_a_row_the_whole_answer_is_promised(several, sets):
    found = boxwrench.predict(several, sets(300, 1), precision=0.9).filter("accepted")
    same = (
        found["prediction"].str.split("|").list.sort() == found["label"].str.split("|").list.sort()
    )
    assert len(found) > 200 and same.mean() >= 0.9 and "(none)" in found["prediction"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--precision", "95"], "such as 0.95"),
        (["--precision", "nan"], "such as 0.95"),
        (["--precision", "0.999"], "at least 2,302 are needed"),
        (["--calibration", "new.csv"], "Give that too"),
        (["--precision", "0.9", "--calibration", "new.csv"], "new.csv has no labelled row"),
    ],
)
def test_it_stops_before_writing(options, message, folder, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.csv").write_text("text\nmy parcel\n")
    done = cli("predict", folder, "new.csv", "--out", "out.csv", *options)
    assert done.status == 2 and message in done.err and not (tmp_path / "out.csv").exists()


def test_a_class_with_one_label_stands_for_those_that_the_model_lacks():
    """Each rare text is its class's name, so a model that is told the classes gets it right."""
    rare = ["volcano", "giraffe", "quantum", "jukebox", "whisky", "fjord"]
    lone = pl.DataFrame({"text": rare, "label": rare})
    table = pl.concat([messages(24), lone, messages(40, labelled=0, seed=1)])
    told, untold = (
        boxwrench.train(table, classes=classes, encoder="none")
        for classes in ([*CLASSES, *rare], None)
    )
    assert told.scores_[0].value > 0.9 and untold.scores_[0].value <= 24 / 30
    texts = messages(30, seed=2)["text"]
    assert (told.predict(texts) == untold.predict(texts)).all()
    assert untold.predict_proba(texts).max(1).mean() < told.predict_proba(texts).max(1).mean()
