import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

import boxwrench
from boxwrench.end_models import ngrams
from boxwrench.end_models.ngrams import Vocabulary


def features(fitted_on, texts):
    vocabulary = Vocabulary.fit(pl.Series(fitted_on))
    words, characters = vocabulary.transform(pl.Series(texts, dtype=pl.String))
    return vocabulary, words.toarray(), (characters.left @ characters.right).toarray()


@pytest.mark.parametrize("rows", [[], [3], [2, 0, 2], [0, 1, 2, 3]])
def test_rows_that_are_taken_keep_their_character_features(rows):
    texts = pl.Series(["my card is late", "top up", "was there a fee for it", ""])
    _, whole = Vocabulary.fit(texts).transform(texts)
    some = whole.take(np.array(rows, dtype=int))
    expected = (whole.left @ whole.right).toarray()[rows]
    np.testing.assert_array_equal((some.left @ some.right).toarray(), expected)


def test_word_features_are_scikit_learns():
    texts = ["My card my CARD is late", "top up a card", "is it late", "a fee"]
    new = [*texts, "late card unseen", ""]
    vocabulary, words, _ = features(texts, new)
    reference = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+")
    reference.fit(texts)
    columns = [reference.vocabulary_[term] for term in vocabulary.words["term"]]
    assert len(columns) == len(reference.vocabulary_)
    assert words == pytest.approx(reference.transform(new).toarray()[:, columns], abs=1e-6)


def test_character_features_are_scikit_learns_where_a_texts_words_share_none():
    texts = ["card lost", "cards help", "host bank", "banking"]
    new = [*texts, "carding"]
    vocabulary, _, characters = features(texts, new)
    reference = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)).fit(texts)
    columns = [reference.vocabulary_[term] for term in vocabulary.ngrams["term"]]
    assert len(columns) == len(reference.vocabulary_)
    assert characters == pytest.approx(reference.transform(new).toarray()[:, columns], abs=1e-6)


def test_unspaced_scripts_give_characters_and_their_pairs():
    vocabulary, _, _ = features(["下雨吗 ＯＫ\ufeff"], [])
    assert set(vocabulary.words["term"]) == {"下", "雨", "吗", "ok", "下 雨", "雨 吗", "吗 ok"}


@pytest.mark.parametrize("limit", ["_ROWS_A_BATCH", "_CHARACTERS_A_BATCH"])
def test_batches_leave_no_trace(monkeypatch, limit):
    texts = ["a red card", "", "red alert", "card alert!", "🙂", "a b", "b a"]
    _, *whole = features(texts, texts)
    monkeypatch.setattr(ngrams, limit, 2)
    monkeypatch.setattr(ngrams, "_FEW_BYTES", 0)
    _, *batched = features(texts, texts)
    assert np.array_equal(np.hstack(whole), np.hstack(batched))


@given(st.lists(st.text("abİß 雨é!\n\ufeff🙂", max_size=12), min_size=1, max_size=4))
def test_a_few_texts_get_the_features_that_they_have_among_many(texts):
    known = ["ab ba a b", "雨 雨é! aab İß 🙂", *texts[:1]]
    _, *few = features(known, texts)
    _, *many = features(known, [*texts, "ab " * 2_000])
    assert np.array_equal(np.hstack(few), np.hstack(many)[:-1])


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_is_split_as_any_text_is(text):
    texts = pl.Series([text, text + "Ab_1" * 20])
    assert ngrams._split_few(texts) == ngrams._split(texts).to_list()


def test_the_last_words_of_a_long_text_count(tmp_path):
    filler, endings = "so on " * 4_000, {"refund": "money", "parcel": "post"}
    texts = [f"{filler}{word} {number}" for word in endings for number in range(6)]
    frame = pl.DataFrame({"text": texts, "label": [endings[t.split()[-2]] for t in texts]})
    boxwrench.train(frame, encoder="none", out=tmp_path / "model")
    new = [filler * 3 + word for word in endings]
    assert boxwrench.load_model(tmp_path / "model").predict(new).tolist() == ["money", "post"]
