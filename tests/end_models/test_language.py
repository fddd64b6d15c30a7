import warnings

import polars as pl
import pytest
from encoder_folders import lookup_encoder
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

import boxwrench
from boxwrench.benchmark.catalog import read_catalog_task
from boxwrench.end_models.encoders import (
    MULTILINGUAL_ENCODER,
    load_encoder,
    loading,
    warn_if_foreign,
)
from boxwrench.end_models.language import looks_english
from boxwrench.errors import BoxwrenchWarning

ENGLISH_BERT, XLM_R = 30_522, 250_002  # the sizes of their vocabularies
CHINESE = [f"{text}{hour}点" for text in ("会下雨吗", "叫醒我") for hour in range(5)]
INTENTS = ["weather"] * 5 + ["alarm"] * 5


@pytest.fixture(scope="module")
def tokenize():
    return load_encoder().token_starts


@pytest.mark.parametrize("locale", ["en-US", "de-DE", "nb-NO", "zh-CN", "ja-JP"])
@pytest.mark.parametrize("n_rows", [100, 10_000])
def test_only_the_english_locale_looks_english(data, locale, n_rows, tokenize):
    texts = pl.read_ndjson(data / "massive" / f"{locale}.jsonl")["utt"].sample(n_rows, seed=0)
    assert looks_english(texts.to_list(), tokenize) == (locale == "en-US")


@pytest.mark.parametrize("name", ["banking77", "chemprot", "claude9", "trec", "youtube"])
def test_english_of_every_genre_looks_english(data, monkeypatch, name, tokenize):
    monkeypatch.setenv("BOXWRENCH_DATA", str(data))
    texts = read_catalog_task(name).test.rows.texts
    assert looks_english(texts, tokenize)
    keywords = [[w for w in text.lower().split() if w not in ENGLISH_STOP_WORDS] for text in texts]
    assert looks_english([" ".join(words) for words in keywords], tokenize)


@pytest.mark.parametrize(
    ("vocabulary", "text", "warns"),
    [
        (ENGLISH_BERT, "今天会下雨吗", True),
        (XLM_R, "今天会下雨吗", False),
        (ENGLISH_BERT, "rain?", False),
    ],
)
def test_an_english_encoder_warns_of_foreign_text(vocabulary, text, warns):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warn_if_foreign("some/model", vocabulary, [text], str.split)
    assert ["knows only English" in str(found.message) for found in caught] == [True] * warns


def test_the_default_for_foreign_texts_is_multilingual_and_says_so(cli, monkeypatch, tmp_path):
    stand_in = loading.read_settings(lookup_encoder(tmp_path))
    monkeypatch.setattr(loading, "read_settings", {MULTILINGUAL_ENCODER: stand_in}.get)
    pl.DataFrame({"text": CHINESE, "label": INTENTS}).write_csv(tmp_path / "rows.csv")
    said = cli("train", tmp_path / "rows.csv", "--out", tmp_path / "model").err
    assert f"the encoder is {MULTILINGUAL_ENCODER}" in " ".join(said.split())
    model = boxwrench.load_model(tmp_path / "model")
    assert model.model_.card.facts["encoder"] == MULTILINGUAL_ENCODER


def test_where_that_cannot_be_run_the_default_is_no_encoder(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.warns(BoxwrenchWarning, match="n-grams alone.*Cannot download"):
        default = boxwrench.WeakClassifier().fit(CHINESE, INTENTS)
    without = boxwrench.WeakClassifier(encoder="none").fit(CHINESE, INTENTS)
    assert default.predict_proba(CHINESE).tolist() == without.predict_proba(CHINESE).tolist()
