import warnings

import polars as pl
import pytest

from boxwrench.benchmark.catalog import read_catalog_task
from boxwrench.end_models.encoders import warn_if_foreign
from boxwrench.end_models.language import looks_english

ENGLISH_BERT, XLM_R = 30_522, 250_002  # the sizes of their vocabularies


@pytest.mark.parametrize("locale", ["en-US", "de-DE", "nb-NO", "zh-CN", "ja-JP"])
@pytest.mark.parametrize("n_rows", [100, 10_000])
def test_only_the_english_locale_looks_english(data, locale, n_rows):
    texts = pl.read_ndjson(data / "massive" / f"{locale}.jsonl")["utt"].sample(n_rows, seed=0)
    assert looks_english(texts.to_list()) == (locale == "en-US")


@pytest.mark.parametrize("name", ["banking77", "chemprot", "claude9", "trec", "youtube"])
def test_english_of_every_genre_looks_english(data, monkeypatch, name):
    monkeypatch.setenv("BOXWRENCH_DATA", str(data))
    assert looks_english(read_catalog_task(name).test.rows.texts)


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
        warn_if_foreign("some/model", vocabulary, [text])
    assert ["knows only English" in str(found.message) for found in caught] == [True] * warns
