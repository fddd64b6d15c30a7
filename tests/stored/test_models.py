import numpy as np
import polars as pl
import pytest

import boxwrench
from boxwrench.label_models import load_label_model

pytestmark = pytest.mark.filterwarnings("ignore:The encoder .* knows only English")

# The default encoder is quantized, and its vectors differ a little between processors.
CLASSIFIERS = {"auto-recipe": 1e-5, "relations": 1e-5, "transformer": 1e-4, "default-encoder": 0.03}
LABEL_MODELS = [
    *("majority", "auto", "weighted", "dawid-skene", "snorkel", "snorkel-search"),
    *("flyingsquid", "ibcc", "ebcc"),
]


@pytest.mark.parametrize(("name", "tolerance"), CLASSIFIERS.items())
def test_a_classifier_gives_the_same(release, expected, name, tolerance):
    then = expected["models"][name]
    model, rows = boxwrench.load_model(release / name), pl.DataFrame(then["rows"])
    assert model.classes_.tolist() == then["classes"]
    np.testing.assert_allclose(model.predict_proba(rows), then["probabilities"], atol=tolerance)
    predicted = boxwrench.predict(release / name, rows).select("prediction", "confidence")
    assert predicted.to_dicts() == [pytest.approx(row, abs=tolerance) for row in then["predicted"]]


def test_a_classifier_of_two_columns_gives_the_same(release):
    model = boxwrench.load_model(release / "two-columns")
    subjects, bodies = ["ＳＴＯＲＭ", "Waking", "雨", ""], ["größer?", "at six six", None, ""]
    probabilities = model.predict_proba(pl.DataFrame({"Subject": subjects, "Body": bodies}))
    assert model.classes_.tolist() == ["alarm", "weather"]
    assert probabilities[:, 0] == pytest.approx([0.220017, 0.924268, 0.275635, 0.5], abs=1e-5)


@pytest.mark.parametrize("name", ["tagger", "transformer-tagger"])
def test_a_tagger_gives_the_same(release, expected, name):
    then = expected["models"][name]
    predicted = boxwrench.predict(release / name, pl.DataFrame(then["rows"])).to_dicts()
    for row, before in zip(predicted, then["predicted"], strict=True):
        assert row["prediction"] == [pytest.approx(span, abs=1e-4) for span in before["prediction"]]
        assert row["confidence"] == pytest.approx(before["confidence"], abs=1e-4)


@pytest.mark.parametrize(
    "name",
    [
        *LABEL_MODELS,
        *(f"{name}-labels" for name in LABEL_MODELS),
        "weighted-classes",
        "auto-corrected",
    ],
)
def test_a_label_model_gives_the_same_and_can_be_saved_again(release, expected, name, tmp_path):
    votes, then = expected["label_models"]["votes"], expected["label_models"]["models"][name]
    stored = load_label_model(release / "label-models" / f"{name}.npz")
    stored.save(tmp_path / "again.npz")
    for model in (stored, load_label_model(tmp_path / "again.npz")):
        np.testing.assert_allclose(model.predict_proba(votes), then["probabilities"], atol=1e-9)
        assert [rule.accuracy for rule in model.rule_summary()] == then["accuracies"]


def test_a_classifier_still_reads_as_much_of_a_text_as_it_was_trained_on(release, tmp_path):
    boxwrench.load_model(release / "two-columns").save(tmp_path / "again")
    rows = pl.DataFrame({"Subject": "", "Body": ["a " * 10_000 + end for end in ("six", "storm")]})
    for path in (release / "two-columns", tmp_path / "again"):
        first, second = boxwrench.load_model(path).predict_proba(rows)
        assert first.tolist() == second.tolist()


def test_saving_a_model_of_format_1_again_puts_its_encoder_in_the_folder(release, tmp_path):
    old = boxwrench.load_model(release / "default-encoder")
    old.save(tmp_path)
    new = boxwrench.load_model(tmp_path)
    assert new.model_.featurizer.encoder.settings.source == str(tmp_path / "encoder")
    assert np.array_equal(new.predict_proba(["Wake me"]), old.predict_proba(["Wake me"]))
